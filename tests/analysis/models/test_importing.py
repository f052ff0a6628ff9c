"""`howfar import predictions`, and sampling a map at the points."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from howfar.analysis.datasets.frames import Region
from howfar.analysis.models.sampling import MapError, sample
from support import change_setting, howfar, read_csv, refused


@pytest.fixture
def points(study):
    return read_csv(study / "stimuli/points.csv")


def saved(table, path):
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False)
    return path


def stored_values(study):
    return read_csv(next(study.glob("predictions/*/values.csv")))["value"]


def write_maps(folder, values):
    folder.mkdir()
    for image in ("0000", "0001", "0002"):
        np.save(folder / image, values)
    return folder


@given(st.integers(0, 10**6), st.integers(2, 50), st.integers(2, 50))
def test_sampling_equals_resizing_the_map_bilinearly(seed, rows, columns):
    values = np.random.default_rng(seed).choice([0.01, 80], (rows, columns))
    resized = torch.nn.functional.interpolate(torch.tensor(values)[None, None], (24, 37), mode="bilinear")[0, 0].numpy()
    y, x = np.mgrid[:24, :37].reshape(2, -1)
    np.testing.assert_allclose(sample(values, Region(0, 24, 0, 37), x, y), resized.ravel(), atol=1e-6)


def test_a_hole_spoils_only_the_samples_that_touch_it():
    values = np.array([[1, np.inf, 3, 4]], float)
    assert sample(values, Region(0, 1, 0, 4), np.array([0, 2, 3]), np.zeros(3)).tolist() == [1, 3, 4]
    assert np.isnan(sample(values, Region(0, 1, 0, 4), np.array([0.1, 1]), np.zeros(2))).all()
    with pytest.raises(MapError, match="outside"):
        sample(values, Region(0, 1, 0, 4), np.array([4]), np.zeros(1))


def test_the_true_depth_files_import_as_the_truth(study, frames, points):
    howfar("import", "predictions", study, frames / "depth", "--kind", "metric", "--depth-scale", 1000)
    assert stored_values(study).tolist() == points["truth_m"].tolist()


def test_a_smaller_map_of_part_of_the_picture(study, points, tmp_path):
    y, x = np.mgrid[10:230:2, 16:392:4]
    maps = write_maps(tmp_path / "maps", 1000 * (y + 0.5) + (x + 1.5))  # each cell holds the coordinates of its centre
    assert "Give --covers" in refused(study, "import", "predictions", study, maps, "--kind", "disparity")
    howfar("import", "predictions", study, maps, "--kind", "disparity", "--covers", "10:230,16:392")
    assert stored_values(study).tolist() == pytest.approx((1000 * points["y"] + points["x"]).tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Say what the maps"),
        (["--kind", "metric"], "about 1e+03 times the true distances"),
        (["--kind", "disparity"], "probably depth"),
        (["--kind", "depth", "--covers", "0:100,0:400"], "outside --covers"),
        (["--kind", "depth", "--covers", "0:400,0:240"], "rows and then columns"),
        (["--kind", "depth", "--model", "Human"], "cannot be named"),
    ],
)
def test_doubtful_maps_are_refused(study, frames, options, message):
    assert message in refused(study, "import", "predictions", study, frames / "depth", *options)


def test_faulty_maps_are_refused_by_name(study, tmp_path):
    maps = write_maps(tmp_path / "maps", np.ones((240, 400)))
    command = ("import", "predictions", study, maps, "--kind", "depth")
    assert "maps has one value at every point" in refused(study, *command)
    np.save(maps / "0000", np.array([{}]))
    assert "0000.npy cannot be read" in refused(study, *command)
    (maps / "0000.npy").unlink()
    assert "no map for 1 image: 0000" in refused(study, *command)
    Image.new("L", (400, 240)).save(maps / "0000.png")
    assert "like an 8-bit" in refused(study, *command)


def test_one_bad_model_in_a_table_imports_none(study, points, tmp_path):
    good = points.assign(model="good", kind="metric", value=points["truth_m"])
    table = saved(pd.concat([good, good[16:].assign(model="short")]), tmp_path / "m.csv")
    assert "short has no rows for 1 image: 0000" in refused(study, "import", "predictions", study, table)
    table = saved(pd.concat([good, good[:1].assign(value=1)]), tmp_path / "m.csv")
    assert "line 50: good already has another value" in refused(study, "import", "predictions", study, table)


def test_values_are_never_used_for_points_that_moved(study, frames):
    howfar("import", "predictions", study, frames / "depth", "--kind", "depth", "--model", "old")
    change_setting(study, "seed", 1)
    howfar("prepare", study, frames, "--depth-scale", 1000)
    howfar("simulate", study, "--participants", 9)
    assert "Left out: old has no value at 48 points" in howfar("score", study, "--no-report")
    assert "old" not in read_csv(study / "results/scores.csv")["model"].tolist()


def test_a_scale_meant_for_one_model_does_not_spoil_the_rest(study, points, tmp_path):
    both = [
        points.assign(model=name, kind="metric", value=points["truth_m"] * unit)
        for name, unit in (("m", 1), ("mm", 1000))
    ]
    command = ("import", "predictions", study, saved(pd.concat(both), tmp_path / "m.csv"), "--depth-scale", 1000)
    assert "m's values are about 0.001 times the true distances. They seem to be in metres already" in refused(
        study, *command
    )
    howfar(*command, "--model", "mm")
    assert stored_values(study).tolist() == pytest.approx(points["truth_m"].tolist())


def test_a_table_made_for_other_points_is_refused(study, points, tmp_path):
    table = saved(
        points.assign(model="m", kind="depth", value=points["truth_m"], x=points["x"] + 1), tmp_path / "m.csv"
    )
    assert "made for other points" in refused(study, "import", "predictions", study, table)
