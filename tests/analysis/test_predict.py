import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from checkpoints import FAMILIES, dinov2, save_checkpoint
from howfar.analysis.models.huggingface import Checkpoint
from howfar.analysis.models.sampling import sample
from support import howfar, read_csv, refused


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    return {family: save_checkpoint(family, folder / family) for family in FAMILIES}


def test_values_are_the_models_own_map_at_the_points(study, checkpoints):
    folder = checkpoints["depth_anything"]
    assert "depth_anything (metric): 48 points" in howfar("predict", study, folder)
    model = transformers.AutoModelForDepthEstimation.from_pretrained(folder)
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    stored = next(study.glob("predictions/*"))
    for image, at in read_csv(stored / "values.csv").groupby("image"):
        with torch.no_grad():
            output = model(**processor(Image.open(study / f"stimuli/images/{image}.png"), return_tensors="pt"))
        whole = torch.nn.functional.interpolate(output.predicted_depth[None], (240, 400), mode="bilinear")[0, 0].numpy()
        assert at["value"].std() > 0.1
        np.testing.assert_allclose(at["value"], whole[at["y"].astype(int), at["x"].astype(int)], rtol=1e-4)
    assert json.loads((stored / "model.json").read_text())["provenance"]["dtype"] == "float32"


@pytest.mark.parametrize("family", FAMILIES)
def test_every_architecture_runs(study, checkpoints, family):
    howfar("predict", study, checkpoints[family], "--kind", "metric", "--device", "cpu")
    assert read_csv(next(study.glob("predictions/*/values.csv")))["value"].nunique() > 40


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("size", [(375, 1242), (480, 640)])
def test_a_spot_comes_back_at_its_own_pixel_through_resizing_and_padding(checkpoints, family, size):
    checkpoint = Checkpoint(str(checkpoints[family]), "depth", "cpu")
    checkpoint.model = lambda pixel_values: SimpleNamespace(predicted_depth=pixel_values[:, 0])
    y, x = np.mgrid[: size[0], : size[1]]
    for spot in [(70, 100), (size[0] - 70, size[1] - 100)]:
        squared = (y - spot[0]) ** 2 + (x - spot[1]) ** 2
        output, covers = checkpoint(Image.fromarray(np.uint8(255 * np.exp(-squared / 200))).convert("RGB"))
        near = squared < 40**2
        weights = sample(output, covers, x[near], y[near])
        found = [np.average(axis[near], weights=weights - weights.min()) for axis in (y, x)]
        assert found == pytest.approx(spot, abs=1)


def test_a_kind_is_never_guessed(study, checkpoints):
    assert "does not say what it predicts" in refused(study, "predict", study, checkpoints["dpt"])


def test_a_constant_map_is_not_kept(study, tmp_path):
    folder = save_checkpoint("depth_anything", tmp_path / "dead")
    model = transformers.AutoModelForDepthEstimation.from_pretrained(folder)
    model.head.conv3.weight.data.zero_()
    model.save_pretrained(folder)
    assert "dead gave a constant or non-finite map for image 0000" in refused(study, "predict", study, folder)


def test_what_is_not_a_depth_checkpoint_is_refused(study, checkpoints, tmp_path):
    dinov2().save_pretrained(tmp_path / "backbone")
    assert "is a dinov2 model" in refused(study, "predict", study, tmp_path / "backbone")
    assert "could not be loaded" in refused(study, "predict", study, tmp_path / "nowhere")
    assert "cannot use the device" in refused(study, "predict", study, checkpoints["glpn"], "--device", "cuda:99")

    headless = save_checkpoint("glpn", tmp_path / "headless")
    transformers.GLPNModel.from_pretrained(headless).save_pretrained(headless)
    assert "has no weights for" in refused(study, "predict", study, headless)
