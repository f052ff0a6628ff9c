"""The estimators of one condition, side by side: people first, then models, then baselines."""

from functools import cached_property

import numpy as np
import pandas as pd

from howfar.analysis.scoring.crowd import Crowd
from howfar.analysis.scoring.estimates import Condition, Estimate
from howfar.analysis.seeds import generator
from howfar.analysis.stats import accuracy, noise
from howfar.analysis.stats.alignment import align
from howfar.analysis.stats.correlation import ceiling, unit_residual
from howfar.analysis.stats.error_space import correlation_matrix
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.stats.intervals import ClusterBootstrap, Resampled

MIN_RESIDUAL = 0.001  # of the distance: finer than any depth sensor
COPY_R = 0.999


class Field:
    def __init__(self, crowd: Crowd, estimates: list[Estimate], condition: Condition) -> None:
        self.crowd, self.grid, self.condition = crowd, crowd.grid, condition
        present = [(estimate, values) for estimate in estimates if (values := estimate.values(condition)) is not None]
        self.estimates = [estimate for estimate, _ in present]
        self.names = np.array([estimate.name for estimate in self.estimates])
        self.values = np.concatenate([values for _, values in present], axis=1)
        self.reference, self.others = self.values[:, :1], self.values[:, 1:]

    def table(self, **columns: object) -> pd.DataFrame:
        return pd.DataFrame({"model": self.names, "condition": self.condition, **columns})

    @cached_property
    def similarity(self) -> Resampled:
        return self.crowd.similarity(self.others, self.condition)

    @cached_property
    def ceiling(self) -> float:
        return ceiling(self.similarity.value[0])

    @cached_property
    def rmse(self) -> Resampled:
        if not self.crowd.arrangement.pooled:
            return self.crowd.bootstrap.mean(accuracy.rmse(self.grid, self.values))
        points = ClusterBootstrap.draw(np.arange(self.values.shape[-1]), generator(self.crowd.seed, "bootstrap"))
        squared = points.mean(((self.values - self.grid.truth) ** 2)[0].T)
        return Resampled(np.sqrt(squared.value), np.sqrt(squared.draws), squared.units)

    @cached_property
    def comparable_rmse(self) -> Floats:
        """Fitting in 1/z costs RMSE, so aligned values are fitted once more to z before kinds are compared."""
        if self.condition == "absolute":
            return self.rmse.value
        rmse: Floats = accuracy.rmse(self.grid, align(self.grid, self.values).values).mean(0)
        return rmse

    @cached_property
    def unit_residuals(self) -> Floats:
        return unit_residual(self.grid.linear, self.values)

    @cached_property
    def unshrunk(self) -> Floats:
        """The values without the shrinkage that alignment gives a noisy estimate."""
        if self.condition == "absolute":
            return self.values
        scales = np.concatenate([estimate.aligned.scale for estimate in self.estimates], axis=1)
        return noise.at_true_spread(self.grid, self.values, scales)

    @cached_property
    def models(self) -> Indices:
        """The places of the models that have a similarity."""
        is_model = np.array([estimate.role == "model" for estimate in self.estimates])
        return np.flatnonzero(is_model & np.isfinite(self.similarity.value))

    @cached_property
    def residual_size(self) -> Floats:
        return noise.residual_size(self.grid, self.unshrunk)

    @cached_property
    def correlations(self) -> Floats:
        return correlation_matrix(self.unit_residuals)

    @cached_property
    def evidence(self) -> Indices:
        """The models that tests over models count: not copies of an earlier one, and not the truth in disguise."""
        models = self.models[self.residual_size[self.models] >= MIN_RESIDUAL]
        return np.extract(~np.tril(self.correlations[np.ix_(models, models)] > COPY_R, -1).any(1), models)

    def families(self, places: Indices) -> Indices:
        """A number for each one's family. A model with no stated family is its own."""
        keys = [(estimate.family.casefold(), "" if estimate.family else estimate.name) for estimate in self.estimates]
        return pd.factorize(pd.Series([keys[place] for place in places], dtype=object))[0]
