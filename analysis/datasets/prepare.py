"""`howfar prepare`: frames in, stimuli/ out."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from howfar.analysis.datasets.frames import Dataset, Frame
from howfar.analysis.datasets.images import read_map, read_picture
from howfar.analysis.datasets.layouts import read_split, spread_over_scenes
from howfar.analysis.datasets.points import choose_points
from howfar.analysis.datasets.preview import write_preview
from howfar.analysis.files import sha256, staged_folder, visible
from howfar.analysis.messages import UserError, count, some
from howfar.analysis.progress import progress
from howfar.analysis.seeds import generator
from howfar.analysis.stimuli import Manifest, Picture, Stimuli, range_per_depth
from howfar.analysis.study import Study

MAX_THREADS = 8
COMMON_SCALES = {1: "metres", 100: "centimetres", 256: "KITTI", 1000: "millimetres", 5000: "TUM"}


@dataclass(frozen=True)
class Prepared:
    stimuli: Stimuli
    skipped: list[str]
    """Frames that could not supply enough points."""
    absent: list[str]
    """Frames in the split list that the source does not have."""


def prepare(
    study: Study,
    dataset: Dataset,
    *,
    split: Path | None = None,
    sample: int | None = None,
    depth_scale: float | None = None,
    approve: Callable[[Stimuli], object] = lambda stimuli: None,
) -> Prepared:
    """Replace the study's stimuli. `approve` sees the new ones first, and may raise to keep the old."""
    frames, absent = _listed_frames(dataset, split)
    if sample and sample > len(frames):
        raise UserError(f"--sample is {sample}, but there are only {count(len(frames), 'frame')} to choose from.")
    dataset = replace(dataset, units_per_metre=depth_scale or dataset.units_per_metre or _ask_for_scale(frames[0]))
    frames = spread_over_scenes(frames, generator(study.settings.analysis.seed, "sample"))

    with staged_folder(study.stimuli_folder) as draft:
        (draft / "images").mkdir()
        chosen, skipped = _prepare_frames(partial(_prepare_frame, study, dataset, draft), frames, sample or len(frames))
        if not chosen:
            raise UserError(
                f"No frame has {study.settings.design.points_per_image} points on valid depth and clear of edges "
                f"(tried {some(skipped)}). Check --depth-scale, or lower design.points_per_image."
            )
        pictures = {
            frame.name: Picture(sha256=sha256(draft / "images" / f"{frame.name}.png"), source=frame.picture.name)
            for frame in chosen
        }
        manifest = Manifest(distance=study.settings.design.distance, layout=dataset.layout, pictures=pictures)
        stimuli = Stimuli(draft, pd.concat(chosen.values(), ignore_index=True), manifest)
        study.limits_for(stimuli)
        _keep_imported_answers_valid(study, stimuli)
        stimuli.write()
        write_preview(stimuli, study.settings.study.title, skipped)
        approve(stimuli)
    return Prepared(replace(stimuli, folder=study.stimuli_folder), skipped, absent)


def _listed_frames(dataset: Dataset, split: Path | None) -> tuple[list[Frame], list[str]]:
    if split is None:
        return dataset.frames, []
    listed = read_split(split, dataset)
    frames = [frame for frame in dataset.frames if frame.name in listed]
    if not frames:
        raise UserError(
            f"None of the {count(len(listed), 'frame')} in {split} ({some(sorted(listed), 2)}) is in the source, "
            f"which has {some((frame.name for frame in dataset.frames), 2)}. Check that the list is for this data."
        )
    return frames, sorted(listed - {frame.name for frame in frames})


def _ask_for_scale(frame: Frame) -> float:
    _require_files(frame)
    depth = read_map(frame.depth)
    valid = depth[np.isfinite(depth) & (depth > 0)]
    low, high = (valid.min(), valid.max()) if valid.size else (0, 0)
    options = "".join(
        f"\n  --depth-scale {scale:<5} ({name}): {low / scale:,.2f} to {high / scale:,.2f} m"
        for scale, name in COMMON_SCALES.items()
    )
    raise UserError(
        f"This layout does not fix the unit of depth. Give the units per metre. {frame.depth} spans:{options}"
    )


def _prepare_frames(
    prepare_frame: Callable[[Frame], pd.DataFrame | None], frames: list[Frame], wanted: int
) -> tuple[dict[Frame, pd.DataFrame], list[str]]:
    """The points of the first `wanted` frames that can supply them, and the names of those passed over."""
    chosen: dict[Frame, pd.DataFrame] = {}
    skipped: list[str] = []
    with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
        while batch := frames[len(chosen) + len(skipped) : wanted + len(skipped)]:
            results = progress(pool.map(prepare_frame, batch), "Choosing points", len(batch))
            for frame, points in zip(batch, results, strict=True):
                if points is None:
                    skipped.append(frame.name)
                else:
                    chosen[frame] = points
    return dict(sorted(chosen.items(), key=lambda item: item[0].name)), sorted(skipped)


def _prepare_frame(study: Study, dataset: Dataset, folder: Path, frame: Frame) -> pd.DataFrame | None:
    """Choose a frame's points and copy its picture, unless it cannot supply enough."""
    design = study.settings.design
    _require_files(frame)
    if design.distance == "range" and not frame.intrinsics:
        raise UserError(
            f'design.distance is "range", which needs camera intrinsics, and none were found for {frame.picture}. '
            'Add the calibration files, or use "depth".'
        )
    picture, depth = read_picture(frame.picture), read_map(frame.depth) / (dataset.units_per_metre or 1)
    height, width = depth.shape
    if picture.size != (width, height):
        raise UserError(
            f"{frame.picture} is {picture.width} × {picture.height} pixels, but {frame.depth} is {width} × {height}. "
            "A photograph and its depth must match pixel for pixel."
        )
    try:
        crop = dataset.crop(height, width)
    except UserError as error:
        raise UserError(f"{frame.picture}: {error}") from None
    rng = generator(study.settings.analysis.seed, "points", frame.name)
    xs, ys = choose_points(picture, depth, crop, dataset.cap_m, design.points_per_image, rng).T
    if len(xs) < design.points_per_image:
        return None

    picture.save(folder / "images" / f"{frame.name}.png", compress_level=3)
    points = pd.DataFrame({"image": frame.name, "point": np.arange(len(xs)).astype(str), "x": xs, "y": ys})
    points = points.assign(truth_m=depth[ys, xs], width=width, height=height, scene=frame.scene)
    if frame.intrinsics:
        points = points.assign(**frame.intrinsics._asdict())
    if design.distance == "range":
        points["truth_m"] *= range_per_depth(points)
    return points


def _require_files(frame: Frame) -> None:
    for path, partner in ((frame.picture, frame.depth), (frame.depth, frame.picture)):
        if not path.is_file():
            raise UserError(f"{path} is missing. Add it, or remove {partner}.")


def _keep_imported_answers_valid(study: Study, stimuli: Stimuli) -> None:
    answered = visible(study.responses_folder, "*.csv") and study.is_prepared
    if answered and Stimuli.read(study.stimuli_folder).fingerprint() != stimuli.fingerprint():
        raise UserError(
            f"{study.responses_folder} holds answers about the present points, so they cannot be changed. "
            "Prepare a new study instead."
        )
