"""The estimators of one condition, side by side: people first, then models, then baselines."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from howfar.analysis.scoring import intervals
from howfar.analysis.scoring.conditions import Condition, Estimator, aligned_whatever_the_kind
from howfar.analysis.scoring.split_half import SplitHalves
from howfar.analysis.stats import accuracy, noise
from howfar.analysis.stats.alignment import align
from howfar.analysis.stats.correlation import ceiling, unit_residual
from howfar.analysis.stats.error_space import correlation_matrix
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.stats.intervals import Resampled

MIN_RESIDUAL = 0.001  # of the distance: finer than any depth sensor
COPY_R = 0.999
SIMILARITIES = ("similarity", "similarity_curved")


class Estimators:
    def __init__(self, split_half: SplitHalves, estimates: list[Estimator], condition: Condition) -> None:
        self.split_half, self.grid, self.condition = split_half, split_half.grid, condition
        present = [(estimate, values) for estimate in estimates if (values := estimate.values(condition)) is not None]
        self.members = [estimate for estimate, _ in present]
        self.names = np.array([estimate.name for estimate in self.members])
        self.values = np.concatenate([values for _, values in present], axis=1)
        self.reference, self.others = self.values[:, :1], self.values[:, 1:]

    def table(self, **columns: object) -> pd.DataFrame:
        return pd.DataFrame({"model": self.names, "condition": self.condition, **columns})

    def measure(self, column: str) -> Resampled:
        """By its name in scores.csv: one of SIMILARITIES, or rmse_m or rmse_common_m."""
        resampled: Resampled = getattr(self, column.removesuffix("_m"))
        return resampled

    @cached_property
    def similarity(self) -> Resampled:
        return intervals.similarity(self.split_half, self.unit_residuals[:, 1:], self.condition)

    @cached_property
    def similarity_curved(self) -> Resampled:
        return intervals.similarity(self.split_half, self.curved_unit_residuals, self.condition, curved=True)

    def similarity_per_image(self, curved: bool = False) -> Floats:
        """(images, estimators)"""
        pattern = self.split_half.summary.pattern(self.condition == "aligned", curved)
        return pattern.similarities(self.curved_unit_residuals if curved else self.unit_residuals[:, 1:])[:, 0]

    @cached_property
    def ceiling(self) -> float:
        return ceiling(self.similarity.value[0])

    @cached_property
    def ceiling_curved(self) -> float:
        return ceiling(self.similarity_curved.value[0])

    @cached_property
    def rmse(self) -> Resampled:
        return intervals.accuracy(self.split_half, accuracy.rmse, self.values, self.condition)

    @cached_property
    def rmse_common(self) -> Resampled:
        """Fitting in 1/z costs RMSE, so aligned values are fitted once more to z before kinds are compared."""
        if self.condition == "absolute":
            return self.rmse
        return intervals.accuracy(self.split_half, accuracy.rmse, align(self.grid, self.values).values, self.condition)

    @cached_property
    def is_disparity(self) -> np.ndarray:
        return np.array([estimate.kind == "disparity" for estimate in self.members])

    @cached_property
    def is_model(self) -> np.ndarray:
        return np.array([estimate.role == "model" for estimate in self.members])

    @cached_property
    def whatever_the_kind(self) -> "Estimators":
        """The same estimators, with the models aligned in a way that does not depend on their kind."""
        arrangement = self.split_half.arrangement
        estimates = [
            each if each.given is None else replace(each, aligned=aligned_whatever_the_kind(arrangement, each.given))
            for each in self.members
        ]
        return Estimators(self.split_half, estimates, self.condition)

    @cached_property
    def unit_residuals(self) -> Floats:
        return unit_residual(self.grid.linear, self.values)

    @cached_property
    def curved_unit_residuals(self) -> Floats:
        """Of every estimator but people."""
        return self.split_half.curve_control.unit_residuals(self.others)

    @cached_property
    def unshrunk(self) -> Floats:
        """The values without the shrinkage that alignment gives a noisy estimate."""
        if self.condition == "absolute":
            return self.values
        scales = np.concatenate([estimate.aligned.scale for estimate in self.members], axis=1)
        return noise.at_true_spread(self.grid, self.values, scales)

    @cached_property
    def models(self) -> Indices:
        """The places of the models that have a similarity."""
        return np.flatnonzero(self.is_model & np.isfinite(self.similarity.value))

    @cached_property
    def residual_size(self) -> Floats:
        return noise.residual_size(self.grid, self.unshrunk)

    @cached_property
    def correlations(self) -> Floats:
        return correlation_matrix(self.unit_residuals)

    @cached_property
    def independent_models(self) -> Indices:
        """The models that tests over models count: not copies of an earlier one, and not the truth in disguise."""
        models = self.models[self.residual_size[self.models] >= MIN_RESIDUAL]
        return np.extract(~np.tril(self.correlations[np.ix_(models, models)] > COPY_R, -1).any(1), models)

    def families(self, places: Indices) -> Indices:
        """A number for each one's family. A model with no stated family is its own."""
        keys = [(estimate.family.casefold(), "" if estimate.family else estimate.name) for estimate in self.members]
        return pd.factorize(pd.Series([keys[place] for place in places], dtype=object))[0]
