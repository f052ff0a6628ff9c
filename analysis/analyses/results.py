"""`howfar score`: every analysis of a study, as an object that saves itself to results/."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.analyses.cues import cue_table
from howfar.analysis.analyses.error_space import ErrorSpace, accurate_third, error_space
from howfar.analysis.analyses.groups import group_table
from howfar.analysis.analyses.noise_floor import NoiseFloor, noise_floor
from howfar.analysis.analyses.sensitivity import reliability_table, sensitivity_tables
from howfar.analysis.analyses.shear_examples import shear_examples
from howfar.analysis.analyses.tradeoff import MEASURES, Tradeoff, fit_tradeoff, sides_table, tradeoff_table
from howfar.analysis.analyses.where import image_table, point_table
from howfar.analysis.datasets.cues import features_of
from howfar.analysis.io.cores import once, side_by_side
from howfar.analysis.io.messages import UserError, command_line, count, first_few
from howfar.analysis.measures.conditions import (
    CONDITIONS,
    PEOPLE,
    Condition,
    baseline_estimators,
    cap_of,
    human_estimator,
    model_estimator,
)
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.other_fences import AtOtherFences, at_other_fences, carried_over
from howfar.analysis.measures.paired import paired_table
from howfar.analysis.measures.score_columns import component_table, score_table
from howfar.analysis.measures.similarities import SIMILARITIES
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.measures.standard import standard_table
from howfar.analysis.models.asked.no_marker import no_marker_table
from howfar.analysis.models.checks import require_scorable
from howfar.analysis.models.predictions import Prediction, SavedModels, load_all
from howfar.analysis.people.answers import Answers
from howfar.analysis.people.reference import MIN_RATERS
from howfar.analysis.people.screened import FORMAT, People, screen_study
from howfar.analysis.study import Study, View
from howfar.analysis.study.parts import TEST
from howfar.analysis.study.publication import Publication
from howfar.analysis.study.results_folder import save_results
from howfar.analysis.study.stimuli import MIN_POINTS, row_of

ABOUT_PEOPLE = ("components", "shear_examples", "reliability", "images", "point_errors", "groups", "cues")
"""The tables, besides the scores, that say something in a study without models. It gets no others."""


@dataclass(frozen=True)
class Results:
    """A scored study. Each analysis is worked out when it is first asked for."""

    people: People
    by_condition: dict[Condition, Estimators]
    refused: list[str]
    """Why each model that is missing from the scores was left out."""
    models: dict[str, Any]
    """Each model's checksum and provenance."""
    predictions: list[Prediction]
    """The predictions that were scored."""
    for_test_part: list[Prediction]
    """Those that were not, as they were trained on these people."""

    @property
    def aligned(self) -> Estimators:
        """The estimators in the aligned condition, which has all of them."""
        return self.by_condition["aligned"]

    @property
    def scenes(self) -> int:
        """The number of scenes, which are the units of evidence. An image with no stated scene is one of its own."""
        return self.aligned.split_half.arrangement.scenes.nunique()

    @property
    def usable_splits(self) -> int:
        """How many splits the median image can use. One is of no use if a half missed any of the image's points."""
        return int(np.median(self.aligned.split_half.usable_splits.sum(1)))

    @property
    def analyses_left_out(self) -> list[str]:
        """The analyses that could not be run for want of an input, each with the reason."""
        view = self.people.view
        lacks = {
            "error components, the image-height baseline and the viewer, as the points' positions are unknown": (
                self.aligned.grid.spatial is None
            ),
            "the pictures in the viewer, as the study has no photographs": (
                self.aligned.grid.spatial is not None and not (view.stimuli_folder / "images").exists()
            ),
            "other screening fences, as a benchmark holds only the people who were kept": view.study.is_benchmark,
        }
        return [reason for reason, applies in lacks.items() if applies]

    @once
    def scores(self) -> pd.DataFrame:
        """scores.csv. In each condition: people, then models from the most human-like down, then baselines."""
        return pd.concat([score_table(each, self.people) for each in self.by_condition.values()], ignore_index=True)

    def ranking(self, condition: Condition) -> pd.DataFrame:
        """The rows of `scores` for one condition."""
        return self.scores[self.scores["condition"] == condition]

    def human_scores(self, condition: Condition) -> "pd.Series[Any]":
        """People's own row of `scores` in one condition."""
        return self.ranking(condition).iloc[PEOPLE]

    @once
    def components(self) -> pd.DataFrame:
        """components.csv: a row for each condition, estimator and component of the error."""
        return pd.concat(map(component_table, self.by_condition.values()), ignore_index=True)

    @once
    def tradeoffs(self) -> dict[tuple[Condition, str], Tradeoff]:
        """Likeness against accuracy, for each condition and each measure of likeness."""
        return {
            (condition, str(measure)): fit_tradeoff(estimators, str(measure), values.to_numpy())
            for condition, estimators in self.by_condition.items()
            for measure, values in self.in_estimator_order(condition)[list(MEASURES)].items()
        }

    @property
    def tradeoff(self) -> Tradeoff:
        """The trade-off that gives the verdict: aligned similarity against accuracy."""
        return self.tradeoffs["aligned", "similarity"]

    def inverse_u_verdicts(self, *, with_reasons: bool = False) -> dict[str, Any]:
        """For each similarity, whether it follows an inverse U over aligned accuracy, as tradeoff.json has it."""
        verdicts: dict[str, Any] = {}
        for name, similarity in SIMILARITIES.items():
            verdicts[f"inverse_u{similarity.suffix}"] = self.tradeoffs["aligned", name].inverse_u
            if with_reasons:
                verdicts[f"reason{similarity.suffix}"] = self.tradeoffs["aligned", name].reason
        return verdicts

    @property
    def not_counted(self) -> list[str]:
        """Models that are scored, but are no evidence on the trade-off."""
        return [
            str(name) for name in self.aligned.names[np.setdiff1d(self.aligned.models, self.aligned.independent_models)]
        ]

    @once
    def tradeoff_tests(self) -> pd.DataFrame:
        """tradeoff_tests.csv: the tests of every trade-off, corrected together."""
        return tradeoff_table(list(self.tradeoffs.values()))

    @once
    def tradeoff_sides(self) -> pd.DataFrame:
        """tradeoff_sides.csv: how likeness goes with error on each side of people's own accuracy."""
        return sides_table(self.tradeoff_tests)

    @once
    def shear_examples(self) -> pd.DataFrame:
        """shear_examples.csv: the aligned errors in the images where people's shear is clearest."""
        return shear_examples(self.aligned)

    @once
    def noise_floor(self) -> NoiseFloor | None:
        """Whether noise explains accurate models' lower similarity. None with too few accurate models."""
        return noise_floor(self.aligned, self.tradeoff)

    @once
    def paired(self) -> pd.DataFrame:
        """paired_tests.csv: every two estimators against each other, in each condition."""
        return pd.concat(map(paired_table, self.by_condition.values()), ignore_index=True)

    @once
    def sensitivity(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """sensitivity.csv and sensitivity_by_model.csv: the scores under other choices of analysis."""
        return sensitivity_tables(self.aligned, self.people.screening)

    @once
    def reliability(self) -> pd.DataFrame:
        """reliability.csv: how well two groups of raters agree, by their size."""
        return reliability_table(self.aligned)

    @once
    def space(self) -> ErrorSpace | None:
        """How alike the estimators' aligned errors are. None if too few have an error pattern."""
        return error_space(self.aligned)

    @once
    def accurate_third(self) -> dict[str, Any] | None:
        """Whether the most accurate models agree more with each other than with people. None without two families."""
        return accurate_third(self.aligned)

    @once
    def accuracy(self) -> pd.DataFrame:
        """accuracy.csv: the field's standard measures, at the points and densely, under each way of scaling."""
        return standard_table(self.by_condition, self.predictions, self.people.view.stimuli)

    @once
    def features(self) -> pd.DataFrame:
        """The cues and the user's own columns, with a row for each scored point."""
        stimuli = self.people.view.stimuli
        rows = row_of(stimuli.points, self.aligned.split_half.arrangement.points)
        return features_of(stimuli).take(rows).reset_index(drop=True)

    @once
    def images(self) -> pd.DataFrame:
        """images.csv: each estimator's similarity, accuracy and affine coefficients in each image."""
        return image_table(self.by_condition)

    @once
    def point_errors(self) -> pd.DataFrame:
        """point_errors.csv: each point's features, and each estimator's error there."""
        return point_table(self.by_condition, self.features)

    @once
    def groups(self) -> pd.DataFrame:
        """groups.csv: bias, accuracy and similarity by distance, by region of the picture, and by label."""
        return group_table(self.by_condition, self.features)

    @once
    def cues(self) -> pd.DataFrame:
        """cues.csv: how far each estimator's errors follow each cue, and how much of its similarity that explains."""
        return cue_table(self.aligned, self.features)

    def in_estimator_order(self, condition: Condition) -> pd.DataFrame:
        """The rows of `ranking`, in the order of the condition's `Estimators`, so that its indices apply."""
        ranking = self.ranking(condition)
        rows = pd.Index(ranking["model"]).get_indexer(pd.Index(self.by_condition[condition].names))
        return ranking.take(rows).reset_index(drop=True)

    def work_out(self) -> None:
        """Work out now, side by side, all that `save` writes."""
        split_half, (aligned, absolute) = self.aligned.split_half, self.by_condition.values()
        wanted = [
            *((split_half, name) for name in ("summary_without_raters", "jackknife", "consensus")),
            *((each.likeness[measure], "scores") for measure in SIMILARITIES.values() for each in (aligned, absolute)),
            *((self, name) for name in ("scores", "sensitivity", "paired", "tradeoff_tests", "reliability")),
            *((self, name) for name in ("components", "noise_floor", "space", "accurate_third")),
            *((self, name) for name in ("groups", "cues", "images", "point_errors", "accuracy")),
            *((self, name) for name in ("tradeoff_sides", "shear_examples")),
            (self.people, "checksums"),
        ]
        side_by_side([partial(getattr, *each) for each in wanted], "Scoring")

    def save(self) -> list[Path]:
        """Write every table and record to results/, the screening's included, and return their paths."""
        simulated = self.people.answers.simulated
        tables = {
            "components": self.components,
            "tradeoff_tests": self.tradeoff_tests,
            "tradeoff_sides": self.tradeoff_sides,
            "shear_examples": self.shear_examples,
            "noise_floor": self.noise_floor.table() if self.noise_floor else None,
            "paired_tests": self.paired,
            "no_marker": no_marker_table(self.predictions),
            "sensitivity": self.sensitivity[0],
            "sensitivity_by_model": self.sensitivity[1],
            "reliability": self.reliability,
            "accuracy": self.accuracy,
            **{"images": self.images, "point_errors": self.point_errors, "groups": self.groups, "cues": self.cues},
            **(self.space.tables() if self.space else dict.fromkeys(["error_space", "error_correlations"])),
        }
        marked = dict.fromkeys(tables) | {
            name: table.assign(simulated_people=simulated)
            for name, table in tables.items()
            if table is not None and (self.predictions or name in ABOUT_PEOPLE)
        }
        tradeoff = {
            "format": FORMAT,
            **self.inverse_u_verdicts(with_reasons=True),
            "simulated_people": simulated,
            **self.tradeoff.summary(),
            "not_counted": self.not_counted,
            "noise_floor": self.noise_floor and self.noise_floor.summary(),
            "accurate_third": self.accurate_third,
            "fits": [each.summary() for each in self.tradeoffs.values()],
        }
        scoring = self.people.record() | {
            **{
                f"ceiling{each.suffix}": {name: own.likeness[each].ceiling for name, own in self.by_condition.items()}
                for each in SIMILARITIES.values()
            },
            "common_curve_controlled": any(
                each.people_bend_sharply for each in self.aligned.split_half.controls.values()
            ),
            "usable_splits": self.usable_splits,
            "scenes": self.scenes,
            "truth_noise": self.aligned.truth_noise,
            "models": self.models,
            "refused": self.refused,
            "part": self.people.view.part or None,
            "ranked_on_test_part_only": [prediction.model for prediction in self.for_test_part],
            "analyses_left_out": self.analyses_left_out,
        }
        records = {"tradeoff": tradeoff if self.predictions else None, "scoring": scoring}
        return self.people.save() + save_results(
            self.people.view.results_folder, {"scores": self.scores, **marked}, records
        )


def score_study(study: Study, answers: Answers) -> Results:
    """Screen the answers, and set the study's saved predictions and the baselines against them. Writes nothing.

    A model that cannot be scored is named in `Results.refused`. Too few answers raise UserError.
    """
    return score_people(screen_study(study, answers))


def score_people(people: People, saved: SavedModels | None = None) -> Results:
    """As `score_study`, for screened people under their treatment. Pass its `saved` predictions if they are loaded."""
    view, answers = people.view, people.answers
    if people.reference.points.empty:
        raise UserError(_too_few_answers(people))
    how = view.study.settings.design.distance, view.study.settings.analysis
    split_half = SplitHalves(people.reference, *how)

    def fences() -> AtOtherFences:
        if view.study.is_benchmark:
            return Publication.of(view.study, view.treatment.name).at_other_fences
        return at_other_fences(people.screening, view.stimuli.points, *how)

    tasks: list[Callable[[], Any]] = [partial(_scorable, view, answers, saved), fences, lambda: split_half.summary]
    models, figures, _ = side_by_side(tasks, "Reading models")
    return _results(people, split_half, figures, *models)


def _too_few_answers(people: People) -> str:
    summary = people.summary()
    message = (
        f"Too few answers to score: {summary['kept']} of {count(summary['participants'], 'person', 'people')} passed "
        f"screening, and no image has {MIN_POINTS} points that {MIN_RATERS} of them judged. Collect more."
    )
    if len(people.screening.excluded):
        message += f" `{command_line('screen', people.view.study.folder)}` says why people were excluded."
    if people.answers.displaced_simulated:
        message += (
            " The simulated people are ignored, because a real person has answered. If that was you, trying the task, "
            "remove your answers with `howfar forget`."
        )
    return message


def _scorable(
    view: View, answers: Answers, saved: SavedModels | None
) -> tuple[list[Prediction], list[str], dict[str, Any]]:
    """The saved predictions that can be scored, why any others cannot, and a record of each."""
    predictions, models = saved or load_all(view)
    counted, refused = _without_rehearsals(predictions, answers)
    scorable = []
    for prediction in counted:
        try:
            require_scorable(view.in_part(TEST) if prediction.trained_on_people else view, prediction)
            scorable.append(prediction)
        except UserError as refusal:
            refused.append(str(refusal))
    return scorable, refused, models


def score_part(whole: Results, part: View) -> Results:
    """The results at some of a study's images. People stay screened, and split into halves, as for the whole."""
    images, all_images = set(part.stimuli.points["image"]), whole.aligned.split_half
    if all_images.reference.points["image"].isin(images).sum() < MIN_POINTS:
        raise UserError(
            f"These images have fewer than {MIN_POINTS} points that {MIN_RATERS} of the kept people judged."
        )
    split_half = all_images.only(images)
    figures = carried_over(whole.aligned.at_other_fences, all_images, split_half)
    people = replace(whole.people, view=part, reference=split_half.reference)
    return _results(people, split_half, figures, whole.predictions + whole.for_test_part, whole.refused, whole.models)


def _results(
    people: People,
    split_half: SplitHalves,
    figures: AtOtherFences,
    scorable: list[Prediction],
    refused: list[str],
    models: dict[str, Any],
) -> Results:
    view, arrangement = people.view, split_half.arrangement
    ranked = [each for each in scorable if not each.trained_on_people or view.is_held_out]
    members = [
        human_estimator(arrangement, people.answers.simulated),
        *(model_estimator(arrangement, prediction, view.study.limits.max_m, cap_of(view)) for prediction in ranked),
        *baseline_estimators(arrangement, cap_of(view)),
    ]
    noise = view.study.settings.analysis.truth_noise
    by_condition = {condition: Estimators(split_half, figures, members, condition, noise) for condition in CONDITIONS}
    for_test_part = [each for each in scorable if each.trained_on_people and not view.is_held_out]
    return Results(people, by_condition, refused, models, ranked, for_test_part)


def _without_rehearsals(saved: list[Prediction], answers: Answers) -> tuple[list[Prediction], list[str]]:
    """The predictions to score, and a notice of any simulated ones, which must not sway a real study's ranks."""
    real, simulated = [each for each in saved if not each.simulated], [each.model for each in saved if each.simulated]
    if answers.simulated or not (real and simulated):
        return saved, []
    return real, [
        f"{count(len(simulated), 'simulated model')}, because the people and the other models are real: "
        f"{first_few(simulated)}."
    ]
