"""Every layout and format holds the same simulated room, written by the format's own library."""

import json
from importlib.metadata import EntryPoint

import h5py
import numpy as np
import OpenEXR
import pandas as pd
import pytest
import tifffile
from PIL import Image
from pycocotools import mask as coco
from scipy.io import savemat

from howfar.analysis.datasets import layouts
from howfar.analysis.datasets.frames import Dataset, Frame
from howfar.analysis.datasets.layouts import nyu
from howfar.analysis.datasets.loading import load
from howfar.analysis.datasets.maps import read_map, read_mask
from support import howfar, read_csv, refused

DRIVE = "2011_09_26_drive_0002_sync"
DIODE = "00019_00183_indoors_000_010"


def room(height=480, width=640):
    y, x = np.mgrid[:height, :width]
    colours = np.random.default_rng(0).integers(60, 200, (6, 10, 3), dtype=np.uint8)
    picture = np.asarray(Image.fromarray(colours).resize((width, height), Image.Resampling.BILINEAR))
    return picture, 2 + 4 * (1 - y / height) + x / width  # no two edges alike, so that any flip shows


RGB, DEPTH = room()
NYU_RGB = np.pad(RGB[7:-7, 7:-7], [(7, 7), (7, 7), (0, 0)], constant_values=255)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    elif isinstance(content, dict):
        with h5py.File(path, "w") as file:
            file.update(content)
    elif path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix == ".pfm":
        path.write_bytes(b"Pf\n%d %d\n-0.5\n" % content.shape[::-1] + content[::-1].astype("<f4").tobytes())
    elif path.suffix == ".exr":
        OpenEXR.File({}, {"Z": content.astype(np.float32)}).write(str(path))
    elif path.suffix == ".tiff":
        tifffile.imwrite(path, content)
    else:
        Image.fromarray(content).save(path)


def write(folder, files):
    for name, content in files.items():
        save(folder / name, content)
    return folder


def whole(units_per_metre, dtype=np.uint16):
    return np.round(DEPTH * units_per_metre).astype(dtype)


def hypersim():
    """A camera whose lens is shifted and tilted, as some of the scenes' are."""
    picture, depth = room(768, 1024)
    y, x = np.mgrid[:768, :1024]
    u, v = (x + 0.5) / 512 - 1, 1 - (y + 0.5) / 384
    ray = np.hypot(np.hypot(0.7 * u + 0.2, 0.45 * v - 0.2), ahead := 1.2 + 0.3 * v - 0.05 * u) / ahead
    columns = ",".join(f"M_cam_from_uv_{row}{column}" for row in range(3) for column in range(3))
    return {
        "ai_001_001/images/scene_cam_00_geometry_hdf5/frame.0000.depth_meters.hdf5": {"dataset": depth * ray},
        "ai_001_001/images/scene_cam_00_final_preview/frame.0000.tonemap.jpg": picture,
        "metadata_camera_parameters.csv": f"scene_name,{columns}\nai_001_001,0.7,0,0.2,0,0.45,-0.2,0.05,-0.3,-1.2\n",
    }


