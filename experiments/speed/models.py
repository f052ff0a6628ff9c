"""Check this machine's best device against its CPU, then time it. Run: python -m howfar.experiments.speed.models

It needs only the analysis package with the extra `models`, and downloads nothing.
"""

import resource
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np
import torch
from PIL import Image
from skimage.data import stereo_motorcycle

from howfar.analysis.models.adapters.maps import GPU_BATCH
from howfar.analysis.models.catalogue import Model
from howfar.analysis.models.devices import choose_devices, exact_float32
from howfar.analysis.models.executors import Local, Recipe
from howfar.analysis.models.predictor import Job
from howfar.experiments.speed.measure import begin_table, gigabytes, row
from howfar.experiments.tiny_models import FAMILIES, hf, save_checkpoint

ROUNDS = 5
TOLERANCE = 1e-3  # of the spread of a model's values


def jobs_in(folder: Path, count: int) -> list[Job]:
    """This many jobs of 16 random points each, all on one real photograph at NYU's size, saved in the folder."""
    path, rng = folder / "picture.png", np.random.default_rng(0)
    Image.fromarray(stereo_motorcycle()[0]).crop((0, 0, 640, 480)).save(path)
    return [Job(str(image), path, rng.uniform(0, 639, 16), rng.uniform(0, 479, 16)) for image in range(count)]


def executor(folder: Path, device: str | None) -> Local:
    """The checkpoint in this folder, loaded in float32 on the named device, or else on the best ones."""
    model = Model(name=folder.name, source=str(folder), kind="metric" if folder.name in FAMILIES else None)
    return Recipe(model, device, "float32", None).load()


def disagreement(family: str, folder: Path) -> float:
    """The largest gap between the best devices' values, in batches, and the CPU's, as a share of their range."""
    checkpoint, jobs = save_checkpoint(family, folder / family), jobs_in(folder, GPU_BATCH + 3)
    best, cpu = (dict(executor(checkpoint, device).run(jobs)) for device in (None, "cpu"))
    found, expected = (np.array([values[job.image] for job in jobs]) for values in (best, cpu))
    return float(np.abs(found - expected).max() / np.ptp(expected))


def save_depth_anything_small(folder: Path) -> Path:
    """Save a checkpoint with Depth Anything V2 Small's architecture and input, and random weights."""
    backbone = hf.Dinov2Config(
        hidden_size=384, num_attention_heads=6, image_size=518, out_indices=[3, 6, 9, 12], reshape_hidden_states=False
    )
    torch.manual_seed(0)
    model = hf.DepthAnythingForDepthEstimation(hf.DepthAnythingConfig(backbone_config=backbone))
    model.head.conv3.bias.data.fill_(1e-4)
    model.save_pretrained(folder)
    size = {"height": 518, "width": 518}
    hf.DPTImageProcessorPil(size=size, keep_aspect_ratio=True, ensure_multiple_of=14).save_pretrained(folder)
    return folder


def rates(folder: Path, device: torch.device) -> list[float]:
    """Images a second for howfar, for the transformers pipeline, and for the bare forward pass.

    The three are timed in turns, so that any drift in the machine's speed affects them alike.
    """
    checkpoint, batch = save_depth_anything_small(folder / "small"), 1 if device.type == "cpu" else GPU_BATCH
    jobs = jobs_in(folder, 6 if device.type == "cpu" else 20 * GPU_BATCH)
    ours = executor(checkpoint, str(device))
    pipeline = hf.pipeline("depth-estimation", str(checkpoint), device=device, dtype=torch.float32)
    pixels = pipeline.image_processor([Image.open(folder / "picture.png")] * batch, return_tensors="pt")[
        "pixel_values"
    ].to(device)

    def bare() -> None:
        with torch.inference_mode():
            for _ in range(len(jobs) // batch):
                pipeline.model(pixels).predicted_depth[0, 0, 0].item()

    def seconds(work: Callable[[], Any]) -> float:
        start = time.perf_counter()
        with exact_float32():
            work()
        return time.perf_counter() - start

    contenders = (lambda: list(ours.run(jobs)), lambda: pipeline([str(job.picture) for job in jobs]), bare)
    _warm_up, *rounds = ([seconds(work) for work in contenders] for _ in range(1 + ROUNDS))
    return [len(jobs) / median(times) for times in zip(*rounds, strict=True)]


def peak_gb(folder: Path, images: int) -> float:
    """This process's peak memory in GB after running on this many images. A small model lets any growth show."""
    for _ in executor(folder / "depth_anything", None).run(jobs_in(folder, images)):
        pass
    return gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def main() -> None:
    """Print the table of memory, agreement between devices, and speed. Fails if a device disagrees with the CPU."""
    hf.logging.disable_progress_bar()
    device = choose_devices(None)[0]
    on_cpu = device.type == "cpu"
    begin_table()
    row("Device", torch.cuda.get_device_name(device) if device.type == "cuda" else device.type)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save_checkpoint("depth_anything", folder / "depth_anything")
        with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            few, many = (pool.apply(peak_gb, (folder, images)) for images in (65, 650))
        row("Peak memory at 65 and 650 images", f"{few:.2f} and {many:.2f} GB", "flat")
        if not on_cpu:
            for family in FAMILIES:
                row(f"{family} against the CPU", f"{(error := disagreement(family, folder)):.1e}", f"{TOLERANCE:g}")
                if not error <= TOLERANCE:
                    raise click.ClickException(f"{family} gives other values on {device} than on the CPU.")
        ours, pipeline, bare = rates(folder, device)
    row("Images a second", f"{ours:.2f} (pipeline {pipeline:.2f}, bare {bare:.2f})")
    row("Times the pipeline", f"{ours / pipeline:.2f}", "1" if on_cpu else "3")
    row("Share of the bare forward rate", f"{ours / bare:.0%}", "95%" if on_cpu else "90%")


if __name__ == "__main__":
    main()
