"""The demo's frames: crops of the Middlebury 2014 motorcycle (Scharstein et al.), which scikit-image ships."""

from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.data import stereo_motorcycle

from howfar.analysis.datasets.frames import Dataset, Frame

FOCAL_PX = 994.978
BASELINE_M = 0.193001
DISPARITY_OFFSET_PX = 31.086
CROP_WIDTH, CROP_HEIGHT = 540, 330
ROWS, COLUMNS = 3, 4


def write_crops(folder: Path) -> Dataset:
    """Write twelve overlapping crops and their depth in metres to a folder, and return them as a data set."""
    photograph, _, disparity = stereo_motorcycle()
    depth = BASELINE_M * FOCAL_PX / (disparity + DISPARITY_OFFSET_PX)  # 0, so invalid, where disparity is infinite
    tops = np.linspace(0, depth.shape[0] - CROP_HEIGHT, ROWS, dtype=int)
    lefts = np.linspace(0, depth.shape[1] - CROP_WIDTH, COLUMNS, dtype=int)
    frames = []
    for number, (top, left) in enumerate(product(tops, lefts), start=1):
        name, crop = f"motorcycle-{number:02d}", np.s_[top : top + CROP_HEIGHT, left : left + CROP_WIDTH]
        frames.append(frame := Frame(name, folder / f"{name}.png", folder / f"{name}.npy"))
        Image.fromarray(photograph[crop]).save(frame.picture, compress_level=1)
        np.save(folder / f"{name}.npy", depth[crop])
    return Dataset("Overlapping crops of one Middlebury photograph (Scharstein et al., 2014)", frames, 1)
