"""Middlebury stereo, 2014 on: a folder for each scene, with im0.png, disp0.pfm or disp0GT.pfm, and calib.txt."""

import re
from pathlib import Path

from howfar.analysis.datasets.frames import Dataset, Frame, Intrinsics
from howfar.analysis.datasets.layouts.folders import within
from howfar.analysis.datasets.maps import read_map
from howfar.analysis.io.files import read_text
from howfar.analysis.io.messages import UserError
from howfar.analysis.stats.grid import Floats, divide


def read(source: Path) -> Dataset | None:
    """Read a frame for each scene, with depth in millimetres from its disparity and calibration."""
    maps = {path.parent: path for name in ("disp0.pfm", "disp0GT.pfm") for path in within(source, name, 2)}
    return Dataset("Middlebury", [_frame(path) for path in maps.values()], 1000) if maps else None


def _frame(path: Path) -> Frame:
    calibration = path.with_name("calib.txt")
    values = dict(re.findall(r"(\w+)\s*=(.*)", read_text(calibration)))
    try:
        camera, offset, baseline_mm = (
            Intrinsics.parse(values["cam0"]),
            float(values["doffs"]),
            float(values["baseline"]),
        )
    except (KeyError, ValueError):
        raise UserError(f"{calibration} should give cam0, doffs and baseline. Copy it again.") from None

    def millimetres(path: Path) -> Floats:
        return divide(baseline_mm * camera.fx, read_map(path) + offset)  # 0, so missing, where disparity is infinite

    name = path.parent.resolve().name
    return Frame(name, path.with_name("im0.png"), path, name.split("-")[0], camera, read_depth=millimetres)
