"""Any data as two folders, image/ and depth/, paired by file stem."""

from pathlib import Path

from howfar.analysis.datasets.frames import Dataset, Frame
from howfar.analysis.datasets.images import MAP_SUFFIXES, PICTURE_SUFFIXES, files_by_stem
from howfar.analysis.files import visible


def read(source: Path) -> Dataset | None:
    frames = paired_frames(source)
    return Dataset("two folders", frames, units_per_metre=None) if frames else None


def paired_frames(source: Path) -> list[Frame]:
    """A frame for every file in either folder. A missing partner is reported when that frame is used."""
    pictures_folder, maps_folder = _subfolder(source, "image", "images", "rgb"), _subfolder(source, "depth", "depths")
    if not (pictures_folder and maps_folder):
        return []
    pictures, maps = files_by_stem(pictures_folder, PICTURE_SUFFIXES), files_by_stem(maps_folder, MAP_SUFFIXES)
    return [
        Frame(stem, pictures.get(stem, pictures_folder / f"{stem}.png"), maps.get(stem, maps_folder / f"{stem}.png"))
        for stem in sorted(pictures | maps)
    ]


def _subfolder(source: Path, *names: str) -> Path | None:
    return next((path for path in visible(source) if path.is_dir() and path.name.lower() in names), None)
