"""The measures of accuracy that have intervals, each declared once. `stats.accuracy` has their formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from howfar.analysis.stats import accuracy
from howfar.analysis.stats.grid import Floats, Grid
from howfar.analysis.stats.intervals import Resampled


@dataclass(frozen=True)
class Accuracy:
    """A measure of how estimates differ from the truth. It is taken in each image, and averaged over images."""

    key: str
    """What a benchmark's record of other screening fences calls it."""
    column: str
    """Its column in scores.csv, with {} where "_low" and "_high" go."""
    per_image: Callable[[Grid, Floats], Floats]
    form: Literal["error", "plain", "logarithm"]
    """An error is never negative, and smaller is better. A logarithm is reported as the factor that it stands for."""

    def value_and_interval(self, scores: Resampled) -> Floats:
        """Three rows, each with an entry for each estimator: the value, and the ends of its 95% interval."""
        rows = np.array([scores.value, *(scores.positive_interval if self.form == "error" else scores.interval)])
        return np.exp(rows) if self.form == "logarithm" else rows


RMSE = Accuracy("rmse", "rmse{}_m", accuracy.rmse, "error")
ABS_REL = Accuracy("abs_rel", "abs_rel{}", accuracy.abs_rel, "error")
SCALE = Accuracy("log_scale", "scale{}", accuracy.log_scale, "logarithm")
COMPRESSION = Accuracy("compression", "compression{}", accuracy.compression, "plain")
ACCURACIES = [RMSE, ABS_REL, SCALE, COMPRESSION]
