"""Estimators that perceive nothing. A model has to beat them for its similarity to mean much."""

import numpy as np
import pandas as pd

from howfar.analysis.models.predictions import BASELINE_PREFIX
from howfar.analysis.stats.grid import Floats
from howfar.analysis.study.stimuli import has_positions


def baselines(points: pd.DataFrame) -> dict[str, Floats]:
    """Each baseline's values by its name: the truth's square root and, given positions, height in the picture."""
    values = {f"{BASELINE_PREFIX}compressed-truth": np.sqrt(points["truth_m"].to_numpy())}
    if has_positions(points):
        values[f"{BASELINE_PREFIX}image-height"] = -points["y"].to_numpy(float)
    return values
