"""Reading a map of any size at the points of its picture."""

import numpy as np
from scipy.ndimage import map_coordinates

from howfar.analysis.datasets.frames import Region
from howfar.analysis.stats.grid import Floats


def fractions(covers: Region, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """How far across and down a map, from 0 to 1, the centres of the picture's pixels (x, y) lie."""
    return (x + 0.5 - covers.left) / (covers.right - covers.left), (y + 0.5 - covers.top) / (covers.bottom - covers.top)


def sample(values: Floats, covers: Region, x: Floats, y: Floats) -> Floats:
    """Bilinear samples at the centres of the picture's pixels (x, y). NaN outside the region that the map covers.

    Bilinear, because bicubic overshoots at depth edges. The region may reach beyond a picture that was padded.
    """
    across, down = fractions(covers, x, y)
    places = np.round([down * values.shape[0] - 0.5, across * values.shape[1] - 0.5], 9)
    holes = ~np.isfinite(values)
    sampled = map_coordinates(np.where(holes, 0, values), places, order=1, mode="nearest")
    touches_hole = map_coordinates(holes.astype(np.float64), places, order=1, mode="nearest") > 0
    return np.where((np.abs(down - 0.5) < 0.5) & (np.abs(across - 0.5) < 0.5) & ~touches_hole, sampled, np.nan)
