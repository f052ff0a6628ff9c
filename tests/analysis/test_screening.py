import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howfar.analysis.humans.observers import Observer
from howfar.analysis.humans.reference import build_reference
from howfar.analysis.humans.screening import median_of_others, screen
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
def crowd():
    rng = np.random.default_rng(0)
    points = random_points(rng, [8, 8])
    return points, random_answers(rng, points, points["truth_m"], people=30)


def test_each_exclusion_has_its_reason(crowd):
    points, answers = crowd
    odd = {"backwards": 40 - points["truth_m"], "constant": 0.1, "huge": 1000.0, "brief": [5, 6, 7, 8] + [np.nan] * 12}
    answers = pd.concat(
        [answers, *(points[["image", "point"]].assign(participant=name, distance_m=odd[name]) for name in odd)]
    )
    people = screen(answers, LIMITS, "median").participants.set_index("participant").loc[list(odd)]
    assert not people["kept"].any()
    assert people["reason"].str[:12].tolist() == ["agreement be", "the same ans", "fewer than 5", "fewer than 5"]
    assert people["unusable"].tolist() == [0, 0, 16, 12]


@pytest.mark.parametrize(("fence", "start"), [("median", 50), ("q1", 25)])
def test_the_fence(crowd, fence, start):
    screening = screen(crowd[1], LIMITS, fence)
    agreement = screening.participants["agreement"]
    threshold = np.percentile(agreement, start) - 1.5 * np.subtract(*np.percentile(agreement, [75, 25]))
    assert screening.threshold == pytest.approx(threshold)
    assert screening.participants["kept"].tolist() == (agreement >= threshold).tolist()


def test_repeats_are_averaged_and_the_ends_are_counted():
    answers = pd.DataFrame(
        {"participant": "p", "image": "a", "point": "0", "distance_m": [1, 120, 5, 0, -2, 120.1, np.inf]}
    )
    screening = screen(answers, LIMITS, "median")
    assert screening.usable["distance_m"].tolist() == [42]
    assert (screening.at_near_end, screening.at_far_end) == (1, 1)


def test_thin_points_drop_out_and_then_thin_images(crowd):
    points, answers = crowd
    thin = (answers["point"].astype(int) < answers["image"].map({"000": 3, "001": 1})) & (
        answers["participant"] != "p00"
    )
    reference = build_reference(answers[~thin], points)
    assert (reference.points_dropped, reference.images_dropped, len(reference.points)) == (4, 1, 7)
    assert not reference.pooled


def test_simulated_observers_compress_and_some_are_careless():
    truth = np.geomspace(2, 80, 200)
    observers = [Observer.draw(10, LIMITS, 0.2, np.random.default_rng(seed)) for seed in range(500)]
    careful = [observer.judge(truth, np.zeros(200)) for observer in observers if observer.manner == "careful"]
    assert len(careful) / 500 == pytest.approx(0.8, abs=0.05)
    assert np.polyfit(np.log(truth), np.log(careful).mean(0), 1)[0] == pytest.approx(0.8, abs=0.02)
