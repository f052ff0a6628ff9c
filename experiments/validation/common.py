"""What the checks share: a finding with its bounds, and the way from answers to scores that `howfar score` takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howfar.analysis.measures import intervals
from howfar.analysis.measures.conditions import human_estimator, model_estimator
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.other_fences import at_other_fences
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.models.predictions import Prediction
from howfar.analysis.people.reference import build_reference
from howfar.analysis.people.screening import Screening
from howfar.analysis.stats import accuracy
from howfar.analysis.stats.grid import Flags
from howfar.analysis.study import Limits
from howfar.analysis.study.settings import Analysis

Rng = np.random.Generator
LIMITS = Limits(1, 120)
COVERAGE = (0.92, 0.98)


@dataclass(frozen=True)
class Finding:
    """A figure that a check measured, and the bounds that it should lie within, if it has any."""

    what: str
    value: float | np.floating
    low: float = -np.inf
    high: float = np.inf

    @property
    def holds(self) -> bool:
        """Whether the value lies within its bounds."""
        return bool(self.low <= self.value <= self.high)


def coverage(what: str, covered: Sequence[bool] | Flags) -> Finding:
    """The finding that a 95% interval covered the true value in about 95% of studies, from a flag for each study."""
    return Finding(f"95% interval covers: {what}", np.mean(covered), *COVERAGE)


def split_halves_of(screening: Screening, points: pd.DataFrame, settings: Analysis) -> SplitHalves:
    """The kept people's reference and its split halves, as `howfar score` builds them."""
    reference = build_reference(screening.kept, points, settings.reference)
    split_half = SplitHalves(reference, "depth", settings)
    split_half.at_other_fences = at_other_fences(screening, points, "depth", settings)
    return split_half


def aligned_estimators(split_half: SplitHalves, models: list[Prediction]) -> Estimators:
    """The estimators in the aligned condition: people first, then these models in order."""
    members = [model_estimator(split_half.arrangement, model, LIMITS.max_m) for model in models]
    return Estimators(split_half, [human_estimator(split_half.arrangement, simulated=True), *members], "aligned")


def intervals_of_people(estimators: Estimators) -> dict[str, tuple[float, ...]]:
    """Each figure about people in scores.csv, as its value and the ends of its interval."""
    split_half = estimators.split_half
    rmse, abs_rel, scale, compression = (
        intervals.accuracy(split_half, measure, split_half.values, "absolute")
        for measure in (accuracy.rmse, accuracy.abs_rel, accuracy.log_scale, accuracy.compression)
    )
    figures = {
        "agreement": (estimators.similarity.value, *estimators.similarity.correlation_interval),
        "curved agreement": (estimators.similarity_curved.value, *estimators.similarity_curved.correlation_interval),
        "people's RMSE, aligned": (estimators.rmse.value, *estimators.rmse.positive_interval),
        "people's RMSE, absolute": (rmse.value, *rmse.positive_interval),
        "people's AbsRel": (abs_rel.value, *abs_rel.positive_interval),
        "people's scale": (scale.value, *scale.interval),
        "people's compression": (compression.value, *compression.interval),
    }
    return {name: tuple(float(each[0]) for each in figure) for name, figure in figures.items()}
