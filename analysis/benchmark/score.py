"""One model's scores against a benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from howfar.analysis.analyses.effects import COLUMNS as EFFECT_COLUMNS
from howfar.analysis.analyses.effects import effect_table
from howfar.analysis.analyses.results import Results
from howfar.analysis.benchmark.published import Published
from howfar.analysis.io.messages import UserError, count
from howfar.analysis.measures.conditions import (
    CONDITIONS,
    OTHERS,
    Condition,
    Estimator,
    cap_of,
    model_estimator,
)
from howfar.analysis.measures.estimators import COMPARABLE, Estimators
from howfar.analysis.measures.likeness import CANNOT_SAY, NO, NOT_SHOWN, YES
from howfar.analysis.measures.paired import differences
from howfar.analysis.measures.score_columns import corrected_test, notes, ranking_table
from howfar.analysis.measures.similarities import (
    CURVED,
    SIMILARITY,
    STRICTER,
    Similarity,
    StricterSimilarity,
)
from howfar.analysis.measures.standard import standard_table
from howfar.analysis.models.predictions import Prediction
from howfar.analysis.report.formatting import interval, number, percent, probability, which_images, who
from howfar.analysis.stats import accuracy
from howfar.analysis.study.parts import TEST

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHARING = {
    YES: "so it shares more with {1} than {0.beyond}",
    NOT_SHOWN: "so it is not shown to share more with {1} than {0.beyond}",
    NO: "as it is only {0.nothing_but}, and shares no more with {1} than {0.beyond}",
    CANNOT_SAY: "and this benchmark cannot say whether it shares more with {1} than {0.beyond}",
}
MODEL = 1
"""The scored model's index among a `Score`'s estimators, just after people."""


class Difference(NamedTuple):
    """A paired test of two models' scores. `difference` is above 0 if the first model's score is the higher."""

    first: str
    second: str
    difference: float
    low: float
    high: float
    p: float

    def __repr__(self) -> str:
        return (
            f"{self.first} minus {self.second}: {number(self.difference)} "
            f"(95% interval {interval(self.low, self.high, 3)}, {probability(self.p)})"
        )


@dataclass(frozen=True, repr=False, eq=False)
class Score:
    """One model's scores against a benchmark, as `Benchmark.score` returns them.

    The scores are aligned: each image's values are first scaled and shifted to fit the true distances. `table` also has
    the absolute scores, for which nothing is fitted. Print a `Score` for a summary.

    Examples:
        >>> import numpy as np
        >>> from howfar.analysis import Benchmark
        >>> benchmark = Benchmark.load("streets-humans")
        >>> truth = benchmark.points["truth_m"]
        >>> noise = np.random.default_rng(0).lognormal(0, 0.1, len(truth))
        >>> result = benchmark.score(truth * noise, kind="metric", name="noisy")
        >>> low, high = result.interval
        >>> -1 < low < result.similarity < high < 1
        True
        >>> list(result.table.index)
        ['aligned', 'absolute']
        >>> list(result.per_image.columns)
        ['similarity', 'similarity_curved', 'rmse_m']
    """

    _published: Published
    _prediction: Prediction
    _refusal: str = ""

    @property
    def note(self) -> str:
        """Why the model was refused (with `strict=False`), or why some images have no similarity. Often empty."""
        return self._refusal or notes(self._estimators)[MODEL]

    @property
    def trained_on_people(self) -> bool:
        """Whether the model was declared to have been trained on the benchmark's answers."""
        return self._prediction.trained_on_people

    @property
    def name(self) -> str:
        """The model's name, as tables and figures show it."""
        return self._prediction.model

    @property
    def similarity(self) -> float:
        """How human-like the model's errors are, from −1 to 1.

        This is the partial correlation of its distances with those of half of the raters, controlling for the true
        distance. It is averaged over images and over random halves.
        """
        return self._value(SIMILARITY)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `similarity`. It allows for the sampling of both images and raters."""
        return self._interval(SIMILARITY)

    @property
    def similarity_curved(self) -> float:
        """`similarity` with the compression of far distances taken out."""
        return self._value(CURVED)

    @property
    def interval_curved(self) -> tuple[float, float]:
        """The 95% interval of `similarity_curved`."""
        return self._interval(CURVED)

    @property
    def beyond_compression(self) -> str:
        """Whether the model is like people in more than compressing far distances.

        The verdict is "yes", "not shown", "no" or "cannot say".
        """
        return self._verdict(CURVED)

    @property
    def similarity_normalised(self) -> float:
        """`similarity` as a share of the ceiling, which is what a noiseless copy of people's errors would score."""
        return self.similarity / self._estimators.ceiling

    @property
    def rmse_m(self) -> float:
        """The root mean square error in metres, averaged over images."""
        return float(self._estimators.rmse.value[MODEL])

    @property
    def rmse_common_m(self) -> float:
        """The RMSE by which kinds are compared. It differs from `rmse_m` only for a disparity model."""
        return float(self._estimators.rmse_common.value[MODEL])

    @property
    def coverage(self) -> float:
        """The share of the points that the model answered. Give NaN for a point that it declined."""
        return float(self._estimators.coverage[MODEL])

    @property
    def images_reversed(self) -> int:
        """The number of images in which the model has near and far the wrong way round."""
        return self._estimators.members[MODEL].reversed_images

    @property
    def abs_rel(self) -> float:
        """The absolute error as a share of the true distance, averaged over points and then images."""
        return float(accuracy.abs_rel(self._estimators.grid, self._estimators.distances.judged[:, [MODEL]]).mean())

    @property
    def delta1(self) -> float:
        """The share of points within a factor of 1.25 of the truth, averaged over images."""
        return np.nan if self._refusal else float(self._estimators.delta1[MODEL])

    @property
    def rank(self) -> int | None:
        """The model's rank by similarity among the benchmark's models, from 1.

        None if its similarity is undefined, or if it was trained on people and these are not held-out images.
        """
        return (
            None
            if np.isnan(self.similarity) or self._may_have_seen_the_answers
            else 1 + int((self._rivals > self.similarity).sum())
        )

    @property
    def table(self) -> pd.DataFrame:
        """Every column of scores.csv, with a row for each condition: aligned and absolute."""
        table = self._with_people.scores.query("model == @self.name").set_index("condition")
        for condition, similarity in product(table.index, STRICTER):
            for name, column in self._tested(similarity, condition).items():
                table.loc[condition, name] = column[MODEL]
        blank = dict.fromkeys(table.select_dtypes(float).columns.drop("step"), np.nan)
        verdicts = {each.verdict: CANNOT_SAY for each in STRICTER}
        return table.assign(**blank, **verdicts, note=self._refusal) if self._refusal else table

    @property
    def ranking(self) -> pd.DataFrame:
        """The benchmark's ranking, with this model among the others unless it may have learned these answers."""
        return ranking_table((self._results if self._may_have_seen_the_answers else self._among_others).aligned)

    @property
    def components(self) -> pd.DataFrame:
        """How each component of the model's error correlates with the same component of people's.

        The components are each image's scale, shift, horizontal and vertical shear, and the residual that is left.
        The table is empty if the benchmark does not say where its points lie in the pictures.
        """
        return self._with_people.components.query("model == @self.name").reset_index(drop=True)

    @property
    def effects(self) -> pd.DataFrame:
        """Whether each treatment that edits the pictures affects the model as it does people, as in effects.csv."""
        screened, control = self._published.screened, self._results.people
        tables = [
            effect_table(people, control, [(treated, self._prediction)]).iloc[1:]
            for people in screened.values()
            for name, treated in self._prediction.treated.items()
            if people.view.stimuli_folder == people.view.under(name).stimuli_folder
        ]
        return pd.concat(tables or [pd.DataFrame(columns=EFFECT_COLUMNS)]).drop(columns="model").set_index("treatment")

    def under(self, treatment: str) -> "Score":
        """The model's score against the people who saw another treatment."""
        other = self._published.under(treatment)
        if other.view.stimuli_folder == self._published.view.stimuli_folder:
            return scored(other, replace(self._prediction, treated={}))
        for name, treated in self._prediction.treated.items():
            if other.view.under(name).stimuli_folder == other.view.stimuli_folder:
                return scored(other, treated)
        raise UserError(f"{self.name} has no values for the pictures of {treatment}. Give them with treated=.")

    @property
    def per_image(self) -> pd.DataFrame:
        """A table of similarity, similarity_curved and rmse_m, with a row for each image.

        A benchmark with too few points in each image pools them as if they were one image. It has one row, "all".
        """
        estimators, arrangement = self._estimators, self._estimators.split_half.arrangement
        images = ["all"] if arrangement.pooled else arrangement.points["image"].unique()
        columns = {
            **{each.name: likeness.per_image[:, MODEL] for each, likeness in estimators.likeness.items()},
            "rmse_m": accuracy.rmse(estimators.grid, estimators.distances.judged)[:, MODEL],
        }
        return pd.DataFrame(columns, pd.Index(images, name="image"))

    @property
    def accuracy(self) -> pd.DataFrame:
        """The field's standard measures, as in accuracy.csv, by what they are taken over and by scaling.

        For example, `result.accuracy.loc["points", "median"]` has the figures at the points after median scaling. There
        are rows for "pixels" too if the model gave maps, and `howfar prepare` has added the true depth maps to the
        benchmark.
        """
        table = standard_table(self._unless_refused.by_condition, [self._prediction], self._published.view.stimuli)
        return table[table["model"] == self.name].drop(columns="model").set_index(["over", "scaling"]).sort_index()

    @property
    def images(self) -> pd.DataFrame:
        """People's and this model's similarity, accuracy and affine coefficients in each image, as in images.csv."""
        return self._unless_refused.images

    @property
    def point_errors(self) -> pd.DataFrame:
        """Each point's cues and labels, with people's and this model's error there, as in point_errors.csv."""
        return self._unless_refused.point_errors

    @property
    def groups(self) -> pd.DataFrame:
        """People's and this model's bias, accuracy and similarity by distance, region and label, as in groups.csv."""
        return self._unless_refused.groups

    @property
    def cues(self) -> pd.DataFrame:
        """How far people's and this model's errors follow each cue, such as height in the picture, as in cues.csv."""
        return self._unless_refused.cues

    def compare(self, other: "Score", measure: str = "similarity", condition: Condition = "aligned") -> Difference:
        """Test whether this model's score differs from another's, on the same images and raters.

        Args:
            other: Another result from the same benchmark, or one of its own models as `benchmark["name"]`.
            measure: A similarity, or a measure of accuracy such as "rmse_common_m", "abs_rel", "silog" or "delta1", by
                its column in `table`.
            condition: "aligned", or "absolute" to compare two metric models' distances as they gave them.

        Returns:
            This model's score less the other's, with its 95% interval and its two-sided p, which is not corrected
            for other tests.

        Raises:
            UserError: If the measure is unknown, or `other` is not a `Score` from the same benchmark.

        Examples:
            >>> import numpy as np
            >>> from howfar.analysis import Benchmark
            >>> benchmark = Benchmark.load("streets-humans")
            >>> truth = benchmark.points["truth_m"]
            >>> noise = np.random.default_rng(0).normal(size=len(truth))
            >>> fine = benchmark.score(truth * np.exp(0.02 * noise), kind="metric", name="fine")
            >>> coarse = benchmark.score(truth * np.exp(0.2 * noise), kind="metric", name="coarse")
            >>> test = coarse.compare(fine, "rmse_common_m")
            >>> test.first, test.second, test.difference > 0
            ('coarse', 'fine', True)
        """
        if measure not in COMPARABLE:
            raise UserError(f"The measure '{measure}' is not one of {', '.join(COMPARABLE)}.")
        if not isinstance(other, Score):
            raise UserError('Compare it with another result, or with benchmark["a model\'s name"].')
        other._require_scored_on(self._results)
        if condition not in CONDITIONS:
            raise UserError(f"The condition '{condition}' is not one of {', '.join(CONDITIONS)}.")
        members = [*self._estimators.members, other._estimators.members[MODEL]]
        if len((both := self._results.by_condition[condition].with_members(members)).members) < len(members):
            raise UserError("Only metric models have absolute scores. Compare these two aligned.")
        test = differences(both, measure, np.array([MODEL]), np.array([MODEL + 1]))
        first, second = (
            each.name + (f" ({'; '.join(each._cautions)})" if each._cautions else "") for each in (self, other)
        )
        return Difference(first, second, *test.iloc[0].tolist())

    def plot(self, what: Literal["accuracy", "ranking"] = "accuracy") -> "Figure":
        """Draw this model among the benchmark's own.

        Args:
            what: "accuracy" for similarity against error, or "ranking" for the ranking with its intervals.

        Returns:
            A Matplotlib figure. A notebook shows it, and its `savefig` writes it to a file.

        Raises:
            ValueError: If `what` is neither of the two.

        Examples:
            >>> import numpy as np
            >>> from howfar.analysis import Benchmark
            >>> benchmark = Benchmark.load("streets-humans")
            >>> truth = benchmark.points["truth_m"]
            >>> noise = np.random.default_rng(0).lognormal(0, 0.1, len(truth))
            >>> figure = benchmark.score(truth * noise, kind="metric").plot("ranking")
            >>> figure.savefig("ranking.pdf")
        """
        from howfar.analysis.report.figures.spotlight import spotlight

        if self._may_have_seen_the_answers:
            raise UserError(f"{self.name} was trained on these people, so it is ranked on the test part only.")
        return spotlight(self._among_others, self.name, what)

    def save(self) -> Path:
        """Keep the model's values in the benchmark's folder, for `howfar score` and its report. Returns their path.

        A benchmark from a zip or an address is first copied into the working folder.
        """
        if self._refusal:
            raise UserError(self._refusal)
        return self._published.save(self._prediction)

    @property
    def _cautions(self) -> list[str]:
        """What a reader must know of this model before setting its score against another's."""
        cautions = {
            "trained on these answers": self._may_have_seen_the_answers,
            f"coverage {percent(self.coverage)}": self.coverage < 1,
            f"{count(self.images_reversed, 'image')} reversed": self.images_reversed > 0,
        }
        return [words for words, applies in cautions.items() if applies]

    def __repr__(self) -> str:
        about = [self._prediction.kind, *(["trained on these people"] if self.trained_on_people else [])]
        part = which_images(self._published.view)
        heading = f"{self.name} ({', '.join(about)}){part and f', on {part}'}"
        if self._refusal:
            return f"{heading}\n  not scored: {self._refusal}"
        rank = f"; rank {self.rank} of {len(self._rivals) + 1}" if len(self._rivals) else ""
        rank = "; ranked on the test part only" if self._may_have_seen_the_answers else rank
        likeness = (
            f"{number(self.similarity)} (95% interval {interval(*self.interval, 3)}), "
            f"{number(100 * self.similarity_normalised, 0)}% of the ceiling{rank}"
            if np.isfinite(self.similarity)
            else "undefined, since the true distances explain all of the model's values, or too few points were "
            "answered"
        )
        return "\n  ".join(
            [
                heading,
                *map(self._about, STRICTER),
                f"the paper's similarity to {who(self._results.people)}: {likeness}",
                *map(_accuracy, self._in_each_condition),
                f"coverage {percent(self.coverage)}; near and far reversed in {count(self.images_reversed, 'image')}",
            ]
        )

    @property
    def _in_each_condition(self) -> list[Estimators]:
        """People and this model, aligned and then, if it is a metric model, absolute."""
        return [each for each in self._with_people.by_condition.values() if len(each.members) > MODEL]

    def _about(self, similarity: StricterSimilarity) -> str:
        value, sharing = (
            self._value(similarity),
            SHARING[self._verdict(similarity)].format(similarity, who(self._results.people)),
        )
        figures = f"{number(value)} (95% interval {interval(*self._interval(similarity), 3)})"
        return f"{similarity.label}: {figures if np.isfinite(value) else 'undefined'}, {sharing}"

    def _value(self, similarity: Similarity) -> float:
        return float(self._estimators.likeness[similarity].scores.value[MODEL])

    def _interval(self, similarity: Similarity) -> tuple[float, float]:
        low, high = self._estimators.likeness[similarity].scores.correlation_interval
        return float(low[MODEL]), float(high[MODEL])

    def _verdict(self, similarity: StricterSimilarity) -> str:
        return CANNOT_SAY if self._refusal else str(self._tested(similarity, "aligned")[similarity.verdict][MODEL])

    def _tested(self, similarity: StricterSimilarity, condition: Condition) -> dict[str, Any]:
        """The model's test, corrected for multiple tests as if it had been scored with the benchmark's models."""
        others = self._results.by_condition[condition]
        rivals_p = others.likeness[similarity].p[OTHERS][others.names[OTHERS] != self.name]
        return corrected_test(self._with_people.by_condition[condition], similarity, rivals_p)

    @property
    def _results(self) -> Results:
        return self._published.results

    @property
    def _rivals(self) -> np.ndarray:
        estimators = self._results.aligned
        return np.extract(
            estimators.names[estimators.models] != self.name, estimators.similarity.value[estimators.models]
        )

    @property
    def _may_have_seen_the_answers(self) -> bool:
        return self.trained_on_people and not self._published.view.is_held_out

    @cached_property
    def _with_people(self) -> Results:
        """Results with just two estimators: people, and then this model."""
        view, others = self._published.view, self._results.aligned
        model = model_estimator(others.split_half.arrangement, self._prediction, view.study.limits.max_m, cap_of(view))
        return _with(self._results, [model], others.names[OTHERS].tolist())

    @property
    def _estimators(self) -> Estimators:
        return self._with_people.aligned

    @property
    def _unless_refused(self) -> Results:
        if self._refusal:
            raise UserError(self._refusal)
        return self._with_people

    @cached_property
    def _among_others(self) -> Results:
        return _with(self._results, [self._estimators.members[MODEL]])

    def _require_scored_on(self, results: Results) -> None:
        ours, theirs = self._results.people, results.people
        if ours is not theirs and ours.answers.fingerprint() != theirs.answers.fingerprint():
            raise UserError("These were scored on different benchmarks, so they cannot be compared.")
        if ours.view.images != theirs.view.images:
            own, other = (which_images(each.view) or "all images" for each in (ours, theirs))
            raise UserError(f"{self.name} was scored on {own}, and cannot be set against scores on {other}.")


