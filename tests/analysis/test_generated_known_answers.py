"""Generated studies of simulated people score as an independent oracle says they should. Needs no outside data."""

import json
import shutil
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import known_oracle as oracle
from known_resampling import bootstrap_widths, half_against_half, split_similarities
from known_study import CARELESS, FEET_PER_METRE, MAX_M, pooled_study, study_of_images
from support import configure, howfar, read_csv

pytestmark = pytest.mark.slow

EXACT = 1e-9
SPLITS = 1000  # howfar's
SEEDS = 16  # the oracle's
ACCURACY = ["rmse_m", "rmse_common_m", "abs_rel", "delta1", "compression", "scale", "ordinal_accuracy"]
# These baselines have nothing left once the fit has taken out √z, or the height in the picture.
UNDEFINED = {
    "baseline/compressed-truth": ["similarity_curved"],
    "baseline/image-height": ["scale_r", "shear_x_r", "residual_r"],
}


class Scored:
    """A generated study, what howfar made of it, and what the oracle does."""

    def __init__(self, given, folder):
        self.given, self.study = given, folder / "study"
        answers, predictions = given.write(folder)
        howfar("init", self.study, f"--set=scale.max_m={MAX_M}", f"--set=analysis.splits={SPLITS}")
        howfar("import", "responses", self.study, answers, "--simulated")
        howfar("import", "predictions", self.study, predictions, "--simulated")
        howfar("score", self.study, "--no-report")
        self.scores = self.table("scores").set_index(["model", "condition"]).sort_index()
        self.images = oracle.scored_images(given)
        self.estimates = oracle.estimates(given, self.images)

    def table(self, name):
        return read_csv(self.study / "results" / f"{name}.csv")

    @cached_property
    def expected(self):
        scores = oracle.exact_scores(self.given, self.images).rename_axis(["model", "condition"]).sort_index()
        for name, columns in UNDEFINED.items():
            scores.loc[name, scores.columns.intersection(columns)] = np.nan
        return scores

    def models(self, condition):
        return {name: values for (name, at), values in self.estimates.items() if at == condition and name != "human"}


class Seeds:
    """What the oracle finds with random splits of its own, from each of several seeds."""

    def __init__(self, find, splits):
        self.splits = splits
        self.results = pd.DataFrame([find(np.random.default_rng(seed), splits) for seed in range(SEEDS)])

    def approx(self, key, at_most):
        """Allow 5 standard errors, which chance exceeds twice in 10,000 times (t, with 15 degrees of freedom).

        Both howfar's mean over its splits and the oracle's mean over its seeds have an error.
        """
        tolerance = 5 * self.results[key].std() * np.sqrt(self.splits / SPLITS + 1 / SEEDS)
        assert tolerance < at_most, "too loose to show anything"
        return pytest.approx(self.results[key].mean(), abs=tolerance)


