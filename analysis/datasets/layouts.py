"""Recognising a folder's layout, and choosing which of its frames to use."""

from collections import defaultdict
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from howfar.analysis.datasets import folders, kitti, nyu
from howfar.analysis.datasets.frames import Dataset, Frame
from howfar.analysis.files import read_text
from howfar.analysis.messages import UserError

# The first reader that returns a data set wins, so the most general comes last.
READERS: list[Callable[[Path], Dataset | None]] = [
    kitti.read_calibrated_folders,
    kitti.read_drives,
    nyu.read,
    folders.read,
]


def recognise(source: Path) -> Dataset:
    if not source.is_dir():
        raise UserError(f"{source} is not a folder. Give the folder that holds the photographs and their depth.")
    for read in READERS:
        if dataset := read(source):
            _require_distinct_names(dataset.frames)
            return dataset
    raise UserError(
        f"{source} is in no layout that howfar knows. It reads KITTI (raw drives with annotated depth), NYU "
        "(00045_colors.png with 00045_depth.png, or rgb_00045.jpg with sync_depth_00045.png), "
        "and any data in two folders, image/ and depth/."
    )


def read_split(path: Path, dataset: Dataset) -> set[str]:
    """The names of the frames in a split list."""
    if path.suffix.lower() == ".mat":
        try:
            return {f"{number - 1:05d}" for number in loadmat(str(path))["testNdxs"].ravel().astype(int)}  # one-based
        except (KeyError, ValueError, MatReadError, NotImplementedError):
            raise UserError(f"{path} is not NYU's splits.mat: it has no testNdxs.") from None
    lines = [line.replace('"', " ").replace(";", " ").strip(" \t,") for line in read_text(path).splitlines()]
    # BTS gives None as the depth of the 45 Eigen frames that have no annotation.
    return {dataset.frame_in_line(line) for line in lines if line and line[0] != "#" and "None" not in line.split()}


def spread_over_scenes(frames: list[Frame], rng: np.random.Generator) -> list[Frame]:
    """A random order that takes a frame from every scene before a second from any."""
    scenes = defaultdict(list)
    for index in rng.permutation(len(frames)):
        scenes[frames[index].scene].append(frames[index])
    return [frame for turn in zip_longest(*scenes.values()) for frame in turn if frame]


def _require_distinct_names(frames: list[Frame]) -> None:
    seen: dict[str, Frame] = {}
    for frame in frames:
        if (twin := seen.setdefault(frame.name.casefold(), frame)) is not frame:
            raise UserError(f"{twin.depth} and {frame.depth} would both be image {frame.name}. Keep one of them.")
