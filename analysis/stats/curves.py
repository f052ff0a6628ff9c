"""Lines and curves through one point per model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from howfar.analysis.stats.bootstrap import ClusterBootstrap
from howfar.analysis.stats.correlation import pearson_r
from howfar.analysis.stats.grid import Floats, Indices, divide

MIN_PER_LINE = 3


class Tested(NamedTuple):
    """An estimate, its t or z, and the two-sided p. All are NaN where there are too few points."""

    estimate: float = np.nan
    statistic: float = np.nan
    p: float = np.nan


def t_test(estimate: float, error: float, freedom: float) -> Tested:
    """Test an estimate against 0, given its standard error. With infinite degrees of freedom, this is a z test."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.divide(estimate, error)
    tail = ndtr(-abs(statistic)) if np.isinf(freedom) else stdtr(freedom, -abs(statistic))
    return Tested(float(estimate), float(statistic), float(2 * tail))


def correlation(x: Floats, y: Floats) -> Tested:
    """Pearson's r of x and y, with its t test."""
    if len(x) < MIN_PER_LINE:
        return Tested()
    r = float(pearson_r(x, y))
    return t_test(r, np.sqrt(max(1 - r**2, 0) / (len(x) - 2)), len(x) - 2)


def quadratic(x: Floats, y: Floats) -> tuple[Floats, Tested]:
    """Fit a parabola. Returns its coefficients, highest power first, and the test of its x² term."""
    coefficients, covariance = np.polyfit(x, y, 2, cov=True)
    return coefficients, t_test(coefficients[0], np.sqrt(covariance[0, 0]), len(x) - 3)


def robust_slope(x: Floats, y: Floats) -> Tested:
    """The least-squares slope of y on x, with an HC3 error (MacKinnon and White, 1985) and a normal p."""
    if len(np.unique(x)) < MIN_PER_LINE:
        return Tested()
    centred = x - x.mean()
    influence = centred / (centred @ centred)
    slope = float(influence @ y)
    residual, leverage = y - y.mean() - slope * centred, 1 / len(x) + influence * centred
    return t_test(slope, float(np.linalg.norm(influence * residual / (1 - leverage))), np.inf)


@dataclass(frozen=True)
class Lines:
    """Weighted least-squares lines, one for each row of weights."""

    weight: Floats
    centre: Floats
    spread: Floats
    level: Floats
    slope: Floats
    error: Floats
    """The sum of squared residuals."""

    @classmethod
    def fit(cls, x: Floats, y: Floats, weights: Floats, precision: Floats | float = 1) -> "Lines":
        """Fit y on x once for each row of `weights`, (lines, points), times each point's own precision."""
        return cls.from_sums(_powers(x, y) * precision @ weights.T)

    @classmethod
    def from_sums(cls, sums: Floats) -> "Lines":
        """Fit from the weighted sums of 1, x, y, x², xy and y², which lie along the first axis."""
        weight, x, y, xx, xy, yy = sums
        centre, level = divide(x, weight), divide(y, weight)
        spread = np.where(xx - centre * x > 1e-10 * xx, xx - centre * x, np.nan)
        slope = (xy - centre * y) / spread
        return cls(weight, centre, spread, level, slope, yy - level * y - slope**2 * spread)

    def __getitem__(self, chosen: tuple[Indices, ...]) -> "Lines":
        return Lines(*(values[chosen] for values in vars(self).values()))

    def at(self, x: Floats | float) -> Floats:
        """Each line's height at x."""
        return self.level + self.slope * (x - self.centre)

    def leverage(self, x: Floats) -> Floats:
        """The variance of each line's height at x, in units of the residual variance."""
        return divide(1, self.weight) + (x - self.centre) ** 2 / self.spread


class Segmented(NamedTuple):
    """Two lines that meet at `knot`, where their height is `level`."""

    knot: Floats
    level: Floats
    left_slope: Floats
    right_slope: Floats


def segmented(x: Floats, y: Floats, weights: Floats) -> Segmented:
    """The least-squares broken line for each row of weights, exactly (Hudson, 1966).

    Between two neighbouring x, the best knot is where the two free lines cross, or else at one of those x.
    Making the lines meet at a knot costs gap² / (the sum of their leverages there).
    """
    order = np.argsort(x)
    x, y, weights = x[order], y[order], weights[:, order].T
    running = np.tri(len(x)) * _powers(x, y)[:, None] @ weights
    left, right = Lines.from_sums(running[:, :-1]), Lines.from_sums(running[:, -1:] - running[:, :-1])
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = (right.at(0) - left.at(0)) / (left.slope - right.slope)
    knots = np.stack(np.broadcast_arrays(x[:-1, None], np.clip(crossing, x[:-1, None], x[1:, None]), x[1:, None]))
    gap = left.at(knots) - right.at(knots)
    pull = gap / (left.leverage(knots) + right.leverage(knots))
    cost = np.fmin(left.error + right.error + pull * gap, np.inf).reshape(-1, weights.shape[1])
    candidate, between = np.divmod(cost.argmin(0), len(x) - 1)
    best = between, np.arange(weights.shape[1])
    left, right, knot, pull = left[best], right[best], knots[candidate, *best], pull[candidate, *best]
    fits = (
        knot,
        left.at(knot) - pull * left.leverage(knot),
        left.slope - pull * (knot - left.centre) / left.spread,
        right.slope + pull * (knot - right.centre) / right.spread,
    )
    return Segmented(*(np.where(np.isfinite(cost.min(0)), fit, np.nan) for fit in fits))


def knot_interval(x: Floats, y: Floats, families: ClusterBootstrap) -> tuple[float, float]:
    """The 95% interval of the broken line's knot, over resampled families.

    The percentiles are widened for few families (Hesterberg, 2015).
    """
    count = families.weights.shape[1]
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    batches = np.array_split(families.weights[:, families.cluster], 8)  # each fits the processor's cache
    low, high = np.nanquantile(np.concatenate([segmented(x, y, each).knot for each in batches]), [tail, 1 - tail])
    return float(low), float(high)


def _powers(x: Floats, y: Floats) -> Floats:
    return np.stack([np.ones(len(x)), x, y, x * x, x * y, y * y])
