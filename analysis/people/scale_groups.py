"""Finding out whether the crowd's scales fall into two groups, as they do when many people give feet as metres.

The ratio to the median of the others cannot show this, because in some images that median is itself in feet. So every
person's scale is fitted at once, together with every point's distance.
"""

from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from howfar.analysis.people.individuals import MIN_ANSWERS, Crowd
from howfar.analysis.stats.grid import Flags, Floats

MAX_SWEEPS, SETTLED = 50, 1e-3
GROUPS_P = 0.01
MIN_PEOPLE, MIN_SHARE = 2, 0.1  # fewer are outliers, which the fence on scale deals with
MIN_RATIO = 2
LIKE_FEET = (2.5, 4.3)  # about 3.28, which is the number of feet in a metre
MIN_SEPARATION = 4  # at this distance apart, 2% of each group lie on the wrong side of the middle
MAX_SHARE_IN_FEET, MAX_SHARE_TOO_NEAR = 0.6, 1 / 3

Verdict = Literal["far", "near", "not like feet", "overlapping", "too even"]


class ScaleGroups(NamedTuple):
    """Two groups of people: those who answer near, and those who answer far."""

    near: int
    far: int
    ratio: float
    """How many times larger the far group's answers are."""
    separation: float
    """Ashman's D: the gap between the groups' mean log scales, in standard deviations within a group."""
    boundary: float
    """The fitted scale that lies midway between the groups."""

    @property
    def verdict(self) -> Verdict:
        """Which group is taken to have used the wrong unit, "far" or "near", or else why neither is.

        The answers cannot say which unit is right. Giving feet as metres is taken to be the likelier mistake, so the
        far group is blamed even if it is a small majority. The near group is blamed only if it is clearly the minority.
        """
        if not LIKE_FEET[0] <= self.ratio <= LIKE_FEET[1]:
            return "not like feet"
        if self.separation < MIN_SEPARATION:
            return "overlapping"
        if self.far <= MAX_SHARE_IN_FEET * (self.near + self.far):
            return "far"
        return "near" if self.near <= MAX_SHARE_TOO_NEAR * (self.near + self.far) else "too even"

    def in_wrong_unit(self, scales: Floats) -> Flags:
        """For each fitted scale, whether it is in the group that is taken to have used the wrong unit."""
        sides = {"far": scales > self.boundary, "near": scales < self.boundary}
        return sides.get(self.verdict, np.zeros(len(scales), bool))


def fitted_scales(crowd: Crowd, chosen: Flags) -> Floats:
    """The scales of the `chosen` people, from the least-squares fit of log answer = person + point.

    The fit is by backfitting. A scale is NaN for anyone with too few answers at points that another of them judged.
    """
    rows = chosen[crowd.person]
    rows &= np.bincount(crowd.point, rows)[crowd.point] > 1
    person, point, logs = crowd.person[rows], crowd.point[rows], np.log(crowd.own[rows])
    answers, raters = np.bincount(person, minlength=len(chosen)), np.maximum(np.bincount(point), 1)
    scales = np.zeros(len(chosen))
    for _ in range(MAX_SWEEPS):
        distances = np.bincount(point, logs - scales[person]) / raters
        before, scales = scales, np.bincount(person, logs - distances[point], len(chosen)) / np.maximum(answers, 1)
        if np.abs(scales - before).max(initial=0) < SETTLED:
            break
    return np.where(answers >= MIN_ANSWERS, np.exp(scales), np.nan)


def two_groups(scales: Floats) -> ScaleGroups | None:
    """The two groups into which the scales fall, or None if they form one group.

    The log scales are split where that leaves the least variance within the groups (two-means clustering). A split that
    only cuts off a few outliers is tried again without them.
    """
    logs = np.sort(np.log(scales[np.isfinite(scales)]))
    while len(logs) >= MIN_ANSWERS:
        below = np.arange(1, len(logs))
        between = np.cumsum(logs - logs.mean())[:-1] ** 2 / (below * (len(logs) - below))
        near, far = np.split(logs, [below[between.argmax()]])
        if (gap := far.mean() - near.mean()) <= np.log(MIN_RATIO):
            return None
        if min(len(near), len(far)) >= max(MIN_PEOPLE, MIN_SHARE * len(logs)):
            within = max((len(near) * near.var() + len(far) * far.var()) / len(logs), SETTLED**2)
            if _one_group_p(within / logs.var(), len(logs)) >= GROUPS_P:
                return None
            ratio, boundary = np.exp([gap, near.mean() + gap / 2]).tolist()
            return ScaleGroups(len(near), len(far), ratio, float(gap / np.sqrt(within)), boundary)
        logs = max(near, far, key=len)
    return None


def _one_group_p(share_left: float, people: int) -> float:
    """Engelman and Hartigan's test: the chance that splitting one normal group leaves so little of its variance.

    The logarithm of the share that is left is close to normal. In a large group, that share is 1 − 2/π.
    """
    typical = np.log(1 - 2 / np.pi) - 2.4 / (people - 2)
    return NormalDist(typical, (people - 2) ** -0.5).cdf(np.log(share_left))
