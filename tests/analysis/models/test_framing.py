"""A map is taken for the whole picture only where its size proves that."""

import json

import numpy as np
import pytest
import torch

from howfar.analysis import UserError
from howfar.analysis.models.framing import MapError, covered_region
from howfar.analysis.models.runner import predict
from howfar.analysis.study import Study
from howfar.experiments.tiny_models import save_checkpoint
from support import howfar, refused

KITTI = (375, 1242)


class Patches(torch.nn.Module):
    """Each patch's mean of a plane, whose right value at any point is known. Like a ViT, it drops the remainder."""

    def forward(self, pixels):
        rows, columns = ((torch.arange(side, dtype=torch.float64) + 0.5) / side for side in pixels.shape[2:])
        return torch.nn.functional.avg_pool2d((1000 * rows[:, None] + 100 * columns)[None], 14)


@pytest.fixture(scope="module")
def streets(shared, tmp_path_factory):
    howfar("init", folder := tmp_path_factory.mktemp("framing") / "streets", "--preset", "kitti")
    howfar("prepare", folder, shared / "kitti", "--sample", 8)
    return Study.open(folder)


@pytest.mark.parametrize(
    ("size", "given"),
    [(KITTI, KITTI), ((125, 414), KITTI), ((750, 2484), KITTI), ((20, 66), (280, 924)), ((256, 256), (256, 256))],
)
def test_an_exact_part_or_multiple_of_the_input_is_the_whole_picture(size, given):
    assert covered_region(size, KITTI, None, given) == (0, 375, 0, 1242)


@pytest.mark.parametrize(
    ("size", "given", "advice"),
    [
        ((26, 88), KITTI, "patches:14, which here spans 0:364,0:1232"),
        ((26, 88), None, "patches:14, which here spans 0:364,0:1232"),
        ((23, 77), KITTI, "patches:16, which here spans 0:368,0:1232"),
        ((12, 39), KITTI, "patches:32, which here spans 0:384,0:1248"),
        ((188, 621), KITTI, "patches:2, which here spans 0:376,0:1242"),
        ((27, 89), (384, 1248), "patches:14, which here spans 0:369,0:1240"),
        ((8, 8), (120, 120), "patches:14"),  # patches of 15 would fill it, and those of 14 give the same size
        ((364, 1232), KITTI, "cropped, padded or stretched"),
        ((749, 2483), KITTI, "--covers frame"),
    ],
)
def test_any_other_size_is_asked_about(size, given, advice):
    with pytest.raises(MapError, match=advice):
        covered_region(size, KITTI, None, given)


def test_patches_may_be_centred_and_must_fit():
    assert covered_region((26, 88), KITTI, "patches:14,centre") == (5, 369, 5, 1237)
    assert covered_region((27, 89), KITTI, "patches:14,centre") == (-1, 377, -2, 1244)
    for covers in ("patches:16", "patches:0"):
        with pytest.raises(MapError, match="not one value for each such patch"):
            covered_region((26, 88), KITTI, covers)


def test_one_frames_patches_are_not_stretched_over_a_frame_of_another_size():
    assert covered_region((26, 88), KITTI, "0:364,0:1232") == (0, 364, 0, 1232)
    with pytest.raises(MapError, match="patches:14"):
        covered_region((26, 87), (370, 1224), "0:364,0:1232")


@pytest.mark.parametrize("input_size", [None, (384, 1248)])
def test_the_advice_gives_the_right_values_on_real_frames_of_several_sizes(streets, input_size):
    how = {"name": "vit", "kind": "disparity", "input_size": input_size}
    with pytest.raises(UserError, match='covers="patches:14"'):
        predict(streets, Patches(), **how)
    points, found = streets.stimuli.points, predict(streets, Patches(), covers="patches:14", **how).values["value"]
    expected = 1000 * (points["y"] + 0.5) / points["height"] + 100 * (points["x"] + 0.5) / points["width"]
    assert points["width"].nunique() > 1
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.slow
def test_a_checkpoint_whose_processor_does_not_fill_its_patches_is_refused(study, tmp_path):
    path = save_checkpoint("depth_anything", tmp_path / "tiny") / "preprocessor_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"ensure_multiple_of": 1}))
    assert "Set ensure_multiple_of to 14" in refused(study, "predict", study, path.parent)
