"""Reading a model's map at the points of its picture. Every map passes here, however it came."""

from typing import NamedTuple

import numpy as np

from howfar.analysis.datasets.frames import Region
from howfar.analysis.models.framing import MapError, Size, covered_region
from howfar.analysis.stats.grid import Flags, Floats, Indices

__all__ = ["MapError", "Size", "corners", "covered_region", "interpolate", "sample"]


class Corners(NamedTuple):
    """The four pixels of a map around each point, as (points, 4)."""

    rows: Indices
    columns: Indices
    weights: Floats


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


def interpolate(pixels: Floats, at: Corners, *, metric: bool) -> Floats:
    """The value at each point, from the map's values at its corners. A point that touches a hole gets NaN.

    A hole is a value that is not finite. In a `metric` map, 0 or less is a hole too.
    """
    holes = ~np.isfinite(pixels) | ((pixels <= 0) & metric)  # depth files mark what is missing with 0
    filled = np.where(holes, 0, pixels)
    # Steps from the first corner are added to it, so that a flat map gives exactly one value, with no rounding error.
    values = filled[:, 0] + ((filled - filled[:, :1]) * at.weights).sum(1)
    return np.where((holes & (at.weights > 0)).any(1), np.nan, values)


def sample(values: Floats, covers: Region, x: Floats, y: Floats, metric: bool = False) -> Floats:
    """The values at the points (x, y) of a whole map in memory, which shows the region `covers` of its picture."""
    at = corners((values.shape[0], values.shape[1]), covers, x, y)
    return interpolate(values[at.rows, at.columns], at, metric=metric)


def _neighbours(fractions: Floats, pixels: int) -> tuple[Indices, Floats]:
    """The pixels on both sides of each position, and their weights. Beyond the outer centres, the edge holds."""
    positions = np.clip(np.round(fractions * pixels - 0.5, 9), 0, pixels - 1)
    before = positions.astype(np.intp)
    beyond = positions - before
    return np.column_stack([before, np.minimum(before + 1, pixels - 1)]), np.column_stack([1 - beyond, beyond])


def _first(which: Flags | np.bool, x: Floats, y: Floats) -> str:
    return f"at the point at x {x[which][0]:g}, y {y[which][0]:g}"
