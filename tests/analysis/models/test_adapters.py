"""Our value at a point is the model's value for that very pixel, in every way that a model can arrive."""

import io
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from torch.nn.functional import interpolate

from howfar.analysis.models import adapters
from howfar.analysis.models.adapters.maps import MapSampler
from howfar.analysis.models.catalogue import Model
from howfar.analysis.models.predictor import Hardware, Job
from howfar.experiments.speed.models import TOLERANCE, disagreement
from howfar.experiments.tiny_models import FAMILIES, save_checkpoint, save_marigold

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
SIZES = [(375, 1242), (480, 640)]
NETWORK = """
import torch
def build():
    torch.manual_seed(0)
    return torch.nn.Conv2d(3, 1, 4, stride=2, padding=1)
"""


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    return {family: save_checkpoint(family, folder / family) for family in FAMILIES} | {
        "marigold": save_marigold(folder / "m")
    }


def load(source, **options):
    return adapters.load(Model(name="m", source=str(source), **{"kind": "depth"} | options), Hardware(CPU)).model


def job(picture, x, y, name="a"):
    picture.save(encoded := io.BytesIO(), "PNG", compress_level=1)
    return Job(name, encoded.getvalue(), x, y)


def scene(size, seed=0):
    rng = np.random.default_rng(seed)
    picture = Image.fromarray(rng.integers(0, 255, (9, 16, 3), np.uint8)).resize(size[::-1], Image.Resampling.BICUBIC)
    return picture, rng.integers(0, size[1], 16), rng.integers(0, size[0], 16)


def ours(adapter, picture, x, y):
    return next(MapSampler(adapter, Hardware(CPU)).run([job(picture, x, y)]))[1]


def resized(maps, size):
    return interpolate(maps.reshape(1, 1, *maps.shape[-2:]), size, mode="bilinear")[0, 0].numpy()


def assert_same(found, whole, x, y):
    assert np.ptp(whole[y, x]) > 0
    np.testing.assert_allclose(found, whole[y, x], atol=2e-3 * np.ptp(whole))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_transformers_values_equal_the_whole_map_with_its_padding_cut_off(checkpoints, family, size):
    (picture, x, y), (height, width) = scene(size), size
    network = transformers.AutoModelForDepthEstimation.from_pretrained(checkpoints[family])
    if family == "depth_pro":
        pixels = torch.tensor(np.array(picture)).permute(2, 0, 1)[None] / 127.5 - 1
        output = network(interpolate(pixels, (256, 256), mode="bilinear"))
        focal = width / 2 / np.tan(np.radians(output.field_of_view.item()) / 2)
        maps = output.predicted_depth * width / focal
    else:
        processor = transformers.AutoImageProcessor.from_pretrained(checkpoints[family], backend="pil")
        maps = network(**processor(picture, return_tensors="pt")).predicted_depth
    padding = {
        "dinov2_dpt": {(375, 1242): (1, 2, 2, 2), (480, 640): (5, 5, 2, 2)},
        "zoedepth": {(375, 1242): (41, 41, 74, 74), (480, 640): (46, 46, 53, 53)},
    }
    top, bottom, left, right = padding.get(family, {}).get(size, (0, 0, 0, 0))
    whole = resized(maps, (top + height + bottom, left + width + right))[top:, left:]
    assert_same(ours(load(checkpoints[family]), picture, x, y), 1 / whole if family == "depth_pro" else whole, x, y)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_spot_comes_back_at_its_own_pixel_through_resizing_and_padding(checkpoints, family, size):
    echo = replace(load(checkpoints[family]), forward=lambda pixels: pixels[:, 0], finish=np.positive)
    y, x = np.mgrid[: size[0], : size[1]]
    for spot in [(70, 100), (size[0] - 70, size[1] - 100)]:
        squared = (y - spot[0]) ** 2 + (x - spot[1]) ** 2
        near = squared < 40**2
        weights = ours(echo, Image.fromarray(np.uint8(255 * np.exp(-squared / 200))), x[near], y[near])
        assert [np.average(axis[near], weights=weights - weights.min()) for axis in (y, x)] == pytest.approx(
            spot, abs=1
        )


@pytest.mark.parametrize("size", SIZES)
def test_marigold_equals_its_own_pipeline_with_the_same_seed(checkpoints, size):
    from diffusers import MarigoldDepthPipeline

    picture, x, y = scene(size)
    pipeline = MarigoldDepthPipeline.from_pretrained(checkpoints["marigold"])
    whole = pipeline(picture, generator=torch.Generator().manual_seed(0)).prediction[0, :, :, 0]
    adapter = load(checkpoints["marigold"], kind=None)
    assert adapter.kind == "depth"
    for _ in range(2):
        assert_same(ours(adapter, picture, x, y), whole, x, y)
    assert (
        load(checkpoints["marigold"], config={"seed": 1}).identity
        != adapter.identity
        == load(checkpoints["marigold"]).identity
    )


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("route", ["python", "hub", "onnx"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@torch.no_grad()
def test_a_network_as_code_on_a_hub_or_in_onnx(tmp_path, route, size):
    (tmp_path / "hubconf.py").write_text(NETWORK)
    exec(NETWORK, names := {})
    network, (picture, x, y) = names["build"](), scene(size)
    pixels = np.array(picture.resize((192, 128), Image.Resampling.BICUBIC)) / 255
    pixels = torch.tensor((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).permute(2, 0, 1)[None].float()
    if route == "onnx":
        torch.onnx.export(network, (pixels,), tmp_path / "net.onnx", dynamo=False)
    source = {"python": f"{tmp_path}/hubconf.py:build", "hub": f"hub:{tmp_path}:build", "onnx": tmp_path / "net.onnx"}[
        route
    ]
    adapter = load(source, normalise="imagenet", trust_code=True, input_size=None if route == "onnx" else (128, 192))
    assert_same(ours(adapter, picture, x, y), resized(network(pixels), size), x, y)


@pytest.mark.parametrize("family", [*FAMILIES, "marigold"])
def test_batch_size_changes_nothing(checkpoints, family):
    adapter = load(checkpoints[family])
    jobs = [job(*scene(size, seed), str(seed)) for seed, size in enumerate([(120, 200)] * 3 + [(160, 130)] * 2)]
    alone, together = (dict(MapSampler(adapter, Hardware(CPU, batch_size=size)).run(jobs)) for size in (1, 4))
    assert adapter.batches == (family not in ("zoedepth", "marigold"))
    np.testing.assert_allclose(list(together.values()), list(alone.values()), atol=1e-4 * np.ptp(list(alone.values())))


@pytest.mark.skipif(not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a GPU")
@pytest.mark.parametrize("family", FAMILIES)
def test_the_gpu_agrees_with_the_cpu(family, tmp_path):
    assert disagreement(family, tmp_path) <= TOLERANCE
