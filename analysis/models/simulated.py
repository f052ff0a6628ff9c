"""Simulated depth estimators, for the demo. They are the truth plus planted errors, and never see a picture."""

import numpy as np
import pandas as pd

from howfar.analysis.humans.observers import shared_bias
from howfar.analysis.models.predictions import Kind, Prediction
from howfar.analysis.seeds import generator

# name: kind, the share of the simulated observers' bias that it carries, and its own noise in log distance
ESTIMATORS: dict[str, tuple[Kind, float, float]] = {
    "near-perfect": ("metric", 0.02, 0.015),
    "accurate": ("metric", 0.2, 0.04),
    "accurate-disparity": ("disparity", 0.35, 0.05),
    "human-like": ("metric", 0.9, 0.06),
    "human-like-relative": ("depth", 0.8, 0.11),
    "unrelated": ("depth", 0.0, 0.12),
    "noisy": ("metric", 0.6, 0.25),
    "very-noisy": ("disparity", 0.4, 0.35),
}


def simulated_estimators(points: pd.DataFrame, seed: int) -> list[Prediction]:
    bias = shared_bias(points, seed)
    predictions = []
    for name, (kind, shared, noise) in ESTIMATORS.items():
        depth = points["truth_m"].to_numpy() * np.exp(generator(seed, "estimator", name).normal(shared * bias, noise))
        values = {"metric": depth, "depth": 0.1 * depth - 0.2, "disparity": 3 / depth + 0.2}[kind]
        provenance = {"shared_bias": shared, "noise": noise, "seed": seed}
        predictions.append(Prediction.at(points, values, f"simulated/{name}", kind, provenance, simulated=True))
    return predictions
