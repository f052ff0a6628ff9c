"""Seeded studies of simulated people and simulated models, as plain tables that `howfar import` reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

MAX_M = 120
WIDTH, HEIGHT = 640, 480
FEET_PER_METRE = 3.28084
GUESSERS = ["guesser-0", "guesser-1", "guesser-2"]
CARELESS = [*GUESSERS, "feet", "centimetres", "one-number", "four-answers"]


@dataclass
class KnownStudy:
    points: pd.DataFrame  # image, point, x, y, width, height, truth_m
    answers: pd.DataFrame  # participant, image, point, distance_m
    models: dict  # name: (kind, a value for each row of `points`)

    def write(self, folder):
        """Give the paths of a table of answers and a table of predictions."""
        self.answers.merge(self.points).to_csv(folder / "answers.csv", index=False)
        tables = [
            self.points[["image", "point"]].assign(model=name, kind=kind, value=values)
            for name, (kind, values) in self.models.items()
        ]
        pd.concat(tables).to_csv(folder / "predictions.csv", index=False)
        return folder / "answers.csv", folder / "predictions.csv"


def study_of_images(seed=0):
    """24 images of up to 14 points, with models of every kind."""
    rng = np.random.default_rng(seed)
    points = scatter_points(rng, [12, 12, 12, 12, 6, 7, 8, *rng.integers(10, 15, 17)])
    shared = error_pattern(rng, points)
    answers = thin_out(simulate_answers(rng, points, shared, images_each=(8, 16)))

    z = points["truth_m"].to_numpy()
    # This one puts the farthest points beyond the horizon, so that aligning must floor them.
    overshooting = 1 / z + rng.normal(0, 0.02, len(z)) - 0.1 * (z > 20)
    models = metric_models(rng, points, shared) | {
        "depth": ("depth", rescale_each_image(rng, points, z * np.exp(0.5 * shared + error_pattern(rng, points)))),
        "disparity": ("disparity", rescale_each_image(rng, points, np.exp(rng.normal(-0.7 * shared, 0.08)) / z)),
        "disparity-floored": ("disparity", rescale_each_image(rng, points, overshooting)),
    }
    return KnownStudy(points, answers, models)


def pooled_study(seed=0):
    """150 images of one point each. One point cannot align a relative map, so the models are metric."""
    rng = np.random.default_rng(seed)
    points = scatter_points(rng, [1] * 150)
    shared = rng.normal(0, 0.15, len(points))
    answers = simulate_answers(rng, points, shared, images_each=(45, 90))
    return KnownStudy(points, answers, metric_models(rng, points, shared))


def scatter_points(rng, sizes):
    """Points from about 2 to 25 m away, with the farther ones mostly higher in the picture."""
    images = []
    for number, size in enumerate(sizes):
        farness = (rng.permutation(size) + rng.random(size)) / size
        height = np.clip(0.15 + 0.7 * farness + rng.normal(0, 0.12, size), 0.02, 0.98)
        columns = {
            "image": f"i{number:02d}",
            "point": np.arange(size).astype(str),
            "x": rng.integers(0, WIDTH, size),
            "y": ((1 - height) * HEIGHT).astype(int),
            "truth_m": (rng.uniform(1.5, 2.5) * rng.uniform(7, 11) ** farness).round(3),
        }
        images.append(pd.DataFrame(columns))
    return pd.concat(images, ignore_index=True).assign(width=WIDTH, height=HEIGHT)


def error_pattern(rng, points):
    """Errors in log distance: each image has a level and two tilts, and each point has an error of its own."""
    image = pd.factorize(points["image"])[0]
    level, across, down = rng.normal(0, [0.1, 0.2, 0.2], (image.max() + 1, 3))[image].T
    tilts = across * (points["x"] / WIDTH - 0.5) + down * (points["y"] / HEIGHT - 0.5)
    return level + tilts.to_numpy() + rng.normal(0, 0.1, len(points))


def rescale_each_image(rng, points, values):
    image = pd.factorize(points["image"])[0]
    return values * rng.uniform(0.5, 4, image.max() + 1)[image] + rng.uniform(0, 2, image.max() + 1)[image]


def metric_models(rng, points, shared):
    z = points["truth_m"].to_numpy()
    return {
        "metric-alike": ("metric", 1.2 * z**0.85 * np.exp(rng.normal(0.8 * shared, 0.06))),
        "metric-unlike": ("metric", 1.1 * z * np.exp(rng.normal(0, 0.12, len(z)))),
    }


def simulate_answers(rng, points, shared, images_each):
    """36 careful simulated people, who compress distance and share one pattern of errors, and the careless ones."""
    images = points["image"].unique()
    popularity = rng.uniform(1, 2, len(images))
    tables = []
    for name in [f"careful-{number:02d}" for number in range(36)] + CARELESS:
        seen = rng.choice(images, rng.integers(*images_each), replace=False, p=popularity / popularity.sum())
        asked = np.flatnonzero(points["image"].isin(seen))
        asked = np.concatenate([asked, rng.choice(asked, 6)])  # repeats
        z = points["truth_m"].to_numpy()[asked]
        perceived = rng.lognormal(0.2, 0.12) * z ** rng.normal(0.8, 0.04) * np.exp(shared[asked])
        given = perceived * rng.lognormal(0, rng.uniform(0.1, 0.22), len(asked))
        table = points.iloc[asked][["image", "point"]]
        tables.append(table.assign(participant=name, distance_m=as_typed(rng, name, given).round(2)))
    return pd.concat(tables, ignore_index=True)


def thin_out(answers):
    """Leave the first four images with so few raters that they test each rule of what drops out."""
    image, point = answers["image"], answers["point"].astype(int)
    rater = answers.groupby("image")["participant"].rank(method="dense")
    removed = (
        ((image == "i00") & (rater > 1))  # the image drops out
        | ((image == "i01") & (point >= 5) & (rater > 1))  # so does this, with five points left
        | ((image == "i02") & (point == 0) & (rater > 1))  # only the point does
        | ((image == "i03") & (point == 0) & (rater > 2))  # it stays, but half of the splits miss it
    )
    return answers[~removed]


def as_typed(rng, name, metres):
    if name in GUESSERS:
        return rng.uniform(1, 20, len(metres))
    if name == "feet":
        return metres * FEET_PER_METRE
    if name == "centimetres":
        return metres * 100
    if name == "one-number":
        return np.full(len(metres), 5.0)
    if name == "four-answers":
        return np.where(np.arange(len(metres)) < 4, metres, np.nan)
    slips = [np.nan, 0, -3, 4 * MAX_M]
    return np.where(rng.random(len(metres)) < 0.025, rng.choice(slips, len(metres)), metres)
