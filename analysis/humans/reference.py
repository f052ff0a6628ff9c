"""The human reference: what the kept people say, on average, at each point."""

from dataclasses import dataclass

import pandas as pd

from howfar.analysis.stimuli import POINT

MIN_RATERS = 2
MIN_POINTS = 6
COLUMNS = [*POINT, "truth_m", "mean_m", "median_m", "sd_m", "raters"]


@dataclass(frozen=True)
class Reference:
    points: pd.DataFrame
    """The columns of points.csv, with mean_m, median_m, sd_m and raters, for the points that can be scored."""
    pooled: bool
    """No image has enough points for a correlation, so the whole set is treated as one image."""
    points_dropped: int
    """For too few raters."""
    images_dropped: int
    """For too few points."""


def is_pooled(points: pd.DataFrame) -> bool:
    return bool(points.groupby("image").size().max() < MIN_POINTS)


def build_reference(kept: pd.DataFrame, points: pd.DataFrame) -> Reference:
    summary = kept.groupby(POINT)["distance_m"].agg(mean_m="mean", median_m="median", sd_m="std", raters="size")
    rated = points.join(summary[summary["raters"] >= MIN_RATERS], on=POINT, how="inner")
    pooled = is_pooled(points)
    sizes = pd.Series(len(rated), rated.index) if pooled else rated.groupby("image")["point"].transform("size")
    scored = rated[sizes >= MIN_POINTS].sort_values("image", kind="stable").reset_index(drop=True)
    return Reference(scored, pooled, len(points) - len(rated), points["image"].nunique() - scored["image"].nunique())