LAYOUTS = {
    f"{DRIVE}_0000000005": lambda: {
        f"2011_09_26/{DRIVE}/image_02/data/0000000005.png": RGB,
        f"val/{DRIVE}/proj_depth/groundtruth/image_02/0000000005.png": whole(256),
    },
    f"{DRIVE}_0000000005_cropped": lambda: {
        f"val_selection_cropped/image/{DRIVE}_image_0000000005_image_02.png": RGB,
        f"val_selection_cropped/groundtruth_depth/{DRIVE}_groundtruth_depth_0000000005_image_02.png": whole(256),
    },
    "00045": lambda: {"test/kitchen/rgb_00045.jpg": NYU_RGB, "test/kitchen/sync_depth_00045.png": whole(1000)},
    "kitchen_0028b_00045": lambda: {
        "sync/kitchen_0028b/rgb_00045.jpg": NYU_RGB,
        "sync/kitchen_0028b/sync_depth_00045.png": whole(1000),
    },
    "office_1": lambda: {
        "data/nyu2_train.csv": "data/nyu2_train/office/1.jpg,data/nyu2_train/office/1.png\r\n",
        "data/nyu2_train/office/1.jpg": NYU_RGB,
        "data/nyu2_train/office/1.png": whole(25.5, np.uint8),
    },
    "eigen_test_000": lambda: {"eigen_test_rgb.npy": NYU_RGB[None], "eigen_test_depth.npy": DEPTH[None]},
    "official_00001": lambda: {"val/official/00001.h5": {"rgb": NYU_RGB.transpose(2, 0, 1), "depth": DEPTH}},
    "desk_1.010": lambda: {
        "desk/rgb.txt": "# file: 'rgbd_dataset_freiburg1_desk.bag'\n"
        "1305031451.01 rgb/1.010.png\n1305031452.5 rgb/2.5.png",
        "desk/depth.txt": "1305031450.98 depth/other.png\n1305031451.02 depth/1.02.png\n",
        "desk/rgb/1.010.png": RGB,
        "desk/depth/1.02.png": whole(5000),
    },
    "kv2_kinect2data_0001": lambda: {
        "kv2/kinect2data/0001/scene.txt": "office",
        "kv2/kinect2data/0001/image/a.jpg": RGB,
        "kv2/kinect2data/0001/depth/a.png": (whole(1000) << 3) | (whole(1000) >> 13),
        "kv2/kinect2data/0001/depth_bfx/a.png": whole(1000),
    },
    DIODE: lambda: {
        f"indoors/scene_00019/scan_00183/{DIODE}.png": RGB,
        f"indoors/scene_00019/scan_00183/{DIODE}_depth.npy": np.where(DEPTH > 5, 1, DEPTH)[..., None],
        f"indoors/scene_00019/scan_00183/{DIODE}_depth_mask.npy": (DEPTH <= 5).astype(np.float32),
    },
    "Piano-perfect": lambda: {
        "Piano-perfect/im0.png": RGB,
        "Piano-perfect/disp0.pfm": 0.18 * 2800 / DEPTH - 30,
        "Piano-perfect/calib.txt": "cam0=[2800 0 320; 0 2800 240; 0 0 1]\ndoffs=30\nbaseline=180\n",
    },
    "ai_001_001_cam_00_0000": hypersim,
}


@pytest.fixture
def fresh(tmp_path):
    howfar("init", tmp_path / "study")
    return tmp_path / "study"


def prepared_points(study, source, *options):
    howfar("prepare", study, source, *options)
    return read_csv(study / "stimuli" / "points.csv")


def assert_true_to_the_room(points, tolerance=0.003):
    depth = room(points["height"][0], points["width"][0])[1]
    np.testing.assert_allclose(points["truth_m"], depth[points["y"], points["x"]], atol=tolerance)


@pytest.mark.parametrize("image", LAYOUTS)
def test_published_layouts_need_no_flags(fresh, tmp_path, image):
    points = prepared_points(fresh, write(tmp_path / "source", LAYOUTS[image]()))
    assert points["image"].tolist() == [image] * 16
    assert_true_to_the_room(points, 0.02 if image == "office_1" else 0.003)


def test_nyus_labelled_file_gives_the_raw_depth_of_the_test_frames(fresh, tmp_path):
    arrays = {
        "images": [NYU_RGB.T] * 3,
        "rawDepths": [DEPTH.T * 0.5, DEPTH.T, DEPTH.T * 0.5],
        "depths": [DEPTH.T + 1] * 3,
    }
    source = write(tmp_path / "source", {"nyu_depth_v2_labeled.mat": arrays})
    savemat(source / "splits.mat", {"testNdxs": [[2]], "trainNdxs": [[1], [3]]})
    points = prepared_points(fresh, source)
    assert set(points["image"]) == {"00001"}
    assert_true_to_the_room(points)
    assert np.array_equal(Image.open(fresh / "stimuli" / "images" / "00001.png"), NYU_RGB)


