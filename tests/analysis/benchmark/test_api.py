import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from howfar.analysis import Benchmark, UserError
from support import REPOSITORY, change_setting, contents, howfar, read_csv


@pytest.fixture
def benchmark(exported, many_frames):
    howfar("prepare", exported, many_frames)
    return Benchmark.load(exported)


def disparity(picture):
    return np.arange(picture.height)[:, None] + np.asarray(picture)[..., 0] / 4


class Net(torch.nn.Module):
    def forward(self, pixels):
        return torch.arange(pixels.shape[2])[:, None] + pixels[:, 0] * 255 / 4


def test_every_form_of_a_model_gets_the_commands_score_and_nothing_is_written(benchmark, exported, tmp_path):
    maps = {image: disparity(Image.open(path)) for image, path in benchmark.photographs.items()}
    points = benchmark.points
    values = np.array([maps[row.image][int(row.y), int(row.x)] for row in points.itertuples()])
    shuffled = points.assign(value=values).sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "values.csv")
    before = contents(exported)
    forms = [values, list(values), torch.tensor(values, requires_grad=True), shuffled, shuffled["value"], maps]
    forms += [shuffled.set_index(["image", "point"])["value"], disparity, Net(), tmp_path / "values.csv"]
    scores = [benchmark.score(form, kind="disparity", name="net") for form in forms]
    assert contents(exported) == before

    howfar("import", "predictions", exported, tmp_path / "values.csv", "--model", "net", "--kind", "disparity")
    howfar("score", exported, "--no-report")
    table = read_csv(exported / "results" / "scores.csv").query("condition == 'aligned' and role == 'model'")
    expected = table.set_index("model").loc["net"]
    for score in scores:
        for name in ("similarity", "similarity_normalised", "rmse_m", "abs_rel", "delta1"):
            assert getattr(score, name) == pytest.approx(expected[name], abs=1e-5)
        assert score.interval == pytest.approx((expected["similarity_low"], expected["similarity_high"]), abs=1e-5)
        assert score.rank == 1 + table["model"].tolist().index("net")
    score = scores[0]
    assert score.table.loc["aligned", "residual_r"] == pytest.approx(expected["residual_r"])
    assert score.per_image["similarity"].mean() == pytest.approx(expected["similarity"])
    assert f"{expected['similarity']:.3f} (95% interval" in repr(score)
    assert "simulated people" in repr(score)

    paired = read_csv(exported / "results" / "paired_tests.csv").query(
        "condition == 'aligned' and measure == 'similarity'"
    )
    test = paired.query("model == 'net' and against == 'simulated/A1'").iloc[0]
    assert score.compare(benchmark["simulated/A1"])[2:] == pytest.approx(
        tuple(test[["difference", "low", "high", "p"]])
    )


@pytest.mark.parametrize("kind", ["metric", "depth"])
def test_a_model_scored_alone_has_the_rows_that_it_gets_among_the_others(exported, kind):
    benchmark = Benchmark.load(exported)
    people = benchmark.reference["reference_m"]
    noise = np.random.default_rng(3).lognormal(0, 0.1, len(people))
    score = benchmark.score(people * noise, kind=kind, name="mine")
    score.save()
    howfar("score", exported, "--no-report")
    scores, components = (read_csv(exported / "results" / f"{name}.csv") for name in ("scores", "components"))

    def assert_same(found, written):
        columns = found.columns.drop(["note", "family"], errors="ignore")  # an empty text is read back as NaN
        pd.testing.assert_frame_equal(found[columns], written[columns], check_dtype=False, rtol=1e-4, atol=1e-9)

    assert_same(score.table, scores.query("model == 'mine'").set_index("condition"))
    assert_same(score.components, components.query("model == 'mine'").reset_index())
    for ranking in (score.ranking, Benchmark.load(exported).ranking):
        assert_same(ranking, scores.query("condition == 'aligned'").set_index("model"))
    assert 1e-6 < score.table.at["aligned", "similarity_curved_q"] < 0.5  # so that the correction shows


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda points: points["truth_m"], {}, 'kind="metric"'),
        (lambda points: Net, {"kind": "disparity"}, "Net is a class"),
        (lambda points: points["truth_m"], {"kind": "disparity"}, "probably depth"),
        (lambda points: points["truth_m"] * 1000, {"kind": "metric"}, "depth_scale=1000"),
        (lambda points: points["truth_m"].to_numpy()[1:], {"kind": "depth"}, "each of the 128 rows"),
        (lambda points: points["truth_m"][16:], {"kind": "depth"}, "no rows for 1 image: 0000"),
        (lambda points: points["truth_m"].set_axis(points.index + 1), {"kind": "depth"}, "index is not that of"),
        (lambda points: dict.fromkeys(points["image"], np.eye(9)), {"kind": "depth"}, 'covers="frame"'),
        (lambda points: "values.csv", {"kind": "Depth map"}, "not one of metric"),
        (lambda points: "values.csv", {"kind": "depth"}, "no file or folder"),
        (lambda points: points["truth_m"], {"kind": "metric", "depth_scale": 0}, "above 0"),
        (lambda points: points.assign(value=points["y"], x=0), {"kind": "depth"}, "made for other points"),
        (lambda points: [[1], [2, 3]], {"kind": "depth"}, "not an array of numbers"),
        (lambda points: {0: np.eye(9)}, {"kind": "depth"}, "no map for 8 images"),
    ],
)
def test_a_doubtful_model_is_refused_in_pythons_words(exported, make, options, message):
    benchmark = Benchmark.load(exported)
    with pytest.raises(UserError, match=message):
        benchmark.score(make(benchmark.points), **options)


