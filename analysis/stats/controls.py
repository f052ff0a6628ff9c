"""The controls of a partial correlation: what is taken out of both sides before they are compared."""

from collections.abc import Sequence

import numpy as np

from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.grid import Floats, Grid, Regression


class Controls:
    """Covariates to regress out within each image.

    The residuals are undefined (NaN) in an image with fewer than `min_points` points. They are undefined in every image
    if a covariate is None, which means that it is unknown.
    """

    def __init__(self, grid: Grid, covariates: Sequence[Floats | None], min_points: int) -> None:
        known = [each for each in covariates if each is not None]
        self.undefined = (grid.sizes[:, 0] < min_points) | (len(known) < len(covariates))
        self.regression = Regression(*known, undefined=self.undefined)
        self.peoples_curve: Floats = np.zeros_like(grid.truth)
        """A sharp bend in people's answers over true distance, such as a cap, that is controlled too.

        It is shaped (images, 1, points), and is 0 unless `compression.CurveControls` finds such a bend.
        """

    @property
    def people_bend_sharply(self) -> bool:
        """Whether `peoples_curve` is among the controls."""
        return bool(self.peoples_curve.any())

    def unit_residuals(self, estimates: Floats) -> Floats:
        """The residuals of `estimates`, (images, estimators, points), after the controls, at norm 1 in each image."""
        return unit_residual(self.regression, estimates)
