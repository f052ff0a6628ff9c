"""The error space: how alike the errors of every two estimators are, after each is aligned to the truth.

An estimator is a model, a baseline, or people's average answer. Its error pattern is what is left of its distances in
each image once the true distances are regressed out. An exact linear function of the truth has no such pattern.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.intervals import effects_on_reference
from howfar.analysis.stats.controls import or_zero
from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.error_space import Embedding, embed
from howfar.analysis.stats.grid import Floats, Indices, mean_defined

MIN_ESTIMATORS = 3


@dataclass(frozen=True)
class ErrorSpace:
    """The correlations between every two estimators' errors, and a 2-D map on which similar ones lie close together."""

    members: Indices
    """The indices of the estimators that have an error pattern."""
    matrix: pd.DataFrame
    embedding: Embedding

    def tables(self) -> dict[str, pd.DataFrame]:
        """error_space.csv and error_correlations.csv, by name."""
        names, (across, up) = self.matrix.index, self.embedding.coordinates.T
        pairs = pd.MultiIndex.from_product([names, names], names=["model", "other"]).to_frame(index=False)
        return {
            "error_space": pd.DataFrame({"model": names, "x": across, "y": up, "cluster": self.embedding.clusters}),
            "error_correlations": pairs.assign(partial_r=self.matrix.to_numpy().ravel()),
        }


def error_space(estimators: Estimators) -> ErrorSpace | None:
    """The error space of the estimators that have an error pattern, or None if fewer than MIN_ESTIMATORS do."""
    members = np.flatnonzero(np.isfinite(estimators.unit_residuals).any((0, 2)))
    if len(members) < MIN_ESTIMATORS:
        return None
    r, names = estimators.correlations[np.ix_(members, members)], estimators.names[members]
    return ErrorSpace(members, pd.DataFrame(r, index=names, columns=names), embed(r))


def accurate_third(estimators: Estimators) -> dict[str, Any] | None:
    """Test whether the most accurate third of the models agree more with each other than with people.

    Pairs of models from the same family do not count. The result is None if that leaves no pair.
    """
    models = estimators.independent_models
    third = models[np.argsort(estimators.rmse_common.value[models])][: len(models) // 3]
    family = estimators.families(third)
    unrelated = family[:, None] != family
    if not unrelated.any():
        return None
    units = or_zero(estimators.unit_residuals[:, third])
    among: Floats = mean_defined((units @ units.swapaxes(1, 2))[:, unrelated], axis=1)

    def with_people(references: Floats) -> Floats:
        return mean_defined(unit_residual(estimators.grid.linear, references) @ units.swapaxes(1, 2), axis=2)

    both = estimators.split_half.over_images.mean(np.column_stack([among, with_people(estimators.split_half.values)]))
    raters = effects_on_reference(estimators.split_half, with_people, "absolute")
    gap = replace(both.difference(np.array([0]), np.array([1])), raters=raters)
    return {
        "models": estimators.names[third].tolist(),
        "with_each_other": both.value[0],
        "with_people": both.value[1],
        "difference_low": (gap.value - gap.margin)[0],
        "difference_high": (gap.value + gap.margin)[0],
        "p": gap.p[0],
    }
