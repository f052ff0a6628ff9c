"""How many raters and images a study needs, projected from a pilot. docs/planning.md derives the formulas."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from howfar.analysis.messages import UserError, some
from howfar.analysis.scoring.field import Field
from howfar.analysis.scoring.sensitivity import reliability_table
from howfar.analysis.stats.correlation import spearman_brown
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.stats.reversal import ALPHA

POWER = 0.8
CRITICAL = float(ndtri(1 - ALPHA / 2))
USUAL_DIFFERENCE = 0.05
MIN_IMAGES = 5  # for a variance between them


@dataclass(frozen=True)
class Projection:
    """Similarities here are shares of the ceiling, which do not shrink as raters get fewer."""

    one_rater: float
    """The reliability of a single rater."""
    scene_variance: float
    """Of one image's difference between two models, were there no end of raters."""
    rater_variance: float
    """What a single rater would add to that."""
    difference: float
    basis: str

    @classmethod
    def of(cls, field: Field, models: tuple[str, str] | None = None, difference: float | None = None) -> Self:
        points, table = field.crowd.arrangement.points, reliability_table(field)
        images, raters = points["image"].nunique(), 1 / (1 / points["raters"]).mean()
        if (
            table.empty
            or images < MIN_IMAGES
            or not (table["reliability"].iloc[-1] > 0 and field.similarity.value[0] > field.similarity.margin[0])
        ):
            raise UserError(
                f"The pilot does not show that raters err alike. It needs {MIN_IMAGES} images or more, each judged by "
                "several people. Collect more, or plan from the simulated observer with --simulated."
            )
        measured = table.iloc[-1]
        one_rater = float(spearman_brown(measured["reliability"], 1 / measured["raters"]))
        freedom = (field.grid.sizes - 2).sum() / images
        noise = (1 - one_rater) / one_rater / freedom

        first, second = _pairs(field, models)
        if not len(first):  # the distance² between two unrelated unit residuals is 2
            return cls(one_rater, 2 / freedom, 2 * noise, difference or USUAL_DIFFERENCE, "two unrelated models")
        gaps = field.similarity.difference(first, second)
        rater_variances = 2 * (1 - field.correlations[first, second]) * noise
        scene_variances = np.maximum(images * (gaps.standard_error / field.ceiling) ** 2 - rater_variances / raters, 0)
        difference = difference or (abs(gaps.value[0]) / field.ceiling if models else USUAL_DIFFERENCE)
        if not difference > 1e-6:
            raise UserError("The pilot shows no difference between these two. Give one to look for with --difference.")
        basis = " and ".join(models) if models else "a typical pair of this study's models"
        return cls(one_rater, float(np.median(scene_variances)), float(np.median(rater_variances)), difference, basis)

    def reliability(self, raters: Floats | float) -> Floats:
        """The partial r between two separate groups of this size."""
        return spearman_brown(self.one_rater, raters)

    def raters_for(self, reliability: float) -> int:
        return max(2, math.ceil(reliability * (1 - self.one_rater) / (self.one_rater * (1 - reliability))))

    def power(self, images: Floats, raters: int) -> Floats:
        """Of a paired test. Taking CRITICAL² / 2 off the images allows for its t distribution (Guenther, 1981)."""
        effective = np.maximum(images - CRITICAL**2 / 2, 0)
        chance: Floats = ndtr(self.difference * np.sqrt(effective / self._variance(raters)) - CRITICAL)
        return chance

    def images_for(self, raters: int) -> int:
        effective = (CRITICAL + ndtri(POWER)) ** 2 * self._variance(raters) / self.difference**2
        return max(MIN_IMAGES, math.ceil(effective + CRITICAL**2 / 2))

    def _variance(self, raters: int) -> float:
        return max(self.scene_variance + self.rater_variance / raters, 1e-12)


def _pairs(field: Field, models: tuple[str, str] | None) -> tuple[Indices, Indices]:
    """Places in the field: of the two that are named, or else of every two."""
    if models is None:
        first, second = np.triu_indices(len(field.evidence), 1)
        return field.evidence[first], field.evidence[second]
    places = dict(zip(field.names[field.models], field.models, strict=True))
    if unknown := [name for name in models if name not in places]:
        raise UserError(f"{unknown[0]} has no similarity in this study. These have: {some(places) or 'none'}.")
    return np.array([places[models[0]]]), np.array([places[models[1]]])
