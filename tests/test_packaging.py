"""The wheel holds every file, and runs by itself."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage.data import stereo_motorcycle

from support import REPOSITORY, read_csv

pytestmark = pytest.mark.packaging
OPTIONAL = ["boto3", "botocore", "h5py", "huggingface_hub", "OpenEXR", "psycopg", "pycocotools", "torch"]


@pytest.fixture
def unpacked_wheel(tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "build", "node_modules", "*.egg-info")
    source = shutil.copytree(REPOSITORY, tmp_path / "source", ignore=ignored)
    building = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-index", source]
    subprocess.run(building, cwd=tmp_path, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site := tmp_path / "site", "zip")
    for folder in ("analysis", "app", "experiments", "static"):
        ours, packed = (
            {path.relative_to(root) for path in root.rglob("*")} for root in (source / folder, site / "howfar" / folder)
        )
        assert packed == ours
    return site


def test_the_demo_runs_from_a_wheel_without_any_extra_or_a_utf8_locale(tmp_path, unpacked_wheel):
    program = (
        "import sys, warnings; warnings.filterwarnings('error', category=EncodingWarning, module='howfar');"
        "from importlib.machinery import PathFinder as Finder; find = Finder.find_spec;"
        f"Finder.find_spec = lambda name, *rest: None if name in {OPTIONAL} else find(name, *rest);"
        "from howfar.app import cli; cli.main(standalone_mode=False);"
        "assert cli.__file__.startswith(sys.path[1])"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONWARNDEFAULTENCODING": "1"}
    environment = os.environ | locale | {"PYTHONPATH": str(unpacked_wheel)}

    def run(words):
        command = [sys.executable, "-c", program, *words.split()]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    for words in ("demo --no-serve", "recruit plan demo", "trials demo", "export demo demo.zip", "status demo.zip"):
        assert (done := run(words)).returncode == 0, done.stderr
    for words, extra in (
        ("backup demo s3://bucket/x", "aws"),
        ("score hf://lab/x", "hub"),
        ("predict demo small", "models"),
    ):
        assert f'install "howfar[{extra}]"' in run(words).stderr
    study = tmp_path / "demo"
    assert "all cut from one photograph" in (study / "results/report.html").read_text("utf-8")
    photograph, _, disparity = stereo_motorcycle()
    corner = read_csv(study / "stimuli/points.csv").query("image == 'motorcycle-01'")
    assert len(corner) == 16
    assert np.array_equal(np.asarray(Image.open(study / "stimuli/images/motorcycle-01.png")), photograph[:330, :540])
    np.testing.assert_allclose(
        corner["truth_m"], 0.193001 * 994.978 / (disparity[corner["y"], corner["x"]] + 31.086), 1e-6
    )
    models = read_csv(study / "results/scores.csv").query("role == 'model'")
    assert set(models["simulated"]) == {True}
    assert json.loads((study / "results/tradeoff.json").read_text())["inverse_u"] is True  # as planted
    assert (study / "results/report.html").exists()
