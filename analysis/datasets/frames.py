"""What every layout reader yields: frames, and the conventions of their data set."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from PIL import Image

from howfar.analysis.datasets.images import PICTURE_SUFFIXES, read_picture
from howfar.analysis.datasets.maps import MAP_SUFFIXES, read_map
from howfar.analysis.io.files import read_text
from howfar.analysis.io.messages import UserError
from howfar.analysis.stats.grid import Floats
from howfar.analysis.study.settings import Distance


class Intrinsics(NamedTuple):
    """A pinhole camera, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a camera matrix, row by row, or from the four numbers alone."""
        numbers = [float(word) for word in re.split(r"[\s,;\[\]]+", re.sub("#.*", "", text)) if word]
        if columns := {9: 3, 12: 4, 16: 4}.get(len(numbers)):
            if [numbers[columns], *numbers[2 * columns : 2 * columns + 3]] != [0, 0, 0, 1]:
                raise ValueError(text)  # such as four numbers and five of distortion
            numbers = [numbers[0], numbers[columns + 1], numbers[2], numbers[columns + 2]]
        if len(numbers) != 4 or not all(0 < number < math.inf for number in numbers):
            raise ValueError(text)
        return cls(*numbers)

    def fits(self, width: int, height: int) -> bool:
        """Cropping or rectifying moves the centre along one axis. Another size, or a turn, moves it along both."""
        off_centre = abs(self.cx / width - 0.5), abs(self.cy / height - 0.5)
        return max(off_centre) < 0.5 and min(off_centre) < 0.1 and min(self.fx, self.fy) > 10

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if there is no such file."""
        try:
            return cls.parse(read_text(path)) if path.is_file() else None
        except ValueError:
            raise UserError(f"{path} should hold a camera matrix, row by row, or just: fx fy cx cy.") from None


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
    depth: Path | None
    scene: str = ""
    intrinsics: Intrinsics | None = None
    mask: Path | None = None
    """Not 0 where the depth is valid."""
    stores: Distance = "depth"
    units_per_metre: float | None = None
    """Where this frame has a unit of its own."""
    read_picture: Callable[[Path], Image.Image] = read_picture
    read_depth: Callable[[Path], Floats] = read_map
    range_per_depth: Callable[[int, int], Floats] | None = None
    """At every pixel, given the height and width, for a camera that the intrinsics do not describe exactly."""


def whole_frame(height: int, width: int) -> Region:
    return Region(0, height, 0, width)


def first_stem(line: str) -> str:
    """The frame that a line of a plain split list names."""
    name = line.replace(",", " ").replace("\\", "/").split()[0].rsplit("/", 1)[-1]
    return name.rsplit(".", 1)[0] if name.lower().endswith(PICTURE_SUFFIXES + MAP_SUFFIXES) else name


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
    usual_split: Path | None = None
