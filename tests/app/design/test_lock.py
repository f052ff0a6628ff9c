"""Real answers lock the design, and a change of design discards only what is not real."""

import json

import pytest

from client import Visitor, enrol
from support import change_setting, howfar, make_study, refused

pytestmark = pytest.mark.usefixtures("either_database")


@pytest.mark.parametrize(("key", "value"), [("max_m", 50), ("spacing", '"linear"'), ("visual_angle_deg", 20)])
def test_a_real_answer_locks_the_design(http, study, key, value):
    visitor = Visitor(http)
    visitor.save(0), visitor.save(1)
    change_setting(study, key, value)
    for command in (["serve", "--port", 0], ["score"], ["simulate", "--participants", 1]):
        assert f"{key} (it was" in refused(study, command[0], study, *command[1:])


def test_a_real_answer_locks_the_hypothesis(connect, frames, tmp_path):
    declared = {"hypothesis__treatment": "b", "hypothesis__measure": "noise", "hypothesis__smallest_effect": 0.1}
    study = make_study(tmp_path / "declared", frames, treatments='[{name = "a"}, {name = "b"}]', **declared)
    Visitor(connect(study)).finish()
    change_setting(study, "smallest_effect", 0.3)
    assert "cannot be changed: the hypothesis" in refused(study, "score", study)


def test_a_real_answer_locks_the_points_but_not_the_rest(http, study, frames):
    Visitor(http).finish()
    assert "cannot be changed: the points" in refused(
        study, "prepare", study, frames, "--depth-scale", 1000, "--sample", 2
    )
    change_setting(study, "raters_per_image", 40)
    howfar("prepare", study, frames, "--depth-scale", 1000)
    assert json.loads(howfar("status", study, "--json"))["answers"] == 32


def test_new_points_discard_simulated_answers_and_stop_a_stale_server(http, study, frames):
    howfar("simulate", study, "--participants", 2)
    waiting = Visitor(http)
    waiting.save(0)  # practice locks nothing
    assert "Discarded 3 visits" in howfar("prepare", study, frames, "--depth-scale", 1000, "--sample", 2)
    assert json.loads(howfar("status", study, "--json"))["answers"] == 0
    assert (waiting.save(1).status_code, enrol(http).status_code) == (401, 503)


def test_a_change_of_design_never_discards_a_completion_code(http, study):
    visitor = Visitor(http)
    visitor.finish(), visitor.put("withdrawal")
    change_setting(study, "max_m", 50)
    assert "cannot be changed" in refused(study, "serve", study, "--port", 0)
