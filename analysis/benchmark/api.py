"""Scoring a model from Python, in a notebook or a training loop."""

from collections.abc import Mapping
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
from howfar.analysis.scoring.conditions import OTHERS, PEOPLE, model_estimator
from howfar.analysis.scoring.effects import COLUMNS as EFFECT_COLUMNS
from howfar.analysis.scoring.effects import effect_table
from howfar.analysis.scoring.estimators import Estimators
from howfar.analysis.scoring.paired import differences
from howfar.analysis.scoring.people import People, screen_treatments
from howfar.analysis.scoring.results import Results, score_people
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
MODEL = 1
"""The scored model's index among a `Score`'s estimators, just after people."""


class Benchmark:
    """People's judgements of distance, as `howfar export` wrote them. Load it once, and score any number of models.

    Open one with `Benchmark.load`. `benchmark["name"]` gives the `Score` of one of its own models.

    Args:
        study: An exported folder, already opened.
        screened: Its people under each treatment, if they have been read already.

    Raises:
        UserError: If the folder is a study that has not been exported.

    Examples:
        >>> from howfar.analysis import Benchmark
        >>> benchmark = Benchmark.load("streets-humans")
        >>> {"image", "point", "truth_m"} <= set(benchmark.points)
        True
        >>> benchmark.ranking.index[0]
        'human'
    """

    def __init__(self, study: Study, screened: dict[str, People] | None = None) -> None:
        if not study.is_benchmark:
            raise UserError(
                f"{study.folder} is a study. Make a benchmark of it with `howfar export {study.folder} DIR`."
            )
        self._study, self._publication = study, Publication.of(study)
        self._screened = screened or screen_treatments(study, gather(study, []))
        self._results = score_people(self._screened[study.treatment.name])
        self.ceiling: float = self._results.aligned.ceiling
        """The similarity of a noiseless copy of people's errors."""
        self.ceiling_curved: float = self._results.aligned.ceiling_curved
        """The curved similarity of a noiseless copy of people's errors."""

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        """Open a benchmark, and build its human reference.

        Args:
            folder: A folder that `howfar export` wrote.

        Returns:
            The benchmark, ready to score models.

        Raises:
            UserError: If there is no such folder, it is not a benchmark, or its data or settings have changed.

        Examples:
            >>> from howfar.analysis import Benchmark
            >>> benchmark = Benchmark.load("streets-humans")
            >>> set(benchmark.photographs) == set(benchmark.points["image"])
            True
        """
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
        """A row for each point: image, point, truth_m and, where known, x, y, width and height.

        `score` takes values in the order of these rows.
        """
        return self._study.stimuli.points.copy()

    @property
    def treatments(self) -> list[str]:
        """The names of its treatments, if it has any. The benchmark itself is that of the first, the control."""
        return [treatment.name for treatment in self._study.settings.treatments]

    def under(self, treatment: str) -> "Benchmark":
        """The benchmark of one treatment: its own points, photographs, people, models and ceiling."""
        return Benchmark(self._study.under(treatment), self._screened)

    @property
    def photographs(self) -> dict[str, Path]:
        """Each image's file, by its id. Raises UserError if the benchmark came without them."""
        self._study.stimuli.require_pictures()
        return {image: self._study.stimuli.picture_path(image) for image in self._study.stimuli.manifest.pictures}

    @property
    def ranking(self) -> pd.DataFrame:
        """The aligned scores: people, the benchmark's own models from the most human-like down, then baselines."""
        return _ranking(self._results)

    def __getitem__(self, model: str) -> "Score":
        """The score of one of the benchmark's own models, by its name."""
        known = {each.model: each for each in self._results.predictions}
        if model not in known:
            raise KeyError(f"{model} is not among the benchmark's models: {first_few(known)}")
        folders = {each.treatment.name: predictions.folder_of(each, model) for each in self._other_pictures}
        treated = {name: predictions.load(folder) for name, folder in folders.items() if folder.exists()}
        return self._scored(replace(known[model], treated=treated))

    def score(
        self,
        model: Any,
        kind: Kind | None = None,
        *,
        name: str | None = None,
        family: str = "",
        trust_scale: bool = False,
        covers: str | None = None,
        depth_scale: float | None = None,
        treated: Mapping[str, Any] | None = None,
        **running: Any,
    ) -> "Score":
        """Score a model on accuracy and human-likeness, and write nothing.

        Args:
            model: One of:

                - an array or tensor, with a value for each row of `points`;
                - a DataFrame with image, point and value;
                - a dictionary from each image's id to its map;
                - the path of a folder of maps, or of a table;
                - a function from a PIL image to its map;
                - a torch module.
            kind: "metric" (metres), "depth" (larger is farther) or "disparity" (larger is nearer). It can be left
                out only for the path of a table that states it.
            name: What to call the model in tables and figures. In a table of several models, the one to score.
            family: The name that it shares with related models, such as other sizes of one network.
            trust_scale: For files, keep to `depth_scale` although another usual one fits the truth better.
            covers: What a map of another size than its image shows: "frame", "kitti", "centre", or
                "TOP:BOTTOM,LEFT:RIGHT".
            depth_scale: The values' units per metre, such as 1000 for millimetres.
            treated: For `Score.effects`, the model's values or maps for other treatments' pictures, by treatment. A
                function or a module is run on those without being asked.
            **running: For a torch module: device, batch_size, precision, input_size and normalise.

        Returns:
            The model's scores. Print it for a summary.

        Raises:
            UserError: If `kind` is missing, the values do not fit the benchmark's points, or a function or module
                needs photographs that the benchmark lacks.
            TypeError: If `running` is given with anything but a torch module.

        Examples:
            A value for each point, here the truth with 10% of noise:

            >>> import numpy as np
            >>> from howfar.analysis import Benchmark
            >>> benchmark = Benchmark.load("streets-humans")
            >>> truth = benchmark.points["truth_m"]
            >>> noise = np.random.default_rng(0).lognormal(0, 0.1, len(truth))
            >>> result = benchmark.score(truth * noise, kind="metric", name="noisy")
            >>> -1 <= result.similarity <= 1
            True

            A function of the photograph, here one that takes lower pixels to be nearer:

            >>> def lower_is_nearer(picture):
            ...     return np.tile(np.linspace(1, 2, picture.height)[:, None], picture.width)
            >>> benchmark.score(lower_is_nearer, kind="disparity", name="ramp").name
            'ramp'
        """
        with in_pythons_words():
            trust_scale = trust_scale or not isinstance(model, str | PathLike)
            options = Options(
                name, kind, depth_scale, covers, family=family, trust_scale=trust_scale, treatment_chosen=bool(treated)
            )
            prediction = as_prediction(self._study, model, options, **running)
            at_hand = self._study.other_pictures_at_hand if callable(model) else []
            others = {each.treatment.name: model for each in at_hand if each.treatment.name not in prediction.treated}
            for treatment, given in (others | dict(treated or {})).items():
                if (other := self._study.under(treatment)).has_controls_pixels or not self._study.has_controls_pixels:
                    raise UserError("treated= is for a benchmark's control, and for treatments that change the pixels.")
                same = replace(options, model=prediction.model, kind=prediction.kind)
                prediction.treated[treatment] = as_prediction(other, given, same)
            return self._scored(prediction)

    @property
    def _other_pictures(self) -> list[Study]:
        return self._study.other_pictures if self._study.has_controls_pixels else []

    def _scored(self, prediction: Prediction) -> "Score":
        others = self._results.aligned
        model = model_estimator(others.split_half.arrangement, prediction, self._study.limits.max_m)
        pair = Estimators(others.split_half, [others.members[PEOPLE], model], "aligned")
        return Score(self._results, prediction, pair, self)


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
    """One model's scores against a benchmark, as `Benchmark.score` returns them.

    The numbers are those after alignment; `table` has the absolute ones too. Print it for a summary.

    Examples:
        >>> import numpy as np
        >>> from howfar.analysis import Benchmark
        >>> benchmark = Benchmark.load("streets-humans")
        >>> truth = benchmark.points["truth_m"]
        >>> noise = np.random.default_rng(0).lognormal(0, 0.1, len(truth))
        >>> result = benchmark.score(truth * noise, kind="metric", name="noisy")
        >>> low, high = result.interval
        >>> low <= result.similarity <= high
        True
        >>> list(result.table.index)
        ['aligned', 'absolute']
        >>> list(result.per_image.columns)
        ['similarity', 'similarity_curved', 'rmse_m']
    """

    _published: Results
    _prediction: Prediction
    _estimators: Estimators
    _benchmark: Benchmark

    @property
    def name(self) -> str:
        """The model's name, as tables and figures show it."""
        return self._prediction.model

    @property
    def similarity(self) -> float:
        """How human its errors are, from −1 to 1: the partial r with half of the raters, true distance controlled."""
        return float(self._estimators.similarity.value[MODEL])

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `similarity`, over new images and new raters."""
        low, high = self._estimators.similarity.correlation_interval
        return float(low[MODEL]), float(high[MODEL])

    @property
    def similarity_curved(self) -> float:
        """`similarity` with the compression of far distances taken out."""
        return float(self._estimators.similarity_curved.value[MODEL])

    @property
    def interval_curved(self) -> tuple[float, float]:
        """The 95% interval of `similarity_curved`."""
        low, high = self._estimators.similarity_curved.correlation_interval
        return float(low[MODEL]), float(high[MODEL])

    @property
    def beyond_compression(self) -> str:
        """Whether it shares more with people than compression: "yes", "not shown", "no" or "cannot say"."""
        others = self._published.aligned
        rivals_p = others.similarity_curved.fisher_z.p[OTHERS][others.names[OTHERS] != self.name]
        return verdicts(self._estimators, rivals_p)[MODEL]

    @property
    def similarity_normalised(self) -> float:
        """`similarity` as a share of the ceiling."""
        return self.similarity / self._estimators.ceiling

    @property
    def rmse_m(self) -> float:
        """The root mean square error in metres, averaged over images."""
        return float(self._estimators.rmse.value[MODEL])

    @property
    def abs_rel(self) -> float:
        """The absolute error as a share of the true distance, averaged over points and then images."""
        return float(accuracy.abs_rel(self._estimators.grid, self._estimators.others).mean())

    @property
    def delta1(self) -> float:
        """The share of points within a factor of 1.25 of the truth, averaged over images."""
        return float(accuracy.delta1(self._estimators.grid, self._estimators.others).mean())

    @property
    def rank(self) -> int | None:
        """Its rank by similarity among the benchmark's models, from 1. None if it has no error pattern to compare."""
        return None if np.isnan(self.similarity) else 1 + int((self._rivals > self.similarity).sum())

    @property
    def table(self) -> pd.DataFrame:
        """Every column of scores.csv, for each condition."""
        return self._among_others.scores.query("model == @self.name").set_index("condition")

    @property
    def ranking(self) -> pd.DataFrame:
        """The benchmark's ranking, with this model among the others."""
        return _ranking(self._among_others)

    @property
    def components(self) -> pd.DataFrame:
        """How its scale, shears, shift and residual each correlate with people's."""
        return self._among_others.components.query("model == @self.name").reset_index(drop=True)

    @property
    def effects(self) -> pd.DataFrame:
        """Whether each treatment that changes the pixels fools it as it fools people: its rows of effects.csv."""
        screened, control = self._benchmark._screened, self._published.people
        tables = [
            effect_table(people, control, [(treated, self._prediction)]).iloc[1:]
            for people in screened.values()
            for name, treated in self._prediction.treated.items()
            if people.study.stimuli_folder == people.study.under(name).stimuli_folder
        ]
        return pd.concat(tables or [pd.DataFrame(columns=EFFECT_COLUMNS)]).drop(columns="model").set_index("treatment")

    def under(self, treatment: str) -> "Score":
        """Its score against the people of another treatment."""
        other = self._benchmark.under(treatment)
        if other._study.stimuli_folder == self._benchmark._study.stimuli_folder:
            return other._scored(replace(self._prediction, treated={}))
        for name, treated in self._prediction.treated.items():
            if other._study.under(name).stimuli_folder == other._study.stimuli_folder:
                return other._scored(treated)
        raise UserError(f"{self.name} has no values for the pictures of {treatment}. Give them with treated=.")

    @property
    def per_image(self) -> pd.DataFrame:
        """similarity, similarity_curved and rmse_m in each image. A pooled benchmark has one row, "all"."""
        estimators, arrangement = self._estimators, self._estimators.split_half.arrangement
        images = ["all"] if arrangement.pooled else arrangement.points["image"].unique()
        columns = {
            "similarity": estimators.similarity_per_image()[:, MODEL],
            "similarity_curved": estimators.similarity_per_image(curved=True)[:, MODEL],
            "rmse_m": accuracy.rmse(estimators.grid, estimators.others)[:, 0],
        }
        return pd.DataFrame(columns, pd.Index(images, name="image"))

    def compare(self, other: "Score", measure: Measure = "similarity") -> Difference:
        """Test whether this model's score differs from another's, on the same images and raters.

        Args:
            other: Another result from the same benchmark, or one of its own models as `benchmark["name"]`.
            measure: "similarity", "similarity_curved" or "rmse_common_m".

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
        if measure not in get_args(Measure):
            raise UserError(f"The measure '{measure}' is not one of {', '.join(get_args(Measure))}.")
        if not isinstance(other, Score):
            raise UserError('Compare it with another result, or with benchmark["a model\'s name"].')
        ours, theirs = (each._published.people for each in (self, other))
        if ours is not theirs and ours.answers.fingerprint() != theirs.answers.fingerprint():
            raise UserError("These two were scored on different benchmarks, so they cannot be paired.")
        both = Estimators(
            self._estimators.split_half, [*self._estimators.members, other._estimators.members[MODEL]], "aligned"
        )
        test = differences(both, measure, np.array([MODEL]), np.array([MODEL + 1]))
        return Difference(self.name, other.name, *test.iloc[0].tolist())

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

        return spotlight(self._among_others, self.name, what)

    def save(self) -> Path:
        """Keep the model's values in the benchmark's folder, for `howfar score` and its report. Returns their path."""
        return predictions.save(self._published.people.study, self._prediction)

    def __repr__(self) -> str:
        rank = f"; rank {self.rank} of {len(self._rivals) + 1}" if len(self._rivals) else ""
        likeness = (
            f"{number(self.similarity)} (95% interval {interval(*self.interval, 3)}), "
            f"{number(100 * self.similarity_normalised, 0)}% of the ceiling{rank}"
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
        """The benchmark's results with this model added. It replaces a model of the same name."""
        members = [each for each in self._published.aligned.members if each.name != self.name]
        members.insert(MODEL, self._estimators.members[MODEL])
        by_condition = {
            condition: Estimators(self._estimators.split_half, members, condition)
            for condition in self._published.by_condition
        }
        return replace(self._published, by_condition=by_condition)


def _ranking(results: Results) -> pd.DataFrame:
    return results.ranking("aligned").set_index("model")[[*RANKING, "simulated"]]
