"""TUM RGB-D: sequences whose rgb.txt and depth.txt list timestamps and files."""

from pathlib import Path

import numpy as np

from howfar.analysis.datasets.frames import Dataset, Frame, Intrinsics
from howfar.analysis.datasets.layouts.folders import within
from howfar.analysis.io.files import read_text
from howfar.analysis.io.messages import UserError

INTRINSICS = Intrinsics(525, 525, 319.5, 239.5)
MAX_GAP_S = 0.02


def read(source: Path) -> Dataset | None:
    """Read one sequence or a folder of them, pairing photographs with depth maps by their timestamps."""
    sequences = [path.parent for path in within(source, "rgb.txt", 1) if path.with_name("depth.txt").is_file()]
    frames = [frame for folder in sequences for frame in _sequence(folder)]
    if sequences and not frames:
        raise UserError(f"No photograph in {sequences[0] / 'rgb.txt'} was taken within {MAX_GAP_S} s of a depth map.")
    if (sample := source / "TUM_color.png").is_file():  # as Open3D hands it out
        frames.append(Frame("TUM", sample, source / "TUM_depth.png", "", INTRINSICS))
    return Dataset("TUM RGB-D", frames, 5000) if frames else None


def _sequence(folder: Path) -> list[Frame]:
    """Each photograph with the depth map nearest to it in time, if that is near enough."""
    pictures, maps, name = _listed(folder / "rgb.txt"), _listed(folder / "depth.txt"), folder.resolve().name
    times = np.array(list(maps))
    nearest = {time: times[np.abs(times - time).argmin()] for time in pictures if maps}
    return [
        Frame(f"{name}_{pictures[time].stem}", pictures[time], maps[other], name, INTRINSICS)
        for time, other in nearest.items()
        if abs(other - time) <= MAX_GAP_S
    ]


def _listed(path: Path) -> dict[float, Path]:
    rows = [line.split(maxsplit=1) for line in map(str.strip, read_text(path).splitlines()) if line and line[0] != "#"]
    try:
        return {float(time): path.parent / file for time, file in rows}
    except ValueError:
        raise UserError(f"{path} should have a timestamp and a file on each line. Copy it again.") from None
