"""Could noise that all models have explain why the most accurate ones are less like people?

An accurate model has small errors, so even a little noise pulls their correlation with people's errors towards 0. A
noise floor is an assumed amount of such noise: an SD, as a share of the true distance. See docs/tradeoff.md.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.analyses.tradeoff import Tradeoff
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.stats import noise
from howfar.analysis.stats.curves import MIN_PER_LINE
from howfar.analysis.stats.grid import Floats, Indices


@dataclass(frozen=True)
class NoiseFloor:
    """The slope of similarity on log RMSE among the accurate models, corrected for each of a range of noise floors.

    `x` is those models' log RMSE. `stopped_at_ceiling` says that the range ends early, because a larger floor would
    correct some model's similarity to well above the ceiling (the score of a noiseless copy of people's errors).
    """

    models: Indices
    """The indices of the accurate models among the estimators."""
    x: Floats
    curve: noise.FloorCurve
    stopped_at_ceiling: bool

    def table(self) -> pd.DataFrame:
        """noise_floor.csv: the slope and its 95% interval at each assumed floor."""
        return pd.DataFrame(
            {
                "floor": self.curve.floors,
                "accurate_slope": self.curve.slopes,
                "low": self.curve.lows,
                "high": self.curve.highs,
            }
        )

    def summary(self) -> dict[str, Any]:
        """The outcome and its figures, for tradeoff.json."""
        return {
            "outcome": self.curve.outcome,
            "models": len(self.models),
            "slope_uncorrected": self.curve.slopes[0],
            "flattening_floor": self.curve.flattening_floor,
            "largest_floor": self.curve.floors[-1],
            "limited_by": "the ceiling" if self.stopped_at_ceiling else "the smallest residual",
        }


def noise_floor(estimators: Estimators, tradeoff: Tradeoff) -> NoiseFloor | None:
    """The noise-floor curve of the accurate models, or None if there are too few of them to fit a line.

    A model counts as accurate if its RMSE is at most that at the break point of the two-lines test. Where there are too
    few models for that test, people's RMSE is the limit instead.
    """
    side = tradeoff.x <= (tradeoff.reversal.lines.break_at if tradeoff.reversal else tradeoff.human_x)
    models, x = tradeoff.models[side], tradeoff.x[side]
    if len(np.unique(x)) < MIN_PER_LINE:
        return None
    families = estimators.resampled_families(models)
    curve = noise.floor_curve(
        x, estimators.similarity[models], estimators.residual_size[models], estimators.ceiling, families
    )
    return NoiseFloor(models, x, curve, len(curve.floors) < noise.FLOOR_STEPS)
