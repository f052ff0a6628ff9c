"""Simulated depth estimators. They are the truth plus planted errors, and never see a picture."""

from string import ascii_uppercase

import numpy as np
import pandas as pd

from howfar.analysis.models.predictions import ONE_SCALE, Kind, Prediction
from howfar.analysis.simulation.observers import POINT_BIAS_SD, shared_bias
from howfar.analysis.stats.seeds import generator

KINDS: tuple[Kind, ...] = ("metric", "depth", "metric", "disparity")
SMALLEST_ERROR, HUMAN_ERROR, LARGEST_ERROR = 0.025, 0.13, 0.45  # SD of log distance


def simulated_estimators(points: pd.DataFrame, seed: int, models: int = 24, families: int = 12) -> list[Prediction]:
    """Simulated models whose likeness to people follows an inverse U over their size of error.

    Each model's error mixes the simulated people's `shared_bias` with errors that people do not make. The share of that
    bias is largest in models whose error is about as large as people's (HUMAN_ERROR).
    """
    truth, rng = points["truth_m"].to_numpy(), generator(seed, "estimators")
    human = shared_bias(points, seed) / POINT_BIAS_SD
    machine, kin = rng.standard_normal(len(points)), rng.standard_normal((families, len(points)))
    sizes = np.geomspace(SMALLEST_ERROR, LARGEST_ERROR, families)
    predictions = []
    for number in range(models):
        member, family = divmod(number, families)
        size = sizes[family] * rng.lognormal(0, 0.12)
        likeness = np.clip(0.75 - 0.4 * abs(np.log(size / HUMAN_ERROR)) + rng.normal(0, 0.03), 0, 1)
        own = (machine + kin[family] + rng.standard_normal(len(points))) / np.sqrt(3)
        depth = truth * np.exp(size * (likeness * human + np.sqrt(1 - likeness**2) * own))
        kind, letter = KINDS[family % len(KINDS)], ascii_uppercase[family]
        values = {"metric": depth, "depth": 0.1 * depth - 0.2, "disparity": 3 / depth + 0.2}[kind]
        planted = {"error": size, "likeness": likeness, "seed": seed, ONE_SCALE: True}
        about = {"simulated": True, "family": f"simulated {letter}"}
        predictions.append(Prediction.at(points, values, f"simulated/{letter}{member + 1}", kind, planted, **about))
    return predictions
