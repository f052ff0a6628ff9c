"""Effects that are planted in simulated people, so that a researcher can rehearse a finding or plan for it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from howfar.analysis.io.messages import UserError
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.study.stimuli import scene_names

VARIATION = 0.5  # an effect's SD over people, and again over scenes, as a share of its size
RANGES = {"scale": (0.1, 10), "compression": (-1, 1), "noise": (0.1, 10), "pattern": (0, 1)}
MEASURES = tuple(RANGES)


@dataclass(frozen=True)
class Effect:
    """What a treatment does to simulated people, on average over people and scenes. `Effect()` does nothing."""

    scale: float = 1.0
    """The factor on the geometric mean of answer / truth."""
    compression: float = 0.0
    """What is added to the exponent. It leaves that geometric mean as it is."""
    noise: float = 1.0
    """The factor on the pooled SD of log answers about their point's mean, once each person's line is taken out."""
    pattern: float = 0.0
    """The SD, in log distance, of a new error that everyone shares at each point."""

    def __post_init__(self) -> None:
        for measure, (lowest, highest) in RANGES.items():
            if not lowest <= (size := getattr(self, measure)) <= highest:
                raise UserError(
                    f"An effect's {measure} must be from {lowest} to {highest}, and not {size:g}. "
                    f"At {getattr(Effect, measure):g}, it changes nothing."
                )


@dataclass(frozen=True)
class Planted:
    """An effect at a study's points. Each array has a row for each point, and a column for each of `MEASURES`."""

    average: Floats
    """The change in log distance at the effect's average strength. For noise, it is the change in the log of its SD."""
    scene: Floats
    """How much more strongly than the average scene the point's scene is affected, in SDs."""

    @classmethod
    def at(cls, points: pd.DataFrame, effect: Effect, rng: np.random.Generator) -> Self:
        """Draw the new pattern of errors, and how strongly each scene is affected."""
        log_truth = np.log(points["truth_m"].to_numpy(float))
        scene, scenes = pd.factorize(scene_names(points), sort=True)
        average = np.broadcast_arrays(
            np.log(effect.scale),
            effect.compression * (log_truth - log_truth.mean()),
            np.log(effect.noise),
            # The differences between scenes add to the pattern's SD, so it starts smaller by as much.
            effect.pattern / np.hypot(1, VARIATION) * rng.standard_normal(len(points)),
        )
        return cls(np.column_stack(average), rng.standard_normal((len(scenes), len(MEASURES)))[scene])

    def change(self, rows: Indices, person: Floats) -> tuple[Floats, Floats]:
        """At these points, what is added to one person's log answers, and the factor on their noise.

        `person` says, for each of `MEASURES`, how much more strongly than the average person they are affected, in SDs.
        """
        average = self.average[rows]
        scale, compression, noise, pattern = (average * (1 + VARIATION * (person + self.scene[rows]))).T
        # A pooled SD is a root mean square, which a log-normal factor raises by the exponential of its log's variance.
        variance = 2 * (VARIATION * average[:, MEASURES.index("noise")]) ** 2
        return scale + compression + pattern, np.exp(noise - variance)
