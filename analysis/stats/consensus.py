"""Half against half, on the measures beyond plain similarity."""

from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.components import COEFFICIENTS, coefficients
from howfar.analysis.stats.correlation import RunningCovariance, partial_r
from howfar.analysis.stats.grid import Floats, Grid, mean_defined
from howfar.analysis.stats.halves import pair


class Consensus(NamedTuple):
    """How well two halves agree, averaged over splits: the partial r of all points pooled, and each component's r."""

    pooled: float
    component_r: Floats


class ConsensusTally:
    """Gathers a `Consensus` from the halves of one image after another."""

    def __init__(self, splits: int) -> None:
        self._residual_r: list[Floats] = []
        self._pooled = RunningCovariance((splits,), 3)
        self._coefficients = RunningCovariance((splits, len(COEFFICIENTS)), 2)

    def add(self, image: Grid, halves: Floats) -> None:
        """Count one image, given as a grid of its own and its halves' answers, (1, 2 × splits, points)."""
        first, second = pair(halves)
        together = np.stack(np.broadcast_arrays(image.truth[0], first[0], second[0]), axis=1)
        self._pooled.add(together[..., : int(image.sizes[0, 0])])
        if image.spatial:
            self._residual_r.append(mean_defined(partial_r(image.spatial, first, second), axis=1))
            self._coefficients.add(np.stack(pair(coefficients(image.spatial, halves)), axis=-1)[0, ..., None])

    def result(self) -> Consensus:
        """The consensus over the images added so far."""
        residual_r = mean_defined(np.concatenate(self._residual_r or [np.empty(0)]))
        return Consensus(
            pooled=float(mean_defined(self._pooled.partial_r())),
            component_r=np.append(mean_defined(self._coefficients.partial_r()), residual_r),
        )
