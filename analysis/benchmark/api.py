"""Scoring a model from Python, in a notebook or a training loop."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, get_args

import numpy as np
import pandas as pd

from howfar.analysis.benchmark.inputs import as_prediction
from howfar.analysis.humans.answers import gather
from howfar.analysis.io.messages import UserError, count, first_few, in_pythons_words
from howfar.analysis.models import predictions
from howfar.analysis.models.checks import Options
from howfar.analysis.models.predictions import Kind, Prediction
from howfar.analysis.report.formatting import interval, number, probability, who
from howfar.analysis.scoring.beyond_compression import CANNOT_SAY, NO, NOT_SHOWN, YES, verdicts
from howfar.analysis.scoring.conditions import model_estimator
from howfar.analysis.scoring.estimators import Estimators
from howfar.analysis.scoring.paired import differences
from howfar.analysis.scoring.results import Results, score_study
from howfar.analysis.stats import accuracy
from howfar.analysis.study import Study
from howfar.analysis.study.publication import Publication

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RANKING = [
    *("kind", "family", "similarity", "similarity_low", "similarity_high", "rmse_m", "abs_rel", "delta1"),
    *("similarity_curved", "beyond_compression"),
]
SHARING = {
    YES: "so it shares more with them than compression",
    NOT_SHOWN: "so it is not shown to share more with them than compression",
    NO: "as it is only a curve of the truth, and shares no more with them than compression",
    CANNOT_SAY: "and this benchmark cannot say whether it shares more with them than compression",
}
Measure = Literal["similarity", "similarity_curved", "rmse_common_m"]


class Benchmark:
    """A folder that `howfar export` wrote. Load it once, and score any number of models."""

    def __init__(self, study: Study) -> None:
        if not study.is_benchmark:
            raise UserError(
                f"{study.folder} is a study. Make a benchmark of it with `howfar export {study.folder} DIR`."
            )
        self._study, self._publication = study, Publication.of(study)
        self._results = score_study(study, gather(study, []))
        self.ceiling: float = self._results.aligned.ceiling
        """The similarity of a noiseless copy of people's errors."""
        self.ceiling_curved: float = self._results.aligned.ceiling_curved

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        if not (path := Path(folder).expanduser()).is_dir():
            raise UserError(f"There is no folder {path}. A benchmark is a folder that `howfar export` wrote.")
        return cls(Study.open(path))

    def __repr__(self) -> str:
        people, models = self._publication.people, count(len(self._results.predictions), "model")
        return (
            f"{self._publication.name} {self._publication.version}: {people['images']:,} images, {people['points']:,} "
            f"points, {people['kept']:,} {who(self._results.people)}, {models}, ceiling {number(self.ceiling)}"
        )

    @property
    def points(self) -> pd.DataFrame:
        """image, point, truth_m and, where known, x, y, width and height. Values are given in this order."""
        return self._study.stimuli.points.copy()

    @property
    def photographs(self) -> dict[str, Path]:
        """Each image's file, by its id."""
        self._study.stimuli.require_pictures()
        return {image: self._study.stimuli.picture_path(image) for image in self._study.stimuli.manifest.pictures}

    @property
    def ranking(self) -> pd.DataFrame:
        """People, then the benchmark's own models from the most human-like down, then the baselines."""
        return _ranking(self._results)

    def __getitem__(self, model: str) -> "Score":
        """One of the benchmark's own models."""
        known = {each.model: each for each in self._results.predictions}
        if model not in known:
            raise KeyError(f"{model} is not among the benchmark's models: {first_few(known)}")
        return self._scored(known[model])

    def score(
        self,
        model: Any,
        kind: Kind | None = None,
        *,
        name: str | None = None,
        family: str = "",
        covers: str | None = None,
        depth_scale: float | None = None,
        **running: Any,
    ) -> "Score":
        """Score a model, and write nothing.

        `model` is one of:
        - an array or tensor, with a value for each row of `points`; or a DataFrame with image, point and value;
        - a dictionary from each image's id to its map, or the path of a folder of maps or of a table;
        - a function from a PIL image to its map;
        - a torch module, for which `running` takes device, batch_size, precision, input_size and normalise.

        `kind` is "metric" (metres), "depth" (larger is farther) or "disparity" (larger is nearer). A map of another
        size than its image needs `covers`: "frame", or "TOP:BOTTOM,LEFT:RIGHT". `depth_scale` is units per metre.
        """
        with in_pythons_words():
            options = Options(name, kind, depth_scale, covers, family=family)
            return self._scored(as_prediction(self._study, model, options, **running))

    def _scored(self, prediction: Prediction) -> "Score":
        others = self._results.aligned
        estimate = model_estimator(others.split_half.arrangement, prediction, self._study.limits.max_m)
        return Score(self._results, prediction, Estimators(others.split_half, [others.members[0], estimate], "aligned"))


