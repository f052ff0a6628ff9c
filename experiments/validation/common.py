"""What the validation's checks share: the `Finding` that each reports, and scoring as `howfar score` does it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howfar.analysis.measures.accuracies import ABS_REL, COMPRESSION, RMSE, SCALE
from howfar.analysis.measures.conditions import human_estimator, model_estimator
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.other_fences import AtOtherFences, at_other_fences
from howfar.analysis.measures.similarities import CURVED
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.models.predictions import Prediction
from howfar.analysis.people.reference import build_reference
from howfar.analysis.people.screening import Screening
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


def screened_people(screening: Screening, points: pd.DataFrame, settings: Analysis) -> Estimators:
    """Build the aligned `Estimators` as `howfar score` does, with the kept people and no models."""
    split_half = SplitHalves(build_reference(screening.kept, points, settings.reference), "depth", settings)
    return people_alone(split_half, at_other_fences(screening, points, "depth", settings), settings.truth_noise)


def people_alone(split_half: SplitHalves, figures: AtOtherFences, truth_noise: float = 0) -> Estimators:
    """Build the aligned `Estimators` with these people and no models."""
    return Estimators(
        split_half, figures, [human_estimator(split_half.arrangement, simulated=True)], "aligned", truth_noise
    )


def with_models(people: Estimators, models: list[Prediction]) -> Estimators:
    """Add models to the estimators. People keep index 0, and the models follow in order."""
    members = [model_estimator(people.split_half.arrangement, model, LIMITS.max_m) for model in models]
    return people.with_members([*people.members, *members])


def intervals_of_people(estimators: Estimators) -> dict[str, tuple[float, ...]]:
    """Each figure about people in scores.csv, as its value and the ends of its interval."""
    absolute = Estimators(estimators.split_half, estimators.at_other_fences, estimators.members[:1], "absolute")
    rmse, abs_rel, scale, compression = map(absolute.accuracy, (RMSE, ABS_REL, SCALE, COMPRESSION))
    curved = estimators.likeness[CURVED].scores
    figures = {
        "agreement": (estimators.similarity.value, *estimators.similarity.correlation_interval),
        "curved agreement": (curved.value, *curved.correlation_interval),
        "people's RMSE, aligned": (estimators.rmse.value, *estimators.rmse.positive_interval),
        "people's RMSE, absolute": (rmse.value, *rmse.positive_interval),
        "people's AbsRel": (abs_rel.value, *abs_rel.positive_interval),
        "people's scale": (scale.value, *scale.interval),
        "people's compression": (compression.value, *compression.interval),
    }
    return {name: tuple(float(each[0]) for each in figure) for name, figure in figures.items()}
