"""Each specification against its makers' own code, which is no part of howfar.

These tests skip unless MAKERS_ENVIRONMENT names an environment with the makers' packages, and MAKERS_CODE a folder with
a clone of each repository under its own name. RT_MONODEPTH_WEIGHTS names the folder s/ms_640_192 of that one's weights.
"""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn.functional import interpolate

from howfar.analysis.datasets.frames import Intrinsics
from howfar.analysis.models import adapters, predictions
from howfar.analysis.models.adapters.process import python_of
from howfar.analysis.models.catalogue import catalogue
from howfar.analysis.models.predictor import Hardware, Job
from howfar.analysis.models.standalone.architectures import ARCHITECTURES
from howfar.analysis.study import Study
from support import howfar

ENVIRONMENT, CODE = os.environ.get("MAKERS_ENVIRONMENT"), os.environ.get("MAKERS_CODE")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (ENVIRONMENT and CODE), reason="needs the makers' code: MAKERS_ENVIRONMENT and MAKERS_CODE"),
]
KITTI, NYU = (375, 1242), (480, 640)
CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("WANDB_MODE", "disabled")


def clone_of(repository):
    if not (clone := Path(CODE, repository.rpartition("/")[2])).is_dir():
        pytest.skip(f"needs a clone of {repository} in MAKERS_CODE")
    return clone


@pytest.mark.parametrize(
    ("name", "call", "repository", "size", "keys"),
    [
        ("Ruicheng/moge-2-vits-normal", "moge", "MoGe", KITTI, {}),
        ("Ruicheng/moge-2-vits-normal", "moge", "MoGe", NYU, {"intrinsics": True}),
        ("lpiccinelli/unidepth-v2-vits14", "unidepth", "UniDepth", NYU, {}),
        ("lpiccinelli/unidepth-v2-vits14", "unidepth", "UniDepth", KITTI, {"intrinsics": True}),
        ("lpiccinelli/unik3d-vits", "unik3d", "UniK3D", NYU, {}),
        ("lpiccinelli/unik3d-vits", "unik3d", "UniK3D", KITTI, {"intrinsics": True}),
        ("depth-anything/DA3-SMALL", "depth_anything:da3-small", "Depth-Anything-3", NYU, {}),
        ("depth-anything/DA3METRIC-LARGE", "depth_anything:da3metric-large", "Depth-Anything-3", KITTI, {}),
        ("metric3d_convnext_tiny", "metric3d:metric3d_convnext_tiny", "Metric3D", NYU, {}),
        ("metric3d_vit_small", "metric3d:metric3d_vit_small", "Metric3D", KITTI, {}),
        ("rtmonodepth_s", "rt_monodepth", "RT-MonoDepth", KITTI, {}),
        ("adabins_nyu", "adabins", "AdaBins", NYU, {}),
        ("bts_kitti", "bts:kitti", "bts", KITTI, {}),
        ("bts_nyu", "bts:nyu", "bts", NYU, {}),
        ("newcrfs_kitti", "newcrfs", "NeWCRFs", KITTI, {"config": {"data": "kitti", "version": "tiny07"}}),
        ("sc_depth_kitti", "sc_depth", "sc_depth_pl", KITTI, {}),
        ("p2net", "p2net:288:384", "Indoor-SfMLearner", NYU, {}),
        ("structdepth", "p2net:288:288", "StructDepth", NYU, {}),  # square, as its script swaps the sides
        ("distdepth", "distdepth", "DistDepth", NYU, {}),
    ],
)
def test_our_values_equal_the_makers_own_with_random_weights(tmp_path, name, call, repository, size, keys):
    rng, (height, width), clone = np.random.default_rng(0), size, clone_of(repository)
    colours = Image.fromarray(rng.integers(0, 255, (9, 16, 3), np.uint8))
    colours.resize((width, height), Image.Resampling.BICUBIC).save(tmp_path / "picture.png")
    x, y = rng.integers(20, width - 20, 200), rng.integers(30, height, 200)
    model = catalogue()[name].model_copy(update=keys)
    specification = ARCHITECTURES[model.architecture]
    wanted = model.intrinsics or specification.intrinsics == "needed"
    camera = Intrinsics(600, 630, width / 2 - 15, height / 2 + 9) if wanted else None

    script = Path(__file__).with_name("makers_calls.py")
    command = [python_of(ENVIRONMENT), "-I", script, call, clone, *map(str, camera or ())]
    subprocess.run(command, cwd=tmp_path, check=True)
    theirs = torch.from_numpy(np.load(tmp_path / "map.npy"))
    theirs = (theirs if theirs.shape == size else interpolate(theirs[None, None], size, mode="bilinear")[0, 0])[y, x]

    checkpoint = str(tmp_path / "checkpoint")
    here = {"source": checkpoint} if model.source else {"weights": [checkpoint]}
    here |= {"environment": ENVIRONMENT, "clone": str(clone) if specification.repository else None, "trust_code": True}
    # As depth, since random metres may be negative.
    adapter = adapters.load(model.model_copy(update=here | {"kind": "depth"}), Hardware(CPU))
    ours = next(adapter.run([Job("a", tmp_path / "picture.png", x, y, camera)]))[1]
    shutil.rmtree(tmp_path)  # the weights are large
    difference = np.abs(ours - theirs.numpy()).max() / np.ptp(theirs.numpy())
    print(f"{name} {keys}: {difference:.1e} of the values' range, {theirs.min():.4g} to {theirs.max():.4g}")
    assert difference < 1e-3


@pytest.mark.parametrize(
    ("name", "data", "stored", "scale"),
    [
        *((f"upydnet_{own}", data, f"upydnet_{own}", None) for own in ("kitti", "nyu") for data in ("kitti", "nyu")),
        *(("meter_xxs_kitti", data, "meter_xxs_kitti", 10) for data in ("kitti", "nyu")),
        *(("meter_xxs_nyu", data, "meter_xxs_nyu", 100) for data in ("kitti", "nyu")),
        ("rtmonodepth_s", "kitti", "rtmonodepth_s_ms", None),
    ],
)
def test_the_small_networks_reproduce_their_stored_maps(shared, tmp_path, name, data, stored, scale):
    model, weights = catalogue()[name], os.environ.get("RT_MONODEPTH_WEIGHTS")
    if not (model.source or weights):
        pytest.skip("needs RT_MONODEPTH_WEIGHTS")
    clone = clone_of(ARCHITECTURES[model.architecture].repository)
    howfar("init", study := tmp_path / "study", "--preset", data)
    howfar("prepare", study, shared / data)
    (study / "models.toml").write_text('[rtmonodepth_s]\nconfig = { resize = "bilinear" }')  # as its maps were made
    options = ["--trust-code", "--clone", clone, "--environment", ENVIRONMENT, "--name=ours"]
    howfar("predict", study, name, *options, *([] if model.source else ["--weights", weights]))
    maps = [shared / "predictions" / data / stored, "--model=stored", "--kind=depth" if scale else "--kind=disparity"]
    howfar("import", "predictions", study, *maps, "--covers=frame")
    ours, theirs = (
        predictions.load(predictions.folder_of(Study.open(study).control, each)).values["value"]
        for each in ("ours", "stored")
    )
    difference = np.abs(ours * (scale or 1) - theirs).max() / np.ptp(theirs)
    print(f"{name} on {data}: {difference:.1e} of the values' range at {len(ours)} points")
    assert difference < 1e-3  # the maps are stored as float16
