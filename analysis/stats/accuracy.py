"""How close estimates are to the truth. Each function gives (images, estimators)."""

import numpy as np

from howfar.analysis.stats.correlation import ROUNDING
from howfar.analysis.stats.grid import Floats, Grid, divide, dot


def rmse(grid: Grid, estimates: Floats) -> Floats:
    """The root mean square error over each image's points, in metres."""
    return np.sqrt(grid.mean((estimates - grid.truth) ** 2))


def abs_rel(grid: Grid, estimates: Floats) -> Floats:
    """The mean of |ẑ − z| / z over each image's points."""
    return grid.mean(np.abs(estimates - grid.truth) / grid.safe_truth)


def delta1(grid: Grid, estimates: Floats) -> Floats:
    """The share of points with max(ẑ/z, z/ẑ) < 1.25. An estimate of 0 or less fails, and so does NaN."""
    return grid.mean(((estimates < 1.25 * grid.truth) & (grid.truth < 1.25 * estimates)).astype(np.float64))


def log_scale(grid: Grid, estimates: Floats) -> Floats:
    """The mean of log(ẑ / z), over the points with ẑ > 0."""
    positive = (estimates > 0) * grid.ones
    return divide(dot(positive, np.log(np.where(positive, estimates / grid.safe_truth, 1))), dot(positive, positive))


def compression(grid: Grid, estimates: Floats) -> Floats:
    """The slope of log ẑ on log z, over the points with ẑ > 0. Below 1, far distances are squeezed."""
    positive = (estimates > 0) * grid.ones
    log_truth = np.log(grid.safe_truth)
    centred = (log_truth - divide(dot(positive, log_truth), dot(positive, positive))[..., None]) * positive
    spread = dot(centred, centred)  # only rounding error, where all the true distances are the same
    return divide(dot(centred, np.log(np.where(estimates > 0, estimates, 1))), spread * (spread > ROUNDING**2))


def ordinal_accuracy(grid: Grid, estimates: Floats) -> Floats:
    """The share of point pairs put in the true order. Pairs at one true distance are skipped.

    A tie earns half, and a pair with a declined point (NaN) earns nothing.
    """
    concordance, pairs = np.zeros(estimates.shape[:2]), np.zeros(grid.sizes.shape)
    for gap in range(1, estimates.shape[-1]):
        true_order = np.sign(grid.truth[..., gap:] - grid.truth[..., :-gap]) * grid.ones[..., gap:]
        order = np.sign(estimates[..., gap:] - estimates[..., :-gap])
        concordance += dot(np.where(np.isnan(order), -true_order, order), true_order)
        pairs += dot(true_order, true_order)
    return (1 + divide(concordance, pairs)) / 2
