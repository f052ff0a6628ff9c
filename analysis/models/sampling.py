"""Reading a model's map at the points of its picture. Every map passes here, however it came."""

import re
from typing import NamedTuple

import numpy as np

from howfar.analysis.datasets.frames import Region, whole_frame
from howfar.analysis.stats.grid import Flags, Floats, Indices

Size = tuple[int, int]
"""Height, then width."""
PROPORTION_TOLERANCE = 0.01
KITTI_CROP = (352, 1216)  # the bottom centre of a frame, as its benchmark and many models take it
EIGEN_CROP, NYU_PICTURE = (426, 560), (480, 640)


class MapError(Exception):
    """What is wrong with a map, in words that follow its name."""


class Corners(NamedTuple):
    """The four pixels of a map around each point, as (points, 4)."""

    rows: Indices
    columns: Indices
    weights: Floats


def covered_region(size: Size, picture: Size, covers: str | None, given: Size | None = None) -> Region:
    """The part of the picture that a map of this size shows. It is never stretched on a guess.

    `covers` is what the user says. A model that we ran was `given` the whole picture at some size, so that size,
    or a half, a third or twice that, needs no word from them. Any other could come from padding or a crop.
    """
    if covers and covers.lower() != "frame":
        return _stated_region(covers, size, picture)
    if size == picture or (given and (_is_strided(size, given) or _is_strided(given, size))):
        return whole_frame(*picture)
    (height, width), sizes = picture, f"is {size[1]} × {size[0]}, but its image is {picture[1]} × {picture[0]}"
    if _in_proportion(size[::-1], picture) and not _in_proportion(size, picture):
        raise MapError(
            f"{sizes}, so it looks transposed. Give it as (height, width). If it really is the whole picture, "
            f"stretched, give --covers 0:{height},0:{width}"
        )
    if not covers and size == KITTI_CROP and height >= size[0] and width >= size[1]:
        raise MapError(f"{sizes}. That is the size of KITTI's crop of the bottom centre: if so, give --covers kitti")
    if not covers and (size, picture) == (EIGEN_CROP, NYU_PICTURE):
        raise MapError(f"{sizes}. That is the size of NYU's Eigen crop: if so, give --covers 45:471,41:601")
    if not covers and not _in_proportion(size, picture):
        raise MapError(
            f"{sizes}, so the tool cropped, padded or stretched it. Find out which, since a wrong guess moves every "
            "point. If it cut out the middle without resizing, give --covers centre. Give --covers frame if it "
            "stretched the whole picture, with no padding. Otherwise give the rows and columns that it spans, as "
            "--covers TOP:BOTTOM,LEFT:RIGHT"
        )
    if not covers:
        raise MapError(
            f"{sizes}. Give --covers frame if it shows the whole picture and no padding, or else the rows and columns "
            "of the picture that it spans, as --covers TOP:BOTTOM,LEFT:RIGHT"
        )
    return whole_frame(*picture)


def corners(size: Size, covers: Region, x: Floats, y: Floats) -> Corners:
    """The map's pixels and weights for bilinear samples at the centres of the picture's pixels (x, y).

    Bicubic samples would overshoot at depth edges. The region may reach beyond a picture that was padded.
    """
    down = (y + 0.5 - covers.top) / (covers.bottom - covers.top)
    across = (x + 0.5 - covers.left) / (covers.right - covers.left)
    if (outside := (np.abs(down - 0.5) >= 0.5) | (np.abs(across - 0.5) >= 0.5)).any():
        raise MapError(f"has no value {_first(outside, x, y)}, which lies outside --covers")
    (rows, row_weights), (columns, column_weights) = _neighbours(down, size[0]), _neighbours(across, size[1])
    weights = row_weights.repeat(2, axis=1) * np.tile(column_weights, 2)
    return Corners(rows.repeat(2, axis=1), np.tile(columns, 2), weights)


