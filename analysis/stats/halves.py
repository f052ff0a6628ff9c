"""Random splits of the people into halves, and how well the halves agree."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.correlation import ROUNDING
from howfar.analysis.stats.grid import Flags, Floats, Regression, divide, mean_defined


def draw_splits(people: int, splits: int, rng: np.random.Generator) -> Flags:
    """Split the people at random. Returns (people, splits): whether each person is in the first half."""
    return rng.permuted(np.tile(np.arange(people) < people // 2, (splits, 1)), axis=1).T.copy()


def pair(halves: Floats) -> tuple[Floats, Floats]:
    """From (..., 2 × splits, points), every first half and every second half."""
    splits = halves.shape[1] // 2
    return halves[:, :splits], halves[:, splits:]


class Pattern(NamedTuple):
    """The error pattern that similarity is measured against. A "sample" is all the people, or all but some."""

    unit: Floats
    """The halves' mean unit residual, (images, samples, points). Its dot product with a model's is their mean r."""
    agreement: Floats
    """The halves' mean partial r with each other, (images, samples)."""

    def similarities(self, units: Floats) -> Floats:
        """(images, samples, 1 + estimators): half against half, then each unit residual against the halves."""
        return np.concatenate([self.agreement[..., None], self.unit @ units.swapaxes(1, 2)], axis=-1)


class SharedError(NamedTuple):
    """The halves' errors in metres, averaged over splits."""

    residual: Floats
    covariance: Floats
    """Of one half's residual with the other's, summed over points: (images, samples)."""
    slope: Floats
    """On the truth, (images, samples)."""


class Summary(NamedTuple):
    """All that scoring keeps of the halves: their error pattern under each set of controls, and their errors' size."""

    absolute: list[Pattern]
    aligned: list[Pattern]
    """Each list has a pattern for each regression that `summarise` was given."""
    shared_error: SharedError

    @classmethod
    def join(cls, parts: "list[Summary]", axis: int) -> "Summary":
        """Concatenate the summaries of several images (axis 0), or of several sets of samples (axis 1)."""

        def joined(tuples: Iterable[Iterable[Floats]]) -> list[Floats]:
            return [np.concatenate(arrays, axis) for arrays in zip(*tuples, strict=True)]

        absolute, aligned, shared = zip(*parts, strict=True)
        patterns = ([Pattern(*joined(each)) for each in zip(*lists, strict=True)] for lists in (absolute, aligned))
        return cls(next(patterns), next(patterns), SharedError(*joined(shared)))


class Halves:
    """Many halves' answers in a few images, reduced to the sums from which all their correlations follow.

    The halves' residuals are never formed, as they are a thousand times the size of the data. Results are
    (images, samples, 2, splits) for single halves, and (images, samples, splits) for pairs.
    """

    def __init__(self, values: Floats) -> None:
        """`values` is (images, samples, 2 × splits, points), with every first half before the second ones."""
        images, samples, halves, points = values.shape
        self._shape = images, samples, 2, halves // 2
        self._values = values.reshape(images, samples * halves, points).swapaxes(1, 2)
        self.squares = self._squares(self._values)
        missed = np.isnan(self.squares)
        self.complete: Flags = ~(missed[:, :, 0] | missed[:, :, 1])
        """Whether both halves judged every point. One that did not is taken as 0 everywhere."""
        if missed.any():
            self._values = np.where(missed.reshape(images, 1, -1), 0, self._values)
            self.squares[missed] = 0
        self.products = self._products(self._values)

    def along(self, rows: Floats) -> Floats:
        """Each half's dot product with each of an image's rows, (rows, images, samples, 2, splits)."""
        return (rows @ self._values).swapaxes(0, 1).reshape(-1, *self._shape)

    def left_by(self, regression: Regression) -> tuple[Floats, Floats]:
        """The squared norm of each half's residual, and the dot product of each pair's."""
        fitted = regression.basis @ self._values
        return self.squares - self._squares(fitted), self.products - self._products(fitted)

    def mean_residual(self, regression: Regression, weights: Floats, counted: Flags) -> Floats:
        """The mean of each half's residual times its weight, over the splits that count: (images, samples, points)."""
        images, samples = self._shape[:2]
        values = self._values.reshape(images, -1, samples, 2 * self._shape[3]).swapaxes(1, 2)
        total = values @ np.where(counted[:, :, None], weights, 0).reshape(images, samples, -1, 1)
        return regression.residual(divide(total[..., 0], 2.0 * counted.sum(-1, keepdims=True)))

    def _squares(self, columns: Floats) -> Floats:
        squares: Floats = np.einsum("iph,iph->ih", columns, columns)
        return squares.reshape(self._shape)

    def _products(self, columns: Floats) -> Floats:
        paired = columns.reshape(*columns.shape[:2], *self._shape[1:])
        products: Floats = np.einsum("ipks,ipks->iks", paired[:, :, :, 0], paired[:, :, :, 1])
        return products


def to_unit(remainder: Floats, original: Floats) -> Floats:
    """The factor that gives a residual norm 1, from its squared norm and the estimate's. NaN for rounding error."""
    factors: Floats = 1 / np.sqrt(np.where(remainder > ROUNDING**2 * original, remainder, np.nan))
    return factors


def summarise(regressions: Sequence[Regression], halves: Halves) -> Summary:
    """Reduce some images' halves to what scoring needs. The first of the regressions must be the one on [1, z].

    Aligning only scales a residual, so it changes a unit residual only where it reverses the half.
    """
    linear, left = regressions[0], [halves.left_by(regression) for regression in regressions]
    (slope,) = halves.along(linear.solver[:, None, :, 1])

    def patterns(signs: Floats | float) -> list[Pattern]:
        return [
            _pattern(halves, regression, signs * to_unit(squares, halves.squares), products)
            for regression, (squares, products) in zip(regressions, left, strict=True)
        ]

    absolute, is_reversed = patterns(1), ((slope <= 0) & halves.complete[:, :, None]).any()
    aligned = patterns(np.where(slope == 0, np.nan, np.sign(slope))) if is_reversed else absolute
    shared = (mean_defined(np.where(halves.complete, each, np.nan), -1) for each in (left[0][1], slope.mean(2)))
    residual = halves.mean_residual(linear, np.ones_like(slope), halves.complete)
    return Summary(absolute, aligned, SharedError(residual, *shared))


def pattern_of(regression: Regression, halves: Halves) -> Pattern:
    """The pattern of what the regression leaves of the halves."""
    squares, products = halves.left_by(regression)
    return _pattern(halves, regression, to_unit(squares, halves.squares), products)


def _pattern(halves: Halves, regression: Regression, factors: Floats, products: Floats) -> Pattern:
    r = products * factors[:, :, 0] * factors[:, :, 1]
    return Pattern(halves.mean_residual(regression, factors, np.isfinite(r)), mean_defined(r, -1))
