"""Maps as depth tools name and frame them. Each is 1.1 times the truth."""

import numpy as np
import pytest
from PIL import Image

from support import howfar, make_study, read_csv, refused, write_frames

METRIC = ["--kind", "metric", "--model", "m"]


def save(frames, folder, pattern, change=lambda z: z):
    for path in sorted(frames.glob("depth/*")):
        values, target = change(1.1 * np.asarray(Image.open(path)) / 1000), folder / pattern.format(path.stem)
        target.parent.mkdir(parents=True, exist_ok=True)
        np.save(target, values) if target.suffix == ".npy" else Image.fromarray(values).save(target)
    return folder


def preview(z):
    return np.dstack([z, z, 255 - z]).astype(np.uint8)


def assert_right(study):
    (values,), truth = map(read_csv, study.glob("predictions/*/values.csv")), read_csv(study / "stimuli/points.csv")
    assert values["value"].tolist() == pytest.approx((1.1 * truth["truth_m"]).tolist(), abs=0.005)


@pytest.mark.parametrize("pattern", ["{}_raw_depth_meter.npy", "npy/pred_{}.npy", "{}/depth.npy", "{}-dpt_384.npy"])
def test_maps_are_found_beside_previews_and_confidence(study, frames, tmp_path, pattern):
    folder = save(frames, tmp_path / "out", pattern)
    save(frames, folder, "{}.png", preview), save(frames, folder, "{}_conf.npy", np.sqrt)
    howfar("import", "predictions", study, folder, *METRIC)
    assert_right(study)


def test_two_sets_of_maps_need_a_pattern(study, frames, tmp_path):
    folder = save(frames, save(frames, tmp_path / "out", "{}.npy", np.sqrt), "{}_b.npy")
    assert "--pattern '{image}_b.npy'" in refused(study, "import", "predictions", study, folder, *METRIC)
    howfar("import", "predictions", study, folder, *METRIC, "--pattern", "{image}_b.npy")
    assert_right(study)


def test_a_stack_in_the_order_of_a_split(study, frames, tmp_path):
    maps = [np.load(path)[None] for path in sorted(save(frames, tmp_path / "out", "{}.npy").iterdir())]
    np.save(stack := tmp_path / "all.npy", [maps[2], maps[1] * 9, maps[0], maps[1]])
    (split := tmp_path / "split.txt").write_text("0002\nrgb/0000.png\n0001\n")
    assert "has 3 lines" in refused(study, "import", "predictions", study, stack, *METRIC, "--split", split)
    split.write_text("0002\nother\nrgb/0000.png\n0001\n")
    howfar("import", "predictions", study, stack, *METRIC, "--split", split)
    assert_right(study)


def test_the_advice_on_kittis_crop_and_unit_gives_the_right_values(tmp_path):
    frames = write_frames(tmp_path / "frames", 1, 1241, 370)
    study = make_study(tmp_path / "study", frames)
    folder = save(frames, tmp_path / "bts", "{}.png", lambda z: np.round(256 * z[18:, 12:1228]).astype(np.uint16))
    command = "import", "predictions", study, folder, *METRIC
    assert "give --covers kitti" in refused(study, *command)
    assert "--depth-scale 256" in refused(study, *command, "--covers", "kitti")
    assert "They fit --depth-scale 256" in refused(study, *command, "--covers", "kitti", "--depth-scale", 1000)
    howfar(*command, "--covers", "kitti", "--depth-scale", 1000, "--trust-scale")
    howfar(*command, "--covers", "kitti", "--depth-scale", 256)
    assert_right(study)


@pytest.mark.parametrize(
    ("covers", "part"), [("centre", np.s_[10:-10, 5:-5]), ("45:471,41:601", np.s_[45:471, 41:601])]
)
def test_the_advice_on_other_crops_gives_the_right_values(tmp_path, covers, part):
    frames = write_frames(tmp_path / "frames", 1, 640, 480)
    (points := tmp_path / "points.csv").write_text("image,x,y\n0000,60,50\n0000,590,460\n0000,300,200\n")
    howfar("init", study := tmp_path / "study")
    howfar("prepare", study, frames, "--depth-scale", 1000, "--points", points)
    command = "import", "predictions", study, save(frames, tmp_path / "out", "{}.npy", lambda z: z[part]), *METRIC
    assert f"give --covers {covers}" in refused(study, *command)
    howfar(*command, "--covers", covers)
    assert_right(study)
