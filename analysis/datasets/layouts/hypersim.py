"""Hypersim: ai_*/images/scene_cam_*_geometry_hdf5/ holds range in metres, and …_final_preview/ the pictures."""

from pathlib import Path

from howfar.analysis.datasets.frames import Dataset, Frame, Intrinsics
from howfar.analysis.datasets.layouts.folders import within

INTRINSICS = Intrinsics(886.81, 886.81, 511.5, 383.5)


def read(source: Path) -> Dataset | None:
    frames = [_frame(path) for path in within(source, "scene_cam_*_geometry_hdf5/frame.*.depth_meters.hdf5", 4)]
    return Dataset("Hypersim", frames, 1) if frames else None


def _frame(path: Path) -> Frame:
    camera, number = path.parent.name.removesuffix("_geometry_hdf5"), path.name.split(".")[1]
    scene, previews = path.parents[1].resolve().parent.name, path.parent.with_name(f"{camera}_final_preview")
    pictures = [previews / f"frame.{number}.{kind}.jpg" for kind in ("tonemap", "color")]
    name = f"{scene}_{camera.removeprefix('scene_')}_{number}"
    return Frame(name, next(filter(Path.is_file, pictures), pictures[0]), path, scene, INTRINSICS, stores="range")
