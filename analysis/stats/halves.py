"""Random splits of the people into halves, and how well the halves agree."""

from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.correlation import unit, unit_residual
from howfar.analysis.stats.grid import Flags, Floats, Regression, divide, dot, mean_defined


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
    """All that scoring keeps of the halves: their pattern in each condition, plain and curved, and their errors."""

    absolute: Pattern
    aligned: Pattern
    absolute_curved: Pattern
    aligned_curved: Pattern
    shared_error: SharedError

    def pattern(self, aligned: bool, curved: bool) -> Pattern:
        """The pattern in the aligned or the absolute condition, with compression taken out if `curved`."""
        if curved:
            return self.aligned_curved if aligned else self.absolute_curved
        return self.aligned if aligned else self.absolute

    @classmethod
    def join(cls, parts: "list[Summary]", axis: int) -> "Summary":
        """Concatenate the summaries of several images (axis 0), or of several sets of samples (axis 1)."""
        *patterns, shared = (
            [np.concatenate(arrays, axis) for arrays in zip(*group, strict=True)] for group in zip(*parts, strict=True)
        )
        absolute, aligned, absolute_curved, aligned_curved = (Pattern(*arrays) for arrays in patterns)
        return cls(absolute, aligned, absolute_curved, aligned_curved, SharedError(*shared))


def summarise(linear: Regression, curved: Regression, halves: Floats) -> Summary:
    """Reduce one image's halves, (samples, 2 × splits, points), to what scoring needs of them.

    Aligning only scales a residual, so it changes a unit residual only where it reverses the half.
    """
    fitted = linear.coefficients(halves)
    residual, slope = halves - fitted @ linear.design, fitted[..., 1:]

    def absolute_and_aligned(units: Floats) -> tuple[Pattern, Pattern]:
        absolute = pattern_of(units)
        if not (slope <= 0).any():
            return absolute, absolute
        return absolute, pattern_of(units * np.where(slope == 0, np.nan, np.sign(slope)))

    return Summary(
        *absolute_and_aligned(unit(residual, halves)),
        *absolute_and_aligned(unit_residual(curved, halves)),
        SharedError(*_over_splits(residual), _over_splits(slope)[0][..., 0]),
    )


def pattern_of(units: Floats) -> Pattern:
    """The pattern of one image, from the unit residuals of its halves, (samples, 2 × splits, points)."""
    return Pattern(*_over_splits(units))


def _over_splits(halves: Floats) -> tuple[Floats, Floats]:
    """The mean half, and the mean dot product of a split's halves, over the splits where both are defined."""
    products = dot(*pair(halves))
    defined = np.isfinite(products)
    weights = divide(np.tile(defined, 2), 2 * defined.sum(1, keepdims=True))[:, None]
    mean = weights @ (halves if defined.all() else np.nan_to_num(halves))
    return mean.swapaxes(0, 1), mean_defined(products, axis=1)[None]