def test_what_was_published_stays_as_it_was(exported):
    benchmark, before = Benchmark.load(exported), contents(exported)
    benchmark["simulated/A1"].save()
    with pytest.raises(UserError, match="a new name"):
        benchmark.score(benchmark.points["y"], "disparity", name="simulated/A1").save()
    assert contents(exported) == before
    change_setting(exported, "seed", 1)
    with pytest.raises(UserError, match="changed since it was exported"):
        Benchmark.load(exported)


def test_a_depth_map_among_the_photographs_does_not_stop_the_search(exported, many_frames, tmp_path):
    (folder := tmp_path / "copies").mkdir()
    shutil.copy(many_frames / "depth" / "0000.png", folder / "a.png")
    for path in (many_frames / "image").iterdir():
        shutil.copy(path, folder / f"copy-{path.name}")
    assert "Attached 8 photographs" in howfar("prepare", exported, folder)


def test_the_truth_has_no_similarity_and_no_rank(exported):
    benchmark = Benchmark.load(exported)
    score = benchmark.score(benchmark.points["truth_m"], "metric")
    assert (score.rank, score.rmse_m) == (None, pytest.approx(0))
    assert "undefined" in repr(score)


def test_a_study_whose_database_would_be_missed_is_refused(answered):
    with pytest.raises(UserError, match="howfar export"):
        Benchmark.load(answered)


@pytest.mark.slow
def test_importing_and_scoring_load_neither_torch_nor_flask(exported):
    code = (
        "import sys; from howfar.analysis import Benchmark; benchmark = Benchmark.load(sys.argv[1]);"
        "print(benchmark.score(-benchmark.points['y'], 'depth'), {'torch', 'flask', 'sqlalchemy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, exported], text=True).endswith("set()\n")


def test_the_manuals_examples_run(benchmark, exported, monkeypatch):
    page = (REPOSITORY / "docs" / "benchmarks.md").read_text(encoding="utf-8")
    monkeypatch.chdir(exported.rename(exported.with_name("kitti-humans")).parent)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names := {})
    assert isinstance(names["result"].ranking, pd.DataFrame)
    assert names["result"].plot("ranking")._repr_png_().startswith(b"\x89PNG")
    assert names["result"].name in Benchmark.load("kitti-humans").ranking.index


def test_a_benchmark_its_score_and_its_loss_can_be_sent_to_another_process(streets):
    values = streets.points["truth_m"].to_numpy() ** 0.5
    score, loss = streets.score(values, kind="depth"), streets.loss("similarity")
    benchmark, sent_score, sent_loss = pickle.loads(pickle.dumps((streets, score, loss)))
    assert benchmark.score(values, kind="depth").similarity == sent_score.similarity == score.similarity
    assert sent_loss(torch.tensor(values)).item() == pytest.approx(1 - score.similarity)
