"""Finding people whose answers follow the others' no better than chance, even when nearly half of the crowd's do.

A fence drawn from the quartiles fails once over a quarter of the crowd is careless, since the lower quartile is then a
careless person's. This test uses only 0 and the upper quartile, which is still a careful person's.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from howfar.analysis.people.individuals import MIN_ANSWERS, Crowd
from howfar.analysis.stats.correlation import ROUNDING
from howfar.analysis.stats.grid import Flags, Floats, Indices

CONFIDENCE, CONFIDENCE_TO_TRUST = 0.999, 0.9
MANY = 0.2  # with this share of the crowd at chance, the fence on agreement is close to failing


class Correlations(NamedTuple):
    """Each person's correlation with the others as Fisher's z, and its standard error. Both may be NaN."""

    z: Floats
    error: Floats

    def above_0(self, confidence: float = CONFIDENCE) -> Flags:
        """For each person, whether their whole confidence interval lies above 0."""
        return self.z - self._margin(confidence) > 0

    def below_upper_quartile(self) -> Flags:
        """For each person, whether their whole confidence interval lies below the crowd's upper quartile."""
        defined = self.z[np.isfinite(self.z)]
        return self.z + self._margin(CONFIDENCE) < (np.quantile(defined, 0.75) if len(defined) else np.nan)

    def _margin(self, confidence: float) -> Floats:
        return NormalDist().inv_cdf((1 + confidence) / 2) * self.error


def at_chance(crowd: Crowd, suspects: Flags) -> tuple[Flags, Flags]:
    """For each person, whether they are at chance over all their answers, and whether they are within pictures.

    A person is at chance if the confidence interval of their correlation with the median of the others reaches down to
    0, and does not reach up to the crowd's upper quartile. The second condition spares people who gave too few answers
    to tell. It also spares a crowd in which nobody agrees, where keeping the luckiest would invent a shared pattern.

    With few raters, the median of the others is often a careless person's answer. So each correlation is taken twice:
    with all the others, and then with only the trusted ones, who seemed to beat chance and are not among the
    `suspects`. An interval counts as above 0, or as below the quartile, if it is so either time.
    """
    first = _correlations(crowd, crowd.others)
    if all((each.above_0() | np.isnan(each.z)).all() for each in first):
        return np.zeros_like(suspects), np.zeros_like(suspects)
    doubted = [np.isfinite(each.z) & ~each.above_0(CONFIDENCE_TO_TRUST) for each in first]
    second = _correlations(crowd, crowd.others_among(~np.any([suspects, *doubted], axis=0)))
    overall, within = (
        ~(one.above_0() | two.above_0()) & (one.below_upper_quartile() | two.below_upper_quartile())
        for one, two in zip(first, second, strict=True)
    )
    return overall, within


def are_many(flagged: Flags) -> bool:
    """Whether so many of the crowd are `flagged` that the fence on agreement cannot be trusted to exclude them.

    With fewer, the fence alone judges overall agreement, as in the paper. Real crowds have some people who try but are
    weak, and a few dozen answers cannot tell them from people who guess.
    """
    return bool(flagged.sum() >= MANY * len(flagged))


def _correlations(crowd: Crowd, others: Floats) -> list[Correlations]:
    """Each person's correlation with `others`, in logarithms: over all their answers, and then within pictures."""
    rows = np.isfinite(others)
    person, own, others = crowd.person[rows], np.log(crowd.own[rows]), np.log(others[rows])
    return [_within(group, own, others, person, len(crowd.names)) for group in (person, crowd.picture[rows])]


def _within(group: Indices, x: Floats, y: Floats, person: Indices, people: int) -> Correlations:
    """Each person's correlation of x and y, once each group's means are taken out.

    With pictures as the groups, this is the repeated-measures correlation. Each group costs a degree of freedom. The
    correlation is NaN if there are too few answers, or if either side does not vary.
    """
    size = np.bincount(group)[group]
    x, y = (each - np.bincount(group, each)[group] / size for each in (x, y))
    xx, xy, yy, free = (np.bincount(person, each, people) for each in (x * x, x * y, y * y, 1 - 1 / size))
    defined = (free.round() >= MIN_ANSWERS - 1) & (np.minimum(xx, yy) > ROUNDING**2)
    r = xy / np.sqrt(np.where(defined, xx * yy, np.nan))
    error = np.where(defined, free.round() - 2, np.nan) ** -0.5
    return Correlations(np.arctanh(np.clip(r, ROUNDING - 1, 1 - ROUNDING)), error)