def _accuracy(estimators: Estimators) -> str:
    rmse, abs_rel = (
        measure(estimators.grid, distances[:, [MODEL]]).mean()
        for measure, distances in (
            (accuracy.rmse, estimators.distances.common),
            (accuracy.abs_rel, estimators.distances.judged),
        )
    )
    delta1 = estimators.delta1[MODEL]
    return f"accuracy, {estimators.condition}: RMSE {rmse:.3f} m, AbsRel {abs_rel:.3f}, delta1 {delta1:.3f}"


def scored(published: Published, prediction: Prediction, refusal: str = "") -> Score:
    """Make a model's `Score`. On a whole benchmark, a model trained on its people is scored on the test part only."""
    only_test = prediction.trained_on_people and published.view.images is None
    return Score(published.part(TEST) if only_test else published, prediction, refusal)


def with_runs(results: Results, scores: list[Score]) -> Results:
    """A benchmark's results with these scores added as checkpoints of training runs.

    A score that has no step is given its position in the list, counting from 1.
    """
    members = []
    for position, score in enumerate(scores, start=1):
        score._require_scored_on(results)
        model = score._estimators.members[MODEL]
        step, family = position if model.step is None else model.step, model.family or "my run"
        if not score._refusal:
            members.append(replace(model, name=f"{model.name} {position}", step=step, family=family))
    added = {(each.family, each.step) for each in members}
    return _with(results, members, [each.name for each in results.aligned.members if (each.family, each.step) in added])


def _with(results: Results, models: list[Estimator], dropped: Sequence[str] = ()) -> Results:
    """The results with these models added, in place of any of the same names."""
    names = {*dropped, *(each.name for each in models)}
    members = [each for each in results.aligned.members if each.name not in names]
    members[MODEL:MODEL] = models
    return replace(
        results, by_condition={name: own.with_members(members) for name, own in results.by_condition.items()}
    )