def interpolate(pixels: Floats, at: Corners, x: Floats, y: Floats, *, varies: bool, metric: bool) -> Floats:
    """The value at each point, from the map's values at its corners. Refuses a hole there, and a flat map.

    `varies` says whether the map's finite values vary at all. In a `metric` map, 0 or less is a hole too.
    """
    holes = ~np.isfinite(pixels) | ((pixels <= 0) & metric)  # depth files mark what is missing with 0
    if (missing := (holes & (at.weights > 0)).any(1)).any():
        raise MapError(
            f"has no value {_first(missing, x, y)}: it is not finite there{', or is 0 m or less' if metric else ''}"
        )
    if not varies:
        raise MapError("holds one value everywhere, which is how a failed model looks")
    values: Floats = (np.where(holes, 0, pixels) * at.weights).sum(1)
    return values


def sample(values: Floats, covers: Region, x: Floats, y: Floats, metric: bool = False) -> Floats:
    """The values at the points (x, y) of a whole map in memory, which shows the region `covers` of its picture."""
    at, finite = corners((values.shape[0], values.shape[1]), covers, x, y), values[np.isfinite(values)]
    varies = bool(len(finite) and finite.min() < finite.max())
    return interpolate(values[at.rows, at.columns], at, x, y, varies=varies, metric=metric)


def _neighbours(fractions: Floats, pixels: int) -> tuple[Indices, Floats]:
    """The pixels on both sides of each position, and their weights. Beyond the outer centres, the edge holds."""
    positions = np.clip(np.round(fractions * pixels - 0.5, 9), 0, pixels - 1)
    before = positions.astype(np.intp)
    beyond = positions - before
    return np.column_stack([before, np.minimum(before + 1, pixels - 1)]), np.column_stack([1 - beyond, beyond])


def _first(which: Flags | np.bool, x: Floats, y: Floats) -> str:
    return f"at the point at x {x[which][0]:g}, y {y[which][0]:g}"


def _in_proportion(size: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Whether two sizes have the same proportions, give or take the rounding of a side to whole pixels."""
    shorter = int(np.argmin(size))
    expected = size[1 - shorter] * other[shorter] / other[1 - shorter]
    return abs(size[shorter] - expected) <= max(1, PROPORTION_TOLERANCE * expected)


def _is_strided(size: Size, whole: Size) -> bool:
    """Whether `size` is `whole` with both sides divided by one whole number, and rounded either way."""
    stride = max(round(max(whole) / max(size)), 1)
    return all(abs(side - full / stride) < 1 for side, full in zip(size, whole, strict=True))


def _stated_region(covers: str, size: Size, picture: Size) -> Region:
    """The region that --covers gives.

    Rows and columns are easily swapped, so a region may pass the picture's edge only in the map's proportions.
    """
    if covers.lower() in ("kitti", "centre", "center"):
        is_kitti = covers.lower() == "kitti"
        rows, columns = KITTI_CROP if is_kitti else size
        if rows > picture[0] or columns > picture[1]:
            raise MapError(f"does not fit --covers {covers}, a crop of {columns} × {rows}: its image is smaller")
        top, left = (picture[0] - rows) // (1 if is_kitti else 2), (picture[1] - columns) // 2
        return Region(top, top + rows, left, left + columns)
    found = re.fullmatch(r"(-?\d+):(\d+),(-?\d+):(\d+)", covers.replace(" ", ""))
    top, bottom, left, right = map(int, found.groups()) if found else (0, 0, 0, 0)
    inside = min(top, left) >= 0 and bottom <= picture[0] and right <= picture[1]
    if not (top < bottom and left < right and (inside or _in_proportion(size, (bottom - top, right - left)))):
        raise MapError(
            f"does not fit --covers {covers}. Give frame, kitti, centre, or rows and then columns as "
            f"TOP:BOTTOM,LEFT:RIGHT. The picture is 0:{picture[0]},0:{picture[1]}, and only a padded map reaches "
            "beyond that"
        )
    return Region(top, bottom, left, right)
