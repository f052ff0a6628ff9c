"""A methods paragraph with the study's own numbers. It claims only what was done."""

from importlib.metadata import version

from howfar.analysis.messages import count
from howfar.analysis.report.sentences import number
from howfar.analysis.scoring.results import Results
from howfar.analysis.stats.intervals import RESAMPLES


def methods(results: Results) -> str:
    people, field = results.people, results.aligned
    study, summary, points = people.study, people.summary(), people.reference.points
    settings, unit = study.settings, field.crowd.arrangement.resampling_unit
    everyone = count(summary["participants"], "simulated observer" if summary["simulated"] else "participant")
    meaning = ", along the optical axis" if settings.design.distance == "depth" else ", along the line of sight"
    meaning *= bool(study.stimuli.manifest.pictures)  # an imported table does not say
    within = "over all points" if summary["pooled"] else "within each image"
    models = results.ranking("aligned").query("role == 'model'")
    sentences = [
        f"We analysed distance estimates from {everyone} for {count(summary['points'], 'point')} in "
        f"{count(summary['images'], 'image')} (true distances {points['truth_m'].min():.3g}–"
        f"{points['truth_m'].max():.3g} m{meaning})."
    ]
    if people.answers.collected_here and not summary["simulated"]:
        blind_spot = " and their viewing distance from the blind spot" * settings.checks.blind_spot
        sentences.append(
            f"Participants were asked to calibrate their screen with a bank card{blind_spot}, so that each photograph "
            f"would span {settings.design.visual_angle_deg:g}° in width, and answered on a "
            f"{'logarithmic' if settings.scale.spacing == 'log' else 'linear'} scale bar from {study.limits.min_m:.3g} "
            f"to {study.limits.max_m:.3g} m."
        )
    resampling = "a jackknife over" if summary["pooled"] else f"{RESAMPLES:,} bootstrap resamples of"
    attention = f"who failed two attention checks ({summary['failed_attention']}) or " * bool(
        summary["failed_attention"]
    )
    fence = "median" if settings.screening.fence == "median" else "lower quartile"
    estimators = count(len(models), "simulated model" if len(models) and models["simulated"].all() else "model")
    aligned = f"Estimates from {estimators} and the mean answers" if len(models) else "The mean answers"
    splits = count(settings.analysis.splits, "split")
    if results.usable_splits < 0.95 * settings.analysis.splits:
        splits += f" (of which a median of {results.usable_splits:,} per image had a rater of every point in each half)"
    sentences += [
        f"Of {count(summary['answers'], 'answer')}, {summary['answers_unusable']:,} were discarded as missing, not "
        f"positive or above {study.limits.max_m:.3g} m.",
        f"We excluded {summary['participants'] - summary['kept']:,} of the {summary['participants']:,}, "
        f"{attention}whose correlation with the median of the others was undefined or more than 1.5 interquartile "
        f"ranges below the {fence} "
        f"(r < {number(summary['threshold'], 2)}), leaving {summary['kept']:,} and a median of "
        f"{points['raters'].median():g} raters per point.",
        f"{aligned} were aligned to the truth by least-squares scale and shift "
        f"{within} (in inverse depth for disparity models).",
        f"Following Kubota and Fukiage (arXiv:2512.08163), similarity was the partial correlation {within}, "
        "controlling true distance, between a model's estimates and the mean of a random half of the raters, averaged "
        f"over {splits}{'' if summary['pooled'] else ' and then over images'}.",
        f"The halves agreed at r = {number(field.similarity.value[0], 2)}; the square root, "
        f"{number(field.ceiling, 2)}, served as the noise ceiling.",
        f"Intervals (95%) and paired tests used {resampling} {unit}s, conditional on these raters, with "
        "Benjamini–Hochberg correction of the tests.",
    ]
    if results.tradeoff.reversal:
        sentences.append(
            "We tested for an inverse U between log RMSE and similarity with the two-lines test (Simonsohn, 2018), "
            f"requiring both slopes to hold when the {results.tradeoff.summary()['families']} model families "
            "were resampled."
        )
    return " ".join([*sentences, f"Analyses used howfar {version('howfar')} with seed {settings.analysis.seed}."])
