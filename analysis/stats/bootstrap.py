"""A bootstrap of model families, for tests across models. Checkpoints of one family are drawn together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from howfar.analysis.stats.grid import Floats, Indices

RESAMPLES = 2000


@dataclass(frozen=True)
class ClusterBootstrap:
    """Resamples of whole clusters. `cluster` gives each model's cluster, numbered from 0."""

    cluster: Indices
    weights: Floats
    """How often each cluster was drawn in each resample, (resamples, clusters)."""

    @classmethod
    def draw(cls, cluster: Indices, rng: np.random.Generator) -> Self:
        """Draw RESAMPLES resamples."""
        clusters = int(cluster.max()) + 1
        weights = rng.multinomial(clusters, np.full(clusters, 1 / clusters), RESAMPLES)
        return cls(cluster, weights.astype(np.float64))
