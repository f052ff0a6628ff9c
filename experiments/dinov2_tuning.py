"""Tuning the DINOv2 probe for human-likeness, and what that costs in accuracy on held-out frames.

Run: python -m howfar.experiments.dinov2_tuning FRAMES FOLDER. The frames are real, but the people are simulated,
with an illusion planted for the probe to learn.
"""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch
from PIL.ImageFilter import GaussianBlur
from torch.utils.data import DataLoader

from howfar.analysis import Benchmark
from howfar.analysis.analyses.experiment import score_experiment
from howfar.analysis.benchmark.export import export
from howfar.analysis.datasets.frames import Dataset
from howfar.analysis.datasets.images import read_picture
from howfar.analysis.datasets.layouts import recognise
from howfar.analysis.datasets.prepare import prepare
from howfar.analysis.io.csv import write_csv
from howfar.analysis.people.answers import COLUMNS
from howfar.analysis.people.sources import gather
from howfar.analysis.simulation.observers import simulated_answers
from howfar.analysis.study import Study, require_vacant
from howfar.app.cli.common import Command
from howfar.experiments.dinov2_probe import RIDGE, Probe, input_size_for

WEIGHTS = (0, 0.003, 0.01, 0.03, 0.1, 0.3, 1)
POINTS, STEPS, LEARNING_RATE = 48, 300, 3e-4


def simulated_benchmark(frames: Dataset, folder: Path, illusion: float) -> Benchmark:
    """A benchmark of these frames, with its photographs.

    Its people are simulated. They see brighter points as farther: log distance rises by `illusion` for each standard
    deviation of brightness within the image.
    """
    study = Study.create(folder / "study", changes={"design.points_per_image": str(POINTS)})
    prepare(study, frames)
    points = study.stimuli.points.copy()
    for image, own in points.groupby("image"):
        grey = read_picture(study.stimuli.picture_path(str(image))).convert("L").filter(GaussianBlur(8))
        brightness = np.asarray(grey, float)[own["y"].astype(int), own["x"].astype(int)]
        points.loc[own.index, "factor"] = np.exp(illusion * (brightness - brightness.mean()) / brightness.std())
    answers = simulated_answers(points, study.settings.design, study.limits, seed=0).merge(points)
    answers["distance_m"] = (answers["distance_m"] * answers["factor"]).clip(*study.limits)
    write_csv(study.responses_folder / "simulated.csv", answers[COLUMNS].assign(source="simulated"))
    export(score_experiment(study, gather(study)), folder / "benchmark", photographs=True)
    return Benchmark.load(folder / "benchmark")


@torch.no_grad()
def features_of(probe: Probe, part: Benchmark, size: tuple[int, int]) -> tuple[torch.Tensor, list[str]]:
    """The backbone's features for each image of a part, and the images' ids.

    The backbone is never trained, so these need to be computed only once.
    """
    batches = [(probe.features(each["pixels"]), each["image"]) for each in DataLoader(part.dataset(size, "imagenet"))]
    return torch.cat([features for features, _ in batches]), [image for _, ids in batches for image in ids]


@click.command(cls=Command, help=__doc__)
@click.argument("source", metavar="FRAMES", type=click.Path(exists=True, path_type=Path))
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--illusion", default=0.25, show_default=True, help="With 0, only their compression can be learnt.")
def main(source: Path, folder: Path, illusion: float) -> None:
    """Fit the probe for accuracy, tune it at each weight of the loss, and draw its scores on the test part."""
    require_vacant(folder)
    frames = recognise(source)
    benchmark, probe, size = simulated_benchmark(frames, folder, illusion), Probe(), input_size_for(frames)
    train, test = benchmark.split("train"), benchmark.split("test")
    seen = {part: features_of(probe, part, size) for part in (train, test)}
    features, images = seen[train]
    patches, log_depth = probe.examples(replace(frames, frames=[f for f in frames.frames if f.name in images]), size)
    probe.fit(patches, log_depth)

    loss, scores, rows = train.loss(kind="metric", covers="frame"), [], []
    for weight in WEIGHTS:
        head = deepcopy(probe.head)
        optimiser = torch.optim.Adam(head.parameters(), LEARNING_RATE)
        for _ in range(STEPS if weight else 0):
            error = (head(patches)[:, 0] - log_depth).square().sum() + RIDGE * head.weight.square().sum()
            total = error / len(patches) + weight * loss(head(features)[..., 0].exp(), images)
            optimiser.zero_grad()
            total.backward()
            optimiser.step()
        on_train, on_test = (
            part.score(
                dict(zip(ids, head(own)[..., 0].exp(), strict=True)),
                kind="metric",
                covers="frame",
                family="DINOv2 probe",
                step=weight,
                trained_on_people=weight > 0,
            )
            for part, (own, ids) in seen.items()
        )
        scores.append(on_test)
        rows.append(
            (
                weight,
                on_train.similarity,
                on_test.similarity,
                *on_test.interval,
                on_test.similarity_curved,
                on_test.rmse_m,
            )
        )

    table = pd.DataFrame(
        rows, columns=["weight", "train", "test", "test_low", "test_high", "test_curved", "test_rmse_m"]
    )
    write_csv(folder / "tuning.csv", table.assign(simulated_people=True))
    test.plot(scores, steps_are="the loss's weights").savefig(folder / "tuning.png")
    click.echo(f"Similarity to simulated people, by the loss's weight.\n{train}\n{test}")
    click.echo(f"{table.round(3).to_string(index=False)}\nWrote tuning.csv and tuning.png in {folder}.")


if __name__ == "__main__":
    main()
