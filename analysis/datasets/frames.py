"""What every layout reader yields: frames, and the conventions of their data set."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Intrinsics(NamedTuple):
    """A pinhole camera, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float


class Region(NamedTuple):
    """Rows top:bottom and columns left:right of a picture, the ends excluded."""

    top: float
    bottom: float
    left: float
    right: float


@dataclass(frozen=True)
class Frame:
    name: str
    picture: Path
    depth: Path
    scene: str = ""
    intrinsics: Intrinsics | None = None


def whole_frame(height: int, width: int) -> Region:
    return Region(0, height, 0, width)


def first_stem(line: str) -> str:
    """The frame that a line of a plain split list names."""
    name = line.replace(",", " ").replace("\\", "/").split()[0].rsplit("/", 1)[-1]
    return name.rsplit(".", 1)[0] if name.lower().endswith((".png", ".jpg", ".jpeg", ".npy")) else name


@dataclass(frozen=True)
class Dataset:
    layout: str
    frames: list[Frame]
    units_per_metre: float | None
    """None where the layout does not fix the unit."""
    cap_m: float = float("inf")
    crop: Callable[[int, int], Region] = whole_frame
    """Where points may fall, given a picture's height and width."""
    frame_in_line: Callable[[str], str] = first_stem
    """The name of the frame that a line of a split list means."""
