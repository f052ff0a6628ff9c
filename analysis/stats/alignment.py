"""Recovering scale and shift per image, so that relative estimates can be compared with the truth."""

from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.grid import Floats, Grid, dot


class Aligned(NamedTuple):
    values: Floats
    scale: Floats
    """The fitted s, (images, estimates). Negative where an estimate runs against the truth."""
    floored: Floats
    """How many points were held at the far limit, (images, estimates)."""


def align(grid: Grid, estimates: Floats) -> Aligned:
    """Least squares of s·estimate + t on the truth, without clipping."""
    values, scale = _fit(grid, estimates, grid.truth)
    return Aligned(values, scale, np.zeros_like(scale))


def align_disparity(grid: Grid, disparities: Floats, max_m: float) -> Aligned:
    """Fit to 1/z, floor at 1/max_m, and invert. Inverting first would bend the scene by the unknown shift."""
    fitted, scale = _fit(grid, disparities, grid.ones / grid.safe_truth)
    floored = dot((fitted < 1 / max_m).astype(np.float64), grid.ones)
    return Aligned(grid.ones / np.maximum(fitted, 1 / max_m), scale, floored)


def _fit(grid: Grid, estimates: Floats, target: Floats) -> tuple[Floats, Floats]:
    centred = grid.centre(estimates)
    spread = dot(centred, centred)
    # A constant estimate leaves only rounding error when centred. Its best fit is the target's mean.
    scale = dot(centred, grid.centre(target)) / np.where(spread <= 1e-26 * dot(estimates, estimates), np.inf, spread)
    return scale[..., None] * centred + grid.mean(target)[..., None] * grid.ones, scale
