"""Is a low similarity real? An accurate model has little residual left, so unrelated noise pulls its r towards 0."""

from typing import Literal, NamedTuple

import numpy as np

from howfar.analysis.stats.bootstrap import ClusterBootstrap
from howfar.analysis.stats.correlation import unit
from howfar.analysis.stats.curves import Lines
from howfar.analysis.stats.grid import Floats, Grid, divide, dot, mean_defined
from howfar.analysis.stats.halves import SharedError, pair
from howfar.analysis.stats.intervals import Resampled

FLOOR_STEPS = 400
IMAGES_AT_ONCE = 32  # so that the arrays stay in the processor's cache
MARGINS_ABOVE_CEILING = 2  # about four standard errors, since every model gets a chance to stop the curve


def at_true_spread(grid: Grid, shapes: Floats) -> Floats:
    """Undo alignment's shrinkage: centre each image's estimates, and give them the spread of its true distances."""
    spread: Floats = np.linalg.norm(grid.centre(grid.truth), axis=-1, keepdims=True)
    return unit(grid.centre(shapes), shapes) * spread


def slope_on_truth(grid: Grid, estimates: Floats) -> Floats:
    """The least-squares slope of the estimates on the true distance, (images, estimators)."""
    return grid.linear.coefficients(estimates)[..., 1]


def amplitude_terms(grid: Grid, estimates: Floats, shared: SharedError, relative: bool) -> tuple[Floats, Floats]:
    """The two parts of the shared amplitude, cov(model, half) / cov(half, other half): (images, samples, estimators).

    Sum them over images, then divide. `relative` estimates have no scale of their own, so residuals are measured
    against slopes on z. The slopes multiply the opposite terms: dividing by a noisy slope image by image would let a
    model's own noise bias the result.
    """
    size = (grid.mean(grid.truth) ** 2 * grid.sizes)[..., None]
    with_people = shared.residual @ grid.linear.residual(estimates).swapaxes(1, 2)
    with_people /= size  # in place, as this is among the largest arrays of a study
    between_people = shared.covariance[..., None] / size
    if relative:
        with_people *= shared.slope[..., None]
        between_people = between_people * slope_on_truth(grid, estimates)[:, None]
    return with_people, np.where(np.isfinite(with_people), between_people, np.nan)


def residual_size(grid: Grid, estimates: Floats) -> Floats:
    """(estimators,): the SD, as a share of z, of the noise that would leave a residual as large as the estimator's."""
    size = grid.mean(grid.truth) ** 2 * grid.sizes
    residual = grid.linear.residual(estimates)
    per_unit_noise = dot(grid.truth**2, grid.ones - grid.linear.leverage) * slope_on_truth(grid, estimates) ** 2
    return np.sqrt(divide(mean_defined(dot(residual, residual) / size), mean_defined(per_unit_noise / size)))


class FloorCurve(NamedTuple):
    """The slope of similarity on log RMSE, corrected for each assumed noise floor (an SD, as a share of distance)."""

    floors: Floats
    corrected: Floats
    """(floors, models)"""
    slopes: Floats
    lows: Floats
    highs: Floats
    """The slopes' 95% intervals, over resampled families."""

    @property
    def flattening_floor(self) -> float | None:
        """The smallest floor that removes the decline of similarity among accurate models, if there is one."""
        return float(self.floors[np.argmax(self.slopes <= 0)]) if self.slopes[0] > 0 >= self.slopes.min() else None

    @property
    def outcome(self) -> Literal["no decline", "explained", "inconclusive", "survives"]:
        """Whether similarity declines among accurate models, and if so, whether a noise floor can explain that."""
        if not self.lows[0] > 0:
            return "no decline"
        return "explained" if self.flattening_floor else "survives" if (self.lows > 0).all() else "inconclusive"


def floor_curve(x: Floats, r: Resampled, residuals: Floats, ceiling: float, families: ClusterBootstrap) -> FloorCurve:
    """The slope of r on x, after correcting every r for noise of each size: r / √(1 − floor² / residual²).

    The correction inflates an r's sampling error too, so each is weighted by its precision. That keeps the fit steady
    right up to the smallest residual, which a floor may well fill. It stops once an r is surely above the ceiling.
    """
    floors = np.linspace(0, residuals.min(), FLOOR_STEPS, endpoint=False)
    signal = 1 - (floors[:, None] / residuals) ** 2
    at_least = (np.abs(r.value) - MARGINS_ABOVE_CEILING * np.nan_to_num(r.margin)) / np.sqrt(signal)
    possible = (floors == 0) | ~(at_least > ceiling).any(1)
    signal = signal[possible]
    corrected, weights = r.value / np.sqrt(signal), np.vstack([np.ones(len(x)), families.weights[:, families.cluster]])
    slopes = np.array([Lines.fit(x, row, weights, share).slope for row, share in zip(corrected, signal, strict=True)])
    lows, highs = np.nanquantile(slopes, [0.025, 0.975], axis=1)
    return FloorCurve(floors[possible], corrected, slopes[:, 0], lows, highs)


def variance_matched_r(residuals: Floats, half_residuals: Floats) -> Floats:
    """Add one half's residual to a model's until it is as large, and correlate with the other: (images, estimators)."""
    if len(residuals) > IMAGES_AT_ONCE:
        parts = (slice(start, start + IMAGES_AT_ONCE) for start in range(0, len(residuals), IMAGES_AT_ONCE))
        return np.concatenate([variance_matched_r(residuals[part], half_residuals[part]) for part in parts])
    first, second = pair(half_residuals)
    own, added, other = dot(residuals, residuals)[..., None], dot(first, first)[:, None], dot(second, second)[:, None]
    with_first, with_second = (residuals @ half.swapaxes(1, 2) for half in (first, second))
    shortfall = np.maximum(added - own, 0)
    share = np.where(shortfall > 0, divide(np.sqrt(with_first**2 + added * shortfall) - with_first, added), 0)
    r = divide(with_second + share * dot(first, second)[:, None], np.sqrt((own + shortfall) * other))
    return mean_defined(r, axis=-1)


def shuffled(grid: Grid, residuals: Floats, rng: np.random.Generator) -> Floats:
    """Residuals of the same size, moved to random points of their image.

    All estimators are shuffled alike, so that no model's result depends on which others are scored.
    """
    order = np.argsort(rng.random(grid.ones.shape) - grid.ones, axis=-1)  # padding stays last
    moved = grid.linear.residual(np.take_along_axis(residuals, order, axis=-1))
    return unit(moved, moved) * np.sqrt(dot(residuals, residuals))[..., None]
