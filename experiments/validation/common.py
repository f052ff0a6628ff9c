"""What the checks share: a finding with its bounds, and the way from answers to scores that `howfar score` takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howfar.analysis.humans.reference import build_reference
from howfar.analysis.humans.screening import Screening
from howfar.analysis.models.predictions import Prediction
from howfar.analysis.scoring import sampling
from howfar.analysis.scoring.crowd import Crowd
from howfar.analysis.scoring.estimates import human_estimate, model_estimate
from howfar.analysis.scoring.field import Field
from howfar.analysis.scoring.other_fences import at_other_fences
from howfar.analysis.settings import Analysis
from howfar.analysis.stats import accuracy
from howfar.analysis.stats.grid import Flags
from howfar.analysis.study import Limits

Rng = np.random.Generator
LIMITS = Limits(1, 120)
COVERAGE = (0.92, 0.98)


@dataclass(frozen=True)
class Finding:
    what: str
    value: float | np.floating
    low: float = -np.inf
    high: float = np.inf

    @property
    def holds(self) -> bool:
        return bool(self.low <= self.value <= self.high)


def coverage(what: str, covered: Sequence[bool] | Flags) -> Finding:
    return Finding(f"95% interval covers: {what}", np.mean(covered), *COVERAGE)


def screened_crowd(screening: Screening, points: pd.DataFrame, settings: Analysis) -> Crowd:
    reference = build_reference(screening.kept, points, settings.reference)
    return Crowd(reference, "depth", settings, at_other_fences(screening, points, "depth", settings))


def aligned_field(crowd: Crowd, models: list[Prediction]) -> Field:
    estimates = [model_estimate(crowd.arrangement, model, LIMITS.max_m) for model in models]
    return Field(crowd, [human_estimate(crowd.arrangement, simulated=True), *estimates], "aligned")


def intervals_of_people(field: Field) -> dict[str, tuple[float, ...]]:
    """Each figure about people in scores.csv, as its value and the ends of its interval."""
    crowd = field.crowd
    rmse, abs_rel, scale, compression = (
        sampling.accuracy(crowd, measure, crowd.values, "absolute")
        for measure in (accuracy.rmse, accuracy.abs_rel, accuracy.log_scale, accuracy.compression)
    )
    figures = {
        "agreement": (field.similarity.value, *field.similarity.correlation_interval),
        "curved agreement": (field.similarity_curved.value, *field.similarity_curved.correlation_interval),
        "people's RMSE, aligned": (field.rmse.value, *field.rmse.positive_interval),
        "people's RMSE, absolute": (rmse.value, *rmse.positive_interval),
        "people's AbsRel": (abs_rel.value, *abs_rel.positive_interval),
        "people's scale": (scale.value, *scale.interval),
        "people's compression": (compression.value, *compression.interval),
    }
    return {name: tuple(float(each[0]) for each in figure) for name, figure in figures.items()}
