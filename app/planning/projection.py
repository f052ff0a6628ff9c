"""How many raters and images a study needs, projected from a pilot. docs/methods.md has the method."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, get_args

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from howfar.analysis.analyses.sensitivity import reliability_table
from howfar.analysis.io.cores import side_by_side
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.io.progress import working
from howfar.analysis.measures.conditions import PEOPLE, baseline_estimators, human_estimator
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.likeness import Likeness
from howfar.analysis.measures.similarities import SIMILARITY
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.people.reference import build_reference
from howfar.analysis.people.screened import People
from howfar.analysis.stats.controls import or_zero
from howfar.analysis.stats.correlation import spearman_brown, unit_residual
from howfar.analysis.stats.grid import Floats, divide
from howfar.analysis.stats.halves import pair
from howfar.analysis.stats.reversal import ALPHA
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study.settings import Averaging

POWER = 0.8
CRITICAL = float(ndtri(1 - ALPHA / 2))
USUAL_DIFFERENCE = 0.05
SPLITS, STAND_INS = 50, 10
MIN_SCENES = 5  # the fewest from which to estimate the variance between images


@dataclass(frozen=True)
class Projection:
    """A pilot's variances, from which the reliability and power of other designs follow.

    Similarities here are shares of the ceiling, the score of a noiseless copy of people's errors. Unlike a raw
    similarity, that share does not shrink with fewer raters.
    """

    one_rater: float
    """The reliability of a single rater."""
    pilot_variance: float
    """The variance of the difference between two models' similarities in one image, with the pilot's raters."""
    rater_variance: float
    """What raters' noise adds to that variance if an image has a single rater. With k raters, it adds 1/k of this."""
    pilot_raters: float
    degrees_of_freedom: float
    difference: float
    basis: str
    images_per_scene: float
    """The pilot's. Scenes are the units of evidence, so a plan holds only if it takes as many images from each."""

    @classmethod
    @working("Projecting")
    def of(cls, estimators: Estimators, models: tuple[str, str] | None = None, difference: float | None = None) -> Self:
        """Project from a pilot's aligned scores, to tell apart two named models or else a typical pair.

        `difference` is the gap to find. By default it is the pilot's between `models`, or else USUAL_DIFFERENCE.
        """
        points, one_rater = estimators.split_half.arrangement.points, one_rater_reliability(estimators)
        images, raters = points["image"].nunique(), 1 / (1 / points["raters"]).mean()
        scenes = estimators.split_half.arrangement.scenes.nunique()
        if scenes < MIN_SCENES or np.isnan(one_rater):
            needs = f" It needs {MIN_SCENES} scenes or more, and has {scenes}." if scenes < MIN_SCENES else ""
            raise UserError(
                "The pilot does not show that different people make the same errors, so there is nothing to plan "
                f"from.{needs} Collect more, or plan from the simulated observer with --simulated."
            )

        estimates, basis = _estimates(estimators, models)
        first, second = np.triu_indices(estimates.shape[1], 1)
        likeness = Likeness(SIMILARITY, estimators.split_half, estimators.at_other_fences, estimates, "aligned")
        gaps = likeness.scores.difference(first + 1, second + 1)
        noise = (
            _covariance_from_half(estimators, estimates)
            * (raters / 2)
            * (images / len(estimators.grid))
            / estimators.ceiling**2
        )
        rater_variances = noise[first, first] + noise[second, second] - 2 * noise[first, second]
        rater_variances += raters * images * gaps.rater_variance / estimators.ceiling**2
        variances = images * (gaps.standard_error / estimators.ceiling) ** 2
        difference = difference or (abs(gaps.value[0]) / estimators.ceiling if models else USUAL_DIFFERENCE)
        if not difference > 1e-6:
            raise UserError(
                "The pilot shows no difference between these two models. Give the size of difference to look for with "
                "--difference."
            )
        typical = float(np.median(variances)), float(np.median(rater_variances))
        if np.isnan(typical).any():
            raise UserError("No model could have a similarity here: the true distances within an image do not vary.")
        return cls(one_rater, *typical, raters, max(gaps.units.min() - 1, 1), difference, basis, images / scenes)

    def reliability(self, raters: Floats | float) -> Floats:
        """The reliability with this many raters: the partial correlation between two separate groups of that size."""
        return spearman_brown(self.one_rater, raters)

    def raters_for(self, reliability: float) -> int:
        """How many kept raters an image needs for the reference to be this reliable."""
        return raters_for(reliability, self.one_rater)

    def power(self, images: Floats, raters: int) -> Floats:
        """The chance that a paired test finds the difference, with this many images and raters of each.

        Taking CRITICAL² / 2 scenes off the images allows for the test's t distribution (Guenther, 1981).
        """
        effective = np.maximum(images - self.images_per_scene * CRITICAL**2 / 2, 0)
        chance: Floats = ndtr(self.difference * np.sqrt(effective / self._variance(raters)) - CRITICAL)
        return chance

    def images_for(self, raters: int) -> int:
        """How many images, with this many raters each, are needed to find the difference with 80% power."""
        effective = (CRITICAL + ndtri(POWER)) ** 2 * self._variance(raters) / self.difference**2
        return math.ceil(max(self.fewest_images, effective + self.images_per_scene * CRITICAL**2 / 2))

    def detectable(self, images: int, raters: int) -> float:
        """The smallest difference that a study of this size finds with 80% power."""
        effective = max(images - self.images_per_scene * CRITICAL**2 / 2, 1e-6)
        return float((CRITICAL + ndtri(POWER)) * math.sqrt(self._variance(raters) / effective))

    @property
    def fewest_images(self) -> int:
        """The smallest study that is planned for."""
        return math.ceil(MIN_SCENES * self.images_per_scene)

    def images_range(self, raters: int) -> tuple[int, int]:
        """`images_for` at both ends of a 95% chi-squared interval for the pilot's variance."""
        factors = self.degrees_of_freedom / chdtri(self.degrees_of_freedom, [ALPHA / 2, 1 - ALPHA / 2])
        low, high = (replace(self, pilot_variance=self.pilot_variance * each).images_for(raters) for each in factors)
        return low, high

    def _variance(self, raters: int) -> float:
        between_scenes = max(self.pilot_variance - self.rater_variance / self.pilot_raters, 0)
        return max(between_scenes + self.rater_variance / raters, 1e-12)