@pytest.fixture(scope="module")
def by_image(tmp_path_factory):
    return Scored(study_of_images(), tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    return Scored(pooled_study(), tmp_path_factory.mktemp("pooled"))


@pytest.fixture(params=["by_image", "pooled"])
def scored(request):
    return request.getfixturevalue(request.param)


def assert_equal(found, expected):
    """The same rows, and the same value in each of the expected columns."""
    found, expected = found[expected.columns].sort_index(), expected.sort_index()
    pd.testing.assert_frame_equal(found, expected, atol=EXACT, rtol=0, check_dtype=False, check_names=False)


def assert_screened_as(study, expected, threshold):
    found = read_csv(study / "results/participants.csv").set_index("participant").loc[expected.index]
    assert_equal(found, expected[["agreement", "kept"]])
    assert found["reason"].isna().tolist() == expected["kept"].tolist()
    assert not found["pending"].any()
    # The median of an even number of ratios lies between the middle two. Of an odd number, these are the same ratio.
    found, expected = found[expected["scale"].notna()], expected.dropna()
    assert found["scale"].between(expected["lower_middle_ratio"] - EXACT, expected["upper_middle_ratio"] + EXACT).all()
    summary = json.loads((study / "results/screening.json").read_text(encoding="utf-8"))["people"]
    assert summary["threshold"] == pytest.approx(threshold, abs=EXACT)


def test_the_generated_study_has_the_cases_that_it_is_meant_to(by_image):
    answers, images = by_image.given.answers, by_image.images
    metres = answers["distance_m"]
    assert metres.isna().any() and (metres == 0).any() and (metres < 0).any() and (metres > MAX_M).any()
    assert answers.duplicated(["participant", "image", "point"]).any()
    assert len(images) == by_image.given.points["image"].nunique() - 2
    assert {6, 7, 8} < {len(image.z) for image in images}
    assert min(np.isfinite(image.answers).sum(axis=1).min() for image in images) == 2
    assert np.isclose(np.concatenate(by_image.estimates["disparity-floored", "aligned"]), MAX_M).any()


def test_each_persons_agreement_scale_and_verdict_and_the_threshold(scored):
    assert_screened_as(scored.study, *oracle.screen(scored.given.answers))


def test_the_careless_are_excluded_and_nearly_all_of_the_careful_are_kept(scored):
    people = scored.table("participants").set_index("participant")
    assert not people.loc[CARELESS, "kept"].any()
    assert people["kept"].drop(CARELESS).mean() > 0.85
    # Only the scale gives away the person who answers in feet.
    assert people.loc["feet", "agreement"] > people.query("kept")["agreement"].min()
    assert people.loc["feet", "scale"] == pytest.approx(FEET_PER_METRE, rel=0.4)


def test_the_fence_from_the_lower_quartile(by_image, tmp_path):
    study = shutil.copytree(by_image.study, tmp_path / "study")
    configure(study, screening__fence="q1")
    howfar("screen", study)
    assert_screened_as(study, *oracle.screen(by_image.given.answers, fence="q1"))


def test_the_reference_at_each_point(scored):
    expected = oracle.reference_table(scored.given, scored.images)
    found = scored.table("reference").set_index(["image", "point"])
    assert_equal(found, expected.assign(reference_m=expected["mean_m"]))


def test_the_median_as_the_reference(by_image, tmp_path):
    study = shutil.copytree(by_image.study, tmp_path / "study")
    configure(study, analysis__reference="median")
    howfar("screen", study)
    expected = oracle.reference_table(by_image.given, by_image.images)
    found = read_csv(study / "results/reference.csv").set_index(["image", "point"])
    assert_equal(found, expected.assign(reference_m=expected["median_m"]))


def test_accuracy_in_both_conditions(scored):
    assert_equal(scored.scores, scored.expected[ACCURACY])


def test_similarity_to_the_whole_reference_in_both_conditions(scored):
    expected = scored.expected[["similarity_full", "similarity_pooled"]]
    assert_equal(scored.scores.drop("human"), expected.drop("human"))


def test_the_error_components_correlations_in_both_conditions(by_image):
    expected = by_image.expected[[*oracle.COMPONENTS, "residual_r"]]
    assert_equal(by_image.scores.drop("human"), expected.drop("human"))


@pytest.mark.parametrize("measure", ["similarity", "similarity_curved"])
def test_similarity_to_halves_and_its_ceiling_are_within_the_spread_between_seeds(scored, measure):
    models = {key: values for key, values in scored.estimates.items() if key[0] != "human"}
    models = {key: values for key, values in models.items() if measure not in UNDEFINED.get(key[0], [])}
    curved = measure == "similarity_curved"
    seeds = Seeds(lambda rng, splits: split_similarities(scored.images, models, rng, splits, curved), splits=100)
    for condition in ("aligned", "absolute"):
        assert scored.scores.loc[("human", condition), measure] == seeds.approx("human", at_most=0.01)
    for key in models:
        found = scored.scores.loc[key]
        assert found[measure] == seeds.approx(key, at_most=0.004)
        ceiling = found[measure] / found[f"{measure}_normalised"]
        assert ceiling**2 == seeds.approx("human", at_most=0.01)


@pytest.mark.parametrize("condition", ["aligned", "absolute"])
def test_peoples_own_pooled_similarity_and_components_are_within_the_spread_between_seeds(by_image, condition):
    seeds = Seeds(
        lambda rng, splits: half_against_half(by_image.images, rng, splits, condition == "aligned"), splits=20
    )
    for measure in seeds.results:
        assert by_image.scores.loc[("human", condition), measure] == seeds.approx(measure, at_most=0.05), measure


def test_a_curve_of_the_truth_has_no_similarity_beyond_compression(scored):
    row = scored.scores.loc["baseline/compressed-truth", "aligned"]
    assert np.isnan(row["similarity_curved"]) and row["beyond_compression"] == "no"


def test_only_models_that_were_given_peoples_errors_share_more_than_compression(by_image):
    verdicts = by_image.scores.xs("aligned", level="condition").query("role == 'model'")["beyond_compression"]
    assert set(verdicts.index[verdicts == "yes"]) == {"metric-alike", "depth", "disparity"}


def test_intervals_are_about_as_wide_as_a_plain_bootstrap_over_images_and_raters(scored):
    names = ["metric-alike", "metric-unlike", "disparity"]
    models = {name: values for name, values in scored.models("aligned").items() if name in names}
    ratios = {}
    for (name, measure), width in bootstrap_widths(scored.images, models, np.random.default_rng(0), 150).items():
        row = scored.scores.loc[name, "aligned"]
        low, high = ("rmse_low_m", "rmse_high_m") if measure == "rmse_m" else (f"{measure}_low", f"{measure}_high")
        assert row[low] < row[measure] < row[high]
        ratios[name, measure] = (row[high] - row[low]) / width
    # 150 resamples give a width to about 8%, and howfar's t intervals are a little wider than percentiles. Drawing
    # images and raters at once counts each answer's own noise up to three times, which matters most for the people's
    # own row, so there the bootstrap may be up to √3 times too wide.
    for (name, measure), ratio in ratios.items():
        assert (0.55 if name == "human" else 0.7) < ratio < 1.6, (name, measure)
    assert np.median(list(ratios.values())) == pytest.approx(1.05, abs=0.15)


def test_paired_differences_in_accuracy(scored):
    tests = scored.table("paired_tests").query("measure in ('rmse_m', 'rmse_common_m')")
    assert set(tests["condition"]) == {"aligned", "absolute"}
    for test in tests.itertuples():
        expected = scored.expected.xs(test.condition, level="condition")[test.measure]
        assert test.difference == pytest.approx(expected[test.model] - expected[test.against], abs=EXACT)


def test_paired_tests_are_corrected_within_each_measure_and_condition(scored):
    groups = scored.table("paired_tests").dropna(subset="p").groupby(["measure", "condition"])
    assert len(groups) == 6
    for _, tests in groups:
        np.testing.assert_allclose(tests["q"], multipletests(tests["p"], method="fdr_bh")[1], rtol=EXACT)


def test_tradeoff_tests_are_corrected_over_the_whole_table(by_image):
    tests = by_image.table("tradeoff_tests").dropna(subset="p")
    assert len(tests) > 5
    np.testing.assert_allclose(tests["q"], multipletests(tests["p"], method="fdr_bh")[1], rtol=EXACT)
