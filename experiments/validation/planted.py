"""Checks on single methods, each in a simple world with a planted effect. Every person and model is simulated."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.analyses.noise_floor import noise_floor
from howfar.analysis.analyses.tradeoff import fit_tradeoff
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.noise_controls import shared_amplitude
from howfar.analysis.measures.similarities import SIMILARITY
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.models.predictions import Prediction
from howfar.analysis.people.reference import build_reference
from howfar.analysis.stats.bootstrap import ClusterBootstrap
from howfar.analysis.stats.curves import knot_interval
from howfar.analysis.stats.error_space import spearman_interval, spearman_r
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.stats.intervals import Resampled
from howfar.analysis.stats.noise import FloorCurve
from howfar.analysis.stats.reversal import reversal
from howfar.analysis.study.settings import Analysis
from howfar.analysis.study.stimuli import POINT
from howfar.app.planning.projection import Projection
from howfar.experiments.simulated import street_points
from howfar.experiments.validation.common import Finding, Rng, coverage, people_alone, with_models

RATERS, RATER_NOISE, HUMAN_BIAS = 12, 0.2, 0.12
PEAK, FLOOR = 0.4, 0.02


class World:
    """Fresh images, judged by raters who share a bias at each point and have noise of their own."""

    def __init__(self, rng: Rng, images: int, points: int = 16, per_scene: int = 1) -> None:
        self.rng, self.points = rng, street_points(images, rng, points)
        self.scene = np.arange(images).repeat(points) // per_scene
        self.points["scene"] = self.scene.astype(str) if per_scene > 1 else ""
        self.truth, self.bias = self.points["truth_m"].to_numpy(), self.noise()

    def noise(self) -> Floats:
        """A fresh standard normal value at each point."""
        return self.rng.standard_normal(len(self.points))

    def score(self, errors: list[Floats], raters: int = RATERS) -> Estimators:
        """Simulate raters, and score one model for each array in `errors`. Its values are the truth × (1 + error)."""
        answers = self.truth * (
            1 + HUMAN_BIAS * self.bias + RATER_NOISE * np.array([self.noise() for _ in range(raters)])
        )
        table = pd.concat([self.points[POINT]] * raters).assign(
            participant=np.arange(raters).repeat(len(self.truth)), distance_m=answers.ravel()
        )
        models = [
            Prediction.at(self.points, self.truth * (1 + error), str(n), "depth", {}) for n, error in enumerate(errors)
        ]
        settings = Analysis(splits=10, seed=int(self.rng.integers(2**32)))
        return with_models(
            people_alone(SplitHalves(build_reference(table, self.points), "depth", settings), {}), models
        )


def models_with_peak(rng: Rng, fall: float, clustered: bool) -> tuple[Floats, Floats, Indices]:
    """The x, similarity and family of 64 models, which stand alone or, if `clustered`, in 16 families of four.

    x stands for a model's error. Similarity rises with x to a peak, and then falls at the slope `fall`.
    """
    family = np.arange(64) // (4 if clustered else 1)
    x = rng.uniform(0, 1, 64)[family] + rng.normal(0, 0.03, 64)
    scatter = rng.normal(0, 0.045, 64)[family] + rng.normal(0, 0.022, 64)  # SD 0.05 in all
    return x, np.minimum(x, PEAK) - fall * np.maximum(x - PEAK, 0) + scatter, family


def inverse_u(studies: int, rng: Rng) -> Iterator[Finding]:
    """Check how often the test for an inverse U is fooled by a plateau, and how often it finds a reversal."""
    for clustered, models in ((False, "independent models"), (True, "models in families")):
        for fall, shape, bounds in ((0.0, "Plateau", (0.0, 0.1)), (0.67, "Reversal", (0.9, 1.0))):
            model_sets = (models_with_peak(rng, fall, clustered) for _ in range(studies))
            tests = [reversal(x, y, ClusterBootstrap.draw(family, rng)) for x, y, family in model_sets]
            yield Finding(
                f"{shape} called an inverse U, {models}", np.mean([test.inverse_u for test in tests]), *bounds
            )
            if clustered and not fall:
                yield Finding("The same, by two lines alone", np.mean([test.lines.rises_then_falls for test in tests]))


def intervals_over_images(studies: int, rng: Rng) -> Iterator[Finding]:
    """Check the coverage of intervals over images and scenes. The true values are those of one very large study."""

    def measure(world: World) -> dict[str, Resampled]:
        likeness = 0.05 + 0.04 * rng.standard_normal(world.scene.max() + 1)[world.scene]  # varies from scene to scene
        estimators = world.score(
            [likeness * world.bias + 0.08 * world.noise(), 0.03 * world.bias + 0.08 * world.noise()]
        )
        model, rival, people = np.array([1]), np.array([2]), np.array([0])
        return {
            "similarity": estimators.similarity[model],
            "human agreement": estimators.similarity[people],
            "paired difference": estimators.similarity.difference(model, rival),
            "RMSE": estimators.rmse[model],
            "shared amplitude": shared_amplitude(estimators)[np.array([0])],
        }

    large = measure(World(rng, 20 * studies))
    for design, make in (
        ("20 images", partial(World, rng, 20)),
        ("12 scenes of 3", partial(World, rng, 36, per_scene=3)),
    ):
        results = [measure(make()) for _ in range(studies)]
        for name, true in large.items():
            yield coverage(f"{name}, {design}", [_covers(result[name], true) for result in results])


def intervals_over_points(studies: int, rng: Rng) -> Iterator[Finding]:
    """Check the coverage of intervals in a pooled study, which has one point in each image."""

    def measure(points: int) -> Estimators:
        world = World(rng, points, points=1)
        return world.score([0.05 * world.bias + 0.08 * world.noise()])

    large = measure(200 * studies)
    true = large.likeness[SIMILARITY].per_image[0]
    results = [measure(200).similarity for _ in range(studies)]
    for index, name in enumerate(("human agreement", "similarity")):
        yield coverage(
            f"{name}, 200 pooled points", [abs(each.value - true)[index] <= each.margin[index] for each in results]
        )


def intervals_over_models(studies: int, rng: Rng) -> Iterator[Finding]:
    """Check the coverage of two intervals that resample families of models.

    One is for the break, where similarity stops rising with error. The other is for the Spearman correlation of models'
    scores in two studies.
    """

    def two_studies(families: int) -> tuple[Floats, Floats, Indices]:
        family = np.arange(4 * families) // 4
        shared, first, second = rng.standard_normal((3, families))[:, family] + rng.normal(0, 0.5, (3, len(family)))
        return shared + first, shared + second, family

    model_sets = (models_with_peak(rng, 0.67, clustered=True) for _ in range(studies))
    knots = [knot_interval(x, y, ClusterBootstrap.draw(family, rng)) for x, y, family in model_sets]
    yield coverage("the break, 16 families", [low <= PEAK <= high for low, high in knots])
    true = spearman_r(*two_studies(100_000)[:2])
    ranks = [spearman_interval(*two_studies(16)) for _ in range(studies)]
    yield coverage("Spearman r of two studies, 16 families", [low <= true <= high for low, high in ranks])


def ceiling_and_amplitude(studies: int, rng: Rng) -> Iterator[Finding]:
    """Check that a noiseless copy of people's bias reaches the ceiling, and that noise does not bias amplitude.

    A model's shared amplitude is how much of people's error pattern it carries, with 1 for all of it.
    """
    levels, normalised, amplitudes = (0.0, 0.1, 0.2, 0.4), [], []
    for _ in range(studies):
        world = World(rng, 60)
        estimators = world.score(
            [HUMAN_BIAS * world.bias, *(HUMAN_BIAS / 2 * world.bias + level * world.noise() for level in levels)]
        )
        normalised.append(estimators.similarity.value[1] / estimators.ceiling)
        amplitudes.append(shared_amplitude(estimators).value[1:])
    yield Finding("A noiseless copy, as a share of the ceiling", np.mean(normalised), 0.97, 1.03)
    for level, amplitude in zip(levels, np.mean(amplitudes, 0), strict=True):
        yield Finding(f"Shared amplitude, planted at 0.5, with {level:.0%} noise", amplitude, 0.46, 0.54)


def floors(studies: int, rng: Rng) -> Iterator[Finding]:
    """Check that a planted noise floor is recovered, and is told apart from a real decline in similarity.

    A noise floor is noise of one size in every model. It lowers the similarity of accurate models most, since they have
    little other error.
    """

    def curve(smallest: float, likenesses: Floats, floor: float) -> FloorCurve | None:
        world = World(rng, 100)
        errors = [
            size * (likeness * world.bias + np.sqrt(1 - likeness**2) * world.noise()) + floor * world.noise()
            for size, likeness in zip(np.geomspace(smallest, 0.06, len(likenesses)), likenesses, strict=True)
        ]
        estimators = world.score(errors)
        found = noise_floor(estimators, fit_tradeoff(estimators, "similarity", estimators.similarity.value))
        return found.curve if found else None

    def survives(*planted: Any) -> float:
        curves = (curve(*planted) for _ in range(studies))
        return float(np.mean([each is not None and each.outcome == "survives" for each in curves]))

    curves = (curve(0.015, np.full(8, 0.6), FLOOR) for _ in range(studies))
    recovered = np.array([(each and each.flattening_floor) or np.inf for each in curves]) / FLOOR
    yield Finding("Recovered floor / planted floor, median", np.median(recovered), 0.9, 1.1)
    yield Finding("Floor recovered within 15%", np.mean(abs(recovered - 1) < 0.15), 0.9, 1)
    yield Finding(
        "A floor that is 94% of the best residual passes as real", survives(0.007, np.full(8, 0.6), FLOOR), 0, 0.1
    )
    yield Finding("A floor under perfect likeness passes as real", survives(0.015, np.ones(8), FLOOR), 0, 0.1)
    for models, low in ((8, -np.inf), (24, 0.9)):
        real = [curve(0.015, np.linspace(0.15, 0.6, models), 0) for _ in range(studies)]
        outcomes = np.array([each.outcome if each else "" for each in real])
        yield Finding(
            f"A real decline over {models} models is put down to a floor", np.mean(outcomes == "explained"), 0, 0.1
        )
        yield Finding("The same decline reliably survives", np.mean(outcomes == "survives"), low, 1)


def planning(studies: int, rng: Rng) -> Iterator[Finding]:
    """Check that a study planned from a pilot (30 images, 8 raters) has the power and reliability promised."""

    def measure(images: int, raters: int) -> Estimators:
        world = World(rng, images)
        return world.score([share * world.bias + 0.08 * world.noise() for share in (0.05, 0.03)], raters)

    def gap(estimators: Estimators) -> Resampled:
        return estimators.similarity.difference(np.array([1]), np.array([2]))

    large = measure(20 * studies, 8)
    plans = [Projection.of(measure(30, 8), ("0", "1"), gap(large).value[0] / large.ceiling) for _ in range(studies)]
    for raters in (4, 20):
        found = [gap(measure(plan.images_for(raters), raters)).p[0] < 0.05 for plan in plans]
        yield Finding(f"Power of a study planned for 0.8, with {raters} raters", np.mean(found), 0.72, 0.86)
    needed = Projection.of(large, ("0", "1"), plans[0].difference).images_for(20)
    covered = [low <= needed <= high for low, high in (plan.images_range(20) for plan in plans)]
    yield Finding("95% range covers: the images needed", np.mean(covered), 0.88, 0.99)
    reached = [measure(30, 2 * plan.raters_for(0.8)).similarity.value[0] for plan in plans]
    yield Finding("Reliability of a study planned for 0.8", np.mean(reached), 0.77, 0.83)


def _covers(found: Resampled, true: Resampled) -> bool:
    return bool((abs(found.value - true.value) <= found.margin).item())


CHECKS: list[Callable[[int, Rng], Iterator[Finding]]] = [
    inverse_u,
    intervals_over_images,
    intervals_over_points,
    intervals_over_models,
    ceiling_and_amplitude,
    floors,
    planning,
]
