from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from howfar.analysis.io.messages import UserError
from howfar.analysis.measures.similarities import SIMILARITY
from howfar.analysis.stats.correlation import ceiling, partial_r
from howfar.analysis.stats.grid import Grid
from howfar.analysis.stats.halves import draw_splits
from oracle import plain_partial_r, random_answers, random_points, row, score


def one_image(*rows):
    return [np.asarray(values, float)[None, None] for values in rows]


@pytest.fixture
def world():
    """Images of unequal size, and people who share a bias."""
    rng = np.random.default_rng(1)
    points = random_points(rng, [16, 9, 6, 16, 12, 16, 7, 16])
    pattern = points["truth_m"] * rng.lognormal(0, 0.15, len(points))
    return rng, points, pattern, random_answers(rng, points, pattern)


def test_partial_r_equals_ppcor():
    x, y, z = one_image(
        [7, 15, 19, 15, 21, 22, 57, 15, 20, 18],
        [0, 0.964, 0, 0, 0.921, 0, 0, 1.006, 0, 1.011],
        [9, 2, 3, 4, 1, 3, 1, 3, 6, 1],
    )
    assert partial_r(Grid(z).linear, x, y).item() == pytest.approx(-0.671508618, abs=1e-9)


@given(st.integers(0, 10**6), st.integers(6, 40), st.sampled_from([1e-9, 1, 1e9]))
def test_partial_r_equals_pingouin_at_any_scale(seed, size, scale):
    table = pd.DataFrame(np.random.default_rng(seed).uniform(1, 50, (size, 3)), columns=["a", "b", "z"])
    a, b, z = one_image(table["a"] * scale, table["b"], table["z"])
    assert partial_r(Grid(z).linear, a, b).item() == pytest.approx(
        pingouin.partial_corr(table, "a", "b", "z")["r"].item()
    )


def test_every_split_halves_the_people():
    splits = draw_splits(11, 200, np.random.default_rng(0))
    assert set(splits.sum(0)) == {5}
    assert len(np.unique(splits, axis=1).T) > 100


def test_similarity_equals_a_plain_loop_over_the_same_splits(world, tmp_path):
    rng, points, pattern, answers = world
    answers = answers.sample(frac=0.4, random_state=0)  # so that some halves miss points
    points["model"] = pattern * rng.lognormal(0, 0.1, len(points))
    results = score(tmp_path, points.drop(columns="model"), answers, {"m": ("metric", points["model"])})

    kept, scored = results.people.screening.kept, points.merge(results.people.reference.points[["image", "point"]])
    people, rows = np.array(sorted(set(kept["participant"]))), []
    for in_first in results.by_condition["absolute"].split_half.in_first_half.T:
        means = kept.groupby([kept["participant"].isin(people[in_first]).rename("half"), "image", "point"])[
            "distance_m"
        ].mean()
        for image, at in scored.join(means.unstack("half").set_axis(["a", "b"], axis=1), on=["image", "point"]).groupby(
            "image"
        ):
            if at[["a", "b"]].notna().all(axis=None):
                with_model = np.mean([plain_partial_r(at["model"], at[half], at["truth_m"]) for half in "ab"])
                rows.append((image, with_model, plain_partial_r(at["a"], at["b"], at["truth_m"])))
    assert 0 < len(rows) < 40 * scored["image"].nunique()
    expected = pd.DataFrame(rows).groupby(0).mean().mean()
    assert [row(results, name, "absolute")["similarity"] for name in ("m", "human")] == pytest.approx(expected.tolist())


