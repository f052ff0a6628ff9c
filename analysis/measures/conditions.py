"""Bringing people, models and baselines into the two conditions in which they are compared."""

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
    """One estimator's distances, (images, 1, points)."""

    name: str
    role: Literal["human", "model", "baseline"]
    kind: Kind
    aligned: Aligned
    absolute: Floats | None = None
    simulated: bool = False
    family: str = ""
    training_data: tuple[str, ...] = ()
    given: Floats | None = None
    """A model's values as it gave them."""
    trained_on_people: bool = False
    step: float | None = None

    def values(self, condition: Condition) -> Floats | None:
        """The distances in metres in this condition, or None if it has no absolute ones."""
        return self.aligned.values if condition == "aligned" else self.absolute

    @property
    def reversed_images(self) -> int:
        """The number of images in which it runs against the truth, so that alignment reverses it."""
        return int((self.aligned.scale < 0).sum())


def human_estimator(arrangement: Arrangement, simulated: bool) -> Estimator:
    """The human reference as an estimator, in both conditions."""
    reference = arrangement.arrange(arrangement.points["reference_m"])
    return Estimator(HUMAN, "human", "metric", align(arrangement.grid, reference), reference, simulated)


def baseline_estimators(arrangement: Arrangement) -> list[Estimator]:
    """The baselines, which perceive nothing, as estimators in the aligned condition."""
    return [
        Estimator(name, "baseline", "depth", align(arrangement.grid, arrangement.arrange(values)))
        for name, values in baselines(arrangement.points).items()
    ]


def model_estimator(arrangement: Arrangement, prediction: Prediction, max_m: float) -> Estimator:
    """A model as an estimator, aligned as its kind requires. The prediction has passed `checks.require_scorable`."""
    kind, stretch = prediction.kind, arrangement.distance_per_depth
    values = arrangement.arrange(prediction.values_at(arrangement.points))
    if kind == "metric":
        absolute = values * stretch
        aligned = align(arrangement.grid, absolute)
    else:
        # The unknown shift is one of depth, so it is recovered before depth becomes range.
        absolute, depths = None, arrangement.depths
        aligned = align_disparity(depths, values, max_m) if kind == "disparity" else align(depths, values)
        aligned = aligned._replace(values=aligned.values * stretch)
    about = prediction.simulated, prediction.family, tuple(prediction.provenance.get("training_data", ()))
    training = prediction.trained_on_people, prediction.step
    return Estimator(prediction.model, "model", kind, aligned, absolute, *about, values, *training)


def aligned_whatever_the_kind(arrangement: Arrangement, given: Floats) -> Aligned:
    """Align a model's raw values in a way that gives the same result for depth as for disparity."""
    return align(arrangement.grid, align_any_kind(arrangement.depths, given) * arrangement.distance_per_depth)
