"""The training part and the test part of a study's images."""

from typing import Literal

import numpy as np
import pandas as pd

from howfar.analysis.io.files import sha256
from howfar.analysis.study.stimuli import scene_names

Part = Literal["train", "test"]
TRAIN: Part = "train"
TEST: Part = "test"
PARTS = (TRAIN, TEST)
SMALLEST_SHARE = 1 / 3


def split_by_scene(points: pd.DataFrame, seed: int, fixed: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each image and its part, with no scene on both sides. Empty if there is only one scene.

    A scene's side follows from a checksum of its name, so it stays there when a later version adds images. The cut
    between the sides moves only to give each a third of the images. An image without a scene is a scene of its own.
    A scene that has an image in an earlier, `fixed` table stays on that image's side.
    """
    images = points.drop_duplicates("image").sort_values("image")
    scenes = scene_names(images)
    draws = scenes.map(lambda scene: int(sha256(f"{seed} {scene}")[:12], 16) / 16**12)
    cuts = np.unique(draws)[:-1]  # each is the last draw that the test part would take
    if not len(cuts):
        return pd.DataFrame(columns=["image", "part"])
    share = np.searchsorted(np.sort(draws), cuts, side="right") / len(draws)
    shortfall = np.maximum(SMALLEST_SHARE - np.minimum(share, 1 - share), 0).round(9)
    scenes_moved = np.abs(np.arange(1, len(cuts) + 1) - (np.unique(draws) < 0.5).sum())
    cut = cuts[np.lexsort((scenes_moved, shortfall))[0]]
    part = pd.Series(np.where(draws <= cut, TEST, TRAIN), images.index)
    if fixed is not None and len(fixed):
        part = images["image"].map(fixed.set_index("image")["part"]).groupby(scenes).transform("first").fillna(part)
    return pd.DataFrame({"image": images["image"], "part": part}).reset_index(drop=True)
