"""Half against half, on the measures beyond plain similarity."""

from functools import partial
from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.components import COEFFICIENTS
from howfar.analysis.stats.correlation import ROUNDING, partial_r_of_sums
from howfar.analysis.stats.grid import Floats, Grid, Regression, dot, mean_defined
from howfar.analysis.stats.halves import Halves, to_unit


class Consensus(NamedTuple):
    """How well two halves agree, averaged over splits: the partial r of all points pooled, and each component's r."""

    pooled: float
    component_r: Floats


class ConsensusTally:
    """Gathers a `Consensus`, absolute and aligned, from the halves of a few images at a time."""

    def __init__(self, splits: int) -> None:
        self._residual_r = [np.empty((2, 0))]
        self._pooled = np.zeros((4, 4, 2, splits))
        """Sums of the products of 1, the truth and the two halves, over all points."""
        self._coefficients = np.zeros((3, 3, 2, len(COEFFICIENTS), splits))
        """Sums of the products of 1 and the two halves' coefficients, over images."""

    def add(self, grid: Grid, halves: Halves) -> None:
        """Count these images. Their halves are of one sample: all the people.

        Arrays are (images, 2, splits). Either condition turns a half into level + scale × (the half − its mean).
        """
        points, mean_z = grid.sizes[..., None], grid.mean(grid.truth)[..., None]
        total, with_z = halves.along(np.concatenate([grid.ones, grid.centre(grid.truth)], axis=1))[:, :, 0]
        squares, mean = halves.squares[:, 0], total / points
        spread, between = squares - total * mean, halves.products[:, 0] - total[:, 0] * mean[:, 1]
        to_truth = np.maximum(with_z, 0) / np.where(spread > 1e-14 * squares, spread, np.inf)  # 0 if flat or reversed
        level, scale = np.stack([mean, np.broadcast_to(mean_z, mean.shape)]), np.stack([np.ones_like(mean), to_truth])

        sums = points * level
        own, on_z = sums * level + scale**2 * spread, sums * mean_z + scale * with_z
        both = sums[:, :, 0] * level[:, :, 1] + scale[:, :, 0] * scale[:, :, 1] * between
        of_truth = grid.sizes, dot(grid.truth, grid.ones), dot(grid.truth, grid.truth)
        upper = (*of_truth[:2], *_apart(sums), of_truth[2], *_apart(on_z), own[:, :, 0], both, own[:, :, 1])
        for cell, values in zip(zip(*np.triu_indices(4), strict=True), upper, strict=True):
            self._pooled[cell] += (values * halves.complete[:, 0]).sum(-2)
        if grid.spatial:
            self._add_components(grid, grid.spatial, halves, mean, level, scale, own)

    def _add_components(
        self, grid: Grid, spatial: Regression, halves: Halves, mean: Floats, level: Floats, scale: Floats, own: Floats
    ) -> None:
        """`level`, `scale` and `own`, each half's squared norm, have the condition as their first axis."""
        of_ones = spatial.coefficients(grid.ones)[:, 0].T[..., None, None]
        sizes = dot(spatial.design, spatial.design).T[..., None, None]
        centred = halves.along(spatial.solver.swapaxes(1, 2))[:, :, 0] - mean * of_ones
        terms = level[:, None] * of_ones + scale[:, None] * centred
        terms *= (terms**2 * sizes >= ROUNDING**2 * own[:, None]) & halves.complete  # as in `components.coefficients`
        (first, second), summed = _apart(terms), partial(np.einsum, "...is,...is->...s")
        upper = (halves.complete.sum((0, 1)), first.sum(-2), second.sum(-2))
        products = summed(first, first), summed(first, second), summed(second, second)
        for cell, values in zip(zip(*np.triu_indices(3), strict=True), (*upper, *products), strict=True):
            self._coefficients[cell] += values
        left, between = (each[:, 0] for each in halves.left_by(spatial))
        to_first, to_second = _apart(scale * to_unit(scale**2 * left, own))
        self._residual_r.append(mean_defined(between * to_first * to_second, axis=-1))

    def result(self, aligned: bool) -> Consensus:
        """The consensus over the images added so far."""
        index = int(aligned)
        pooled, coefficients = (
            partial_r_of_sums(_symmetric(each[:, :, index])) for each in (self._pooled, self._coefficients)
        )
        residual_r = mean_defined(np.hstack(self._residual_r)[index])
        return Consensus(float(mean_defined(pooled)), np.append(mean_defined(coefficients, axis=1), residual_r))


def _apart(halves: Floats) -> tuple[Floats, Floats]:
    return halves[..., 0, :], halves[..., 1, :]


def _symmetric(upper: Floats) -> Floats:
    """Whole matrices along the last two axes, from upper triangles along the first two."""
    upper = np.moveaxis(upper, (0, 1), (-2, -1))
    return upper + np.triu(upper, 1).swapaxes(-1, -2)
