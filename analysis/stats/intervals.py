"""Intervals and tests that hold for new scenes and new raters, from the jackknives in `jackknife.py`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from howfar.analysis.stats.grid import Floats, Indices, divide

MIN_SCENES = 3  # with fewer, there is no interval and no test
LARGEST_R = 1 - 1e-12
FENCE_WEIGHT = np.sqrt(2)  # a fence is lax just when many are careless, so its error adds to theirs


class RaterEffects(NamedTuple):
    """How far estimates move when a group of raters is left out. Each array's sum of squares is a variance.

    Leaving out scenes already sees the noise of each scene's raters. It misses that a person who answers large does so
    in all of their scenes. That part is `together` less `apart`, as in two-way clustering (Cameron, Gelbach and
    Miller, 2011).
    """

    together: Floats
    """(samples, estimators), as each group leaves all of its images."""
    apart: Floats
    """(any, estimators), if each scene lost a group of its own."""
    groups: int

    def combined(self, linear: Callable[[Floats], Floats]) -> "RaterEffects":
        """The effects on a linear function of the estimates, which lie along the last axis of what it is given."""
        return RaterEffects(linear(self.together), linear(self.apart), self.groups)


@dataclass(frozen=True)
class Resampled:
    """A statistic for several estimators, with how far it moves when scenes or raters are left out."""

    value: Floats
    """(estimators,)"""
    scenes: Floats
    """How far each scene moves each estimate, (scenes, estimators). The sum of their squares is a variance."""
    units: Floats
    """The effective number of scenes behind each estimate. It is under MIN_SCENES only if their real number is."""
    raters: RaterEffects | None = None
    lean: Floats | float = 0
    """How much farther the interval reaches upwards, or if negative downwards, for a skewed estimate."""
    fence_shifts: Floats | None = None
    """(2, estimators): how far a lax and a strict screening would move each. They widen intervals, and not tests."""

    def __getitem__(self, indices: Indices) -> "Resampled":
        return self.combined(lambda values: values[..., indices], self.units[indices])

    def difference(self, first: Indices, second: Indices) -> "Resampled":
        """The estimates at the indices `first` less those at `second`: paired, as both lose the same scenes."""
        units = np.minimum(self.units[first], self.units[second])
        return self.combined(lambda values: values[..., first] - values[..., second], units)

    def combined(self, linear: Callable[[Floats], Floats], units: Floats) -> "Resampled":
        """A linear function of the estimates, which lie along the last axis of what it is given."""
        raters = self.raters.combined(linear) if self.raters else None
        return Resampled(linear(self.value), linear(self.scenes), units, raters)

    def scaled(self, value: Floats, slope: Floats) -> "Resampled":
        """A smooth function of each estimate, given its value and its slope there (the delta method)."""
        return replace(self.combined(lambda values: values * slope, self.units), value=value)

    @cached_property
    def scene_variance(self) -> Floats:
        """The variance due to the choice of scenes. It is undefined with fewer than MIN_SCENES."""
        return np.where(self.units >= MIN_SCENES, (self.scenes**2).sum(0), np.nan)

    @cached_property
    def rater_variance(self) -> Floats:
        """The variance due to the choice of raters, beyond what leaving out scenes already sees."""
        if self.raters is None:
            return np.zeros(len(self.value))
        together, apart = ((effects**2).sum(0) for effects in (self.raters.together, self.raters.apart))
        variance: Floats = np.maximum(together - apart, 0) * divide(self.units, self.units - 1)
        return variance

    @property
    def standard_error(self) -> Floats:
        """The error of each estimate, over new scenes and new raters together."""
        return np.sqrt(self.scene_variance + self.rater_variance)

    @property
    def degrees_of_freedom(self) -> Floats:
        """The standard error's degrees of freedom, from those of the scenes and of the raters (Satterthwaite)."""
        over_scenes = np.maximum(self.units - 1, 1)
        if self.raters is None:
            return over_scenes
        unsteadiness = self.scene_variance**2 / over_scenes + (self.raters.together**2).sum(0) ** 2 / max(
            self.raters.groups - 1, 1
        )
        both = np.maximum(divide(self.standard_error**4, unsteadiness), 1)
        return np.where(self.rater_variance > 0, both, over_scenes)

    @property
    def margin(self) -> Floats:
        """Half the width of the 95% interval."""
        return stdtrit(self.degrees_of_freedom, 0.975) * self.standard_error

    @property
    def interval(self) -> tuple[Floats, Floats]:
        """The low and high ends of the 95% interval, allowing for skew and for other screening fences."""
        below, above = self._reach
        return self._widened(self.value - below, self.value + above)

    @cached_property
    def fisher_z(self) -> "Resampled":
        """The statistic on Fisher's z scale. It suits correlations, whose error shrinks towards ±1."""
        r = np.clip(self.value, -LARGEST_R, LARGEST_R)
        return self.scaled(np.arctanh(r), 1 / (1 - r**2))

    @property
    def correlation_interval(self) -> tuple[Floats, Floats]:
        """The 95% interval of a correlation: even on Fisher's z, and within ±1."""
        low, high = np.clip(self._widened(*np.tanh(self.fisher_z.interval)), -1, 1)
        return low, high

    @property
    def positive_interval(self) -> tuple[Floats, Floats]:
        """The 95% interval of a size, such as an RMSE, whose error grows with it: even in its logarithm."""
        below, above = (np.exp(reach / np.maximum(self.value, 1e-12)) for reach in self._reach)
        low, high = self._widened(self.value / below, self.value * above)
        return np.maximum(low, 0), high

    @property
    def _reach(self) -> tuple[Floats, Floats]:
        margin = self.margin
        return margin - np.minimum(self.lean, 0), margin + np.maximum(self.lean, 0)

    def _widened(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        if self.fence_shifts is None:
            return low, high
        shifts = FENCE_WEIGHT * np.nan_to_num(self.fence_shifts)
        down, up = shifts.min(0, initial=0), shifts.max(0, initial=0)
        return self.value - np.hypot(self.value - low, down), self.value + np.hypot(high - self.value, up)

    @property
    def p(self) -> Floats:
        """The two-sided p against 0. It is under 0.05 exactly when the value is more than `margin` from 0."""
        error = np.maximum(self.standard_error, 1e-6)  # two copies of one model differ by rounding, with p = 1
        tail: Floats = stdtr(self.degrees_of_freedom, -np.abs(self.value) / error)
        return 2 * tail
