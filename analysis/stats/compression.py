"""Taking compression out of an estimate, so that only errors which are no curve of the true distance are left.

Within each image, [1, z, √z, log z] fits any gentle curve. It cannot fit a knee, a cap or an S. Such a curve is the
same from image to image, so it is found by one spline over all of them, and taken out wherever it reliably shows.
"""

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import chdtrc

from howfar.analysis.stats.correlation import unit, unit_residual
from howfar.analysis.stats.grid import Floats, Grid, Regression, divide, dot

MIN_POINTS = 8
MIN_KNOTS, MAX_KNOTS, POINTS_PER_KNOT = 6, 24, 40
CURVE_P = 0.01


class CurveControl:
    """The controls of `similarity_curved`. `reference` is what people say, (images, 1, points)."""

    def __init__(self, grid: Grid, reference: Floats) -> None:
        gentle = [grid.ones, grid.truth, np.sqrt(grid.truth), np.log(grid.safe_truth)]
        too_small = grid.sizes[:, 0] < MIN_POINTS
        self.regression = Regression(*gentle, undefined=too_small)

        # Each image counts equally in a mean of correlations, so it does in the fit of the spline.
        residual = self.regression.residual(reference)
        splines = np.nan_to_num(divide(_splines(grid), np.sqrt(dot(residual, residual))[..., None]))
        splines *= np.isfinite(people := unit(residual, reference))
        curve = _CommonCurves(self.regression, splines).of(people)
        self.people_bend_sharply = bool(curve.any())
        if self.people_bend_sharply:
            self.regression = Regression(*gentle, curve, undefined=too_small)
        self._curves = _CommonCurves(self.regression, splines)

    def unit_residuals(self, estimates: Floats) -> Floats:
        """What is left of each estimate, at norm 1, less any part that is one curve in all images."""
        units = unit_residual(self.regression, estimates)
        return units - self._curves.of(units)


class _CommonCurves:
    """The residuals that one curve of the true distance could leave, in all images at once."""

    def __init__(self, regression: Regression, splines: Floats) -> None:
        columns = _stack_images(regression.residual(splines))
        directions, sizes, _ = np.linalg.svd(columns, full_matrices=False)
        self._basis = directions[:, sizes > 1e-6 * sizes.max()]
        self._free = np.maximum(1 - _stack_images(regression.leverage), 1e-6)

    def of(self, residuals: Floats) -> Floats:
        """Each estimate's fitted curve, or 0 unless it is significant by a score test with HC2 errors."""
        columns = _stack_images(residuals)
        fits = self._basis.T @ columns
        for estimate, variances in enumerate((columns**2 / self._free).T):
            covariance = (self._basis.T * variances) @ self._basis
            statistic = fits[:, estimate] @ np.linalg.pinv(covariance, hermitian=True) @ fits[:, estimate]
            if not chdtrc(len(fits), statistic) < CURVE_P:
                fits[:, estimate] = 0
        images, estimates, points = residuals.shape
        curves: Floats = (self._basis @ fits).reshape(images, points, estimates).swapaxes(1, 2)
        return curves


def _splines(grid: Grid) -> Floats:
    """Cubic B-splines of log z, (images, splines, points). The knots lie closer where there are more points."""
    real = grid.truth[:, 0] > 0
    log_truth = np.log(grid.truth[:, 0][real])
    steps = np.linspace(0, 1, int(np.clip(len(log_truth) // POINTS_PER_KNOT, MIN_KNOTS, MAX_KNOTS)))
    even = log_truth.min() - 1e-6 + steps * (np.ptp(log_truth) + 2e-6)
    knots = np.pad((np.quantile(log_truth, steps) + even) / 2, 3, mode="edge")
    splines = np.zeros((*real.shape, len(knots) - 4))
    splines[real] = BSpline.design_matrix(log_truth, knots, 3).toarray()
    return splines.swapaxes(1, 2)


def _stack_images(values: Floats) -> Floats:
    """(images × points, estimates), with 0 for what is undefined."""
    images, estimates, points = values.shape
    return np.nan_to_num(values).swapaxes(1, 2).reshape(images * points, estimates)
