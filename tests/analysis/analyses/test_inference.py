"""Paired tests, the artefact checks, sensitivity and the error space."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from howfar.analysis.analyses.results import score_study
from howfar.analysis.measures.paired import tests_of as paired_tests_of
from howfar.analysis.measures.similarities import SIMILARITY
from howfar.analysis.models.predictions import Prediction
from howfar.analysis.models.saving import save
from howfar.analysis.people.answers import Answers
from howfar.analysis.stats import error_space, noise
from howfar.analysis.stats.averages import by_group_size
from howfar.analysis.stats.bootstrap import ClusterBootstrap
from howfar.analysis.stats.grid import Grid
from howfar.analysis.stats.intervals import Resampled
from oracle import plain_partial_r, random_answers, random_points, row, score


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    rng = np.random.default_rng(3)
    points = random_points(rng, [16, 11] * 20)
    z, bias, machine = points["truth_m"], *rng.normal(0, 0.12, (2, len(points)))
    shares = {
        "alike": (1, 0, 0.05),
        "half": (0.5, 0, 0.1),
        "unrelated": (0, 0, 0.1),
        "a": (0, 0.3, 0.01),
        "b": (0, 0.3, 0.01),
    }
    models = {
        name: z * (1 + h * bias + m * machine + rng.normal(0, own, len(z))) for name, (h, m, own) in shares.items()
    }
    models["copy"] = models["half"]
    answers = random_answers(rng, points, z * (1 + bias), people=16, noise=0.2)
    answers = pd.concat([answers, random_answers(rng, points, z * 0 + 10, people=2).replace({"p00": "x", "p01": "y"})])
    results = score(
        tmp_path_factory.mktemp("study"), points, answers, {name: ("metric", v) for name, v in models.items()}
    )
    return points.assign(**models), answers, results


def mean_r(points, a, b):
    return np.mean(
        [plain_partial_r(a[at], b[at], points["truth_m"][at]) for at in points.groupby("image").indices.values()]
    )


def test_paired_tests_equal_a_paired_t_test(world):
    results = world[2]
    per_image = pd.DataFrame(results.aligned.likeness[SIMILARITY].per_image, columns=results.aligned.names)
    tests = results.paired.query("condition == 'aligned' and measure == 'similarity'").set_index(["model", "against"])
    expected, found = stats.ttest_rel(per_image["a"], per_image["unrelated"]), tests.loc["a", "unrelated"]
    assert (found["low"], found["high"]) == pytest.approx(expected.confidence_interval(), abs=0.01)
    assert found["p"] == pytest.approx(
        pingouin.ttest(per_image["a"], per_image["unrelated"], paired=True)["p_val"].item(), abs=0.03
    )
    assert len(tests) == 9 * 8 / 2
    assert (tests["q"] >= tests["p"]).all()
    assert (tests["q"] > tests["p"]).any()
    assert tests.loc["copy", "half"][["difference", "p"]].tolist() == pytest.approx([0, 1], abs=1e-3)


def test_each_model_is_tested_against_the_ceiling_and_the_baselines(world):
    results = world[2]
    tests = paired_tests_of(results.paired, "half")
    assert tests.loc["ceiling", "difference"] == pytest.approx(
        row(results, "half")["similarity"] - results.aligned.ceiling
    )
    assert tests.loc["alike", "difference"] < 0 < tests.loc["baseline/image-height", "difference"]
    assert (tests.loc[["ceiling", "alike", "baseline/compressed-truth", "baseline/image-height"], "q"] < 0.001).all()


@pytest.mark.parametrize("condition", ["aligned", "absolute"])
def test_shared_amplitude_and_residual_size_recover_what_was_planted(world, condition):
    found = world[2].ranking(condition).set_index("model").loc[["alike", "half", "unrelated"]]
    assert found["shared_amplitude"].tolist() == pytest.approx([1, 0.5, 0], abs=0.12)
    assert found["residual_size"].tolist() == pytest.approx([0.13, 0.117, 0.1], rel=0.12)


def test_variance_matching_equals_a_plain_solution_and_flatters_an_unrelated_model(world):
    rng = np.random.default_rng(0)
    grid = Grid(rng.uniform(2, 30, (1, 1, 16)))
    model, first, second = grid.linear.residual(rng.normal(0, [[1], [3], [3]], (1, 3, 16)))[0]
    share = max(np.roots([first @ first, 2 * model @ first, model @ model - first @ first]))
    found = noise.variance_matched_r(np.array([[model, 9 * model]]), np.array([[first, second]]))
    assert found[0] == pytest.approx(
        [np.corrcoef(model + share * first, second)[0, 1], np.corrcoef(model, second)[0, 1]]
    )

    unrelated = row(world[2], "a")
    assert abs(unrelated["similarity"]) < 0.15 < 0.5 < unrelated["variance_matched"]
    assert unrelated["variance_matched_shuffled"] == pytest.approx(unrelated["variance_matched"], abs=0.05)


def test_the_floor_curve_finds_an_exact_floor_and_stops_at_the_ceiling():
    own = np.array([0.015, 0.03, 0.06, 0.1])
    residuals = np.hypot(own, 0.02)
    r = 0.6 * own / residuals
    families = ClusterBootstrap.draw(np.arange(4), np.random.default_rng(0))
    exact = Resampled(r, np.zeros((100, 4)), np.full(4, 100))
    free, stopped = (
        noise.floor_curve(np.log(residuals), exact, residuals, ceiling, families) for ceiling in (9, 0.595)
    )
    assert (free.outcome, free.flattening_floor) == ("explained", pytest.approx(0.02, abs=2e-4))
    assert stopped.corrected.max() <= 0.595 and stopped.flattening_floor is None
    rising = noise.floor_curve(-np.log(residuals), exact, residuals, 9, families)
    assert (rising.outcome, rising.flattening_floor) == ("no decline", None)


def test_copies_and_the_truth_in_disguise_are_no_evidence(world, tmp_path):
    points, answers, _ = world
    models = {"half": points["half"], "same": 2 * points["half"], "oracle": points["truth_m"].round(3)}
    results = score(tmp_path, points.iloc[:, :8], answers, {name: ("depth", values) for name, values in models.items()})
    assert (results.not_counted, len(results.tradeoff.models)) == (["oracle", "same"], 1)


def test_each_variant_equals_scoring_that_way(world):
    points, answers, results = world
    found = results.sensitivity[1].query("model == 'half'").set_index("variant")["similarity_full"]
    usable = answers[answers["distance_m"] <= 120]
    everyone = points.join(usable.groupby(["image", "point"])["distance_m"].mean(), on=["image", "point"])["distance_m"]
    assert found["as scored"] == pytest.approx(row(results, "half")["similarity_full"])
    assert found["no fence"] == pytest.approx(mean_r(points, points["half"], everyone))
    assert found["median answer"] == pytest.approx(
        mean_r(points, points["half"], results.people.reference.points["median_m"])
    )
    by_raters = found[["1 rater per image", "3 raters per image", "10 raters per image", "as scored"]]
    assert (np.diff(by_raters) > 0).all()
    assert results.sensitivity[0].set_index("variant").loc["4% more sensor noise", "mean_change"] > 0.03


def test_reliability_runs_from_single_raters_up_to_the_halves(world):
    points, _, results = world
    table = results.reliability
    people = results.people.screening.kept.pivot(index=["image", "point"], columns="participant", values="distance_m")
    people = people.loc[pd.MultiIndex.from_frame(points[["image", "point"]])].to_numpy().T
    one_against_one = np.mean([mean_r(points, a, b) for a, b in combinations(people, 2)])
    assert table["raters"].tolist() == list(range(1, len(people) // 2 + 1))
    assert table["reliability"].is_monotonic_increasing
    ends = [one_against_one, row(results, "human")["similarity"]]
    assert table["reliability"].iloc[[0, -1]].tolist() == pytest.approx(ends, abs=0.03)


def test_group_means_step_over_gaps():
    np.testing.assert_array_equal(
        by_group_size(np.array([[np.nan, 1], [2, 3], [4, 8]]), 3), [[2, 1], [3, 2], [np.nan, 4]]
    )


def test_people_who_share_nothing_have_no_reliability(tmp_path):
    rng = np.random.default_rng(0)
    points = random_points(rng, [16] * 60)
    results = score(tmp_path, points, random_answers(rng, points, points["truth_m"]), {})
    human = row(results, "human")
    assert human["similarity_low"] < 0 < human["similarity_high"] and abs(human["similarity"]) < 0.08
    assert results.reliability["low"].max() < 0 < results.reliability["high"].min()


def test_the_error_space_and_the_accurate_third(world, tmp_path):
    points, _, results = world
    six = {name: ("depth", points[name]) for name in ("a", "b", "alike", "half", "unrelated")} | {
        "y": ("depth", points["alike"] ** 2)
    }
    assert results.space.matrix.loc["a", "half"] == pytest.approx(mean_r(points, points["a"], points["half"]))
    assert results.space.matrix.loc["human", "half"] == pytest.approx(row(results, "half")["similarity_full"])
    cluster = results.space.tables()["error_space"].set_index("model")["cluster"]
    assert cluster["a"] == cluster["b"] != cluster["alike"] == cluster["human"]
    third = score(tmp_path, points.iloc[:, :8], world[1], six).accurate_third
    assert sorted(third["models"]) == ["a", "b"]
    assert third["with_each_other"] == pytest.approx(mean_r(points, points["a"], points["b"]))
    assert third["p"] < 0.001


def test_the_map_keeps_distances_that_lie_in_a_plane():
    angles = np.array([0, 0.2, 0.3, 2, 2.1])
    r = np.cos(angles[:, None] - angles)
    embedding = error_space.embed(r)
    np.testing.assert_allclose(squareform(pdist(embedding.coordinates)), np.sqrt(2 - 2 * r), atol=1e-7)
    assert pd.factorize(embedding.clusters)[0].tolist() == [0, 0, 0, 1, 1]


def test_mantel_equals_the_exact_test_and_spearman_equals_scipy():
    rng = np.random.default_rng(0)
    coordinates = rng.normal(size=(6, 2))
    a, b = squareform(pdist(coordinates)), squareform(pdist(coordinates + rng.normal(size=(6, 2))))
    every = [np.corrcoef(squareform(a), squareform(b[np.ix_(order, order)]))[0, 1] for order in permutations(range(6))]
    assert error_space.mantel(a, b, rng) == pytest.approx((every[0], np.mean(np.array(every) >= every[0])), abs=0.015)
    assert error_space.spearman_r(a.ravel(), b.ravel()) == pytest.approx(stats.spearmanr(a.ravel(), b.ravel())[0])


def test_simulated_models_give_way_in_a_real_study(world, tmp_path):
    points, answers, _ = world
    study = score(tmp_path, points.iloc[:, :8], answers, {}).people.view.study

    def scored(simulated_people):
        results = score_study(study, Answers(answers, simulated=simulated_people))
        return [each.model for each in results.predictions], len(results.refused)

    save(study.control, Prediction.at(points, points["half"].to_numpy(), "rehearsal", "depth", {}, simulated=True))
    assert scored(simulated_people=False) == (["rehearsal"], 0)
    save(study.control, Prediction.at(points, points["alike"].to_numpy(), "real", "depth", {}))
    assert scored(simulated_people=True) == (["real", "rehearsal"], 0)
    assert scored(simulated_people=False) == (["real"], 1)
