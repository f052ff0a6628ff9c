"""How many raters and images a study needs, projected from a pilot. docs/planning.md derives the formulas."""

import math
from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from howfar.analysis.humans.reference import build_reference
from howfar.analysis.messages import UserError, some
from howfar.analysis.scoring import sampling
from howfar.analysis.scoring.crowd import Crowd
from howfar.analysis.scoring.estimates import baseline_estimates, human_estimate
from howfar.analysis.scoring.field import Field
from howfar.analysis.scoring.people import People
from howfar.analysis.scoring.sensitivity import reliability_table
from howfar.analysis.seeds import generator
from howfar.analysis.settings import Averaging
from howfar.analysis.stats.correlation import spearman_brown, unit_residual
from howfar.analysis.stats.grid import Floats, divide
from howfar.analysis.stats.halves import pair
from howfar.analysis.stats.reversal import ALPHA

POWER = 0.8
CRITICAL = float(ndtri(1 - ALPHA / 2))
USUAL_DIFFERENCE = 0.05
SPLITS, STAND_INS = 50, 10
MIN_IMAGES = 5  # for a variance between them


@dataclass(frozen=True)
class Projection:
    """Similarities here are shares of the ceiling, which do not shrink as raters get fewer."""

    one_rater: float
    """The reliability of a single rater."""
    pilot_variance: float
    """Of one image's difference between two models, with the pilot's raters."""
    rater_variance: float
    """What a single rater adds to that."""
    pilot_raters: float
    degrees_of_freedom: float
    difference: float
    basis: str

    @classmethod
    def of(cls, field: Field, models: tuple[str, str] | None = None, difference: float | None = None) -> Self:
        points, one_rater = field.crowd.arrangement.points, one_rater_reliability(field)
        images, raters = points["image"].nunique(), 1 / (1 / points["raters"]).mean()
        if images < MIN_IMAGES or np.isnan(one_rater):
            raise UserError(
                f"The pilot does not show that raters err alike. It needs {MIN_IMAGES} images or more, each judged by "
                "several people. Collect more, or plan from the simulated observer with --simulated."
            )

        estimates, basis = _estimates(field, models)
        first, second = np.triu_indices(estimates.shape[1], 1)
        units = unit_residual(field.grid.linear, estimates)
        gaps = sampling.similarity(field.crowd, units, "aligned").difference(first + 1, second + 1)
        noise = _covariance_from_half(field, estimates) * (raters / 2) * (images / len(field.grid)) / field.ceiling**2
        rater_variances = noise[first, first] + noise[second, second] - 2 * noise[first, second]
        rater_variances += raters * images * gaps.rater_variance / field.ceiling**2
        variances = images * (gaps.standard_error / field.ceiling) ** 2
        difference = difference or (abs(gaps.value[0]) / field.ceiling if models else USUAL_DIFFERENCE)
        if not difference > 1e-6:
            raise UserError("The pilot shows no difference between these two. Give one to look for with --difference.")
        typical = float(np.median(variances)), float(np.median(rater_variances))
        if np.isnan(typical).any():
            raise UserError("No model could have a similarity here: the true distances within an image do not vary.")
        return cls(one_rater, *typical, raters, max(gaps.units.min() - 1, 1), difference, basis)

    def reliability(self, raters: Floats | float) -> Floats:
        """The partial r between two separate groups of this size."""
        return spearman_brown(self.one_rater, raters)

    def raters_for(self, reliability: float) -> int:
        return raters_for(reliability, self.one_rater)

    def power(self, images: Floats, raters: int) -> Floats:
        """Of a paired test. Taking CRITICAL² / 2 off the images allows for its t distribution (Guenther, 1981)."""
        effective = np.maximum(images - CRITICAL**2 / 2, 0)
        chance: Floats = ndtr(self.difference * np.sqrt(effective / self._variance(raters)) - CRITICAL)
        return chance

    def images_for(self, raters: int) -> int:
        effective = (CRITICAL + ndtri(POWER)) ** 2 * self._variance(raters) / self.difference**2
        return max(MIN_IMAGES, math.ceil(effective + CRITICAL**2 / 2))

    def images_range(self, raters: int) -> tuple[int, int]:
        """At the ends of a 95% chi-squared interval for the pilot's variance."""
        factors = self.degrees_of_freedom / chdtri(self.degrees_of_freedom, [ALPHA / 2, 1 - ALPHA / 2])
        low, high = (replace(self, pilot_variance=self.pilot_variance * each).images_for(raters) for each in factors)
        return low, high

    def _variance(self, raters: int) -> float:
        between_scenes = max(self.pilot_variance - self.rater_variance / self.pilot_raters, 0)
        return max(between_scenes + self.rater_variance / raters, 1e-12)


def one_rater_reliability(field: Field) -> float:
    """From the largest groups that the pilot allows. Undefined unless its halves reliably agree."""
    table = reliability_table(field)
    if table.empty or not field.similarity.correlation_interval[0][0] > 0:
        return np.nan
    return float(spearman_brown(table["reliability"].iloc[-1], 1 / table["raters"].iloc[-1]))


def raters_for(reliability: float, one_rater: float) -> int:
    return max(2, math.ceil(reliability * (1 - one_rater) / (one_rater * (1 - reliability))))


def reliability_by_reference(people: People) -> dict[Averaging, float]:
    """One rater's, under each way of averaging the same answers."""
    settings, points, found = people.study.settings, people.study.stimuli.points, {}
    analysis = settings.analysis.model_copy(update={"splits": SPLITS})
    for method in get_args(Averaging):
        crowd = Crowd(build_reference(people.screening.kept, points, method), settings.design.distance, analysis)
        estimates = [
            human_estimate(crowd.arrangement, people.answers.simulated),
            *baseline_estimates(crowd.arrangement),
        ]
        found[method] = one_rater_reliability(Field(crowd, estimates, "aligned"))
    return found


def _estimates(field: Field, models: tuple[str, str] | None) -> tuple[Floats, str]:
    """Those whose differences the plan rests on, and what to call them."""
    if models:
        places = dict(zip(field.names[field.models], field.models, strict=True))
        if unknown := [name for name in models if name not in places]:
            raise UserError(f"{unknown[0]} has no similarity in this study. These have: {some(places) or 'none'}.")
        return field.values[:, [places[name] for name in models]], " and ".join(models)
    if len(field.evidence) >= 2:
        return field.values[:, field.evidence], "a typical pair of this study's models"
    images, _, points = field.grid.truth.shape
    errors = generator(field.crowd.seed, "power").lognormal(0, 0.1, (images, STAND_INS, points))
    return field.grid.truth * errors, "two simulated models with unrelated errors"


def _covariance_from_half(field: Field, estimates: Floats) -> Floats:
    """What the chance make-up of a half of the raters adds to the estimates' similarities in one image."""
    halves = unit_residual(field.grid.linear, field.crowd.halves("aligned", SPLITS))
    disagreement = np.subtract(*pair(halves)) @ unit_residual(field.grid.linear, estimates).swapaxes(1, 2)
    rows = np.nan_to_num(disagreement[np.isfinite(disagreement).any(-1)])
    return divide(rows.T @ rows, 2 * len(rows))