def test_the_human_row_equals_a_plain_loop(world, tmp_path):
    _, points, _, answers = world
    results = score(tmp_path, points, answers, {}, analysis__splits=3)
    table = results.people.screening.kept.pivot(index=["image", "point"], columns="participant", values="distance_m")
    table = table.loc[pd.MultiIndex.from_frame(points[["image", "point"]])].to_numpy()
    z, u, v = points["truth_m"], (points["x"] + 0.5) / 640 - 0.5, 0.5 - (points["y"] + 0.5) / 480
    design, images = np.column_stack([z, u, v, np.ones(len(z))]), points.groupby("image").indices.values()
    rows = []
    for first in results.by_condition["absolute"].split_half.in_first_half.T:
        a, b = table[:, first].mean(1), table[:, ~first].mean(1)
        fits = [np.array([np.linalg.lstsq(design[at], half[at])[0] for at in images]) for half in (a, b)]
        rows.append(
            {
                "similarity_pooled": plain_partial_r(a, b, z),
                "similarity_curved": np.mean(
                    [plain_partial_r(a[at], b[at], z[at], z[at] ** 0.5, np.log(z[at])) for at in images if len(at) >= 8]
                ),
                "residual_r": np.mean([plain_partial_r(a[at], b[at], z[at], u[at], v[at]) for at in images]),
                "scale_r": np.corrcoef(fits[0][:, 0], fits[1][:, 0])[0, 1],
                "shear_y_r": np.corrcoef(fits[0][:, 2], fits[1][:, 2])[0, 1],
            }
        )
    expected = pd.DataFrame(rows).mean()
    assert row(results, "human", "absolute")[expected.index].tolist() == pytest.approx(expected.tolist())


def test_compression_and_ordinal_accuracy(world, tmp_path):
    _, points, pattern, answers = world
    models = {"power": ("metric", 2 * points["truth_m"] ** 0.7), "seen": ("metric", pattern)}
    results = score(tmp_path, points, answers, models)
    assert row(results, "power", "absolute")[["compression", "ordinal_accuracy"]].tolist() == pytest.approx([0.7, 1])
    z = points["truth_m"]
    in_order = [
        np.mean([(pattern[i] < pattern[j]) == (z[i] < z[j]) for i, j in combinations(at, 2)])
        for at in points.groupby("image").indices.values()
    ]
    assert row(results, "seen", "absolute")["ordinal_accuracy"] == pytest.approx(np.mean(in_order))


def test_a_planted_shear_is_recovered_with_its_sign(world, tmp_path):
    _, points, _, answers = world
    sheared = 0.8 * points["truth_m"] + 2 * (points["x"] + 0.5) / 640 - 3 * (points["y"] + 0.5) / 480 + 4
    parts = score(tmp_path, points, answers, {"m": ("metric", sheared)}).components
    parts = parts.query("model == 'm' and condition == 'absolute'").set_index("component")
    assert parts["mean_coefficient"][:4].tolist() == pytest.approx([0.8, 2, 3, 3.5])
    assert parts["error_share"].sum() == pytest.approx(1)
    assert parts.loc["residual", "error_share"] == pytest.approx(0, abs=1e-12)
    assert parts["r"].isna().all()  # the same coefficients in every image, and nothing left over


@pytest.mark.parametrize(
    ("kind", "transform"),
    [("metric", lambda z: z), ("depth", lambda z: 2 * z + 1), ("disparity", lambda z: (3 / z + 0.2).astype("float32"))],
)
def test_a_perfect_model_has_no_error_and_no_similarity(world, tmp_path, kind, transform):
    _, points, _, answers = world
    perfect = row(score(tmp_path, points, answers, {"m": (kind, transform(points["truth_m"]))}), "m")
    assert perfect["rmse_m"] == pytest.approx(0, abs=1e-5)
    assert perfect.filter(regex="^similarity|_r$").isna().all()
    assert "linear function of the truth" in perfect["note"]


@pytest.mark.parametrize(("kind", "power", "likely"), [("depth", -1, "disparity"), ("disparity", 1, "depth")])
def test_a_wrong_kind_is_refused_and_the_others_are_scored(world, tmp_path, kind, power, likely):
    _, points, pattern, answers = world
    results = score(tmp_path, points, answers, {"wrong": (kind, pattern**power), "right": ("depth", pattern)})
    assert f"probably {likely}" in results.refused[0]
    assert set(results.scores.query("role == 'model'")["model"]) == {"right"}


