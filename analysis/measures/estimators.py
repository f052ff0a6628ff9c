"""The estimators of one condition, side by side: people first, then models, then baselines."""

from dataclasses import replace

import numpy as np
import pandas as pd

from howfar.analysis.io.cores import once
from howfar.analysis.measures import intervals
from howfar.analysis.measures.accuracies import RMSE, Accuracy
from howfar.analysis.measures.conditions import OTHERS, PEOPLE, Condition, Estimator, aligned_whatever_the_kind
from howfar.analysis.measures.likeness import Likeness
from howfar.analysis.measures.other_fences import AtOtherFences
from howfar.analysis.measures.similarities import SIMILARITIES, SIMILARITY
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.stats import noise
from howfar.analysis.stats.alignment import align
from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.error_space import correlation_matrix
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.stats.intervals import ClusterBootstrap, Resampled
from howfar.analysis.stats.seeds import generator

MIN_RESIDUAL = 0.001  # of the distance: finer than any depth sensor
COPY_R = 0.999


class Estimators:
    """All that have values in one condition, and their scores, each worked out when it is first asked for.

    `values` is (images, estimators, points), in metres. A score has an entry for each estimator, in the order of
    `names`: index it with PEOPLE or OTHERS.
    """

    def __init__(
        self, split_half: SplitHalves, at_other_fences: AtOtherFences, members: list[Estimator], condition: Condition
    ) -> None:
        self.at_other_fences = at_other_fences
        self.split_half, self.grid, self.condition = split_half, split_half.grid, condition
        present = [(each, values) for each in members if (values := each.values(condition)) is not None]
        self.members = [each for each, _ in present]
        self.names = np.array([each.name for each in self.members])
        self.values = np.concatenate([values for _, values in present], axis=1)
        self.reference, self.others = self.values[:, PEOPLE, None], self.values[:, OTHERS]
        self.likeness = {
            each: Likeness(each, split_half, at_other_fences, self.others, condition) for each in SIMILARITIES.values()
        }
        """The scores on each similarity."""
        self._resampled_families: dict[bytes, ClusterBootstrap] = {}

    def with_members(self, members: list[Estimator]) -> "Estimators":
        """Other estimators, set against the same people in the same condition."""
        return Estimators(self.split_half, self.at_other_fences, members, self.condition)

    def table(self, **columns: object) -> pd.DataFrame:
        """A table with a row for each estimator: model, condition, and then these columns."""
        return pd.DataFrame({"model": self.names, "condition": self.condition, **columns})

    def measure(self, column: str) -> Resampled:
        """The scores in a column of scores.csv, which is one of SIMILARITIES, rmse_m or rmse_common_m."""
        if column in SIMILARITIES:
            return self.likeness[SIMILARITIES[column]].scores
        return self.rmse_common if column == "rmse_common_m" else self.rmse

    def accuracy(self, measure: Accuracy, values: Floats | None = None) -> Resampled:
        """Each estimator's accuracy by one measure: that of its own values, unless others are given."""
        values = self.values if values is None else values
        return intervals.accuracy(self.split_half, self.at_other_fences, measure, values, self.condition)

    @property
    def similarity(self) -> Resampled:
        """Each estimator's plain similarity, by which models are ranked. People's sets one half against the other."""
        return self.likeness[SIMILARITY].scores

    @property
    def agreement(self) -> float:
        """How alike two halves of the people err, by the plain similarity."""
        return self.likeness[SIMILARITY].agreement

    @property
    def ceiling(self) -> float:
        """The plain similarity that a noiseless copy of people's errors would have."""
        return self.likeness[SIMILARITY].ceiling

    @once
    def rmse(self) -> Resampled:
        """Each estimator's RMSE in metres, averaged over images."""
        return self.accuracy(RMSE)

    @once
    def rmse_common(self) -> Resampled:
        """The RMSE by which kinds are compared. Fitting in 1/z costs RMSE, so aligned values are fitted again to z."""
        if self.condition == "absolute":
            return self.rmse
        return self.accuracy(RMSE, align(self.grid, self.values).values)

    @once
    def is_disparity(self) -> np.ndarray:
        """Whether each estimator gives disparity, and so is aligned in 1/z."""
        return np.array([each.kind == "disparity" for each in self.members])

    @once
    def is_model(self) -> np.ndarray:
        """Whether each estimator is a model, and not people or a baseline."""
        return np.array([each.role == "model" for each in self.members])

    @once
    def whatever_the_kind(self) -> "Estimators":
        """The same estimators, with the models aligned in a way that does not depend on their kind."""
        arrangement = self.split_half.arrangement
        members = [
            each if each.given is None else replace(each, aligned=aligned_whatever_the_kind(arrangement, each.given))
            for each in self.members
        ]
        return self.with_members(members)

    @once
    def unit_residuals(self) -> Floats:
        """The error patterns: what a line on the truth leaves, at norm 1. (images, estimators, points)."""
        return unit_residual(self.grid.linear, self.values)

    @once
    def unshrunk(self) -> Floats:
        """The values without the shrinkage that alignment gives a noisy estimator."""
        if self.condition == "absolute":
            return self.values
        scales = np.concatenate([each.aligned.scale for each in self.members], axis=1)
        return noise.at_true_spread(self.grid, self.values, scales)

    @once
    def models(self) -> Indices:
        """The indices of the models that have a similarity."""
        return np.flatnonzero(self.is_model & np.isfinite(self.similarity.value))

    @once
    def residual_size(self) -> Floats:
        """The SD, as a share of the distance, of the noise that would leave a residual as large as each one's."""
        return noise.residual_size(self.grid, self.unshrunk)

    @once
    def correlations(self) -> Floats:
        """The mean partial r between every two estimators, (estimators, estimators)."""
        return correlation_matrix(self.unit_residuals)

    @once
    def independent_models(self) -> Indices:
        """The indices of the models that count in tests across models.

        Those are not copies of an earlier one, the truth in disguise, or trained to be like people.
        """
        untrained = np.array([not each.trained_on_people for each in self.members])
        models = self.models[(untrained & (self.residual_size >= MIN_RESIDUAL))[self.models]]
        return np.extract(~np.tril(self.correlations[np.ix_(models, models)] > COPY_R, -1).any(1), models)

    def resampled_families(self, indices: Indices) -> ClusterBootstrap:
        """The resamples of the families of the estimators at these indices."""
        if (key := indices.tobytes()) not in self._resampled_families:
            rng = generator(self.split_half.seed, "families")
            self._resampled_families[key] = ClusterBootstrap.draw(self.families(indices), rng)
        return self._resampled_families[key]

    def families(self, indices: Indices) -> Indices:
        """A number for the family of the estimator at each index. A model with no stated family is its own."""
        keys = [(each.family.casefold(), "" if each.family else each.name) for each in self.members]
        return pd.factorize(pd.Series([keys[index] for index in indices], dtype=object))[0]
