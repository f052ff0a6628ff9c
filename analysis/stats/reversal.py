"""Does y rise and then fall with x? Simonsohn's two-lines test (2018, doi:10.1177/2515245918805755).

A significant quadratic term does not show that: a rise to a plateau gives one too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from howfar.analysis.stats.bootstrap import ClusterBootstrap
from howfar.analysis.stats.curves import MIN_PER_LINE, Lines, Tested, robust_slope
from howfar.analysis.stats.grid import Flags, Floats, Indices
from howfar.analysis.stats.intervals import Resampled

ALPHA = 0.05
MIN_MODELS = 12
MIN_FAMILIES = 8
MAX_KNOTS = 10
PENALTIES = np.geomspace(1e-9, 1e3, 120)


@dataclass(frozen=True)
class TwoLines:
    """The slopes of y on x to the left and to the right of a break, each with its test."""

    break_at: float
    left: Tested
    right: Tested

    @property
    def rises_then_falls(self) -> bool:
        """Whether the left slope is significantly positive, and the right one significantly negative."""
        return self.left.estimate > 0 > self.right.estimate and self.left.p < ALPHA and self.right.p < ALPHA


@dataclass(frozen=True)
class Reversal:
    """The two-lines test, with the further checks that each of its slopes must pass."""

    lines: TwoLines
    left_interval: tuple[float, float]
    right_interval: tuple[float, float]
    """Each slope's 95% interval when whole families are resampled."""
    margins: tuple[float, float] = (0, 0)
    """How far each slope could move, at 95%, with new images and raters."""

    @property
    def trends(self) -> tuple[int, int]:
        """The sign of each slope, or 0 where any of the three tests doubts it."""
        left, right = (
            int(np.sign(slope.estimate))
            if slope.p < ALPHA and slope.estimate * low > 0 < slope.estimate * high and abs(slope.estimate) > margin
            else 0
            for slope, (low, high), margin in zip(
                (self.lines.left, self.lines.right),
                (self.left_interval, self.right_interval),
                self.margins,
                strict=True,
            )
        )
        return left, right

    @property
    def inverse_u(self) -> bool:
        """Whether y rises and then falls, by all three tests."""
        return self.trends == (1, -1)


def is_enough(family: Indices) -> bool:
    """Whether there are enough models and families for the test, given each model's family."""
    return len(family) >= MIN_MODELS and len(np.unique(family)) >= MIN_FAMILIES


def reversal(x: Floats, y: Floats, families: ClusterBootstrap, sampled: Resampled | None = None) -> Reversal:
    """Run the two-lines test, and check both slopes against resampled families, images and raters.

    Two lines takes the models as independent, which they are not. Checkpoints of one family are alike. And all models
    meet the same images and raters, whose chance pattern favours similar models together: `sampled` has that error
    of y.
    """
    lines = two_lines(x, y)
    sides = x <= lines.break_at, x >= lines.break_at
    left, right = (_slope_interval(x, y, side, families) for side in sides)
    left_margin, right_margin = (_slope_margin(x, side, sampled) if sampled else 0 for side in sides)
    return Reversal(lines, left, right, (left_margin, right_margin))


def two_lines(x: Floats, y: Floats) -> TwoLines:
    """Choose a break, and fit a line on each side of it.

    The break starts mid-way across the smoothed curve's flat top, and moves to give the weaker line more points.
    """
    fit, error = smooth(x, y)
    low, high = np.quantile(x, [0.1, 0.9])
    middle = (x > low) & (x < high)
    if not middle.any():
        return TwoLines(np.nan, Tested(), Tested())
    flat = x[middle & (fit + error >= fit[middle].max())]
    first = _lines_at(x, y, float(np.median(flat)))
    left, right = np.nan_to_num(np.abs([first.left.statistic, first.right.statistic]), posinf=1e9)
    return _lines_at(x, y, float(np.quantile(flat, right / (left + right) if left + right else 0.5)))


def smooth(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A cubic regression spline, penalised by generalised cross-validation, and its standard error."""
    x = (x - x.min()) / np.ptp(x)
    distinct = np.unique(x)
    knots = np.quantile(distinct, np.linspace(0, 1, min(MAX_KNOTS, len(distinct))))
    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    basis = spline(x)
    # The penalty is the integral of the squared second derivative. That is linear between knots, so Simpson is exact.
    ends, middles = spline(knots, 2), spline((knots[1:] + knots[:-1]) / 2, 2)
    widths = np.diff(knots)[:, None] / 6
    roughness = sum(share * at.T @ (widths * at) for share, at in ((1, ends[:-1]), (4, middles), (1, ends[1:])))

    inverses = np.linalg.inv(basis.T @ basis + PENALTIES[:, None, None] * roughness)
    fits, leverages = inverses @ (basis.T @ y) @ basis.T, ((basis @ inverses) * basis).sum(-1)
    squares, freedom = ((y - fits) ** 2).sum(1), len(x) - leverages.sum(1)
    best = np.argmin(squares / freedom**2)
    return fits[best], np.sqrt(leverages[best] * squares[best] / freedom[best])


def _lines_at(x: Floats, y: Floats, break_at: float) -> TwoLines:
    """Fit a line on each side of the break. They need not meet, and a point at the break counts for both."""
    left, right = (robust_slope(x[side], y[side]) for side in (x <= break_at, x >= break_at))
    return TwoLines(break_at, left, right)


def _slope_interval(x: Floats, y: Floats, side: Flags, families: ClusterBootstrap) -> tuple[float, float]:
    """One side's slope at 95%, over resampled families. NaN for a family or two, which resampling cannot contradict."""
    if len(np.unique(families.cluster[side])) < MIN_PER_LINE:
        return np.nan, np.nan
    slopes = Lines.fit(x, y, families.weights[:, families.cluster] * side).slope
    low, high = np.nanquantile(slopes, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)


def _slope_margin(x: Floats, side: Flags, sampled: Resampled) -> float:
    if len(np.unique(x[side])) < MIN_PER_LINE:
        return np.nan
    centred = np.where(side, x - x[side].mean(), 0)[:, None]
    slope = sampled.combined(lambda y: y @ centred / (centred**2).sum(), sampled.units.min(keepdims=True))
    return float(slope.margin[0])
