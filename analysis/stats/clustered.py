"""The error of an estimate that is a sum over answers, which cluster both by person and by image."""

from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.stats.intervals import MIN_SCENES


class Error(NamedTuple):
    """A standard error, and the degrees of freedom of a t interval with it."""

    size: float
    degrees_of_freedom: float


def two_way_error(influences: Floats, person: Indices, image: Indices) -> Error:
    """From how far each answer moves the estimate (Cameron, Gelbach and Miller, 2011).

    People and images are numbered from 0. Each answer's own noise shows in both their sums, so it is counted once.
    """
    cell = np.unique(person.astype(np.int64) * (image.max() + 1) + image, return_inverse=True)[1]
    variances, counts = [], []
    for cluster in (person, image, cell):
        counts.append(count := len(np.unique(cluster)))
        variances.append((np.bincount(cluster, influences) ** 2).sum() * count / max(count - 1, 1))
    by_person, by_image, by_cell = variances
    if min(counts) < MIN_SCENES:
        return Error(np.nan, np.nan)
    return Error(float(np.sqrt(max(by_person + by_image - by_cell, by_person, by_image))), min(counts) - 1)
