"""Experiments with two treatments, in simulated worlds where the effect is known."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from howfar.analysis.analyses.experiment import Experiment, score_experiment
from howfar.analysis.models import predictions
from howfar.analysis.models.predictions import Prediction
from howfar.analysis.people.answers import Answers
from howfar.analysis.stats.reversal import ALPHA
from howfar.analysis.study import Study
from howfar.analysis.study.stimuli import Manifest, Stimuli, edits_of
from howfar.experiments.validation.common import Finding, Rng, coverage

IMAGES, POINTS, IMAGES_EACH, RATERS = 24, 16, 8, 10
EXPONENT, PLANTED_CHANGE, PATTERN_SD = 0.85, -0.15, 0.1
SHARE_OF_STUDIES = 5  # each of these studies is scored whole, so a fifth as many are run


def experiment(folder: Path, assignment: str, planted: bool, rng: Rng) -> Experiment:
    """Simulate and score a study with two treatments: plain pictures and mirrored ones.

    If `planted`, mirroring flattens depth and adds a pattern of errors; otherwise it does nothing on average. Either
    way, its effect varies from person to person. The model "planted" changes as people do. The model "unrelated" has
    people's errors on the plain pictures, but changes in its own way.
    """
    treatments = '[{name = "plain"}, {name = "changed", mirror = true}]'
    study = Study.create(folder, changes={"treatments": treatments, "scale.max_m": "500", "analysis.splits": "40"})
    truth = np.exp(rng.uniform(1, 3.5, (IMAGES, POINTS)))
    image, point = np.indices(truth.shape).reshape(2, -1).astype(str)
    points = pd.DataFrame({"image": image, "point": point, "truth_m": truth.ravel(), "scene": ""})
    centred = np.log(truth / 10)
    bias, pattern, other = rng.normal(0, [[[0.14]], [[PATTERN_SD]], [[PATTERN_SD]]], (3, *truth.shape))
    before = np.log(10) + EXPONENT * centred + bias
    seen = np.stack([before, before + PLANTED_CHANGE * centred + pattern if planted else before])
    for index, each in enumerate(study.picture_versions):
        manifest = Manifest(distance="depth", layout="simulated", edits=edits_of(study.settings))
        Stimuli(each.stimuli_folder, points, manifest).write()
        for name, logs in {"planted": seen[index], "unrelated": before + index * other}.items():
            predictions.save(each, Prediction.at(points, np.exp(logs).ravel(), name, "metric", {}, simulated=True))

    sittings: list[pd.DataFrame] = []
    for turn in range(2 * RATERS):
        for images in rng.permutation(IMAGES).reshape(-1, IMAGES_EACH):
            side = (turn + images) % 2 if assignment == "within" else np.full(IMAGES_EACH, turn % 2)
            level, slope = rng.normal(0, 0.15) + rng.normal(0, 0.05, 2), rng.normal(0, 0.05) + rng.normal(0, 0.04, 2)
            logs = seen[side, images] + level[side, None] + slope[side, None] * centred[images]
            rows = points.iloc[(images[:, None] * POINTS + np.arange(POINTS)).ravel()][["image", "point"]]
            sittings.append(
                rows.assign(
                    participant=f"simulated-{len(sittings):03d}",
                    distance_m=np.exp(rng.normal(logs, 0.14)).ravel(),
                    treatment=np.array(["plain", "changed"])[side].repeat(POINTS),
                )
            )
    return score_experiment(study, Answers(pd.concat(sittings, ignore_index=True), simulated=True))


def treatments(studies: int, rng: Rng) -> Iterator[Finding]:
    """How often an effect is found where there is none, and whether a planted one is recovered."""
    for assignment in ("within", "between"):
        (null, _), (real, effects) = (_tables(assignment, planted, studies, rng) for planted in (False, True))
        found = (null["q"] < ALPHA).groupby("study").any()
        yield Finding(f"treatments {assignment} people: any of four false effects", found.mean(), 0, 0.1)
        change = real[real["measure"] == "compression"]
        yield Finding(
            f"{assignment}: a planted compression of {PLANTED_CHANGE} is found", (change["q"] < ALPHA).mean(), 0.8, 1
        )
        yield Finding(
            f"{assignment}: its estimate", change["difference"].mean(), PLANTED_CHANGE - 0.01, PLANTED_CHANGE + 0.01
        )
        covered = change["difference_low"].le(PLANTED_CHANGE) & change["difference_high"].ge(PLANTED_CHANGE)
        yield coverage(f"that compression, {assignment} people", covered.to_numpy())
        unrelated, alike = (effects[effects["model"] == name] for name in ("unrelated", "planted"))
        yield Finding(
            f"{assignment}: an unrelated model's effect similarity", unrelated["effect_similarity"].mean(), -0.02, 0.02
        )
        yield Finding(f"{assignment}: it is called alike, or opposite", (unrelated["q"] < ALPHA).mean(), 0, 0.1)
        of_ceiling = (alike["effect_similarity"] / alike["ceiling"]).mean()
        yield Finding(f"{assignment}: the planted model's, over the ceiling", of_ceiling, 0.95, 1.05)


def _tables(assignment: str, planted: bool, studies: int, rng: Rng) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of treatments.csv that have a difference, and those of effects.csv, indexed by study."""
    differences, effects = [], []
    for _ in range(max(1, studies // SHARE_OF_STUDIES)):
        with tempfile.TemporaryDirectory() as scratch:
            scored = experiment(Path(scratch, "study"), assignment, planted, rng)
            differences.append(pd.DataFrame(scored.treatments).dropna(subset="difference"))
            effects.append(pd.DataFrame(scored.effects))
    first, second = (pd.concat(dict(enumerate(each)), names=["study"]) for each in (differences, effects))
    return first, second
