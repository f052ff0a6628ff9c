"""Random studies, and slow, plain statistics to check the fast ones against."""

import numpy as np
import pandas as pd

from howfar.analysis.analyses.results import score_study
from howfar.analysis.models.predictions import Prediction
from howfar.analysis.models.saving import save
from howfar.analysis.people.answers import Answers
from howfar.analysis.study import Study
from howfar.analysis.study.stimuli import Manifest, Stimuli


def random_points(rng, sizes):
    images = np.repeat([f"{number:03d}" for number in range(len(sizes))], sizes)
    return pd.DataFrame(
        {
            "image": images,
            "point": np.concatenate([np.arange(size) for size in sizes]).astype(str),
            "x": rng.integers(0, 640, len(images)),
            "y": rng.integers(0, 480, len(images)),
            "truth_m": np.exp(rng.uniform(0.5, 3.5, len(images))),
            "width": 640,
            "height": 480,
            "scene": "",
        }
    )


def random_answers(rng, points, pattern, people=12, noise=0.1):
    """Simulated people who all see `pattern`, each with noise of their own."""
    rows = [
        points[["image", "point"]].assign(
            participant=f"p{person:02d}", distance_m=pattern * rng.lognormal(0, noise, len(points))
        )
        for person in range(people)
    ]
    return pd.concat(rows, ignore_index=True)


def score(folder, points, answers, models, **settings):
    """Score `models`, {name: (kind, values)}, in a study made of these points. Each model has one scale."""
    settings = {"scale.max_m": "120", "analysis.splits": "40"} | {
        key.replace("__", "."): str(value) for key, value in settings.items()
    }
    study = Study.create(folder, changes=settings)
    Stimuli(study.stimuli_folder, points, Manifest(distance=study.settings.design.distance, layout="test")).write()
    for name, (kind, values) in models.items():
        save(study.control, Prediction.at(points, np.asarray(values), name, kind, {"one_scale": True}))
    return score_study(study, Answers(answers, simulated=True))


def row(results, model, condition="aligned"):
    return results.scores.set_index(["model", "condition"]).loc[model, condition]


def plain_partial_r(a, b, *covariates):
    design = np.column_stack([np.ones(len(a)), *covariates])
    residuals = [np.asarray(values) - design @ np.linalg.lstsq(design, values)[0] for values in (a, b)]
    return np.corrcoef(*residuals)[0, 1]
