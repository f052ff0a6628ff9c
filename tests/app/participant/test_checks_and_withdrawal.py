"""Comprehension, attention, repeats, closing questions, withdrawal and wording, at the HTTP interface."""

import json
import math
from datetime import timedelta

import numpy as np
import pytest

from client import MEASURED, Visitor, enrol
from howfar.app.participant import routes
from howfar.app.participant.viewing import blind_spot_distance_cm
from support import change_setting, configure, howfar, query, read_csv, refused, set_treatments

pytestmark = pytest.mark.usefixtures("either_database")


def test_nothing_is_saved_before_the_comprehension_check_is_passed(connect, checked):
    person = Visitor(connect(checked))
    assert person.save(0).status_code == 409
    for _ in range(3):  # a repeated request uses no second attempt
        assert person.put("comprehension/0", {"choice": "larger"}).json()["visit"]["ended"] is None
    assert person.put("comprehension/1", {"choice": "same"}).json()["visit"]["understood"]
    assert person.save(0).status_code == 200


def test_two_wrong_attempts_end_the_visit_and_free_its_places(connect, checked):
    change_setting(checked, "raters_per_image", 1)
    http = connect(checked)
    person, _ = Visitor(http), Visitor(http)
    assert enrol(http).json()["error"] == "full"
    for attempt, choice in enumerate(["larger", "smaller", "same"]):
        person.put(f"comprehension/{attempt}", {"choice": choice})
    assert (person.state()["ended"], person.save(0).status_code) == ("failed comprehension", 409)
    assert query(checked, "SELECT released FROM visits ORDER BY id")["released"][0] == "failed comprehension"
    assert enrol(http).status_code == 200


def test_two_failed_attention_checks_exclude_but_still_give_a_code(connect, checked):
    http = connect(checked)
    for failures in (0, 1, 2):
        person = Visitor(http)
        person.put("comprehension/0", {"choice": "same"})
        assert person.finish(failed_checks=failures)["completion_code"]
    howfar("screen", checked)
    people = read_csv(checked / "results/participants.csv")
    assert (people["reason"] == "failed two attention checks").tolist() == [False, False, True]
    assert people["agreement"].isna().tolist() == [False, False, True]
    assert json.loads(howfar("status", checked, "--json"))["answers"] == 3 * 32


def test_repeats_are_averaged_and_give_test_retest_reliability(checked):
    howfar("simulate", checked, "--participants", 6, "--careless", 0)
    assert "test–retest" in howfar("screen", checked)
    answers = query(checked, "SELECT * FROM answers WHERE phase IN ('test', 'repeat')")
    pairs = answers.pivot(index=["visit_id", "image", "point"], columns="phase", values="distance_m")
    expected = [own["test"].corr(own["repeat"]) for _, own in pairs.groupby("visit_id")]
    people = read_csv(checked / "results/participants.csv")
    assert pairs["repeat"].notna().sum() == 6 * 8
    assert people["retest_r"].tolist() == pytest.approx(expected)
    kept = pairs.loc[people.index[people["kept"]] + 1].mean(axis=1).groupby(["image", "point"]).mean()
    reference = read_csv(checked / "results/reference.csv").set_index(["image", "point"])["mean_m"]
    assert reference.tolist() == pytest.approx(kept[reference.index].tolist())


def test_within_people_every_treatment_shows_the_persons_own_retest(checked):
    set_treatments(checked, '[{name = "free"}, {name = "brief", exposure_ms = 500}]')
    configure(checked, screening__min_retest_r=0.7, design__one_look=False)
    howfar("simulate", checked, "--participants", 8, "--careless", 0, "--concurrency", 1)
    howfar("screen", checked)
    answers = query(checked, "SELECT * FROM answers WHERE phase IN ('test', 'repeat')")
    pairs = answers.pivot(index=["visit_id", "image", "point"], columns="phase", values="distance_m")
    expected = pairs.groupby("visit_id").corr()["test"][:, "repeat"].to_numpy()
    assert 0 < (expected < 0.7).sum() < 8
    for folder in (checked / "results", checked / "results/treatments/brief"):
        people, summary = read_csv(folder / "participants.csv"), json.loads((folder / "screening.json").read_bytes())
        assert people["retest_r"].tolist() == pytest.approx(expected)
        assert people["reason"].str.contains("test–retest", na=False).tolist() == list(expected < 0.7)
        assert summary["people"]["retest_r"] == pytest.approx(np.median(expected[people["kept"]]))
        assert set(people["answers"] + people["unusable"]) == {16, 24}  # these stay the treatment's own


