"""Recovering scale and shift in each image, so that relative estimates can be compared with the truth.

The scale is never below 0: alignment must not repair an estimator that has near and far the wrong way round.
"""

from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.grid import Flags, Floats, Grid, divide, dot, mean_defined

BENDS = np.exp(np.linspace(-5, 5, 21))


class Aligned(NamedTuple):
    """Estimates after alignment, (images, estimators, points), and what the fit did to them."""

    values: Floats
    """The estimates in metres. In an image that is reversed, they are all the same."""
    shape: Floats
    """What similarity reads. It is `values`, except in a reversed image, where it keeps the estimates' own pattern."""
    reversed: Flags
    """Whether the estimates run against the truth, (images, estimators)."""
    floored: Floats
    """How many points were held at the far limit, (images, estimators)."""


def align(grid: Grid, estimates: Floats) -> Aligned:
    """Fit s·estimate + t to the truth in each image by least squares, with s at least 0."""
    values, centred, slope = _fit(grid, estimates, grid.truth)
    return Aligned(values, np.where(slope[..., None] > 0, values, centred), slope < 0, np.zeros_like(slope))


def align_disparity(grid: Grid, disparities: Floats, max_m: float) -> Aligned:
    """Fit to 1/z, floor at 1/max_m, and invert. Inverting first would bend the scene by the unknown shift.

    As the scale falls to 0, the pattern of the result tends to that of the negated disparities. A reversed image keeps
    that pattern, so similarity does not jump there.
    """
    fitted, centred, slope = _fit(grid, disparities, grid.ones / grid.safe_truth)
    floored = dot((fitted < 1 / max_m).astype(np.float64), grid.ones)
    values = grid.ones / np.maximum(fitted, 1 / max_m)
    return Aligned(values, np.where(slope[..., None] > 0, values, -centred), slope < 0, floored)


def align_any_kind(grid: Grid, estimates: Floats) -> Aligned:
    """The best rising fit of (a·v + b) / (c·v + d) to the truth, which is the same for v as for −1/v or 2v + 1.

    Such a function multiplies the odds of a value's position between the image's extremes by a constant.
    """
    real = np.where(grid.ones > 0, estimates, np.nan)
    above, below = real - np.nanmin(real, -1, keepdims=True), np.nanmax(real, -1, keepdims=True) - real
    inside = (above > 0) & (below > 0)
    typical_odds = np.exp(np.nan_to_num(mean_defined(np.log(np.where(inside, divide(above, below), np.nan)), -1)))
    above, below = np.nan_to_num(above), np.where(above + below > 0, below * typical_odds[..., None], 1)
    centred = grid.centre(above / (above + BENDS[:, None, None, None] * below))
    fit = np.nan_to_num(divide(dot(centred, grid.centre(grid.truth)), np.sqrt(dot(centred, centred))))
    return align(grid, above / (above + BENDS[np.argmax(fit, axis=0), None] * below))


def _fit(grid: Grid, estimates: Floats, target: Floats) -> tuple[Floats, Floats, Floats]:
    """The fitted values, the centred estimates, and the slope that the fit would have if it could be negative."""
    centred = grid.centre(estimates)
    spread = dot(centred, centred)
    flat = spread <= 1e-26 * dot(estimates, estimates)  # centring a constant leaves only rounding error
    centred[flat] = 0
    slope = dot(centred, grid.centre(target)) / np.where(flat, np.inf, spread)
    return np.maximum(slope, 0)[..., None] * centred + grid.mean(target)[..., None] * grid.ones, centred, slope
