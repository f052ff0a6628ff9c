"""Bootstrap intervals, with the same resamples for every estimate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.grid import Floats, Grid, Indices, divide, dot, mean_defined
from howfar.analysis.stats.halves import pair, pattern_of

RESAMPLES = 2000
JACKKNIFE_GROUPS = 400
JACKKNIFE_SPLITS = 25


@dataclass(frozen=True)
class Resampled:
    """A statistic for several estimates, with its value in each bootstrap resample."""

    value: Floats
    """(estimates,)"""
    draws: Floats
    """(resamples, estimates)"""
    units: Floats
    """How many images, scenes or points stand behind each estimate."""

    def __getitem__(self, places: Indices) -> "Resampled":
        return Resampled(self.value[places], self.draws[:, places], self.units[places])

    @property
    def standard_error(self) -> Floats:
        """The bootstrap SE × √(n / (n − 1)), which undoes the bootstrap's shrinkage."""
        variance = mean_defined((self.draws - mean_defined(self.draws)) ** 2)
        return np.sqrt(variance * divide(self.units, self.units - 1))

    @property
    def margin(self) -> Floats:
        """Half the width of the 95% interval: t(n − 1) standard errors."""
        return stdtrit(np.maximum(self.units - 1, 1), 0.975) * self.standard_error

    @property
    def p(self) -> Floats:
        """Two-sided, against 0. It is under 0.05 exactly when the interval excludes 0."""
        error = np.maximum(self.standard_error, 1e-12)  # two copies of one model differ by 0, with p = 1
        tail: Floats = stdtr(np.maximum(self.units - 1, 1), -np.abs(self.value) / error)
        return 2 * tail

    def difference(self, first: Indices, second: Indices) -> "Resampled":
        """Paired, because both estimates were computed on the same resamples."""
        units = np.minimum(self.units[first], self.units[second])
        return Resampled(self.value[first] - self.value[second], self.draws[:, first] - self.draws[:, second], units)


@dataclass(frozen=True)
class ClusterBootstrap:
    """Resamples whole clusters: of images, a scene or a single image; of models, a family."""

    cluster: Indices
    weights: Floats
    """(resamples, clusters): how often each was drawn."""

    @classmethod
    def draw(cls, cluster: Indices, rng: np.random.Generator) -> Self:
        clusters = int(cluster.max()) + 1
        weights = rng.multinomial(clusters, np.full(clusters, 1 / clusters), RESAMPLES)
        return cls(cluster, weights.astype(np.float64))

    def mean(self, per_image: Floats) -> Resampled:
        """The plain mean over the images where a value is defined."""
        return self.ratio(per_image, np.where(np.isfinite(per_image), 1.0, np.nan))

    def ratio(self, numerators: Floats, denominators: Floats) -> Resampled:
        """One sum over images divided by another. Both are (images, estimates), and undefined in the same places."""
        above, below, defined = map(self._totals, (numerators, denominators, np.isfinite(numerators) * 1.0))
        draws = divide(self.weights @ above, self.weights @ below)
        return Resampled(divide(above.sum(0), below.sum(0)), draws, (defined > 0).sum(0).astype(np.float64))

    def _totals(self, per_image: Floats) -> Floats:
        totals = np.zeros((self.weights.shape[1], per_image.shape[1]))
        np.add.at(totals, self.cluster, np.nan_to_num(per_image))
        return totals


def jackknife_points(grid: Grid, halves: Floats, estimates: Floats, rng: np.random.Generator) -> Floats:
    """(groups, 1 + estimates): draws of human agreement and each similarity, from one image's points.

    A few far points carry a pooled correlation, which makes the bootstrap's intervals too narrow. So groups of points
    are left out in turn, and the results stretched to the spread of a fresh sample. A few splits settle that spread.
    """
    first, second = pair(halves)
    complete = np.flatnonzero(np.isfinite(dot(first, second))[0])[:JACKKNIFE_SPLITS]
    few_halves = np.concatenate([first[:, complete], second[:, complete]], axis=1)
    group = rng.permutation(grid.truth.shape[-1]) % JACKKNIFE_GROUPS
    results = []
    for kept in (group != left_out for left_out in np.unique(group)):
        linear = Grid(grid.truth[..., kept]).linear
        pattern = pattern_of(unit_residual(linear, few_halves[..., kept]))
        results.append(np.append(pattern.agreement, dot(unit_residual(linear, estimates[..., kept]), pattern.unit)))
    centre = mean_defined(np.array(results))
    draws: Floats = centre + np.sqrt(len(results) - 1) * (results - centre)
    return draws
