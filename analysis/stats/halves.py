"""Random splits of the people into halves, and how well the halves agree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.correlation import unit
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


class Pattern(NamedTuple):
    """What similarity is measured against."""

    unit: Floats
    """The halves' mean unit residual, (images, 1, points). Its dot product with a model's is their mean partial r."""
    agreement: Floats
    """The halves' mean partial r with each other, (images, 1)."""
    splits: Floats
    """How many splits those rest on, (images, 1)."""


class SharedError(NamedTuple):
    """The halves' errors in metres, averaged over splits."""

    residual: Floats
    covariance: Floats
    """Of one half's residual with the other's, summed over points: (images, 1)."""
    slope: Floats
    """On the truth, (images, 1)."""


def pattern_of(units: Floats) -> Pattern:
    """From the halves' unit residuals."""
    return Pattern(*_over_splits(units), np.isfinite(sum(pair(units[..., 0]))).sum(1, keepdims=True))


def summarise(grid: Grid, halves: Floats) -> tuple[Pattern, Pattern, SharedError]:
    """The pattern as answered, the pattern once aligned, and the shared error.

    Aligning only scales a residual, so it changes a unit residual only where it reverses the half.
    """
    fitted = grid.linear.coefficients(halves)
    residual, slope = halves - fitted @ grid.linear.design, fitted[..., 1:]
    units = unit(residual, halves)
    absolute = pattern_of(units)
    aligned = pattern_of(units * np.where(slope == 0, np.nan, np.sign(slope))) if (slope <= 0).any() else absolute
    return absolute, aligned, SharedError(*_over_splits(residual), _over_splits(slope)[0][..., 0])


def means_by_group_size(answers: Floats) -> Floats:
    """(..., raters, points): row k is the mean of each point's first k + 1 answers, or NaN if it has fewer."""
    judged_first = np.take_along_axis(answers, np.argsort(np.isnan(answers), axis=-2, kind="stable"), axis=-2)
    return divide(judged_first.cumsum(-2), np.arange(1.0, answers.shape[-2] + 1)[:, None])


def _over_splits(halves: Floats) -> tuple[Floats, Floats]:
    """The mean half, and the mean dot product of a split's halves, over the splits where both are defined."""
    products = dot(*pair(halves))
    defined = np.isfinite(products)
    weights = divide(np.tile(defined, 2), 2 * defined.sum(1, keepdims=True))[:, None]
    return weights @ (halves if defined.all() else np.nan_to_num(halves)), mean_defined(products, axis=1)[:, None]
