"""Is a low similarity real? An accurate model has little residual left, so unrelated noise pulls its r towards 0."""

from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.correlation import unit
from howfar.analysis.stats.curves import Lines
from howfar.analysis.stats.grid import Floats, Grid, divide, dot, mean_defined
from howfar.analysis.stats.halves import SharedError, pair

FLOOR_STEPS = 181
FLOOR_LIMIT = 0.9  # of the smallest residual: the correction diverges at 1


def at_true_spread(grid: Grid, aligned: Floats, scale: Floats) -> Floats:
    """Undo alignment's shrinkage and reversals: each image's estimates get the spread of its true distances."""
    spread: Floats = np.linalg.norm(grid.centre(grid.truth), axis=-1, keepdims=True)
    return unit(grid.centre(aligned), aligned) * np.sign(scale)[..., None] * spread


def slope_on_truth(grid: Grid, estimates: Floats) -> Floats:
    return grid.linear.coefficients(estimates)[..., 1]


def amplitude_terms(grid: Grid, estimates: Floats, shared: SharedError, relative: bool) -> tuple[Floats, Floats]:
    """Per image, the two parts of the shared amplitude, cov(model, half) / cov(half, other half). Sum, then divide.

    `relative` estimates have no scale of their own, so residuals are measured against slopes on z. The slopes multiply
    the opposite terms: dividing by a noisy slope image by image would let a model's own noise bias the result.
    """
    size = grid.mean(grid.truth) ** 2 * grid.sizes
    with_people = dot(grid.linear.residual(estimates), shared.residual) / size
    between_people = shared.covariance / size
    if relative:
        with_people, between_people = with_people * shared.slope, between_people * slope_on_truth(grid, estimates)
    return with_people, np.where(np.isfinite(with_people), between_people, np.nan)


def residual_size(grid: Grid, estimates: Floats) -> Floats:
    """(estimates,): the SD, as a share of z, of the noise that would leave a residual as large as the estimate's."""
    size = grid.mean(grid.truth) ** 2 * grid.sizes
    residual = grid.linear.residual(estimates)
    per_unit_noise = dot(grid.truth**2, grid.ones - grid.linear.leverage) * slope_on_truth(grid, estimates) ** 2
    return np.sqrt(divide(mean_defined(dot(residual, residual) / size), mean_defined(per_unit_noise / size)))


class FloorCurve(NamedTuple):
    floors: Floats
    corrected: Floats
    """(floors, models)"""
    slopes: Floats

    @property
    def flattening_floor(self) -> float | None:
        """The smallest floor at which similarity no longer falls as models get more accurate."""
        return float(self.floors[np.argmax(self.slopes <= 0)]) if (self.slopes <= 0).any() else None


def floor_curve(x: Floats, r: Floats, residuals: Floats, ceiling: float) -> FloorCurve:
    """The slope of r on x, after correcting every r for noise of each size: r / √(1 − floor² / residual²)."""
    floors = np.linspace(0, FLOOR_LIMIT * residuals.min(), FLOOR_STEPS)
    corrected = r / np.sqrt(1 - (floors[:, None] / residuals) ** 2)
    possible = (floors == 0) | ~(np.abs(corrected) > ceiling).any(1)
    slopes = [Lines.fit(x, row, np.ones(len(x))).slope for row in corrected[possible]]
    return FloorCurve(floors[possible], corrected[possible], np.array(slopes))


def variance_matched_r(residuals: Floats, half_residuals: Floats) -> Floats:
    """(images, estimates): add one half's residual to a model's until it is as large, then correlate with the other."""
    first, second = pair(half_residuals)
    own, added, other = dot(residuals, residuals)[..., None], dot(first, first)[:, None], dot(second, second)[:, None]
    with_first, with_second = (residuals @ half.swapaxes(1, 2) for half in (first, second))
    shortfall = np.maximum(added - own, 0)
    share = np.where(shortfall > 0, divide(np.sqrt(with_first**2 + added * shortfall) - with_first, added), 0)
    r = divide(with_second + share * dot(first, second)[:, None], np.sqrt((own + shortfall) * other))
    return mean_defined(r, axis=-1)


def shuffled(grid: Grid, residuals: Floats, rng: np.random.Generator) -> Floats:
    """Residuals of the same size, moved to random points of their image."""
    order = np.argsort(rng.random(residuals.shape) - grid.ones, axis=-1)  # padding stays last
    moved = grid.linear.residual(np.take_along_axis(residuals, order, axis=-1))
    return unit(moved, moved) * np.sqrt(dot(residuals, residuals))[..., None]