@pytest.mark.parametrize(
    ("folder", "nearest", "farthest"),
    [("middlebury", 2.0, 4.6), ("tum", None, None), ("sunrgbd", None, None)],
)
def test_real_frames_give_their_stated_range(shared, fresh, folder, nearest, farthest):
    if nearest is None:  # by the encoding that the data's README states
        stored = np.asarray(Image.open(next((shared / folder).glob("*depth.png"))))
        metres = stored / 5000 if folder == "tum" else ((stored >> 3) | (stored << 13)) / 1000
        nearest, farthest = metres[metres > 0].min(), metres.max()
    truth = prepared_points(fresh, shared / folder)["truth_m"]
    assert nearest - 0.05 <= truth.min() < truth.max() <= farthest + 0.05
    assert truth.max() - truth.min() > 0.5 * (min(farthest, 8) - nearest)
    if folder == "middlebury":
        depth = load(Frame(**vars(layouts.recognise(shared / folder).frames[0]) | {"units_per_metre": 1000}), "depth")[
            1
        ]
        assert (np.nanmin(depth), np.nanmax(depth)) == pytest.approx((2.0, 4.6), abs=0.06)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.png", whole(1000)),
        ("a.npy", DEPTH * 1000),
        ("a.pfm", DEPTH * 1000),
        ("a.exr", DEPTH * 1000),
        ("a.tiff", DEPTH * 1000),
        ("a.tiff", whole(1000, np.float32)),
        ("a.h5", {"normals": np.ones((480, 640, 3)), "maps/depth": DEPTH * 1000}),
    ],
)
def test_every_format_of_depth(fresh, tmp_path, name, content):
    source = write(tmp_path / "source", {"image/a.png": RGB, f"depth/{name}": content})
    assert "--depth-scale 1000  (millimetres): 2.01 to 7.00 m" in refused(fresh, "prepare", fresh, source)
    assert_true_to_the_room(prepared_points(fresh, source, "--depth-scale", 1000))


def test_a_manifest_brings_units_masks_scenes_and_range(tmp_path):
    y, x = np.mgrid[:480, :640]
    ray = np.sqrt((x - 320) ** 2 + (y - 240) ** 2 + 500**2) / 500
    manifest = (
        "My rooms\n\nPhoto;Depth;Mask;Scene;Depth scale;Distance;fx;fy;cx;cy\n"
        "one\\a.png;one\\z.png;left.png;first;1000;depth;500;500;320;240\n"
        "two/a.png;two/range.npy;;second;1,0;Range;500;500;320;240\n"
    )
    files = {"one/a.png": RGB, "two/a.png": RGB, "one/z.png": whole(1000), "two/range.npy": DEPTH * ray}
    source = write(tmp_path / "source", files | {"left.png": x < 320, "frames.csv": manifest})
    howfar("init", study := tmp_path / "study", "--set", "design.distance=range")
    points = prepared_points(study, source / "frames.csv", "--column", "image=Photo")
    np.testing.assert_allclose(points["truth_m"], (DEPTH * ray)[points["y"], points["x"]], atol=0.002)
    rightmost = points.groupby(["image", "scene"])["x"].max()
    assert rightmost["one_a", "first"] < 320 < rightmost["two_a", "second"]
    options = (source / "frames.csv", "--column", "image=Photo")
    assert 3.9 < prepared_points(study, *options, "--cap", 4.5)["truth_m"].max() <= 4.5
    assert "differs from --depth-scale" in refused(study, "prepare", study, *options, "--depth-scale", 256)


def test_a_users_own_points_with_depth_or_with_a_tape_measure(fresh, tmp_path):
    source = write(tmp_path / "source", {"image/007.png": RGB, "depth/007.npy": DEPTH})
    table = tmp_path / "points.xlsx"
    pd.DataFrame({"Image": "007.png", "X": [100, 300.4], "Y": [400, 50]}).to_excel(table, index=False)
    points = prepared_points(fresh, source, "--points", table, "--depth-scale", 1)
    assert points[["x", "y"]].to_numpy().tolist() == [[100, 400], [300, 50]]
    assert_true_to_the_room(points)

    save(table := tmp_path / "points.csv", "image,x,y,Tape (cm)\n007,100,400,250\n007,640,50,610\n")
    save(unmapped := tmp_path / "unmapped.csv", "image,x,y,Truth (cm)\n007,100,400,250\n")
    assert "--column truth_m=truth_cm" in refused(fresh, "prepare", fresh, source, "--points", unmapped)
    options = (source / "image", "--points", table, "--column", "truth_m=Tape (cm)")
    assert "line 3: x 640, y 50 is outside" in refused(fresh, "prepare", fresh, *options)
    save(table, table.read_text(encoding="utf-8").replace("640", "639"))
    assert prepared_points(fresh, *options)["truth_m"].tolist() == pytest.approx([2.5, 6.1])

    save(table, "image,x,y,truth_m,unit\n007,100,400,10,ft\n007,300,50,610,cm\n")
    assert prepared_points(fresh, *options[:3])["truth_m"].tolist() == pytest.approx([3.048, 6.1])
    save(table, "image,x,y,Distance (cm)\n007,100,400,250\n")
    assert "--column truth_m=distance_cm" in refused(fresh, "prepare", fresh, source, "--points", table)


