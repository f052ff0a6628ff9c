"""A straight line from a model's values to the truth, in each image."""

from typing import NamedTuple

import numpy as np

from howfar.analysis.stats.grid import Floats, Indices, divide

FLAT = 1e-24  # values that are all equal leave less than this share of their sum of squares, by rounding


class Lines(NamedTuple):
    """Each image's line of least squares. `slope` and `r` are NaN where the model's values do not vary."""

    answers: Indices
    """How many values the line was fitted to."""
    mean_value: Floats
    mean_target: Floats
    slope: Floats
    r: Floats


def fit_lines(values: Floats, target: Floats, image: Indices, images: int = 0) -> Lines:
    """Fit a line to the finite values of each image. `image` numbers them from 0, and there are at least `images`."""
    answered = np.isfinite(values)
    values, target, image = values[answered], target[answered], image[answered]

    def total(each: Floats) -> Floats:
        return np.asarray(np.bincount(image, each, images), np.float64)

    answers = np.bincount(image, minlength=images)
    mean_value, mean_target = (divide(total(each), answers.astype(np.float64)) for each in (values, target))
    own, true = values - mean_value[image], target - mean_target[image]
    both, spread = total(own * true), total(own**2)
    spread[spread <= FLAT * total(values**2)] = 0
    return Lines(answers, mean_value, mean_target, divide(both, spread), divide(both, np.sqrt(spread * total(true**2))))
