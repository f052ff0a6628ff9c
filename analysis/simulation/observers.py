"""Simulated observers. They test a study's machinery, and say nothing about real people."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from howfar.analysis.stats.grid import Floats
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study import Limits
from howfar.analysis.study.settings import Design
from howfar.analysis.study.stimuli import POINT

# COMPRESSION is an exponent on the true distance. The SDs of the biases, the scale and the noise are of log distance.
COMPRESSION, COMPRESSION_SD = 0.8, 0.05
POINT_BIAS_SD = 0.14
IMAGE_BIAS_SD = 0.08
PERSONAL_SCALE_SD = 0.15
NOISE_SD = 0.14


def shared_bias(points: pd.DataFrame, seed: int) -> Floats:
    """The error, in log distance, that every simulated observer makes at each point."""
    bias = np.empty(len(points))
    for image, rows in points.groupby("image").indices.items():
        rng = generator(seed, "shared bias", image)
        bias[rows] = rng.normal(0, IMAGE_BIAS_SD) + rng.normal(0, POINT_BIAS_SD, len(rows))
    return bias


def typical_distance(points: pd.DataFrame) -> float:
    """The distance that compression leaves as it is. Nearer points are overestimated, farther ones underestimated."""
    return float(points["truth_m"].quantile(0.25))


@dataclass(frozen=True)
class Observer:
    """One simulated person, who is careful, guesses, or repeats one answer.

    At the true distance z, a careful person answers anchor · (z / anchor)^compression, multiplied by their personal
    scale, the shared bias, and noise.
    """

    manner: Literal["careful", "guessing", "repeating"]
    compression: float
    scale: float
    anchor_m: float
    limits: Limits
    rng: np.random.Generator

    @classmethod
    def draw(cls, anchor_m: float, limits: Limits, careless_share: float, rng: np.random.Generator) -> Self:
        """A random observer, who guesses or repeats with the probability `careless_share`."""
        manner: Literal["careful", "guessing", "repeating"] = "careful"
        if rng.random() < careless_share:
            manner = "guessing" if rng.random() < 0.75 else "repeating"
        compression, scale = rng.normal(COMPRESSION, COMPRESSION_SD), rng.lognormal(0, PERSONAL_SCALE_SD)
        return cls(manner, compression, scale, anchor_m, limits, rng)

    def respond(self, truth: Floats, bias: Floats) -> Floats:
        """This person's answers in metres, within `limits`, from each point's true distance and its `shared_bias`."""
        if self.manner == "guessing":
            return np.exp(self.rng.uniform(np.log(self.limits.min_m), np.log(self.limits.max_m), len(truth)))
        seen = np.ones(len(truth))
        if self.manner == "careful":
            seen = (truth / self.anchor_m) ** self.compression * np.exp(self.rng.normal(bias, NOISE_SD))
        return np.clip(self.scale * self.anchor_m * seen, *self.limits)


def simulated_answers(
    points: pd.DataFrame, design: Design, limits: Limits, seed: int, treatments: Sequence[str] = ()
) -> pd.DataFrame:
    """A table of answers from all the raters that the design asks for, about a tenth of them careless.

    If there are `treatments`, they are assigned within or between people, as the design says. They have no effect on
    the answers.
    """
    rng, anchor = generator(seed, "people"), typical_distance(points)
    truth, bias = points["truth_m"].to_numpy(), shared_bias(points, seed)
    images, each = list(points.groupby("image").indices.values()), design.images_per_participant
    sittings, rounds = [], []
    for turn in range(design.raters_per_image * max(1, len(treatments))):
        order = rng.permutation(len(images))
        for start in range(0, len(order), each):
            sittings.append(np.concatenate([images[at] for at in order[start:][:each]]))
            rounds.append(turn)
    distances = [Observer.draw(anchor, limits, 0.1, rng).respond(truth[rows], bias[rows]) for rows in sittings]
    sizes, rows = list(map(len, sittings)), np.concatenate(sittings)
    names = np.repeat([f"simulated-{person:05d}" for person in range(len(sittings))], sizes)
    answers = points.iloc[rows][POINT].assign(participant=names, distance_m=np.concatenate(distances).round(2))
    if not treatments:
        return answers
    shift = pd.factorize(points["image"])[0][rows] if design.treatment_assignment == "within" else 0
    return answers.assign(treatment=np.array(treatments)[(np.repeat(rounds, sizes) + shift) % len(treatments)])
