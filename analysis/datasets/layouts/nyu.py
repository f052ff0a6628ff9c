"""NYU Depth v2 as files: 00045_colors.png + 00045_depth.png, or BTS's rgb_00045.jpg + sync_depth_00045.png."""

import re
from pathlib import Path

from howfar.analysis.datasets.caps import CAPS_M
from howfar.analysis.datasets.frames import Dataset, Frame, Intrinsics, Region, first_stem
from howfar.analysis.datasets.layouts.folders import within
from howfar.analysis.datasets.maps import read_array
from howfar.analysis.io.files import read_text, visible
from howfar.analysis.io.messages import UserError

INTRINSICS = Intrinsics(518.8579, 519.4696, 325.5824, 253.7362)
TRAINING_LIST = "nyu2_train.csv"
# The names of a frame's photograph and of its depth, around the frame's number.
SPELLINGS = [("{}_colors.png", "{}_depth.png"), ("rgb_{}.jpg", "sync_depth_{}.png")]
SCENE = r"[a-z_]+_\d{4}[a-z]?"


def eigen_crop(height: int, width: int) -> Region:
    """The part of an NYU picture that is usually evaluated, after Eigen et al. (2014). Refuses any other size."""
    if (height, width) != (480, 640):
        raise UserError(
            f"it is named like an NYU frame, but is {width} × {height} pixels, not 640 × 480. "
            "Put other data in two folders, image/ and depth/."
        )
    return Region(45, 471, 41, 601)


def frame_in_line(line: str) -> str:
    """The name of the frame in a line of a split list: one of BTS's, a file name, or a bare zero-based number."""
    if found := re.search(rf"({SCENE})[/\\]rgb_(\d{{5}})", line):
        return f"{found[1]}_{found[2]}"
    found = re.fullmatch(r"(?:rgb_)?(\d+)(?:_colors)?", stem := first_stem(line), re.IGNORECASE)
    return found[1].zfill(5) if found else stem


def read(source: Path) -> Dataset | None:
    """Read pairs of files that are named in either way, with depth in millimetres."""
    for spelling in SPELLINGS:
        frames = {
            _frame(path.parent, number, *spelling)
            for name in spelling
            for folders in ("", "*/", "test/*/", "data/*/", "sync/*/")
            for path in visible(source, folders + name.format("[0-9]" * 5))
            for number in re.findall(r"\d{5}", path.name)
        }
        if any(frame.picture.is_file() for frame in frames):
            return nyu_dataset(sorted(frames, key=lambda frame: frame.picture), 1000)
    return None


def _frame(folder: Path, number: str, picture: str, depth: str) -> Frame:
    """BTS numbers its training frames within scenes, such as kitchen_0028b/. Its test folders are kinds of room."""
    scene = folder.name if re.fullmatch(SCENE, folder.name) else ""
    name = f"{scene}_{number}" if scene else number
    return Frame(name, folder / picture.format(number), folder / depth.format(number), scene, INTRINSICS)


def read_training_list(source: Path) -> Dataset | None:
    """Read the frames in DenseDepth's nyu2_train.csv. Its maps have 8 bits for 10 m, which is a step of 4 cm."""
    lists = [source] if source.name == TRAINING_LIST else within(source, TRAINING_LIST, 1)
    frames = []
    for path in lists:
        root = path.resolve().parents[1]  # its lines start with data/
        for picture, depth in re.findall(r"(?m)^(.+),(.+?)\s*$", read_text(path)):
            scene = Path(picture).parent.name
            name = f"{scene}_{Path(picture).stem}"
            frames.append(Frame(name, root / picture, root / depth, scene, INTRINSICS, read_depth=read_array))
    return nyu_dataset(frames, 25.5) if frames else None


def nyu_dataset(frames: list[Frame], units_per_metre: float) -> Dataset:
    """These frames with NYU's conventions: a cap of 10 m, the Eigen crop, and its split lists."""
    return Dataset(
        "NYU Depth v2", frames, units_per_metre, cap_m=CAPS_M["NYU"], crop=eigen_crop, frame_in_line=frame_in_line
    )
