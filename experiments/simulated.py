"""A wholly simulated study of any size: points, people and models, without a server."""

from pathlib import Path

import numpy as np
import pandas as pd

from howfar.analysis.humans.observers import Observer, shared_bias, typical_distance
from howfar.analysis.models import predictions
from howfar.analysis.models.simulated import simulated_estimators
from howfar.analysis.seeds import generator
from howfar.analysis.stimuli import POINT, Manifest, Stimuli
from howfar.analysis.study import Study
from howfar.analysis.tables import write_csv

WIDTH, HEIGHT = 1242, 375
PAPER_IMAGES, PAPER_MODELS, FAMILIES = 652, 69, 17


def street_points(images: int, rng: np.random.Generator, points: int = 16) -> pd.DataFrame:
    """Like KITTI's: from 4 to 75 m, and higher in the picture the farther they are."""
    truth = np.exp(rng.uniform(np.log(4), np.log(75), images * points))
    return pd.DataFrame(
        {
            "image": np.repeat([f"{image:05d}" for image in range(images)], points),
            "point": np.tile(np.arange(points).astype(str), images),
            "x": rng.integers(44, 1197, len(truth)),
            "y": (160 + 800 / truth * rng.uniform(0.2, 1, len(truth))).astype(int),
            "truth_m": truth,
            "width": WIDTH,
            "height": HEIGHT,
            "scene": "",
        }
    )


def simulated_study(folder: Path, images: int = PAPER_IMAGES, models: int = PAPER_MODELS, seed: int = 0) -> Study:
    study = Study.create(folder, "kitti", {"analysis.seed": str(seed)})
    manifest = Manifest(distance="depth", layout="Simulated points")
    Stimuli(study.stimuli_folder, street_points(images, generator(seed, "points")), manifest).write()
    populate(study, models)
    return study


def populate(study: Study, models: int = PAPER_MODELS) -> None:
    """Give a prepared study all its raters, a tenth of them careless, and a field of models."""
    points, design, seed = study.stimuli.points, study.settings.design, study.settings.analysis.seed
    rng, anchor = generator(seed, "people"), typical_distance(points)
    truth, bias = points["truth_m"].to_numpy(), shared_bias(points, seed)
    images = list(points.groupby("image").indices.values())
    sittings = []
    for _ in range(design.raters_per_image):
        order = rng.permutation(len(images))
        for start in range(0, len(order), design.images_per_participant):
            sittings.append(np.concatenate([images[at] for at in order[start : start + design.images_per_participant]]))
    distances = [Observer.draw(anchor, study.limits, 0.1, rng).judge(truth[rows], bias[rows]) for rows in sittings]
    names = np.repeat([f"simulated-{person:05d}" for person in range(len(sittings))], list(map(len, sittings)))
    answers = points.iloc[np.concatenate(sittings)][POINT].assign(
        participant=names, distance_m=np.concatenate(distances).round(2)
    )
    write_csv(study.responses_folder / "simulated.csv", answers.assign(source="simulated"))
    for estimator in simulated_estimators(points, seed, models, min(FAMILIES, models)):
        predictions.save(study, estimator)
