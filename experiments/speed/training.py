"""The loss's share of a small network's training step. Run: python -m howfar.experiments.speed.training"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import Final

import numpy as np
import torch
from torch import nn

from howfar.analysis import Benchmark
from howfar.analysis.models.devices import choose_devices
from howfar.experiments.simulated import simulated_study
from howfar.experiments.speed.measure import begin_table, row, run_howfar

BATCH, SIZES, STEPS = 8, ((192, 640), (96, 320)), 30
MEASURES: Final = ("similarity", "similarity_curved")


def small_network() -> nn.Module:
    """An encoder and a decoder with about 120,000 weights, as in depth networks for microcontrollers."""
    down = [(nn.Conv2d(a, b, 3, 2, 1), nn.ReLU()) for a, b in ((3, 16), (16, 48), (48, 112))]
    up = [(nn.Conv2d(a, b, 3, 1, 1), nn.ReLU(), nn.Upsample(scale_factor=2)) for a, b in ((112, 48), (48, 32), (32, 8))]
    return nn.Sequential(*(layer for block in (*down, *up) for layer in block), nn.Conv2d(8, 1, 3, 1, 1))


def main() -> None:
    """Time the loss and its gradient on a new batch each time, in turns with the network's own training step."""
    device, network, rng = choose_devices(None)[0], small_network(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        run_howfar("export", simulated_study(Path(folder, "study"), models=0).folder, Path(folder, "benchmark"))
        train = Benchmark.load(Path(folder, "benchmark")).split("train")
    optimiser = torch.optim.Adam(network.to(device).parameters())

    def step(pixels: torch.Tensor) -> None:
        optimiser.zero_grad()
        network(pixels).mean().backward()
        optimiser.step()

    def backward(loss: nn.Module, maps: torch.Tensor, images: list[str]) -> None:
        loss(maps, images).backward()

    def seconds(work: Callable[[], None]) -> float:
        start = time.perf_counter()
        work()
        if device.type != "cpu":
            torch.accelerator.synchronize()
        return time.perf_counter() - start

    begin_table()
    for size, (measure, loss) in product(SIZES, {each: train.loss(each, covers="frame") for each in MEASURES}.items()):
        training = partial(step, torch.rand(BATCH, 3, *size, device=device))
        maps = torch.rand(BATCH, 1, *size, device=device, requires_grad=True)
        batches = rng.permutation(train.points["image"].unique())[: STEPS * BATCH].reshape(STEPS, BATCH).tolist()
        times = [(seconds(partial(backward, loss, maps, images)), seconds(training)) for images in batches]
        ours, theirs = (1000 * median(each) for each in zip(*times, strict=True))
        row(
            f"`loss({measure!r})`, {size[1]} × {size[0]}, on {device}",
            f"{ours:.1f} ms: {ours / theirs:.1%} of a step's {theirs:.0f} ms",
            "5%",
        )


if __name__ == "__main__":
    main()
