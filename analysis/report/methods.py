"""A methods paragraph for a paper, filled in with the study's own numbers. It mentions only steps that were taken."""

from importlib.metadata import version

import numpy as np

from howfar.analysis.analyses.results import Results
from howfar.analysis.io.messages import count
from howfar.analysis.measures.conditions import cap_of
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.similarities import STRICTER
from howfar.analysis.report.formatting import AVERAGES, number, which_images
from howfar.analysis.report.screening import screening_methods


def methods(results: Results) -> str:
    """The paragraph, as plain text for a paper: participants, screening, alignment, similarity and tests."""
    people, estimators = results.people, results.aligned
    view, summary, points = people.view, people.summary(), people.reference.points
    settings = view.study.settings
    everyone = count(summary["participants"], "simulated observer" if summary["simulated"] else "participant")
    meaning = ""
    if view.stimuli.manifest.pictures:  # an imported table does not say which kind of distance it holds
        meaning = ", along the optical axis" if settings.design.distance == "depth" else ", along the line of sight"
    within = "over all points" if summary["pooled"] else "within each image"
    models = results.ranking("aligned").query("role == 'model'")
    sentences = [
        f"We analysed distance estimates from {everyone} for {count(summary['points'], 'point')} in "
        f"{count(summary['images'], 'image')} of {count(results.scenes, 'scene')} "
        f"(true distances {points['truth_m'].min():.3g}–"
        f"{points['truth_m'].max():.3g} m{meaning})."
    ]
    if view.part:
        sentences.append(f"These were {which_images(view)} of a split by scene; people were screened on all images.")
    if people.answers.collected_here and not summary["simulated"]:
        blind_spot = " and their viewing distance from the blind spot" if settings.checks.blind_spot else ""
        sentences.append(
            f"Participants were asked to calibrate their screen with a bank card{blind_spot}, so that each photograph "
            f"would span {view.visual_angle_deg:g}° in width, and answered on a "
            f"{'logarithmic' if settings.scale.spacing == 'log' else 'linear'} scale bar from "
            f"{view.study.limits.min_m:.3g} to {view.study.limits.max_m:.3g} m."
        )
    how_many = count(len(models), "simulated model" if len(models) and models["simulated"].all() else "model")
    average = AVERAGES[people.reference.method]
    aligned = f"Estimates from {how_many} and the {average} were" if len(models) else f"The {average} was"
    inverse = " (in inverse depth for disparity models)" if (models["kind"] == "disparity").any() else ""
    compared = "a model's estimates and" if len(models) else "an estimate and"
    splits = count(settings.analysis.splits, "split")
    if results.usable_splits < 0.95 * settings.analysis.splits:
        splits += f" (of which a median of {results.usable_splits:,} per image had a rater of every point in each half)"
    fence = " Intervals also allowed for the screening threshold's error." if estimators.at_other_fences else ""
    sentences += [
        *screening_methods(people),
        f"{aligned} aligned to the truth by least-squares scale (at least 0) and shift {within}{inverse}.",
        f"Following Kubota and Fukiage (arXiv:2512.08163), similarity was the partial correlation {within}, "
        f"controlling true distance, between {compared} the {average} of a random half of the raters, averaged "
        f"over {splits}{'' if summary['pooled'] else ' and then over images'}.",
        *_agreement(estimators),
        f"Intervals (95%) and paired tests combined a jackknife over scenes with one over raters, with "
        f"Benjamini–Hochberg correction of the tests.{fence}",
    ]
    if len(models):
        sentences += _about_models(results)
    if results.tradeoff.reversal:
        sentences.append(
            "We tested for an inverse U between log RMSE and each similarity with the two-lines test (Simonsohn, "
            f"2018), requiring both slopes to hold when the {results.tradeoff.summary()['families']} model families "
            f"were resampled, and when scenes and raters were."
        )
    return " ".join([*sentences, f"Analyses used howfar {version('howfar')} with seed {settings.analysis.seed}."])


def _about_models(results: Results) -> list[str]:
    sentences = ["A point that a model declined added nothing, and an image without an error pattern counted as r = 0."]
    if np.isfinite(cap_m := cap_of(results.people.view)):
        sentences.append(f"For accuracy, models' estimates were capped at {cap_m:g} m.")
    if noise := results.aligned.truth_noise:
        sentences.append(
            "A model was called like people only if it exceeded the correlation expected from an error of "
            f"{noise:.1%} in the true distances, which enters both residuals."
        )
    return sentences


def _agreement(estimators: Estimators) -> list[str]:
    agreement = estimators.agreement
    ceiling = f"; the square root, {estimators.ceiling:.2f}, served as the noise ceiling" if agreement > 0 else ""
    sentences = [f"The halves agreed at r = {number(agreement, 2)}{ceiling}."] if np.isfinite(agreement) else []
    for each in STRICTER:
        if np.isfinite(stricter := estimators.likeness[each].agreement):
            bends = estimators.split_half.controls[each].people_bend_sharply
            spline = ", and a spline of the answers on it" if bends else ""
            own_curves = each.any_curve and estimators.is_model.any()
            left_out = ", and left out any other curve that a model followed" if own_curves else ""
            sentences.append(
                f"{each.label.capitalize()} also controlled {each.also_controls}{spline}, so that {each.beyond} alone "
                f"could not produce it{left_out}; on it, the halves agreed at r = {number(stricter, 2)}."
            )
    return sentences