class Difference(NamedTuple):
    """Two models' scores, in a paired test. Above 0, the first has the higher one."""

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
    """One model against a benchmark. The numbers are those after alignment; `table` has the absolute ones too."""

    _published: Results
    _prediction: Prediction
    _estimators: Estimators

    @property
    def name(self) -> str:
        return self._prediction.model

    @property
    def similarity(self) -> float:
        return float(self._estimators.similarity.value[1])

    @property
    def interval(self) -> tuple[float, float]:
        """The similarity's, at 95%."""
        low, high = self._estimators.similarity.correlation_interval
        return float(low[1]), float(high[1])

    @property
    def similarity_curved(self) -> float:
        """With the compression of far distances taken out."""
        return float(self._estimators.similarity_curved.value[1])

    @property
    def interval_curved(self) -> tuple[float, float]:
        low, high = self._estimators.similarity_curved.correlation_interval
        return float(low[1]), float(high[1])

    @property
    def beyond_compression(self) -> str:
        """Whether it shares more with people than compression: "yes", "not shown", "no" or "cannot say"."""
        others = self._published.aligned
        return verdicts(self._estimators, others.similarity_curved.fisher_z.p[1:][others.names[1:] != self.name])[1]

    @property
    def similarity_normalised(self) -> float:
        """As a share of the ceiling."""
        return self.similarity / self._estimators.ceiling

    @property
    def rmse_m(self) -> float:
        return float(self._estimators.rmse.value[1])

    @property
    def abs_rel(self) -> float:
        return float(accuracy.abs_rel(self._estimators.grid, self._estimators.others).mean())

    @property
    def delta1(self) -> float:
        return float(accuracy.delta1(self._estimators.grid, self._estimators.others).mean())

    @property
    def rank(self) -> int | None:
        """By similarity, among the benchmark's models. None if it has no error pattern to compare."""
        return None if np.isnan(self.similarity) else 1 + int((self._rivals > self.similarity).sum())

    @property
    def table(self) -> pd.DataFrame:
        """Every column of scores.csv, for each condition."""
        return self._among_others.scores.query("model == @self.name").set_index("condition")

    @property
    def ranking(self) -> pd.DataFrame:
        """The benchmark's, with this model in its place."""
        return _ranking(self._among_others)

    @property
    def components(self) -> pd.DataFrame:
        """How its scale, shears, shift and residual each correlate with people's."""
        return self._among_others.components.query("model == @self.name").reset_index(drop=True)

    @property
    def per_image(self) -> pd.DataFrame:
        estimators, arrangement = self._estimators, self._estimators.split_half.arrangement
        images = ["all"] if arrangement.pooled else arrangement.points["image"].unique()
        columns = {
            "similarity": estimators.similarity_per_image()[:, 1],
            "similarity_curved": estimators.similarity_per_image(curved=True)[:, 1],
            "rmse_m": accuracy.rmse(estimators.grid, estimators.others)[:, 0],
        }
        return pd.DataFrame(columns, pd.Index(images, name="image"))

    def compare(self, other: "Score", measure: Measure = "similarity") -> Difference:
        if measure not in get_args(Measure):
            raise UserError(f"The measure '{measure}' is not one of {', '.join(get_args(Measure))}.")
        if not isinstance(other, Score):
            raise UserError('Compare it with another result, or with benchmark["a model\'s name"].')
        ours, theirs = (each._published.people for each in (self, other))
        if ours is not theirs and ours.answers.fingerprint() != theirs.answers.fingerprint():
            raise UserError("These two were scored on different benchmarks, so they cannot be paired.")
        both = Estimators(
            self._estimators.split_half, [*self._estimators.members, other._estimators.members[1]], "aligned"
        )
        test = differences(both, measure, np.array([1]), np.array([2]))
        return Difference(self.name, other.name, *test.iloc[0].tolist())

    def plot(self, what: Literal["accuracy", "ranking"] = "accuracy") -> "Figure":
        """This model among the benchmark's: similarity against error, or the ranking with its intervals."""
        from howfar.analysis.report.figures.spotlight import spotlight

        return spotlight(self._among_others, self.name, what)

    def save(self) -> Path:
        """Keep its values in the benchmark's folder, for `howfar score` and its report."""
        return predictions.save(self._published.people.study, self._prediction)

    def __repr__(self) -> str:
        place = f"; rank {self.rank} of {len(self._rivals) + 1}" * bool(self.rank and len(self._rivals))
        likeness = (
            f"{number(self.similarity)} (95% interval {interval(*self.interval, 3)}), "
            f"{number(100 * self.similarity_normalised, 0)}% of the ceiling{place}"
            if self.rank
            else "undefined, since no error is left once the truth is controlled"
        )
        curved = f"{number(self.similarity_curved)} (95% interval {interval(*self.interval_curved, 3)}), "
        curved = curved if np.isfinite(self.similarity_curved) else "undefined, "
        return (
            f"{self.name} ({self._prediction.kind})\n"
            f"  similarity to {who(self._published.people)}: {likeness}\n"
            f"  curved similarity: {curved}{SHARING[self.beyond_compression]}\n"
            f"  accuracy, aligned: RMSE {self.rmse_m:.3f} m, AbsRel {self.abs_rel:.3f}, delta1 {self.delta1:.3f}"
        )

    @property
    def _rivals(self) -> np.ndarray:
        estimators = self._published.aligned
        return np.extract(
            estimators.names[estimators.models] != self.name, estimators.similarity.value[estimators.models]
        )

    @cached_property
    def _among_others(self) -> Results:
        """It takes the place of a model of the same name."""
        estimates = [each for each in self._published.aligned.members if each.name != self.name]
        estimates.insert(1, self._estimators.members[1])
        by_condition = {
            condition: Estimators(self._estimators.split_half, estimates, condition)
            for condition in self._published.by_condition
        }
        return replace(self._published, by_condition=by_condition)


def _ranking(results: Results) -> pd.DataFrame:
    return results.ranking("aligned").set_index("model")[[*RANKING, "simulated"]]
