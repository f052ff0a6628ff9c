"""The controls of a partial correlation: what is taken out of both sides before they are compared."""

from collections.abc import Sequence

import numpy as np

from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.grid import Floats, Grid, Regression


class Controls:
    """Covariates to regress out within each image. An image with under `min_points` points is left undefined.

    So is every image if a covariate is None, which means that it is unknown.
    """

    def __init__(self, grid: Grid, covariates: Sequence[Floats | None], min_points: int) -> None:
        known = [each for each in covariates if each is not None]
        self.undefined = (grid.sizes[:, 0] < min_points) | (len(known) < len(covariates))
        self.regression = Regression(*known, undefined=self.undefined)
        self.peoples_curve: Floats = np.zeros_like(grid.truth)
        """A sharp bend in people's answers that is controlled too, (images, 1, points). It is 0 if there is none."""

    @property
    def people_bend_sharply(self) -> bool:
        """Whether `peoples_curve` is among the controls."""
        return bool(self.peoples_curve.any())

    def unit_residuals(self, estimates: Floats) -> Floats:
        """What the controls leave of each estimator, scaled to norm 1 in each image."""
        return unit_residual(self.regression, estimates)