def test_withdrawing_erases_the_answers_and_takes_no_more(http, study):
    person = Visitor(http, participant="abc")
    person.save(0), person.save(1), person.put("replies", {"replies": {"comments": "private"}})
    assert [len(query(study, f"SELECT * FROM {table}")) for table in ("answers", "replies")] == [8, 1]
    assert [person.put("withdrawal").status_code for _ in range(2)] == [200, 200]
    assert (person.save(2).status_code, person.put("replies", {"replies": {"comments": "more"}}).status_code) == (
        409,
        409,
    )
    assert all(query(study, f"SELECT * FROM {table}").empty for table in ("answers", "calibrations", "replies"))
    assert enrol(http, participant="abc").json()["visit"]["ended"] == "withdrawn"


def test_a_finisher_who_withdraws_keeps_the_code_and_cannot_do_so_later(http, study, monkeypatch):
    prompt, late = Visitor(http), Visitor(http)
    code, _ = prompt.finish()["completion_code"], late.finish()
    assert prompt.put("withdrawal").json()["visit"]["completion_code"] == code
    monkeypatch.setattr(routes, "WITHDRAWAL_GRACE", timedelta(0))
    assert late.put("withdrawal").json()["error"] == "too_late"
    assert json.loads(howfar("status", study, "--json"))["participants_finished"] == 1


def test_replies(connect, study):
    with (study / "study.toml").open("a") as file:
        file.write('\n[[questions]]\nname = "glasses"\ntext = "Glasses?"\nchoices = ["Yes", "No"]\n')
    person = Visitor(connect(study))
    assert person.put("replies", {"replies": {"glasses": "Maybe"}}).status_code == 422
    assert person.put("replies", {"replies": {"comments": "x" * 2001}}).status_code == 422
    for _ in range(2):
        assert person.put("replies", {"replies": {"glasses": "No", "comments": "a\0b ✓"}}).status_code == 200
    assert query(study, "SELECT reply FROM replies ORDER BY question")["reply"].tolist() == ["ab ✓", "No"]


def test_the_server_works_the_viewing_distance_out_again(http):
    assert blind_spot_distance_cm([120] * 4 + [60]) == pytest.approx(49.98, abs=0.01)
    assert blind_spot_distance_cm([192] * 5) == pytest.approx(80, abs=0.1)
    assert blind_spot_distance_cm([60, 90, 120, 150, 200]) is blind_spot_distance_cm([]) is None
    measured = MEASURED | {"blind_spot": "measured", "blind_spot_mm": [500 * math.tan(math.radians(13.5))] * 5}
    person = Visitor(http)
    assert person.put("calibrations/" + "d" * 16, measured).status_code == 200
    assert person.put("calibrations/" + "e" * 16, measured | {"blind_spot_mm": [140] * 5}).status_code == 422


@pytest.mark.parametrize(
    ("wording", "message"),
    [
        ('[trial]\nnxt = "Weiter"', "Did you mean trial.next?"),
        ('[trial]\nprogress = "Bild {nummer}"', "has {nummer}, but the page fills in only: {number}, {total}"),
        ('[trial]\nattention = "Achtung"', "must keep {target}"),
        ("[trial]\nnext = 1", "must be text"),
    ],
)
def test_faulty_wording_is_refused(study, wording, message):
    (study / "texts.toml").write_text(wording)
    assert message in refused(study, "serve", study, "--port", 0)


def test_a_real_answer_locks_the_question_but_no_other_wording(http, study):
    Visitor(http).finish()
    (study / "texts.toml").write_text('[trial]\nnext = "Weiter"')
    assert "1 participant finished" in howfar("status", study)
    (study / "texts.toml").write_text('[question_depth]\nprompt = "How big is it?"')
    assert "cannot be changed: the question" in refused(study, "status", study)


@pytest.mark.parametrize("choices", [["same", "larger"], ["larger", "same"], ["larger", "larger"]])
def test_the_reply_to_a_comprehension_attempt_agrees_with_the_visits_state(connect, checked, choices):
    person = Visitor(connect(checked))
    for attempt in (1, 0, 0, 1, 2):  # too early, due, repeated, due unless understood, and too late
        told = person.put(f"comprehension/{attempt}", {"choice": choices[attempt % 2]}).json()["visit"]
        assert told == {name: person.state()[name] for name in ("understood", "attempts", "ended")}
    assert told["understood"] == ("same" in choices)
