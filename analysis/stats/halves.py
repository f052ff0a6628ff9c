"""Random splits of the people into halves, and how well the halves agree.

A half's residual is what is left of its average answers in an image once covariates, such as the true distance z, are
regressed out. A unit residual is scaled to norm 1, so that the dot product of two is their partial r. In the shapes of
arrays, a sample is one set of people: all of them, or all but one group that is left out.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.correlation import ROUNDING
from howfar.analysis.stats.grid import Flags, Floats, Regression, divide, mean_defined


def draw_splits(people: int, splits: int, rng: np.random.Generator) -> Flags:
    """Split the people at random. Returns (people, splits): whether each person is in the first half."""
    return rng.permuted(np.tile(np.arange(people) < people // 2, (splits, 1)), axis=1).T.copy()


def pair(halves: Floats) -> tuple[Floats, Floats]:
    """Separate an array (images, 2 × splits, points) into the first halves and the second halves of the splits."""
    splits = halves.shape[1] // 2
    return halves[:, :splits], halves[:, splits:]


class Pattern(NamedTuple):
    """People's error pattern, against which a model's similarity is measured."""

    unit: Floats
    """The mean of all halves' unit residuals, (images, samples, points).

    Its dot product with a model's unit residual is the model's mean partial r with the halves.
    """
    agreement: Floats
    """The halves' mean partial r with each other, (images, samples)."""

    def similarities(self, units: Floats) -> Floats:
        """The halves' agreement, and then each estimator's similarity to them: (images, samples, 1 + estimators).

        `units` holds the estimators' unit residuals, (images, estimators, points).
        """
        return np.concatenate([self.agreement[..., None], self.unit @ units.swapaxes(1, 2)], axis=-1)


class SharedError(NamedTuple):
    """The halves' residuals in metres after regression on [1, z], and their slopes, averaged over splits."""

    residual: Floats
    covariance: Floats
    """The product of one half's residual with the other's, summed over points: (images, samples)."""
    slope: Floats
    """The slope of the halves' answers on the true distance, (images, samples)."""


class Summary(NamedTuple):
    """All that scoring keeps of the halves: their error pattern under each set of controls, and their errors' size."""

    patterns: list[Pattern]
    """A pattern for each regression that `summarise` was given. They are the same in both conditions."""
    shared_error: SharedError

    @classmethod
    def join(cls, parts: "list[Summary]", axis: int) -> "Summary":
        """Concatenate the summaries of several images (axis 0), or of several sets of samples (axis 1)."""

        def joined(tuples: Iterable[Iterable[Floats]]) -> list[Floats]:
            return [np.concatenate(arrays, axis) for arrays in zip(*tuples, strict=True)]

        patterns, shared = zip(*parts, strict=True)
        return cls([Pattern(*joined(each)) for each in zip(*patterns, strict=True)], SharedError(*joined(shared)))


class Halves:
    """Many halves' average answers in a few images, reduced to the sums from which all their correlations follow.

    The halves' residuals are never computed, as they would be a thousand times the size of the data. A result for each
    half is shaped (images, samples, 2, splits), and one for each pair of halves (images, samples, splits).
    """

    def __init__(self, values: Floats) -> None:
        """`values` is (images, samples, 2 × splits, points), with every first half before the second ones."""
        images, samples, halves, points = values.shape
        self._shape = images, samples, 2, halves // 2
        self._values = values.reshape(images, samples * halves, points).swapaxes(1, 2)
        self.squares = self._squares(self._values)
        missed = np.isnan(self.squares)
        self.complete: Flags = ~(missed[:, :, 0] | missed[:, :, 1])
        """Whether both halves of a split judged all of an image's points. A half that did not is set to 0 there."""
        if missed.any():
            self._values = np.where(missed.reshape(images, 1, -1), 0, self._values)
            self.squares[missed] = 0
        self.products = self._products(self._values)

    def along(self, rows: Floats) -> Floats:
        """Each half's dot product with each vector in `rows`, which is shaped (images, rows, points).

        The result is (rows, images, samples, 2, splits).
        """
        return (rows @ self._values).swapaxes(0, 1).reshape(-1, *self._shape)

    def left_by(self, regression: Regression) -> tuple[Floats, Floats]:
        """The squared norm of each half's residual, and the dot product of the two residuals of each split."""
        fitted = regression.basis @ self._values
        return self.squares - self._squares(fitted), self.products - self._products(fitted)

    def mean_residual(self, regression: Regression, weights: Floats, counted: Flags) -> Floats:
        """The mean of each half's residual times its weight, over the `counted` splits: (images, samples, points)."""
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
    """The factor that scales a residual to norm 1, or NaN if the residual is only rounding error.

    `remainder` is the squared norm of the residual, and `original` that of the estimate that it came from.
    """
    factors: Floats = 1 / np.sqrt(np.where(remainder > ROUNDING**2 * original, remainder, np.nan))
    return factors


def summarise(regressions: Sequence[Regression], halves: Halves) -> Summary:
    """Reduce some images' halves to what scoring needs. The first of the regressions must be the one on [1, z]."""
    linear, left = regressions[0], [halves.left_by(regression) for regression in regressions]
    patterns = [
        _pattern(halves, regression, to_unit(squares, halves.squares), products)
        for regression, (squares, products) in zip(regressions, left, strict=True)
    ]
    (slope,) = halves.along(linear.solver[:, None, :, 1])
    shared = (mean_defined(np.where(halves.complete, each, np.nan), -1) for each in (left[0][1], slope.mean(2)))
    return Summary(patterns, SharedError(halves.mean_residual(linear, np.ones_like(slope), halves.complete), *shared))


def pattern_of(regression: Regression, halves: Halves) -> Pattern:
    """The halves' error pattern and agreement, once the regression's covariates are taken out."""
    squares, products = halves.left_by(regression)
    return _pattern(halves, regression, to_unit(squares, halves.squares), products)


def _pattern(halves: Halves, regression: Regression, factors: Floats, products: Floats) -> Pattern:
    r = products * factors[:, :, 0] * factors[:, :, 1]
    return Pattern(halves.mean_residual(regression, factors, np.isfinite(r)), mean_defined(r, -1))
