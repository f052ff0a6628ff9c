"""Anyone's data, paired by file name."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from howfar.analysis.datasets.frames import Dataset, Frame, Intrinsics
from howfar.analysis.datasets.images import PICTURE_SUFFIXES, files_by_stem
from howfar.analysis.datasets.maps import MAP_SUFFIXES
from howfar.analysis.io.files import visible


def read(source: Path) -> Dataset | None:
    """Read the folders image/ and depth/, with mask/ and intrinsics if there are any."""
    frames = paired_frames(source)
    return Dataset("Photographs with depth maps", frames, units_per_metre=None) if frames else None


def read_side_by_side(source: Path) -> Dataset | None:
    """Read one folder with NAME_color.png or NAME_rgb.jpg beside NAME_depth.png."""
    pictures, maps = (
        _by_name(source, "colou?rs?|rgb|image", PICTURE_SUFFIXES),
        _by_name(source, "depths?", MAP_SUFFIXES),
    )
    camera_of = _cameras(source)
    frames = [
        Frame(
            name,
            pictures.get(name, source / f"{name}_color.png"),
            maps.get(name, source / f"{name}_depth.png"),
            intrinsics=camera_of(name),
        )
        for name in sorted(pictures | maps)
    ]
    return Dataset("Photographs with depth maps", frames, units_per_metre=None) if pictures and maps else None


def read_photographs(source: Path) -> Dataset | None:
    """Read photographs that have no depth, from image/, images/, rgb/ or else the folder itself."""
    folder = _subfolder(source, "image", "images", "rgb") or source
    pictures, camera_of = files_by_stem(folder, PICTURE_SUFFIXES), _cameras(source)
    frames = [Frame(stem, path, None, intrinsics=camera_of(stem)) for stem, path in pictures.items()]
    return Dataset("Photographs", frames, units_per_metre=1) if frames else None


def paired_frames(source: Path) -> list[Frame]:
    """A frame for every file in image/ or depth/. A missing partner is reported when that frame is used."""
    pictures_folder = _subfolder(source, "image", "images", "rgb", "color")
    maps_folder, masks_folder = _subfolder(source, "depth", "depths"), _subfolder(source, "mask", "masks")
    if not (pictures_folder and maps_folder):
        return []
    pictures, maps = files_by_stem(pictures_folder, PICTURE_SUFFIXES), files_by_stem(maps_folder, MAP_SUFFIXES)
    masks = files_by_stem(masks_folder, MAP_SUFFIXES) if masks_folder else {}
    camera_of = _cameras(source)
    return [
        Frame(
            stem,
            pictures.get(stem, pictures_folder / f"{stem}.png"),
            maps.get(stem, maps_folder / f"{stem}.png"),
            intrinsics=camera_of(stem),
            mask=masks_folder and masks.get(stem, masks_folder / f"{stem}.png"),
        )
        for stem in sorted(pictures | maps)
    ]


def within(source: Path, pattern: str, levels: int) -> Iterator[Path]:
    """What matches in the source or up to so many folders down, since people give a data set at any of its levels."""
    for level in range(levels + 1):
        yield from visible(source, "[!._]*/" * level + pattern)


def _cameras(source: Path) -> Callable[[str], Intrinsics | None]:
    """A frame's own intrinsics, or else those that all share."""
    shared, folder = Intrinsics.read(source / "intrinsics.txt"), _subfolder(source, "intrinsics")
    return lambda stem: (folder and Intrinsics.read(folder / f"{stem}.txt")) or shared


def _subfolder(source: Path, *names: str) -> Path | None:
    return next((path for path in visible(source) if path.name.lower() in names and path.is_dir()), None)


def _by_name(source: Path, ending: str, suffixes: tuple[str, ...]) -> dict[str, Path]:
    stems = {
        re.fullmatch(rf"(.+)[_.-](?:{ending})", stem, re.IGNORECASE): path
        for stem, path in files_by_stem(source, suffixes).items()
    }
    return {found[1]: path for found, path in stems.items() if found}