def test_disparity_is_floored_at_the_far_limit_and_counted(world, tmp_path):
    _, points, _, answers = world
    disparity = -points["truth_m"]  # so bent that its fit to 1/z crosses zero
    results = score(tmp_path, points, answers, {"m": ("disparity", disparity)})
    fits = [
        np.polyval(np.polyfit(disparity[at], 1 / points["truth_m"][at], 1), disparity[at])
        for at in points.groupby("image").indices.values()
    ]
    assert row(results, "m")["points_floored"] == (np.concatenate(fits) < 1 / 120).sum() > 0
    assert results.by_condition["aligned"].values[:, 1].max() == pytest.approx(120)


@pytest.mark.parametrize("kind", ["metric", "depth", "disparity"])
def test_a_range_study_turns_true_depth_into_true_range(world, tmp_path, kind):
    _, points, _, answers = world
    points = points.assign(fx=500.0, fy=500.0, cx=320.0, cy=240.0)
    depth = points["truth_m"] / np.sqrt(1 + ((points["x"] - 320) / 500) ** 2 + ((points["y"] - 240) / 500) ** 2)
    values = {"metric": depth, "depth": 2 * depth + 7, "disparity": 3 / depth + 0.2}[kind]
    results = score(tmp_path, points, answers, {"m": (kind, values)}, design__distance="range")
    assert results.scores.query("model == 'm'")["rmse_m"].max() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("scenes", [3, 9, 36])
def test_intervals_are_t_intervals_over_scenes(tmp_path, scenes):
    rng = np.random.default_rng(2)
    points = random_points(rng, [8] * 36)
    points["scene"] = (points["image"].astype(int) % scenes).astype(str)
    pattern = points["truth_m"] * rng.lognormal(0, 0.15, len(points))
    results = score(tmp_path, points, random_answers(rng, points, pattern), {})
    split_half = results.by_condition["aligned"].split_half
    values = split_half.pattern(SIMILARITY).agreement[:, 0]
    values = values.reshape(-1, scenes).mean(0)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    over_images = replace(results.aligned.similarity, raters=None)
    assert 2 * over_images.margin[0] == pytest.approx(expected.high - expected.low)


def test_there_is_no_ceiling_without_agreement():
    assert ceiling(0.61) == pytest.approx(0.781, abs=1e-3)
    assert np.isnan([ceiling(0), ceiling(-0.9), ceiling(np.nan)]).all()


def test_one_person_cannot_be_split(world, tmp_path):
    _, points, _, answers = world
    with pytest.raises(UserError, match="Too few answers to score"):
        score(tmp_path, points, answers[answers["participant"] == "p00"], {})


def test_the_order_of_rows_changes_nothing(world, tmp_path):
    _, points, pattern, answers = world
    first = score(tmp_path / "a", points, answers, {"m": ("depth", pattern)})
    second = score(tmp_path / "b", points, answers.sample(frac=1, random_state=1), {"m": ("depth", pattern)})
    pd.testing.assert_frame_equal(first.scores, second.scores)
    assert first.people.record()["sha256"] == second.people.record()["sha256"]


@pytest.mark.parametrize("flat", ["truth_m", "distance_m"])
def test_an_image_with_one_true_distance_or_one_answer_adds_no_rounding_error(world, tmp_path, flat):
    _, points, pattern, answers = world
    image, found = points["image"].iloc[0], []
    for number, level in enumerate((7.3, 7.3 + 1e-12)):
        tables = [
            each.assign(**{flat: each[flat].mask(each["image"] == image, level)}) if flat in each else each
            for each in (points, answers)
        ]
        scores = score(tmp_path / str(number), *tables, {"m": ("depth", pattern)}).scores
        found.append(
            scores[
                ["compression", "compression_low", "compression_high"] if flat == "truth_m" else ["variance_matched"]
            ]
        )
    pd.testing.assert_frame_equal(*found, atol=1e-6)
    assert found[0].abs().max(axis=None) < 2
