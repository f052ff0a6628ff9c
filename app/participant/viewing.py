"""Viewing distance and visual angle. static/calibration/geometry.js does the same sums in the browser."""

import math
from statistics import fmean, median

NEAREST_CM, FARTHEST_CM = 40, 80
BLIND_SPOT_DEG = 13.5
OUTLIER_SHARE = 0.15  # of the median offset
MIN_AGREEING = 4


def visual_angle_deg(width_mm: float, distance_cm: float) -> float:
    """The angle that something of this width spans, seen from this distance."""
    return math.degrees(2 * math.atan(width_mm / 2 / (10 * distance_cm)))


def blind_spot_distance_cm(offsets_mm: list[float]) -> float | None:
    """The viewing distance, from how far to the side a dot vanished (Li et al., 2020).

    None unless enough of the tries agree.
    """
    agreeing = [offset for offset in offsets_mm if abs(offset / median(offsets_mm) - 1) <= OUTLIER_SHARE]
    return fmean(agreeing) / math.tan(math.radians(BLIND_SPOT_DEG)) / 10 if len(agreeing) >= MIN_AGREEING else None
