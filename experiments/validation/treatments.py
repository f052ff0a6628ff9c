"""Experiments with two treatments: in simulated worlds with known effects, and on real people labelled at random."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from howfar.analysis.analyses.effects import effect_table
from howfar.analysis.analyses.treatments import Contrasts
from howfar.analysis.measures.own_answers import MEASURES
from howfar.analysis.models.predictions import Kind, Prediction
from howfar.analysis.people.answers import Answers
from howfar.analysis.people.screened import screen_treatments
from howfar.analysis.stats.clustered import Estimate
from howfar.analysis.stats.grid import Floats
from howfar.analysis.stats.reversal import ALPHA
from howfar.analysis.study import Study
from howfar.analysis.study.settings import Treatment
from howfar.analysis.study.stimuli import TREATMENT, Manifest, Stimuli, edits_of
from howfar.experiments.validation.common import Finding, Rng

NAMES = np.array(["plain", "changed"])
IMAGES, POINTS, ANCHOR_M = 24, 16, 10
EXPONENT, BIAS_SD, PATTERN_SD = 0.85, 0.14, 0.1
PLANTED = {"scale": 0.1, "compression": -0.15, "noise": float(np.log(1.3))}
"""An effect in each measure, on the scale of its test."""
NOTHING = dict.fromkeys(MEASURES, 0.0)
MOST_FALSE = 0.08


@dataclass(frozen=True)
class World:
    """A design, and how the treatment's effect varies about its mean. SDs are of log distance, or of the exponent."""

    assignment: Literal["within", "between"]
    raters: tuple[int, int] = (10, 10)
    """For each image, under the control and under the treatment."""
    scenes: int = IMAGES
    images_each: int = 8
    by_person: float = 0
    by_scene: float = 0
    noise: float = 0.25
    noise_factor: float = 1
    """How much noisier the treatment makes people, even where nothing else is planted."""


WORLDS = {
    f"{name}, {assignment} people": replace(World(assignment), **changes)  # type: ignore[arg-type]
    for name, changes in {
        "equal groups": {},
        "unequal groups": {"raters": (15, 5)},
        "noise alone": {"noise": 0.15, "noise_factor": 3},
        "effects vary by person": {"by_person": 0.12},
        "effects vary by scene": {"by_scene": 0.12},
        "4 scenes": {"scenes": 4},
        "4 scenes, by which effects vary": {"scenes": 4, "by_scene": 0.12},
        "4 raters": {"raters": (4, 4), "by_person": 0.12},
        "2 images each": {"images_each": 2, "by_scene": 0.12},
    }.items()
    for assignment in ("within", "between")
}


def new_study(folder: Path, scenes: int, rng: Rng) -> Study:
    """A study of plain pictures and mirrored ones, with simulated points and no photographs."""
    treatments = '[{name = "plain"}, {name = "changed", mirror = true}]'
    study = Study.create(folder, changes={"treatments": treatments, "scale.max_m": "500", "analysis.splits": "40"})
    image, point = np.indices((IMAGES, POINTS)).reshape(2, -1)
    logs = rng.uniform(-1.25, 1.25, len(image))
    ids = {
        "image": np.char.zfill(image.astype(str), 2),
        "point": point.astype(str),
        "scene": (image % scenes).astype(str),
    }
    points = pd.DataFrame({**ids, "truth_m": ANCHOR_M * np.exp(logs - logs.mean())})
    manifest = Manifest(distance="depth", layout="simulated", edits=edits_of(study.settings))
    for each in study.picture_versions:
        Stimuli(each.stimuli_folder, points, manifest).write()
    return study


