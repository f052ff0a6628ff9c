"""Bringing people, models and baselines into the two conditions in which they are compared.

An estimator is any of those three: whatever gives a distance at every point. In the "absolute" condition, its distances
count as they are, so only people and metric models take part. In the "aligned" condition, a scale and a shift are first
fitted to the true distances in each image.
"""

from dataclasses import dataclass
from typing import Literal

from howfar.analysis.measures.arrangement import Arrangement
from howfar.analysis.models.baselines import baselines
from howfar.analysis.models.predictions import HUMAN, Kind, Prediction
from howfar.analysis.stats.alignment import Aligned, align, align_any_kind, align_disparity
from howfar.analysis.stats.grid import Floats

Condition = Literal["aligned", "absolute"]
CONDITIONS: tuple[Condition, ...] = ("aligned", "absolute")

PEOPLE, OTHERS = 0, slice(1, None)
"""Indices into anything with an entry for each estimator: people come first, then models and baselines."""


@dataclass(frozen=True)
class Estimator:
    """People's average answer, a model or a baseline, with its distances as arrays shaped (images, 1, points)."""

    name: str
    role: Literal["human", "model", "baseline"]
    kind: Kind
    aligned: Aligned
    absolute: Floats | None = None
    simulated: bool = False
    family: str = ""
    training_data: tuple[str, ...] = ()
    given: Floats | None = None
    """A model's raw values, before any alignment. It is None for people and baselines."""
    trained_on_people: bool = False
    step: float | None = None

    def values(self, condition: Condition) -> Floats | None:
        """The distances in metres in this condition, or None. Only people and metric models have absolute distances."""
        return self.aligned.values if condition == "aligned" else self.absolute

    @property
    def reversed_images(self) -> int:
        """The number of images in which alignment fitted a negative scale, and so swapped near and far."""
        return int((self.aligned.scale < 0).sum())


def human_estimator(arrangement: Arrangement, simulated: bool) -> Estimator:
    """People's average answer at each point (the reference) as an estimator, in both conditions."""
    reference = arrangement.arrange(arrangement.points["reference_m"])
    return Estimator(HUMAN, "human", "metric", align(arrangement.grid, reference), reference, simulated)


def baseline_estimators(arrangement: Arrangement) -> list[Estimator]:
    """The baselines as estimators in the aligned condition. They are formulas, such as √z, that see no picture."""
    return [
        Estimator(name, "baseline", "depth", align(arrangement.grid, arrangement.arrange(values)))
        for name, values in baselines(arrangement.points).items()
    ]


def model_estimator(arrangement: Arrangement, prediction: Prediction, max_m: float) -> Estimator:
    """A model as an estimator, aligned as its kind (metric, depth or disparity) requires.

    The prediction must already have passed `models.checks.require_scorable`.
    """
    kind, stretch = prediction.kind, arrangement.distance_per_depth
    values = arrangement.arrange(prediction.values_at(arrangement.points))
    if kind == "metric":
        absolute = values * stretch
        aligned = align(arrangement.grid, absolute)
    else:
        # The model's unknown shift applies along the optical axis, so it is fitted before depth is converted to range
        # (the straight-line distance from the camera).
        absolute, depths = None, arrangement.depths
        aligned = align_disparity(depths, values, max_m) if kind == "disparity" else align(depths, values)
        aligned = aligned._replace(values=aligned.values * stretch)
    about = prediction.simulated, prediction.family, tuple(prediction.provenance.get("training_data", ()))
    training = prediction.trained_on_people, prediction.step
    return Estimator(prediction.model, "model", kind, aligned, absolute, *about, values, *training)


def aligned_whatever_the_kind(arrangement: Arrangement, given: Floats) -> Aligned:
    """Align a model's raw values in a way that gives the same result for depth as for disparity."""
    return align(arrangement.grid, align_any_kind(arrangement.depths, given) * arrangement.distance_per_depth)
