import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.data import stereo_motorcycle

from support import change_setting, howfar, make_study, query, read_csv, refused, serving

FRAME = ["--covers", "frame"]
REAL_MODELS = {
    "meter_xxs_kitti": ["--kind", "metric", "--depth-scale", 10, *FRAME],
    "meter_xxs_nyu": ["--kind", "metric", "--depth-scale", 100, *FRAME],
    "rtmonodepth_s_ms": ["--kind", "disparity", *FRAME],
    "upydnet_kitti": ["--kind", "disparity", *FRAME],
    "upydnet_nyu": ["--kind", "disparity", *FRAME],
    "pydnet": ["--kind", "depth", *FRAME],
    "lee2019": ["--kind", "metric", "--depth-scale", 6553.5, "--covers", "44:471,40:601"],
}


@pytest.mark.parametrize(("data", "best"), [("kitti", "meter_xxs_kitti"), ("nyu", "lee2019")])
def test_from_real_frames_to_a_ranking_of_real_models(shared, tmp_path, data, best):
    howfar("init", tmp_path, "--preset", data, "--set", "design.raters_per_image=8")
    howfar("prepare", tmp_path, shared / data)
    with serving(tmp_path) as server:
        assert "Stopped early" in howfar("simulate", tmp_path, "--participants", 100, "--url", server.url)
    for maps in (shared / "predictions" / data).iterdir():
        howfar("import", "predictions", tmp_path, maps, *REAL_MODELS[maps.name])
    assert "simulated participants" in howfar("score", tmp_path)

    scores = read_csv(tmp_path / "results/scores.csv")
    models = scores.query("role == 'model'").set_index(["condition", "model"]).sort_index()
    assert len(models.loc["aligned"]) == 6
    assert models.loc["aligned"]["rmse_m"].idxmin() == best
    assert models.loc["absolute", best]["abs_rel"] < 0.2
    assert scores.query("model == 'human'")["similarity"].min() > 0.6
    report = (tmp_path / "results/report.html").read_text()
    assert "The people in this report are simulated" in report
    assert not re.search(r'(src|href)="(?!data:|#)', report)
    assert {path.suffix for path in (tmp_path / "results/figures").iterdir()} == {".svg", ".pdf"}

    howfar("score", tmp_path, "--no-report")
    assert read_csv(tmp_path / "results/scores.csv").equals(scores)
    assert not (tmp_path / "results/report.html").exists()


@pytest.fixture
def unpacked_wheel(tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "build", "node_modules", "*.egg-info")
    source = shutil.copytree(Path(__file__).parents[2], tmp_path / "source", ignore=ignored)
    building = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-index", source]
    subprocess.run(building, cwd=tmp_path, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site := tmp_path / "site", "zip")
    for folder in ("analysis", "app", "experiments", "static"):
        ours, packed = (
            {path.relative_to(root) for path in root.rglob("*")} for root in (source / folder, site / "howfar" / folder)
        )
        assert packed == ours
    return site


def test_the_demo_runs_from_a_wheel_without_torch_or_a_utf8_locale(tmp_path, unpacked_wheel):
    program = (
        "import sys, warnings; warnings.filterwarnings('error', category=EncodingWarning, module='howfar');"
        "from howfar.app import cli; cli.main(standalone_mode=False);"
        "assert 'torch' not in sys.modules and cli.__file__.startswith(sys.path[1])"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONWARNDEFAULTENCODING": "1"}
    environment = os.environ | locale | {"PYTHONPATH": str(unpacked_wheel)}
    subprocess.run([sys.executable, "-c", program, "demo", "--no-serve"], cwd=tmp_path, env=environment, check=True)
    study = tmp_path / "demo"
    photograph, _, disparity = stereo_motorcycle()
    corner = read_csv(study / "stimuli/points.csv").query("image == 'motorcycle-01'")
    assert np.array_equal(np.asarray(Image.open(study / "stimuli/images/motorcycle-01.png")), photograph[:330, :540])
    np.testing.assert_allclose(
        corner["truth_m"], 0.193001 * 994.978 / (disparity[corner["y"], corner["x"]] + 31.086), 1e-6
    )
    models = read_csv(study / "results/scores.csv").query("role == 'model'")
    assert models["simulated"].all()
    assert json.loads((study / "results/tradeoff.json").read_text())["inverse_u"] is True  # as planted
    assert (study / "results/report.html").exists()


def test_a_missing_extra_is_named(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert '-m pip install "howfar[models]"' in refused(study, "predict", study, "small")


def test_the_demo_leaves_a_real_study_alone(study):
    assert "not a demo" in refused(study, "demo", study, "--no-serve")


def test_careless_simulated_people_are_screened_out(study):
    change_setting(study, "raters_per_image", 40)
    howfar("simulate", study, "--participants", 60, "--careless", 0.15)
    howfar("screen", study)
    people = read_csv(study / "results/participants.csv")
    careless = ~(people["agreement"] > 0.6)
    assert 3 <= careless.sum() <= 18
    assert not people["kept"][careless].any()
    assert people["kept"][~careless].mean() > 0.9


def test_people_who_drop_out_are_stored_but_not_scored(study):
    howfar("simulate", study, "--participants", 20, "--dropout", 0.4)
    status = json.loads(howfar("status", study, "--json"))
    howfar("screen", study)
    assert 5 < status["participants_finished"] == len(read_csv(study / "results/participants.csv")) < 20
    assert status["answers"] == len(query(study, "SELECT * FROM answers WHERE phase = 'test'"))
    assert status["answers"] > 32 * status["participants_finished"]


def test_a_second_simulation_fills_the_places_that_the_first_left_unfinished(study):
    howfar("simulate", study, "--participants", 99, "--dropout", 1)
    howfar("simulate", study, "--participants", 99)
    status = json.loads(howfar("status", study, "--json"))
    assert status["raters_per_image"]["min"] >= status["raters_wanted"]


def test_simulating_against_another_study_or_no_server(study, frames, tmp_path):
    other = make_study(tmp_path / "other", frames)
    howfar("simulate", other, "--participants", 1)
    with serving(study) as server:
        assert "is not serving" in refused(other, "simulate", other, "--participants", 1, "--url", server.url)
    assert "No howfar server answers" in refused(other, "simulate", other, "--participants", 1, "--url", server.url)
    assert query(study, "SELECT * FROM visits").empty
    assert (other / "secret").stat().st_mode & 0o077 == 0


def test_steps_out_of_order_say_what_comes_first(study, tmp_path):
    assert "Make one with `howfar init" in refused(study, "score", tmp_path)
    assert "Nobody has finished" in refused(study, "score", study)
    howfar("init", tmp_path / "bare")
    assert "Run `howfar prepare" in refused(study, "serve", tmp_path / "bare", "--port", 0)
    assert json.loads(howfar("status", tmp_path / "bare", "--json"))["answers"] == 0


def test_a_taken_port_or_a_missing_picture_stops_the_server(study):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in refused(study, "serve", study, "--port", taken.getsockname()[1])
    (study / "stimuli/images/0001.png").unlink()
    assert "0001.png is missing or has changed" in refused(study, "serve", study, "--port", 0)


def test_help_loads_nothing_heavy():
    program = (
        "import sys, howfar.app.cli; print(sorted({'numpy', 'flask', 'sqlalchemy', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
