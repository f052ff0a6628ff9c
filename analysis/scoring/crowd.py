"""Everything about the kept people that a model is scored against. It is worked out once for all models."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from howfar.analysis.progress import progress
from howfar.analysis.scoring.arrangement import Arrangement
from howfar.analysis.scoring.estimates import CONDITIONS, Condition
from howfar.analysis.seeds import generator
from howfar.analysis.settings import Analysis
from howfar.analysis.stats.alignment import align
from howfar.analysis.stats.consensus import Consensus, ConsensusTally
from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.grid import Floats, Grid, dot
from howfar.analysis.stats.halves import Pattern, SharedError, draw_splits, each_image, half_means, summarise
from howfar.analysis.stats.intervals import ClusterBootstrap, Resampled, jackknife_points


class Summary(NamedTuple):
    patterns: dict[Condition, Pattern]
    shared_error: SharedError


class Crowd:
    def __init__(self, arrangement: Arrangement, kept: pd.DataFrame, settings: Analysis) -> None:
        self.arrangement, self.grid, self.seed = arrangement, arrangement.grid, settings.seed
        self.ratings, people = arrangement.ratings(kept)
        self.in_first_half = draw_splits(people, settings.splits, generator(self.seed, "splits"))
        self.bootstrap = ClusterBootstrap.draw(arrangement.clusters, generator(self.seed, "bootstrap"))

    @cached_property
    def summary(self) -> Summary:
        images = progress(each_image(self.grid, self.ratings, self.in_first_half), "Splitting people", len(self.grid))
        per_image = [summarise(image, halves) for image, halves in images]
        absolute, aligned, shared = (
            [*map(np.concatenate, zip(*part, strict=True))] for part in zip(*per_image, strict=True)
        )
        return Summary({"absolute": Pattern(*absolute), "aligned": Pattern(*aligned)}, SharedError(*shared))

    @cached_property
    def consensus(self) -> dict[Condition, Consensus]:
        tallies = {condition: ConsensusTally(self.in_first_half.shape[1]) for condition in CONDITIONS}
        images = each_image(self.grid, self.ratings, self.in_first_half)
        for image, halves in progress(images, "Comparing the halves", len(self.grid)):
            for condition, tally in tallies.items():
                tally.add(image, _in_condition(image, halves, condition))
        return {condition: tally.result() for condition, tally in tallies.items()}

    def halves(self, condition: Condition, splits: int | None = None) -> Floats:
        """(images, 2 × splits, points), for the first few splits."""
        halves = np.concatenate([half_means(rated, self.in_first_half[:, :splits]) for rated in self.ratings])
        return _in_condition(self.grid, halves, condition)

    def similarity_per_image(self, estimates: Floats, condition: Condition) -> Floats:
        """(images, 1 + estimates): half against half, then each estimate against the halves."""
        pattern = self.summary.patterns[condition]
        return np.column_stack([pattern.agreement, dot(unit_residual(self.grid.linear, estimates), pattern.unit)])

    def similarity(self, estimates: Floats, condition: Condition) -> Resampled:
        """Human agreement, then each estimate's similarity."""
        per_image = self.similarity_per_image(estimates, condition)
        if not self.arrangement.pooled:
            return self.bootstrap.mean(per_image)
        draws = jackknife_points(self.grid, self.halves(condition), estimates, generator(self.seed, "bootstrap"))
        return Resampled(per_image[0], draws, np.full(per_image.shape[1], self.grid.sizes[0, 0]))


def _in_condition(grid: Grid, halves: Floats, condition: Condition) -> Floats:
    return align(grid, halves).values if condition == "aligned" else halves
