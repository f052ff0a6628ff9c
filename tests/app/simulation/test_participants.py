"""`howfar simulate`."""

import json

import pytest

from support import change_setting, howfar, make_study, query, read_csv, refused, serving

pytestmark = pytest.mark.slow


def test_careless_simulated_people_are_screened_out(study):
    change_setting(study, "raters_per_image", 40)
    howfar("simulate", study, "--participants", 60, "--careless", 0.15)
    howfar("screen", study)
    people = read_csv(study / "results/participants.csv")
    careless = ~(people["agreement"] > 0.6)
    assert 3 <= careless.sum() <= 18
    assert not people["kept"][careless].any()
    assert people["kept"][~careless].mean() > 0.9


def test_people_who_drop_out_are_stored_but_not_scored(study):
    howfar("simulate", study, "--participants", 20, "--dropout", 0.4)
    status = json.loads(howfar("status", study, "--json"))
    howfar("screen", study)
    assert 5 < status["participants_finished"] == len(read_csv(study / "results/participants.csv")) < 20
    assert status["answers"] == len(query(study, "SELECT * FROM answers WHERE phase = 'test'"))
    assert status["answers"] > 32 * status["participants_finished"]


def test_a_second_simulation_fills_the_places_that_the_first_left_unfinished(study):
    howfar("simulate", study, "--participants", 99, "--dropout", 1)
    howfar("simulate", study, "--participants", 99)
    status = json.loads(howfar("status", study, "--json"))
    assert status["raters_per_image"]["min"] >= status["raters_wanted"]


def test_simulating_against_another_study_or_no_server(study, frames, tmp_path):
    other = make_study(tmp_path / "other", frames)
    howfar("simulate", other, "--participants", 1)
    with serving(study) as server:
        assert "is not serving" in refused(other, "simulate", other, "--participants", 1, "--url", server.url)
    assert "No howfar server answers" in refused(other, "simulate", other, "--participants", 1, "--url", server.url)
    assert query(study, "SELECT * FROM visits").empty
    assert (other / "secret").stat().st_mode & 0o077 == 0
