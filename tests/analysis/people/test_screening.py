import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howfar.analysis.people.individuals import against_truth, median_of_others, retest_r
from howfar.analysis.people.reference import build_reference
from howfar.analysis.people.screening import screen
from howfar.analysis.study import Limits
from oracle import random_answers, random_points

LIMITS = Limits(1, 120)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 9)), max_size=40))
def test_the_median_leaves_out_each_value_in_turn(pairs):
    group, values = np.array(pairs, int).reshape(-1, 2).T
    others = [values[(group == own) & (np.arange(len(group)) != index)] for index, own in enumerate(group)]
    expected = [np.median(rest) if len(rest) else np.nan for rest in others]
    np.testing.assert_array_equal(median_of_others(group, values.astype(float)), expected)


@pytest.fixture
def split_half():
    rng = np.random.default_rng(0)
    points = random_points(rng, [8, 8])
    return points, random_answers(rng, points, points["truth_m"], people=30)


def test_each_exclusion_has_its_reason(split_half):
    points, answers = split_half
    odd = {"backwards": 40 - points["truth_m"], "constant": 0.1, "huge": 1000.0, "brief": [5, 6, 7, 8] + [np.nan] * 12}
    answers = pd.concat(
        [answers, *(points[["image", "point"]].assign(participant=name, distance_m=odd[name]) for name in odd)]
    )
    people = screen(answers, LIMITS, "median").participants.set_index("participant").loc[list(odd)]
    assert not people["kept"].any()
    assert people["reason"].str[:12].tolist() == ["agreement be", "the same ans", "most answers", "fewer than 5"]
    assert people["unusable"].tolist() == [0, 0, 16, 12]


@pytest.mark.parametrize(("fence", "start"), [("median", 50), ("q1", 25)])
def test_the_fence(split_half, fence, start):
    screening = screen(split_half[1], LIMITS, fence)
    agreement = screening.participants["agreement"]
    threshold = np.percentile(agreement, start) - 1.5 * np.subtract(*np.percentile(agreement, [75, 25]))
    assert screening.fences.threshold == pytest.approx(threshold)
    assert screening.participants["kept"].tolist() == (agreement >= threshold).tolist()


def test_repeats_are_averaged_and_the_ends_are_counted():
    answers = pd.DataFrame({"image": list("aaaaaabc"), "distance_m": [1, 120, 5, 0, -2, np.nan, 120.1, np.inf]})
    answers = answers.assign(participant="p", point="0")
    screening = screen(answers, LIMITS, "median")
    assert screening.usable["distance_m"].tolist() == [42]
    assert (screening.at_near_end, screening.at_far_end) == (1, 1)


def test_one_answer_beyond_the_scale_voids_that_persons_image(split_half):
    answers = split_half[1].copy()
    answers.loc[[0, 16], "distance_m"] = [121, 0]  # p00's and p01's first
    screening = screen(answers, LIMITS, "median")
    left = screening.usable.groupby(["participant", "image"]).size()
    assert (left["p00"].to_dict(), left["p01"].to_dict(), screening.voided) == ({"001": 8}, {"000": 7, "001": 8}, 7)


@pytest.mark.parametrize(("on_scale", "excluded"), [(7, True), (8, False)])
def test_half_of_the_answers_given_must_be_on_the_scale(split_half, on_scale, excluded):
    points, answers = split_half
    odd = points[["image", "point"]].assign(
        participant="odd", distance_m=points["truth_m"].where(points.index < on_scale, 0)
    )
    blank = odd.assign(distance_m=np.nan)
    people = screen(pd.concat([answers, odd, blank]), LIMITS, "median").participants.set_index("participant")
    assert people["reason"]["odd"].startswith("most answers") == excluded


@pytest.mark.parametrize(("factor", "kept"), [(3.28, False), (0.3048, False), (0.01, False), (1.8, True), (0.6, True)])
def test_another_unit_is_excluded_and_a_personal_scale_is_not(split_half, factor, kept):
    points, answers = split_half
    odd = points[["image", "point"]].assign(participant="odd", distance_m=factor * points["truth_m"])
    person = screen(pd.concat([answers, odd]), LIMITS, "median").participants.set_index("participant").loc["odd"]
    assert person["scale"] == pytest.approx(factor, rel=0.03)
    assert (person["kept"], "another unit" in person["reason"]) == (kept, not kept)


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_people_who_agree_but_for_rounding_are_all_kept(seed, people):
    rng = np.random.default_rng(seed)
    points = random_points(rng, [1] * 6)
    answers = random_answers(rng, points, (points["truth_m"] + 7) / 2, people, noise=0)
    answers["distance_m"] *= rng.uniform(0.8, 1.1, people).repeat(6)
    assert screen(answers, LIMITS, "median").participants["kept"].all()


def test_whoever_too_few_others_have_met_is_pending(split_half):
    points, answers = split_half
    lone = points[["image", "point"]].assign(distance_m=points["truth_m"])
    odd = [
        lone.assign(participant="alone", image=points["image"] + "x"),
        lone.assign(participant="constant", image=points["image"] + "y", distance_m=5),
        lone.assign(participant="backwards", distance_m=40 - points["truth_m"]),
    ]

    def pending(raters_to_decide):
        people = screen(pd.concat([answers, *odd]), LIMITS, "median", raters_to_decide=raters_to_decide).participants
        people = people.set_index("participant").loc[["alone", "constant", "backwards"]]
        assert not people["kept"].any()
        return people.index[people["pending"]].tolist()

    assert (pending(31), pending(32)) == (["alone"], ["alone", "backwards"])


def test_each_persons_accuracy_equals_a_plain_loop(split_half):
    points, answers = split_half
    own = answers.query("participant == 'p03'").merge(points)
    fitted = [
        (np.polyval(np.polyfit(at["distance_m"], at["truth_m"], 1), at["distance_m"]), at["distance_m"], at["truth_m"])
        for _, at in own.groupby("image")
    ]
    errors = np.mean([[np.sqrt(np.mean((each - truth) ** 2)) for each in both] for *both, truth in fitted], axis=0)
    slope = np.polyfit(np.log(own["truth_m"]), np.log(own["distance_m"]), 1)[0]
    assert against_truth(answers, points, pooled=False).loc["p03"].tolist() == pytest.approx([slope, *errors])


def test_thin_points_drop_out_and_then_thin_images(split_half):
    points, answers = split_half
    thin = (answers["point"].astype(int) < answers["image"].map({"000": 3, "001": 1})) & (
        answers["participant"] != "p00"
    )
    reference = build_reference(answers[~thin], points)
    assert (reference.points_dropped, reference.images_dropped, len(reference.points)) == (4, 1, 7)
    assert not reference.pooled


def test_an_answer_under_another_treatment_is_no_repeat():
    first = pd.DataFrame({"participant": "p", "image": "i", "point": list("abcde"), "distance_m": [1.0, 2, 3, 4, 5]})
    free, again = first.assign(treatment="free"), first.assign(treatment="free", distance_m=[2.0, 1, 3, 4, 5])
    brief = first.assign(treatment="brief", distance_m=[5.0, 4, 3, 2, 1])
    assert retest_r(pd.concat([free, brief])).empty
    assert retest_r(pd.concat([free, again, brief]))["p"] == pytest.approx(0.9)
