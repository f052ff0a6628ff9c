"""Simulated people are as untidy as real ones, and give back the effects that are planted in them."""

import numpy as np
import pandas as pd
import pytest

from howfar.analysis.people.screening import screen
from howfar.analysis.simulation.effects import Effect
from howfar.analysis.simulation.observers import Population, simulated_answers
from howfar.analysis.study import Limits
from howfar.analysis.study.settings import Design
from howfar.experiments.simulated import street_points

LIMITS, NO_LIMITS = Limits(4 / 3, 225), Limits(1e-9, 1e9)
POINTS = street_points(400, np.random.default_rng(0), points=4)
LOG_TRUTH = np.log(POINTS["truth_m"].to_numpy())


def careful_people(effect, people=400, points=POINTS):
    """Log answers, shaped (people, points), from the same careful people whatever the effect."""
    population, rng = Population(points, NO_LIMITS, 0, {"treated": effect}), np.random.default_rng(1)
    rows, treatments = np.arange(len(points)), np.full(len(points), "treated")
    return np.log([population.draw(0, rng).respond(rows, treatments) for _ in range(people)])


def taken_apart(logs):
    """Each person's log scale and exponent, the error shared at each point, and what is left of each answer."""
    exponent, intercept = np.polyfit(truth := LOG_TRUTH[: logs.shape[1]], logs.T, 1)
    off_the_line = logs - intercept[:, None] - exponent[:, None] * truth
    return (logs - truth).mean(1), exponent, off_the_line.mean(0), off_the_line - off_the_line.mean(0)


@pytest.fixture(scope="module")
def untreated():
    return careful_people(Effect())


def test_the_kept_people_are_as_untidy_as_the_real_ones():
    points = POINTS[:128]
    answers = simulated_answers(points, Design(raters_per_image=600, images_per_participant=32), LIMITS, 0)
    people = screen(answers, LIMITS, "median").participants
    assert 0.8 < people["kept"].mean() < 0.9
    kept = answers[answers["participant"].isin(people.query("kept")["participant"])]
    order = kept.index.to_numpy().reshape(-1, len(points))
    logs = np.take_along_axis(np.log(kept["distance_m"].to_numpy()).reshape(order.shape), order.argsort(1), 1)
    scale, exponent, shared, left = taken_apart(logs)
    in_turn = np.take_along_axis(left, order, 1)
    assert scale.std() == pytest.approx(0.42, abs=0.03)
    assert 0.52 < exponent.mean() < 0.90
    assert 0.20 < exponent.std() < 0.32
    assert 0.13 < shared.std() < 0.21
    assert left.std() == pytest.approx(0.335, abs=0.015)
    assert np.log(left.std(1)).std() == pytest.approx(0.29, abs=0.04)
    assert np.corrcoef(in_turn[:, 1:].ravel(), in_turn[:, :-1].ravel())[0, 1] == pytest.approx(0.23, abs=0.03)


def test_noise_follows_the_previous_answer_across_trials():
    observer = Population(POINTS, NO_LIMITS, 0, {}).draw(0, np.random.default_rng(0))
    logs = np.log([observer.respond(np.array([0]), np.array([""]))[0] for _ in range(4000)])
    assert np.corrcoef(logs[1:], logs[:-1])[0, 1] == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(
    "effect", [Effect(scale=0.9), Effect(compression=0.1), Effect(noise=1.5), Effect(0.7, -0.2, 0.6)], ids=str
)
def test_an_effect_comes_back_in_its_own_measure_and_in_no_other(untreated, effect):
    before, after = taken_apart(untreated), taken_apart(treated := careful_people(effect))
    assert (after[0] - before[0]).mean() == pytest.approx(np.log(effect.scale), rel=0.08, abs=0.005)
    assert (after[1] - before[1]).mean() == pytest.approx(effect.compression, rel=0.08, abs=0.005)
    assert after[3].std() / before[3].std() == pytest.approx(effect.noise, rel=0.035)
    assert np.median(treated - untreated) == pytest.approx(np.log(effect.scale), abs=0.02)


def test_a_pattern_is_shared_and_varies_over_people(untreated):
    change = careful_people(Effect(pattern=0.1)) - untreated
    shared = change.mean(0)
    assert shared.std() == pytest.approx(0.1, rel=0.06)
    assert np.polyfit(shared, change.T, 1)[0].std() == pytest.approx(0.4, abs=0.05)  # 0.5 / (1 + 0.5²), over scenes


@pytest.mark.parametrize(
    ("scenes", "images_in_a_scene"), [("", 1), (POINTS["image"].astype(int).floordiv(2).astype(str), 2)]
)
def test_an_effect_varies_by_half_its_size_over_people_and_over_scenes(untreated, scenes, images_in_a_scene):
    change = careful_people(Effect(scale=np.exp(0.2)), points=POINTS.assign(scene=scenes)) - untreated
    by_scene = change.mean(0).reshape(-1, 4 * images_in_a_scene)
    assert by_scene.std(1).max() < 1e-9
    assert [change.mean(1).std(), by_scene.std()] == pytest.approx([0.1, 0.1], rel=0.12)


@pytest.mark.parametrize(("assignment", "answers_each"), [("within", 8), ("between", 24)])
def test_effects_go_by_name_in_a_balanced_design(assignment, answers_each):
    design = Design(raters_per_image=5, images_per_participant=6, treatment_assignment=assignment)
    study = POINTS[:48], design, LIMITS, 3, ["control", "same", "near"]
    plain, planted = simulated_answers(*study), simulated_answers(*study, {"near": Effect(scale=0.5), "same": Effect()})
    near = plain["treatment"] == "near"
    pd.testing.assert_frame_equal(plain[~near], planted[~near])
    assert (planted["distance_m"] / plain["distance_m"])[near].median() < 0.75
    assert plain.groupby(["image", "point", "treatment"]).size().tolist() == [5] * 48 * 3
    assert set(plain.groupby(["participant", "treatment"]).size()) == {answers_each}
    with pytest.raises(ValueError, match="far"):
        simulated_answers(*study, {"far": Effect(scale=2)})
