"""Scale, exponent and noise, against dense regressions by statsmodels, and under changes whose effect is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from howfar.analysis.measures.own_answers import MEASURES, in_logs
from oracle import random_points

PEOPLE, IMAGES = 14, 9


def experiment(seed, within=True, people=PEOPLE, per_image=0.0):
    """The treated and the control answers of people who each saw a random two thirds of the images."""
    rng = np.random.default_rng(seed)
    points = random_points(rng, [6] * IMAGES)
    looks = pd.MultiIndex.from_product([range(people), points["image"].unique()], names=["who", "image"]).to_frame(
        False
    )
    looks = looks[rng.random(len(looks)) < 0.67]
    side = rng.random(len(looks)) < 0.4 if within else looks["who"] % 3 == 0
    rows = looks.assign(treated=side, offset=rng.normal(0, per_image, len(looks))).merge(points)
    logs = rng.normal(0, 0.3, people)[rows["who"]] + rng.normal(0.8, 0.1, people)[rows["who"]] * np.log(rows["truth_m"])
    rows = rows.assign(
        participant="p" + rows["who"].astype(str), distance_m=np.exp(rng.normal(logs + rows["offset"], 0.1))
    )
    rows = in_logs(rows[["participant", "image", "point", "treated", "distance_m"]], points)
    return rows[rows["treated"]], rows[~rows["treated"]]


def plain(*groups):
    rows = pd.concat(groups).astype({"participant": str, "image": str, "point": str, "treated": float})
    return rows.assign(spot=rows["image"] + "/" + rows["point"], error=rows["log_answer"] - rows["log_truth"])


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("seed", range(3))
def test_levels_are_as_defined(seed):
    control = experiment(seed)[1]
    rows, found = plain(control), {name: each.shown(each.level(control))[0] for name, each in MEASURES.items()}
    slopes = [np.polyfit(own["log_truth"], own["log_answer"], 1)[0] for _, own in rows.groupby("participant")]
    noise = smf.ols("log_answer ~ spot + participant * log_truth", rows).fit().scale ** 0.5
    assert found == pytest.approx(
        {"scale": np.exp(rows["error"].mean()), "compression": np.mean(slopes), "noise": noise}
    )


@pytest.mark.parametrize(("within", "terms"), [(True, "spot + participant"), (False, "spot")])
def test_the_scales_ratio_and_its_error_match_a_dense_regression_and_its_jackknife(within, terms):
    treated, control = experiment(1, within, people=24, per_image=0.1)
    rows, found = plain(treated, control), MEASURES["scale"].contrast(treated, control)

    def fitted(rows):
        return smf.ols(f"error ~ treated + {terms}", rows).fit().params["treated"]

    assert found.value == pytest.approx(fitted(rows))
    by_person = np.var([fitted(rows[rows["participant"] != name]) for name in rows["participant"].unique()]) * 23
    # A jackknife overcorrects by about the share that the points' own means take up, where ours is to be unbiased.
    assert 0.75 * by_person < found.variance.cells + found.variance.people < 1.02 * by_person


@pytest.mark.parametrize("within", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_each_measure_moves_by_what_is_done_to_it_alone(seed, within):
    treated, control = experiment(seed, within)

    def moved(name, change):
        changed = treated.assign(log_answer=treated["log_answer"] + change)
        return MEASURES[name].contrast(changed, control).value - MEASURES[name].contrast(treated, control).value

    assert [moved(name, 0.2) for name in MEASURES] == pytest.approx([0.2, 0, 0], abs=1e-7)
    assert [moved(name, -0.1 * treated["log_truth"]) for name in ("compression", "noise")] == pytest.approx(
        [-0.1, 0], abs=1e-7
    )
    assert moved("noise", treated["log_answer"]) == pytest.approx(np.log(2))


@pytest.mark.parametrize("name", MEASURES)
def test_the_order_of_rows_and_the_side_that_is_the_control_do_not_matter(name):
    treated, control = experiment(4)
    found, turned = MEASURES[name].contrast(treated, control), MEASURES[name].contrast(control[::-1], treated[::-1])
    assert (found.value, found.error) == pytest.approx((-turned.value, turned.error), rel=1e-6)


def test_seeing_fewer_images_under_a_treatment_does_not_look_like_less_noise():
    groups = [experiment(seed, people=60, per_image=0.15) for seed in range(4)]
    groups = [(treated[treated.groupby("participant").cumcount() < 6], control) for treated, control in groups]
    noise = MEASURES["noise"]
    assert np.mean([noise.level(treated).value - noise.level(control).value for treated, control in groups]) < -0.2
    assert np.mean([noise.contrast(*each).value for each in groups]) == pytest.approx(0, abs=0.06)


def test_treatments_with_images_of_their_own_can_be_compared():
    rows = pd.concat(experiment(5))
    first = rows["image"].isin(rows["image"].unique()[:4])
    found = MEASURES["scale"].contrast(rows[first].assign(log_answer=rows["log_answer"] + 0.5), rows[~first])
    assert found.interval()[0] < 0.5 < found.interval()[1] and found.p < 0.001


@pytest.mark.parametrize("name", MEASURES)
def test_too_little_gives_no_test(name):
    treated, control = experiment(6, within=False)
    two = treated["image"].unique()[:2]
    for few, others in (
        (treated[:0], control),
        (treated[:1], control[:1]),
        (treated[treated["image"].isin(two)], control),
    ):
        assert np.isnan(MEASURES[name].contrast(few, others).p)
    alone = treated[treated["participant"] == treated["participant"].iloc[0]]
    assert np.isnan(MEASURES[name].contrast(alone, control).p)
