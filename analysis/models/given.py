"""Values and maps that a user gives us, and the checks on them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.datasets.frames import Region, whole_frame
from howfar.analysis.messages import UserError
from howfar.analysis.models.predictions import KINDS, Kind, Prediction, check_name
from howfar.analysis.models.sampling import sample
from howfar.analysis.progress import progress
from howfar.analysis.stats.grid import Floats
from howfar.analysis.stimuli import Stimuli, has_positions

SUSPICIOUS_RATIO = 5  # metric values this many times too large or small are more likely in another unit


@dataclass(frozen=True)
class Options:
    model: str | None = None
    kind: Kind | None = None
    depth_scale: float | None = None
    covers: str | None = None
    simulated: bool = False
    family: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in (None, *KINDS):
            raise UserError(f"The kind '{self.kind}' is not one of {', '.join(KINDS)}.")
        if self.depth_scale is not None and not 0 < self.depth_scale < np.inf:
            raise UserError("depth_scale is in units per metre, and must be above 0.")


def in_metres(
    points: pd.DataFrame, values: Floats, model: str, kind: Kind, options: Options, provenance: dict[str, Any]
) -> Prediction:
    check_name(model)
    if kind == "metric":
        values = values / (options.depth_scale or 1)
        if options.depth_scale is None and not is_plausible(ratio := ratio_to_truth(points, values)):
            raise UserError(
                f"{model}'s values are about {ratio:.3g} times the true distances in metres. Give their units per "
                "metre, such as --depth-scale 1000 for millimetres, or --depth-scale 1 if they are metres after all."
            )
    return Prediction.at(
        points, values, model, kind, provenance, simulated=options.simulated, family=options.family or ""
    )


def sample_maps(stimuli: Stimuli, map_of: Callable[[str], tuple[str, Floats]], options: Options) -> Floats:
    """`map_of` gives an image's map, and what messages call it."""
    if not has_positions(stimuli.points):
        raise UserError(
            "Maps need each point's x, y, width and height, which this study lacks. Give a table of values."
        )
    values = np.empty(len(stimuli.points))
    for image, rows in progress(stimuli.points.groupby("image").indices.items(), "Reading maps"):
        values[rows] = _sample_map(*map_of(str(image)), stimuli.points.iloc[rows], options)
    return values


def ratio_to_truth(points: pd.DataFrame, values: Floats) -> float:
    return float(np.median(values / points["truth_m"]))


def is_plausible(ratio: float) -> bool:
    return 1 / SUSPICIOUS_RATIO < ratio < SUSPICIOUS_RATIO


def _sample_map(label: str, values: Floats, points: pd.DataFrame, options: Options) -> Floats:
    if options.kind == "metric":
        values[values == 0] = np.nan  # depth files mark what is missing with 0
    height, width = int(points["height"].iloc[0]), int(points["width"].iloc[0])
    if options.covers is None and values.shape != (height, width):
        raise UserError(
            f"{label} is {values.shape[1]} × {values.shape[0]}, but its image is {width} × {height}. Give --covers "
            "frame if the map shows the whole picture, or --covers TOP:BOTTOM,LEFT:RIGHT for the part that it shows."
        )
    covers = _region(options.covers or "frame", height, width)
    sampled = sample(values, covers, points["x"].to_numpy(), points["y"].to_numpy())
    if len(missing := points[~np.isfinite(sampled)]):
        raise UserError(
            f"{label} has no value at point {missing['point'].iloc[0]} (x {missing['x'].iloc[0]:g}, y "
            f"{missing['y'].iloc[0]:g}): it has a hole there, or the point lies outside --covers."
        )
    if np.ptp(values[np.isfinite(values)]) == 0:
        raise UserError(f"{label} holds one value everywhere, which is how a failed model looks. Run the model again.")
    return sampled


def _region(covers: str, height: int, width: int) -> Region:
    if covers.lower() == "frame":
        return whole_frame(height, width)
    found = re.fullmatch(r"(\d+):(\d+),(\d+):(\d+)", covers.replace(" ", ""))
    region = Region(*map(int, found.groups())) if found else None
    if not (region and region.top < region.bottom <= height and region.left < region.right <= width):
        raise UserError(
            f"--covers is '{covers}'. Give 'frame', or rows and then columns as TOP:BOTTOM,LEFT:RIGHT, "
            f"within the picture's 0:{height},0:{width}."
        )
    return region
