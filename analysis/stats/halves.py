"""Random splits of the people into halves, and how well the halves agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.components import COEFFICIENTS, coefficients
from howfar.analysis.stats.correlation import RunningCovariance, partial_r, unit_residual
from howfar.analysis.stats.grid import Flags, Floats, Grid, Indices, divide, dot, mean_defined


class Ratings(NamedTuple):
    """One image's answers."""

    raters: Indices
    answers: Floats
    """(raters, points), NaN where a person gave none. Padding is 0."""


def draw_splits(people: int, splits: int, rng: np.random.Generator) -> Flags:
    """(people, splits): whether each person is in the first half."""
    return rng.permuted(np.tile(np.arange(people) < people // 2, (splits, 1)), axis=1).T.copy()


def half_means(ratings: Ratings, in_first: Flags) -> Floats:
    """(1, 2 × splits, points): every first half's mean, then every second's. NaN where a half judged nothing."""
    first = in_first[ratings.raters].T
    members = np.concatenate([first, ~first]).astype(np.float64)
    judged = np.isfinite(ratings.answers)
    return divide(members @ np.where(judged, ratings.answers, 0), members @ judged)[None]


def each_image(grid: Grid, ratings: list[Ratings], in_first: Flags) -> Iterator[tuple[Grid, Floats]]:
    """One image at a time keeps memory flat and the arithmetic in the processor's cache."""
    for image, rated in enumerate(ratings):
        yield grid[image : image + 1], half_means(rated, in_first)


def pair(halves: Floats) -> tuple[Floats, Floats]:
    splits = halves.shape[1] // 2
    return halves[:, :splits], halves[:, splits:]


def pattern_and_agreement(grid: Grid, halves: Floats) -> tuple[Floats, Floats]:
    """The halves' mean unit residual (images, 1, points), and their mean partial r with each other (images,).

    A model's mean partial r with the halves is its own unit residual dotted with the first of these.
    """
    first, second = pair(unit_residual(grid.linear, halves))
    r = dot(first, second)
    defined = np.isfinite(r)[..., None]
    pattern = divide(np.where(defined, first + second, 0).sum(1, keepdims=True), 2 * defined.sum(1, keepdims=True))
    return pattern, mean_defined(r, axis=1)


@dataclass(frozen=True)
class Consensus:
    """What the halves have in common, in one condition."""

    pattern: Floats
    agreement: Floats
    """Per image."""
    curved: float
    pooled: float
    component_r: Floats


class ConsensusTally:
    """Gathers a `Consensus` from the halves of one image after another."""

    def __init__(self, splits: int) -> None:
        self._patterns: list[Floats] = []
        self._agreement: list[Floats] = []
        self._curved: list[Floats] = []
        self._residual_r: list[Floats] = []
        self._pooled = RunningCovariance((splits,), 3)
        self._coefficients = RunningCovariance((splits, len(COEFFICIENTS)), 2)

    def add(self, image: Grid, halves: Floats) -> None:
        pattern, agreement = pattern_and_agreement(image, halves)
        self._patterns.append(pattern)
        self._agreement.append(agreement)
        first, second = pair(halves)
        self._curved.append(mean_defined(partial_r(image.curved, first, second), axis=1))
        together = np.stack(np.broadcast_arrays(image.truth[0], first[0], second[0]), axis=1)
        self._pooled.add(together[..., : int(image.sizes[0, 0])])
        if image.spatial:
            self._residual_r.append(mean_defined(partial_r(image.spatial, first, second), axis=1))
            self._coefficients.add(np.stack(pair(coefficients(image.spatial, halves)), axis=-1)[0, ..., None])

    def result(self) -> Consensus:
        residual_r = mean_defined(np.concatenate(self._residual_r or [np.empty(0)]))
        return Consensus(
            pattern=np.concatenate(self._patterns),
            agreement=np.concatenate(self._agreement),
            curved=float(mean_defined(np.concatenate(self._curved))),
            pooled=float(mean_defined(self._pooled.partial_r())),
            component_r=np.append(mean_defined(self._coefficients.partial_r()), residual_r),
        )
