"""A frame's photograph and depth, upright, in metres, and checked against each other."""

from pathlib import Path
from typing import NoReturn

import numpy as np
from PIL import Image

from howfar.analysis.datasets.frames import Frame
from howfar.analysis.datasets.maps import read_mask
from howfar.analysis.io.messages import UserError
from howfar.analysis.stats.grid import Floats
from howfar.analysis.study.settings import Distance
from howfar.analysis.study.stimuli import range_per_depth

COMMON_SCALES = {1: "metres", 100: "centimetres", 256: "KITTI", 1000: "millimetres", 5000: "TUM", 8000: "SUN RGB-D"}
# What sensors and renderers write where there is nothing: the largest 16-bit integer or float, or Blender's 1e10.
SATURATED, BEYOND_ANY_SCENE = (65535, 65504), 1e9


def load(frame: Frame, asked: Distance) -> tuple[Image.Image, Floats]:
    """A frame's RGB photograph, and its depth in metres along the optical axis, with NaN where that is missing.

    `asked` is the study's kind of distance. For "range", a frame without intrinsics is refused.
    """
    _require_files(frame)
    if "range" in (asked, frame.stores) and not frame.intrinsics:
        need = (
            'design.distance is "range", which' if asked == "range" else f"{frame.depth} holds range, and converting it"
        )
        raise UserError(f"{need} needs camera intrinsics, and none were found for {frame.picture}. Add them.")
    picture = frame.read_picture(frame.picture)
    if frame.intrinsics and not frame.range_per_depth and not frame.intrinsics.fits(*picture.size):
        raise UserError(
            f"{frame.picture} is {picture.width} × {picture.height} pixels, which does not fit its {frame.intrinsics}. "
            "Give them in pixels of the upright picture at this size, or leave them out."
        )
    if not frame.depth:
        return picture, np.full(picture.size[::-1], np.nan)
    depth = _stored_depth(frame, frame.depth) / (frame.units_per_metre or 1)
    _require_same_size(frame, picture, frame.depth, depth.shape)
    if frame.mask:
        _require_same_size(frame, picture, frame.mask, (valid := read_mask(frame.mask)).shape)
        depth[~valid] = np.nan
    return picture, depth / line_of_sight(frame, depth.shape) if frame.stores == "range" else depth


def line_of_sight(frame: Frame, shape: tuple[int, ...]) -> Floats:
    """Range over depth, at every pixel."""
    if frame.range_per_depth:
        return frame.range_per_depth(*shape)
    camera = frame.intrinsics._asdict() if frame.intrinsics else {}
    stretch: Floats = range_per_depth({"x": np.arange(shape[1]), "y": np.arange(shape[0])[:, None], **camera})
    return stretch


def ask_for_scale(frame: Frame) -> NoReturn:
    """Refuse a frame whose unit is unknown, and show the distances that each common unit would give it."""
    _require_files(frame)
    depth = _stored_depth(frame, frame.depth or frame.picture)
    low, high = (np.nanmin(depth), np.nanmax(depth)) if np.isfinite(depth).any() else (0, 0)
    options = "".join(
        f"\n  --depth-scale {scale:<5} ({name}): {low / scale:,.2f} to {high / scale:,.2f} m"
        for scale, name in COMMON_SCALES.items()
    )
    raise UserError(
        f"This layout does not fix the unit of depth. Give the units per metre. {frame.depth} spans:{options}"
    )


def _stored_depth(frame: Frame, path: Path) -> Floats:
    stored = np.asarray(frame.read_depth(path), np.float64)
    return np.where((stored > 0) & (stored < BEYOND_ANY_SCENE) & ~np.isin(stored, SATURATED), stored, np.nan)


def _require_files(frame: Frame) -> None:
    for path in (frame.picture, frame.depth, frame.mask):
        if path and not path.is_file():
            raise UserError(
                f"{path} is missing. Add it, or remove {frame.depth if path == frame.picture else frame.picture}."
            )


def _require_same_size(frame: Frame, picture: Image.Image, path: Path, shape: tuple[int, ...]) -> None:
    if shape != picture.size[::-1]:
        is_turned = shape == picture.size
        advice = " Photographs are set upright by their EXIF data: turn the map likewise." if is_turned else ""
        raise UserError(
            f"{frame.picture} is {picture.width} × {picture.height} pixels, but {path} is "
            f"{' × '.join(map(str, shape[::-1]))}. They must match pixel for pixel.{advice}"
        )