@pytest.mark.parametrize("form", ["labels", "stack", "stack last", "folder", "coco"])
def test_segments_each_get_a_point_before_any_gets_two(fresh, tmp_path, form):
    y, x = np.mgrid[:480, :640]
    labels = np.where((x > 60) & (x < 380) & (y > 60) & (y < 380), 1 + (x - 60) // 80 + 4 * ((y - 60) // 80), 0)
    masks = [labels == label for label in range(1, 17)]
    coded = [coco.encode(np.asfortranarray(mask, np.uint8)) for mask in masks]
    files = {
        "labels": {"a.png": labels.astype(np.uint8)},
        "stack": {"a.npy": np.array(masks)},
        "stack last": {"a.npy": np.dstack(masks)},
        "folder": {f"a/{number}.png": mask for number, mask in enumerate(masks)},
        "coco": {
            "a.json": json.dumps([{"segmentation": each | {"counts": each["counts"].decode()}} for each in coded])
        },
    }
    source = write(tmp_path / "source", {"image/a.png": RGB, "depth/a.npy": DEPTH})
    points = prepared_points(fresh, source, "--depth-scale", 1, "--segments", write(tmp_path / "sam", files[form]))
    assert sorted(labels[points["y"], points["x"]]) == list(range(1, 17))


def test_a_reader_can_come_from_another_package(fresh, tmp_path, monkeypatch):
    def read(source):
        return Dataset("Our lab", [Frame("only", source / "p.png", source / "d.npy")], units_per_metre=1)

    monkeypatch.setattr(layouts, "our_lab", read, raising=False)
    point = EntryPoint("lab", f"{layouts.__name__}:our_lab", "howfar.layouts")
    monkeypatch.setattr(layouts, "entry_points", lambda group: [point] * (group == point.group))
    assert_true_to_the_room(prepared_points(fresh, write(tmp_path / "source", {"p.png": RGB, "d.npy": DEPTH})))


OWN_DRIVE = "2024_05_01_drive_0001_sync"
KITTIS_LENS = "P2: 721.5377 0 320 0 0 721.5377 240 0 0 0 1 0"
LOOKALIKES = {
    "KITTI folders": {"image/a.png": RGB, "depth/a.png": whole(1000), "calib/a.txt": KITTIS_LENS.replace("721", "500")},
    "KITTI raw": {
        f"{OWN_DRIVE}/image_02/data/0000000005.png": RGB,
        f"{OWN_DRIVE}/proj_depth/groundtruth/image_02/0000000005.png": whole(1000),
    },
    "KITTI selection": {
        f"image/{OWN_DRIVE}_image_0000000005_image_02.png": RGB,
        f"groundtruth_depth/{OWN_DRIVE}_groundtruth_depth_0000000005_image_02.png": whole(1000),
    },
    "Virtual KITTI": {
        "Scene01/clone/frames/rgb/Camera_0/rgb_00000.jpg": RGB,
        "Scene01/clone/frames/depth/Camera_0/depth_00000.png": whole(1000),
    },
    "BTS": {"rgb_00045.jpg": RGB, "sync_depth_00045.png": whole(1000)},
    "DenseDepth": {"00001_colors.png": RGB, "00001_depth.png": whole(1000)},
    "DenseDepth's stacks": {"eigen_test_rgb.npy": RGB[None], "eigen_test_depth.npy": DEPTH[None] * 1000},
    "FastDepth": {"00001.h5": {"rgb": RGB.transpose(2, 0, 1), "depth": whole(1000)}},
    "TUM, with a copied header": {
        "rgb.txt": "# file: 'rgbd_dataset_freiburg1_desk.bag'\n1700000000.1 rgb/a.png",
        "depth.txt": "1700000000.1 depth/a.png",
        "rgb/a.png": RGB,
        "depth/a.png": whole(1000),
    },
    "SUN RGB-D": {
        "realsense/1/scene.txt": "",
        "realsense/1/image/a.jpg": RGB,
        "realsense/1/depth/a.png": whole(125) * 8,
    },
    "DIODE": {"scan_1/a.png": RGB, "scan_1/a_depth.npy": DEPTH * 1000, "scan_1/a_depth_mask.npy": DEPTH > 0},
    "Middlebury": {
        "hall/im0.png": RGB,
        "hall/disp0.pfm": 0.18 * 500 / DEPTH,
        "hall/calib.txt": "cam0=[500 0 320; 0 500 240; 0 0 1]\ndoffs=0\nbaseline=180\n",
    },
}


@pytest.mark.parametrize("layout", LOOKALIKES)
def test_data_that_only_resemble_a_layout_get_none_of_its_constants(tmp_path, layout):
    dataset = layouts.recognise(write(tmp_path, LOOKALIKES[layout]))
    (frame,) = dataset.frames
    assert (dataset.layout, dataset.units_per_metre, dataset.cap_m) == ("Photographs with depth maps", None, np.inf)
    assert dataset.crop(480, 640) == (0, 480, 0, 640) and frame.units_per_metre is None
    assert frame.intrinsics is None or int(frame.intrinsics.fx) == 500  # only what the source itself states
    np.testing.assert_allclose(load(frame, "depth")[1], DEPTH * 1000, atol=4.1)


@pytest.mark.parametrize(("stored", "found"), [(256, 256), (100, None), (1000, None)])
def test_folders_of_kittis_photographs_get_its_unit_only_if_the_road_agrees(tmp_path, stored, found):
    road = 1.65 * 721.5 / np.maximum(np.arange(480)[:, None] - 240, 20) + np.zeros(640)
    files = {"image/a.png": RGB, "depth/a.png": (road * stored).astype(np.uint16), "calib/a.txt": KITTIS_LENS}
    dataset = layouts.recognise(write(tmp_path, files))
    assert (dataset.layout, dataset.units_per_metre) == ("KITTI folders", found)


def test_a_unit_that_contradicts_a_known_data_sets_is_used_only_if_the_user_insists(shared, tmp_path):
    howfar("init", study := tmp_path / "study")
    prepare = ("prepare", study, shared / "kitti", "--sample", 2, "--depth-scale")
    assert "depth scale is 256 and not 1000" in refused(study, *prepare, 1000)
    truths = []
    for options in ([256], [1000, "--trust", "all"]):
        howfar(*prepare, *options)
        truths.append(read_csv(study / "stimuli/points.csv")["truth_m"].median())
    assert truths[1] < truths[0] / 2


def test_ones_own_capture_in_tums_lists_keeps_its_unit_lens_and_frames(tmp_path):
    times = [0.1, 0.2, 0.2, 0.9]
    files = {f"rgb/rgb{n}.png": RGB for n in range(4)} | {f"d/d{n}.png": whole(1000 + 100 * n) for n in range(3)}
    files["rgb.txt"] = "".join(f"{time} rgb/rgb{n}.png\n" for n, time in enumerate(times))
    files["depth.txt"] = "".join(f"{time} d/d{n}.png\n" for n, time in enumerate(times[:3]))
    source = write(tmp_path / "mine", files | {"intrinsics.txt": "390 390 319.5 239.5"})
    howfar("init", study := tmp_path / "study", "--set", "design.distance=range")
    assert "do not say what unit" in refused(study, "prepare", study, source)
    assert "1 photograph with no depth of the same time: rgb3.png" in howfar(
        "prepare", study, source, "--depth-scale", 1000
    )
    points = read_csv(study / "stimuli/points.csv")
    depth = DEPTH[points["y"], points["x"]] * points["image"].map({"mine_rgb0": 1, "mine_rgb1": 1.1, "mine_rgb2": 1.2})
    ray = np.hypot(np.hypot(points["x"] - 319.5, points["y"] - 239.5), 390) / 390
    assert len(points) == 48
    np.testing.assert_allclose(points["truth_m"], depth * ray, atol=0.002)
    save(source / "depth.txt", "0.1 d/d0.png\n0.2 d/d1.png")
    assert "a time of its own" in refused(study, "prepare", study, source, "--depth-scale", 1000)


def test_a_training_frame_is_not_the_test_frame_of_the_same_number():
    assert (
        nyu.frame_in_line("/kitchen_0028b/rgb_00045.jpg /kitchen_0028b/sync_depth_00045.png") == "kitchen_0028b_00045"
    )
    assert nyu.frame_in_line("kitchen/rgb_00045.jpg kitchen/sync_depth_00045.png 518.8579") == "00045"


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ("500 500 320 240 0.1 0.2 0.01 0.01 0.3", "should hold either a camera matrix"),
        ("250 250 160 120", "does not fit"),
        ("500 500 240 320", "does not fit"),
        ("500 0.9 320 240", "does not fit"),
    ],
)
def test_intrinsics_of_another_picture_are_refused(tmp_path, camera, message):
    howfar("init", study := tmp_path / "study", "--set", "design.distance=range")
    source = write(tmp_path / "source", {"a.png": RGB, "intrinsics.txt": camera})
    save(table := tmp_path / "points.csv", "image,x,y,truth_m\na,100,400,2.5\n")
    assert message in refused(study, "prepare", study, source, "--points", table)
    save(source / "intrinsics.txt", "500 0 320\n0 500 240\n0 0 1")
    assert prepared_points(study, source, "--points", table)[["truth_m", "cx"]].to_numpy().tolist() == [[2.5, 320]]


