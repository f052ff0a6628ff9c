"""The controls of a partial correlation: what is taken out of both sides before they are compared."""

from collections.abc import Sequence

import numpy as np

from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.grid import Flags, Floats, Grid, Regression

MIN_ANSWERED = 6  # points, as for people


class Controls:
    """Covariates to regress out within each image.

    The residuals are undefined (NaN) in an image with fewer than `min_points` points. They are undefined in every image
    if a covariate is None, which means that it is unknown.
    """

    def __init__(self, grid: Grid, covariates: Sequence[Floats | None], min_points: int) -> None:
        known = [each for each in covariates if each is not None]
        self.undefined = (grid.sizes[:, 0] < min_points) | (len(known) < len(covariates))
        self._min_points = min_points
        self.regression = Regression(*known, undefined=self.undefined)
        self.peoples_curve: Floats = np.zeros_like(grid.truth)
        """A sharp bend in people's answers over true distance, such as a cap, that is controlled too.

        It is shaped (images, 1, points), and is 0 unless `compression.CurveControls` finds such a bend.
        """

    @property
    def people_bend_sharply(self) -> bool:
        """Whether `peoples_curve` is among the controls."""
        return bool(self.peoples_curve.any())

    def enough(self, answered: Floats) -> Flags:
        """Whether each image has enough points for a score, given 1 at each point that an estimator answered."""
        return _enough(answered, self._min_points)

    def filled(self, estimates: Floats) -> Floats:
        """The estimates with each declined point filled in so that it leaves no residual."""
        return with_declined_filled(self.regression, estimates, self._min_points)

    def unit_residuals(self, estimates: Floats) -> Floats:
        """What the controls leave of each estimator, scaled to norm 1 in each image. NaN where nothing is left.

        A point that an estimator declined is NaN in `estimates`, and 0 in the result.
        """
        return unit_residual(self.regression, self.filled(estimates))


def with_declined_filled(regression: Regression, estimates: Floats, min_points: int = 0) -> Floats:
    """Replace each NaN by what the regression predicts from the image's other points, so that it leaves no residual.

    An estimator that answered fewer than `min_points` or MIN_ANSWERED points of an image is 0 throughout that image.
    """
    declined = np.isnan(estimates)
    images, estimators = np.nonzero(declined.any(-1))
    if not len(images):
        return estimates
    design, answered = regression.design[images], ~declined[images, estimators][:, None]
    own = np.where(answered, estimates[images, estimators][:, None], 0)
    fitted = regression[images].where_answered(answered * 1.0).coefficients(own) @ design
    enough = _enough(np.where(answered & design.any(1, keepdims=True), 1.0, 0), min_points)
    filled = estimates.copy()
    filled[images, estimators] = (np.where(answered, own, fitted) * enough)[:, 0]
    return filled


def or_zero(per_image: Floats) -> Floats:
    """Put 0 for NaN in an array that is (images, estimators, ...), so that an image without a pattern earns nothing.

    An estimator that has no pattern in any image stays NaN.
    """
    anywhere = np.isfinite(per_image).any(0)
    return np.where(np.isnan(per_image) & anywhere, 0, per_image)


def _enough(answered: Floats, min_points: int) -> Flags:
    enough: Flags = answered.sum(-1, keepdims=True) >= max(min_points, MIN_ANSWERED)
    return enough