def answers_in(world: World, points: pd.DataFrame, planted: Mapping[str, float], bias: Floats, rng: Rng) -> Answers:
    """Simulated people's answers. `bias` is the error that all share, (2, points): under the control and treatment."""
    order = np.concatenate([rng.permutation(IMAGES) for _ in range(sum(world.raters))])
    turn, person = (np.arange(len(order)) // size for size in (IMAGES, world.images_each))
    treated = (turn + (order if world.assignment == "within" else 0)) % sum(world.raters)
    treated = (treated * world.raters[1] % sum(world.raters)) < world.raters[1]  # spread evenly over the turns
    people = person[-1] + 1

    def varying(measure: str) -> Floats:
        """The effect on each look at an image."""
        own = (
            rng.normal(0, world.by_person, people)[person] + rng.normal(0, world.by_scene, IMAGES)[order % world.scenes]
        )
        spread = world.by_person**2 + world.by_scene**2 if measure == "noise" else 0  # varying would raise the mean
        return np.asarray(treated * (planted[measure] + own - spread))

    level = rng.normal(0, 0.3, people)[person] + rng.normal(0, 0.08, len(order)) + varying("scale")
    exponent = rng.normal(EXPONENT, 0.15, people)[person] + varying("compression")
    noise = world.noise * world.noise_factor**treated * np.exp(rng.normal(0, 0.2, people)[person] + varying("noise"))
    row = order[:, None] * POINTS + np.arange(POINTS)
    seen = exponent[:, None] * np.log(points["truth_m"].to_numpy()[row] / ANCHOR_M) + bias[treated[:, None] * 1, row]
    distances = ANCHOR_M * np.exp(rng.normal(level[:, None] + seen, noise[:, None]))
    rows = points.iloc[row.ravel()][["image", "point"]].assign(
        participant=np.char.add("simulated-", person.astype(str)).repeat(POINTS),
        distance_m=distances.ravel(),
        treatment=NAMES[treated * 1].repeat(POINTS),
    )
    return Answers(rows.reset_index(drop=True), simulated=True)


def check_world(world: World, studies: int, rng: Rng) -> Iterator[Finding]:
    """How often an effect is found where there is none, and whether planted ones are recovered."""
    found: dict[bool, list[dict[str, Estimate]]] = {False: [], True: []}
    with tempfile.TemporaryDirectory() as scratch:
        study = new_study(Path(scratch, "study"), world.scenes, rng)
        for planted in (False, True) * studies:
            bias = np.tile(rng.normal(0, BIAS_SD, IMAGES * POINTS), (2, 1))
            answers = answers_in(world, study.stimuli.points, PLANTED if planted else NOTHING, bias, rng)
            found[planted].append(_estimates(study, answers))
    for measure, size in PLANTED.items():
        null, real = ([each[measure] for each in found[planted]] for planted in (False, True))
        bounds = (0, MOST_FALSE) if measure != "noise" or world.noise_factor == 1 else (0.95, 1)
        yield Finding(f"{measure} found with nothing planted", np.mean([each.p < ALPHA for each in null]), *bounds)
        yield Finding(
            f"estimate of {measure}", np.mean([each.value for each in real]) - np.mean([each.value for each in null])
        )
        if measure != "noise":  # people's noise has parts that the treatment leaves alone, so its true ratio is less
            covered = [low <= size <= high for low, high in (each.interval() for each in real)]
            yield Finding(f"coverage of {measure}", np.mean(covered), 1 - MOST_FALSE, 1)


def labelled_at_random(study: Study, answers: Answers, draws: int, rng: Rng) -> Iterator[Finding]:
    """Call a random quarter of real people treated, or of each one's images, and do nothing to them."""
    names = [Treatment(name=str(name)) for name in NAMES]
    study = Study(study.folder, study.settings.model_copy(update={"treatments": names, "hypothesis": None}))
    rows = answers.finished
    for what, unit in {"people": ["participant"], "images of each person": ["participant", "image"]}.items():
        group = rows.groupby(unit).ngroup().to_numpy()
        labels = (NAMES[(rng.permutation(group.max() + 1) % 4 == 0)[group] * 1] for _ in range(draws))
        found = [_estimates(study, Answers(rows.assign(**{TREATMENT: each}))) for each in labels]
        for measure in MEASURES:
            false = np.mean([each[measure].p < ALPHA for each in found])
            yield Finding(f"a random quarter of {what}: false {measure}", false, 0, MOST_FALSE)


def _estimates(study: Study, answers: Answers) -> dict[str, Estimate]:
    contrasts = Contrasts(screen_treatments(study, answers))
    return {measure: contrasts.estimate(NAMES[1], measure) for measure in MEASURES}


def effects_in(study: Study, case: str, kind: Kind, rng: Rng) -> pd.DataFrame:
    """effects.csv for a model that shares people's errors under the control, in one of the `CASES`."""
    points = study.stimuli.points
    bias, pattern, other, extra = rng.normal(0, [[BIAS_SD], [PATTERN_SD], [PATTERN_SD], [0.25]], (4, len(points)))
    on_people, noise_factor, on_model = {
        "both only get noisier": (0, 3, extra),
        "people lose their pattern, and the model gets noisier": (-bias, 1, extra),
        "each changes in its own way": (pattern, 1, other),
        "both change alike": (pattern, 1, pattern),
    }[case]
    world = World("within", noise=0.15, noise_factor=noise_factor)
    people = screen_treatments(study, answers_in(world, points, NOTHING, np.stack([bias, bias + on_people]), rng))
    depths = (points["truth_m"].to_numpy() * np.exp(bias + change) for change in (on_model, 0))
    values = ({"metric": each, "depth": 0.1 * each - 0.2, "disparity": 3 / each + 0.2}[kind] for each in depths)
    treated, control = (Prediction.at(points, each, "model", kind, {}, simulated=True) for each in values)
    return effect_table(people[NAMES[1]], people[NAMES[0]], [(treated, control)])


CASES = (
    "both only get noisier",
    "people lose their pattern, and the model gets noisier",
    "each changes in its own way",
)
ALIKE = "both change alike"
KINDS: tuple[Kind, ...] = ("metric", "depth", "disparity")


def effect_similarity(studies: int, rng: Rng) -> Iterator[Finding]:
    """Whether a model of each kind is said to be moved as people are when it is, and only then."""
    with tempfile.TemporaryDirectory() as scratch:
        study = new_study(Path(scratch, "study"), IMAGES, rng)
        for case in (*CASES, ALIKE):
            for kind in KINDS:
                model = pd.DataFrame([effects_in(study, case, kind, rng).iloc[1] for _ in range(studies)])
                similarity = model["effect_similarity"]
                if case == ALIKE:
                    yield Finding(
                        f"{case} ({kind}): over the ceiling", (similarity / model["ceiling"]).mean(), 0.6, 1.05
                    )
                else:
                    yield Finding(f"{case} ({kind}): effect similarity", similarity.mean(), -0.03, 0.03)
                    yield Finding(f"{case} ({kind}): called alike or opposite", (model["p"] < ALPHA).mean(), 0, 0.1)
