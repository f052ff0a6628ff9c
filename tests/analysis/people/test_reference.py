"""The mean, median and scaled references, and intervals that cover new raters."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howfar.analysis.stats.averages import Groups, Ratings, group_medians
from oracle import random_answers, random_points, row, score
from support import configure, howfar, read_csv, refused


@pytest.fixture
def scaled_people():
    """Thirty people who share a pattern, each at a scale of their own."""
    rng = np.random.default_rng(0)
    points = random_points(rng, [16] * 12)
    answers = random_answers(rng, points, points["truth_m"] * rng.lognormal(0, 0.1, len(points)), people=30)
    answers["distance_m"] *= rng.lognormal(0, 0.3, 30).repeat(len(points))
    return points, answers


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_group_medians_equal_pandas(seed, raters):
    rng = np.random.default_rng(seed)
    answers = np.where(rng.random((raters, 5)) < 0.3, np.nan, rng.integers(1, 6, (raters, 5)))
    answers[0, 0], members = 3, rng.random((raters, 7)) < 0.5
    expected = [pd.DataFrame(answers[group]).median() for group in members.T]
    np.testing.assert_array_equal(group_medians(Ratings(np.arange(raters), answers), Groups(members)), expected)


@pytest.mark.parametrize("method", ["mean", "median", "scaled"])
def test_each_reference_equals_a_plain_loop(scaled_people, tmp_path, method):
    results = score(tmp_path, *scaled_people, {}, analysis__reference=method)
    kept = results.people.screening.kept.pivot(index=["image", "point"], columns="participant", values="distance_m")
    if method == "scaled":
        kept /= [np.exp(np.log(kept[name] / kept.drop(columns=name).median(axis=1)).median()) for name in kept]
    points = results.people.reference.points.set_index(["image", "point"])
    expected = kept.agg("median" if method == "median" else "mean", axis=1)[points.index]
    np.testing.assert_allclose(points["reference_m"], expected)
    rmse = ((expected - points["truth_m"]) ** 2).groupby("image").mean() ** 0.5
    assert row(results, "human", "absolute")["rmse_m"] == pytest.approx(rmse.mean())


def test_the_interval_of_peoples_scale_is_that_over_people_when_all_judge_every_image(scaled_people, tmp_path):
    results = score(tmp_path, *scaled_people, {})
    human, kept = row(results, "human", "absolute"), results.people.screening.kept
    personal = kept.groupby("participant")["distance_m"].mean()
    over_people = personal.sem() / personal.mean()
    assert np.log(human["scale_high"] / human["scale_low"]) == pytest.approx(2 * 2.05 * over_people, rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["median", "scaled"])
def test_an_export_keeps_its_reference(answered, tmp_path, method):
    study, export = shutil.copytree(answered, tmp_path / "study"), tmp_path / "export"
    configure(study, analysis__reference=method)
    howfar("export", study, export)
    for folder in (study, export):
        howfar("score", folder, "--no-report")
    ours, theirs = (read_csv(folder / "results/scores.csv") for folder in (study, export))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-9)
    by_mean = read_csv(answered.with_name("exported") / "scores.csv")
    assert abs(ours["rmse_m"][0] - by_mean["rmse_m"][0]) > 1e-4
    configure(export, analysis__reference="mean")
    assert "has changed since it was exported" in refused(export, "score", export)