def one_rater_reliability(estimators: Estimators) -> float:
    """A single rater's reliability, projected down from the largest groups of raters that the pilot allows.

    NaN unless the agreement between two halves of the raters is reliably above 0.
    """
    table = reliability_table(estimators)
    if table.empty or not estimators.similarity.correlation_interval[0][PEOPLE] > 0:
        return np.nan
    return float(spearman_brown(table["reliability"].iloc[-1], 1 / table["raters"].iloc[-1]))


def raters_for(reliability: float, one_rater: float) -> int:
    """How many raters reach this reliability, given that of one (Spearman–Brown). At least 2."""
    return max(2, math.ceil(reliability * (1 - one_rater) / (one_rater * (1 - reliability))))


def reliability_by_reference(people: People) -> dict[Averaging, float]:
    """A single rater's reliability under each way of averaging the same answers."""
    settings, points, methods = people.view.study.settings, people.view.stimuli.points, get_args(Averaging)
    analysis = settings.analysis.model_copy(update={"splits": SPLITS})

    def reliability(method: Averaging) -> float:
        split_half = SplitHalves(
            build_reference(people.screening.kept, points, method, described=False), settings.design.distance, analysis
        )
        members = [
            human_estimator(split_half.arrangement, people.answers.simulated),
            *baseline_estimators(split_half.arrangement),
        ]
        return one_rater_reliability(Estimators(split_half, {}, members, "aligned"))

    found = side_by_side([partial(reliability, method) for method in methods], "Trying each reference")
    return dict(zip(methods, found, strict=True))


def _estimates(estimators: Estimators, models: tuple[str, str] | None) -> tuple[Floats, str]:
    """The values of the models whose differences the plan rests on, and what to call those models."""
    if models:
        indices = dict(zip(estimators.names[estimators.models], estimators.models, strict=True))
        if unknown := [name for name in models if name not in indices]:
            scored = first_few(indices) or "none"
            raise UserError(f"{unknown[0]} has no similarity in this study. These have: {scored}.")
        return estimators.shapes[:, [indices[name] for name in models]], " and ".join(models)
    if len(estimators.independent_models) >= 2:
        return estimators.shapes[:, estimators.independent_models], "a typical pair of this study's models"
    images, _, points = estimators.grid.truth.shape
    errors = generator(estimators.split_half.seed, "power").lognormal(0, 0.1, (images, STAND_INS, points))
    return estimators.grid.truth * errors, "two simulated models with unrelated errors"


def _covariance_from_half(estimators: Estimators, estimates: Floats) -> Floats:
    """The covariance between the estimates' similarities in one image that comes from which raters fall in a half."""
    halves = unit_residual(estimators.grid.linear, estimators.split_half.halves("absolute", SPLITS))
    disagreement = np.subtract(*pair(halves)) @ or_zero(unit_residual(estimators.grid.linear, estimates)).swapaxes(1, 2)
    rows = np.nan_to_num(disagreement[np.isfinite(disagreement).any(-1)])
    return divide(rows.T @ rows, 2 * len(rows))
