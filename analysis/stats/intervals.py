"""Bootstrap intervals, with the same resamples for every estimate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.grid import Floats, Grid, Indices, divide, dot, mean_defined
from howfar.analysis.stats.halves import pair, pattern_and_agreement

RESAMPLES = 2000
POINT_RESAMPLES = 1000
POINT_RESAMPLE_SPLITS = 25


@dataclass(frozen=True)
class Resampled:
    """A statistic for several estimates, with its value in each bootstrap resample."""

    value: Floats
    """(estimates,)"""
    draws: Floats
    """(resamples, estimates)"""
    units: Floats
    """How many images, scenes or points stand behind each estimate."""

    @property
    def standard_error(self) -> Floats:
        """The bootstrap SE × √(n / (n − 1)), which undoes the bootstrap's shrinkage."""
        variance = mean_defined((self.draws - mean_defined(self.draws)) ** 2)
        return np.sqrt(variance * divide(self.units, self.units - 1))

    @property
    def margin(self) -> Floats:
        """Half the width of the 95% interval: t(n − 1) standard errors."""
        return stdtrit(np.maximum(self.units - 1, 1), 0.975) * self.standard_error


@dataclass(frozen=True)
class ClusterBootstrap:
    """Resamples whole clusters of images. A cluster is a scene, or a single image."""

    cluster: Indices
    weights: Floats
    """(resamples, clusters): how often each was drawn."""

    @classmethod
    def draw(cls, cluster: Indices, rng: np.random.Generator) -> Self:
        clusters = int(cluster.max()) + 1
        weights = [np.bincount(rng.integers(clusters, size=clusters), minlength=clusters) for _ in range(RESAMPLES)]
        return cls(cluster, np.array(weights, dtype=np.float64))

    def totals(self, per_image: Floats) -> Floats:
        """(clusters, estimates), counting undefined values as 0."""
        totals = np.zeros((self.weights.shape[1], per_image.shape[1]))
        np.add.at(totals, self.cluster, np.nan_to_num(per_image))
        return totals

    def mean(self, per_image: Floats) -> Resampled:
        """The plain mean over the images where a value is defined."""
        sums, counts = self.totals(per_image), self.totals(np.isfinite(per_image).astype(np.float64))
        draws = divide(self.weights @ sums, self.weights @ counts)
        return Resampled(mean_defined(per_image), draws, (counts > 0).sum(0).astype(np.float64))


def resample_points(grid: Grid, halves: Floats, estimates: Floats, rng: np.random.Generator) -> Floats:
    """(resamples, 1 + estimates): human agreement, then each similarity, with one image's points resampled.

    Only the spread across resamples is wanted, and that is settled by a few of the splits.
    """
    first, second = pair(halves)
    complete = np.flatnonzero(np.isfinite(dot(first, second))[0])[:POINT_RESAMPLE_SPLITS]
    few_halves = np.concatenate([first[:, complete], second[:, complete]], axis=1)
    points = grid.truth.shape[-1]
    draws = []
    for _ in range(POINT_RESAMPLES):
        drawn = rng.integers(points, size=points)
        resampled = Grid(grid.truth[..., drawn])
        pattern, agreement = pattern_and_agreement(resampled, few_halves[..., drawn])
        draws.append(np.append(agreement, dot(unit_residual(resampled.linear, estimates[..., drawn]), pattern)))
    return np.array(draws)