@pytest.mark.parametrize("form", ["grey, opaque", "white, by opacity", "black, by opacity", "palette"])
def test_a_mask_is_read_as_it_looks(tmp_path, form):
    shape = (DEPTH > 4).astype(np.uint8) * 255
    channels = {
        "grey, opaque": [shape, shape | 255],
        "white, by opacity": [shape | 255] * 3 + [shape],
        "black, by opacity": [shape & 0] * 3 + [shape],
    }
    picture = Image.fromarray(np.dstack(channels[form]) if form in channels else 1 - shape // 255)
    if form == "palette":
        picture.putpalette([255, 255, 255, 0, 0, 0])
    picture.save(tmp_path / "mask.png")
    assert np.array_equal(read_mask(tmp_path / "mask.png"), DEPTH > 4)


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.int32, np.float32])
@pytest.mark.parametrize("order", "<>")
def test_a_compressed_tiff_in_either_byte_order(tmp_path, dtype, order):
    tifffile.imwrite(tmp_path / "a.tif", whole(1000, dtype), byteorder=order, compression="zlib")
    assert np.array_equal(read_map(tmp_path / "a.tif"), whole(1000))


def test_kittis_photographs_are_found_without_their_depth(tmp_path):
    write(tmp_path, {f"2011_09_26/{DRIVE}/image_02/data/0000000005.png": RGB})
    assert [frame.name for frame in layouts.recognise(tmp_path, allow_missing_depth=True).frames] == [
        f"{DRIVE}_0000000005"
    ]


def test_a_name_as_macos_spells_it_is_found_as_typed(fresh, tmp_path):
    stored, typed = "Ku\u0308che 1", "K\u00fcche 1"
    source = write(tmp_path / "source", {f"image/{stored}.png": RGB, f"depth/{stored}.npy": DEPTH})
    save(listing := source / "files.csv", f"image,depth\nimage/{typed}.png,depth/{typed}.npy")
    assert layouts.recognise(listing).frames[0].depth.is_file()
    save(split := tmp_path / "split.txt", typed)
    save(table := tmp_path / "table.csv", f"image,x,y,participant,distance_m\n{typed},100,400,a,3")
    save(points := tmp_path / "points.csv", f"image,x,y\n{typed},100,400")
    found = prepared_points(fresh, source, "--depth-scale", 1, "--split", split, "--points", points)
    assert found["image"].tolist() == [stored]
    assert "Imported 1 answer" in howfar("import", "responses", fresh, table)
    maps = write(tmp_path / "maps", {f"{typed}.npy": DEPTH})
    howfar("import", "predictions", fresh, maps, "--kind", "metric")
    assert read_csv(next(fresh.glob("predictions/*/values.csv")))["value"].item() == pytest.approx(DEPTH[400, 100])
