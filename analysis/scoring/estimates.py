"""Bringing people, models and baselines into the two conditions in which they are compared."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from howfar.analysis.humans.reference import is_pooled
from howfar.analysis.messages import UserError, count
from howfar.analysis.models.baselines import baselines
from howfar.analysis.models.predictions import HUMAN, Kind, Prediction
from howfar.analysis.scoring.arrangement import Arrangement
from howfar.analysis.stats.alignment import Aligned, align, align_disparity
from howfar.analysis.stats.grid import Floats, Grid, divide
from howfar.analysis.study import Study

Condition = Literal["aligned", "absolute"]
CONDITIONS: tuple[Condition, ...] = ("aligned", "absolute")


@dataclass(frozen=True)
class Estimate:
    """One estimator's distances, (images, 1, points)."""

    name: str
    role: Literal["human", "model", "baseline"]
    kind: Kind
    aligned: Aligned
    absolute: Floats | None = None
    simulated: bool = False
    family: str = ""
    training_data: tuple[str, ...] = ()

    def values(self, condition: Condition) -> Floats | None:
        return self.aligned.values if condition == "aligned" else self.absolute

    @property
    def reversed_images(self) -> int:
        return int((self.aligned.scale < 0).sum())


def human_estimate(arrangement: Arrangement, simulated: bool) -> Estimate:
    mean = arrangement.arrange(arrangement.points["mean_m"])
    return Estimate(HUMAN, "human", "metric", align(arrangement.grid, mean), mean, simulated)


def baseline_estimates(arrangement: Arrangement) -> list[Estimate]:
    return [
        Estimate(name, "baseline", "depth", align(arrangement.grid, arrangement.arrange(values)))
        for name, values in baselines(arrangement.points).items()
    ]


def check_prediction(study: Study, prediction: Prediction) -> None:
    """Refuse now what scoring would refuse later."""
    points = study.stimuli.points
    model_estimate(
        Arrangement(points, is_pooled(points), study.settings.design.distance), prediction, study.limits.max_m
    )


def model_estimate(arrangement: Arrangement, prediction: Prediction, max_m: float) -> Estimate:
    """Refuses a model that lacks values, or whose declared kind is evidently wrong."""
    name, kind, grid = prediction.model, prediction.kind, arrangement.grid
    if arrangement.distance == "range" and "fx" not in arrangement.points:
        raise UserError(f"{name} gives depth, and turning that into range needs intrinsics, which the study lacks.")
    at_points = prediction.values_at(arrangement.points)
    if missing := int((~np.isfinite(at_points)).sum()):
        raise UserError(
            f"{name} has no value at {count(missing, 'point')}: the points have changed. Import or run it again."
        )
    values, stretch = arrangement.arrange(at_points), arrangement.distance_per_depth
    if kind == "metric":
        absolute = values * stretch
        aligned = align(grid, absolute)
    else:
        # The unknown shift is one of depth, so it is recovered before depth becomes range.
        absolute, depths = None, Grid(np.nan_to_num(divide(grid.truth, stretch)))
        aligned = align_disparity(depths, values, max_m) if kind == "disparity" else align(depths, values)
        aligned = aligned._replace(values=aligned.values * stretch)
    estimate = Estimate(
        name,
        "model",
        kind,
        aligned,
        absolute,
        prediction.simulated,
        prediction.family,
        tuple(prediction.provenance.get("training_data", ())),
    )
    if estimate.reversed_images > len(grid) / 2:
        likely = "depth (or metric)" if kind == "disparity" else "disparity"
        raise UserError(
            f"{name} is declared as {kind}, but runs against the truth in {estimate.reversed_images} of "
            f"{count(len(grid), 'image')}. Its kind is probably {likely}."
        )
    return estimate
