"""Reading photographs and depth maps without changing what they hold."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from howfar.analysis.files import visible
from howfar.analysis.messages import UserError
from howfar.analysis.stats.grid import Floats

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
MAP_SUFFIXES = (".png", ".npy")
MAX_MEGAPIXELS = 50


def files_by_stem(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in visible(folder):
        if path.suffix.lower() in suffixes and found.setdefault(path.stem, path) != path:
            raise UserError(f"{found[path.stem]} and {path.name} have the same name. Keep one of them.")
    return found


def read_picture(path: Path) -> Image.Image:
    """A photograph as RGB, upright."""
    picture = _open(path)
    if picture.mode.startswith(("I", "F")):
        raise UserError(f"{path} holds one channel of 16 bits or more: it looks like depth, not a photograph.")
    return ImageOps.exif_transpose(picture).convert("RGB")


def read_map(path: Path) -> Floats:
    """The numbers in a 16-bit PNG or a .npy file, in the file's own unit."""
    if path.suffix.lower() == ".npy":
        values = _load_array(path)
    else:
        image = _open(path)
        if not image.mode.startswith("I"):
            raise UserError(
                f"{path} is an 8-bit or colour picture ({image.mode}), not a depth map. "
                "Use the 16-bit, single-channel PNG or a .npy file."
            )
        values = np.asarray(image)
    return values.astype(np.float64)


def _load_array(path: Path) -> np.ndarray:
    try:
        values = np.squeeze(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise UserError(f"{path} is not a NumPy array of numbers ({error}). Save it with numpy.save.") from None
    if values.ndim != 2 or values.dtype.kind not in "fiu" or values.dtype.itemsize == 1:
        raise UserError(
            f"{path} holds {values.dtype} in shape {values.shape}. "
            "A depth map has one number of 16 bits or more for each pixel."
        )
    _check_size(path, values.size)
    return np.array(values)


def _open(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            _check_size(path, image.width * image.height)
            image.load()
            return image
    except FileNotFoundError:
        raise
    except (UnidentifiedImageError, Image.DecompressionBombError, OSError, SyntaxError) as error:
        raise UserError(f"{path} cannot be read as an image ({error}). Copy it again, or remove it.") from None


def _check_size(path: Path, pixels: int) -> None:
    if pixels > MAX_MEGAPIXELS * 10**6:
        raise UserError(f"{path} has more than the limit of {MAX_MEGAPIXELS} megapixels. Scale it down.")
