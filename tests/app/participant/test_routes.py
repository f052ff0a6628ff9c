import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from client import MEASURED, Visitor, enrol, trial_body
from howfar.analysis.study import Study
from howfar.app.access.keys import key_for
from support import change_setting, execute, howfar, query, read_csv, refused, serving

pytestmark = pytest.mark.usefixtures("either_database")


def status(study):
    return json.loads(howfar("status", study, "--json"))


def test_the_code_comes_only_after_the_last_commit(http, study):
    visitor = Visitor(http, participant="abc")
    for number in range(8):
        visitor.save(number)
    execute(study, "ALTER TABLE answers RENAME COLUMN typed TO broken")
    assert visitor.save(8).is_server_error
    execute(study, "ALTER TABLE answers RENAME COLUMN broken TO typed")
    assert "completion_code" not in visitor.state()
    assert visitor.state()["screens_saved"] == 8
    code = visitor.finish()["completion_code"]
    assert re.search(rf"visit-00001 +abc +{code}", howfar("status", study, "--codes"))
    assert (status(study)["participants_finished"], status(study)["answers"]) == (1, 32)


def test_a_repeated_save_changes_nothing(http, study):
    visitor = Visitor(http)
    visitor.save(0)
    assert visitor.save(0, typed=["9"] * 4).status_code == 200
    assert query(study, "SELECT distance_m FROM answers ORDER BY label")["distance_m"].tolist() == [2.5, 3, 4, 5]
    assert visitor.save(2).status_code == 409
    visitor.finish()
    assert visitor.save(9).status_code == 409


@pytest.mark.parametrize("typed", ["", "far", "-3", "1,000", "2.500", "1e1", "nan", "0.5", "41", "٣", "2.5.1"])
def test_a_malformed_answer_stores_nothing(http, study, typed):
    visitor = Visitor(http)
    assert visitor.save(0, typed=["3", "3", "3", typed]).status_code == 422
    assert query(study, "SELECT * FROM answers").empty
    assert visitor.state()["screens_saved"] == 0


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (trial_body(["3"] * 3), 422),
        (trial_body(["3"] * 5), 422),
        (trial_body(unit="km"), 422),
        (trial_body() | {"screen_ms": -1}, 422),
        (trial_body() | {"calibration": "x" * 16}, 409),
        (trial_body(["3"] * 10_000), 413),
        ([], 422),
    ],
)
def test_a_malformed_screen_stores_nothing(http, study, body, code):
    visitor = Visitor(http)
    assert visitor.put("screens/0", body).status_code == code
    assert query(study, "SELECT * FROM answers").empty
    assert visitor.state()["screens_saved"] == 0


def test_the_ends_in_feet_lie_within_the_ends_in_metres(http, study):
    near, far = json.loads(re.search(r'"ft": (\[.*?\])', http.get("/").text)[1])
    assert Visitor(http).save(0, typed=[str(near), str(far), "10", "10,5"], unit="ft").status_code == 200
    stored = query(study, "SELECT distance_m FROM answers ORDER BY label")["distance_m"].tolist()
    assert stored == pytest.approx([1, 40, 3.048, 3.2004], rel=0.01)
    assert 1 <= stored[0] < stored[1] <= 40


def test_a_calibration_must_give_the_visual_angle(http, study):
    assert Visitor(http).put("calibrations/" + "d" * 16, MEASURED | {"picture_width_px": 800}).status_code == 422
    assert query(study, "SELECT * FROM calibrations")["visual_angle_deg"].tolist() == pytest.approx([30])


def test_a_token_is_needed_and_opens_one_visit(http):
    first, second = Visitor(http), Visitor(http)
    first.save(0)
    assert second.state()["screens_saved"] == 0
    second.headers = {"X-Visit-Token": "guess"}
    assert second.save(0).status_code == http.get("/api/visit").status_code == 401


@pytest.mark.parametrize(
    "entry", [{"participant": "{{%PROLIFIC_PID%}}"}, {"participant": ""}, {"key": "wrong"}, {"key": ""}]
)
def test_a_broken_link_never_becomes_a_real_visit(http, study, entry):
    assert enrol(http, **entry).is_client_error
    assert query(study, "SELECT * FROM visits").empty


def test_no_true_distance_is_ever_sent(http, study):
    preview = key_for(Study.open(study), "preview")
    states = [Visitor(http).finish(), Visitor(http, key=preview).finish()]
    sent = http.get("/").text + json.dumps(states)
    points = [point for state in states for screen in state["screens"] for point in screen["points"]]
    assert {tuple(sorted(point)) for point in points} == {("x", "y")}  # so not a rounded distance either
    numbers = set(map(float, re.findall(r"\d+\.\d{3,}", sent)))
    assert not numbers & set(read_csv(study / "stimuli/points.csv")["truth_m"])
    assert "truth_m" not in sent
    for path in ("/stimuli/points.csv", "/pictures/0000.png", "/pictures/..%2Fpoints.csv", "/static/../study.db"):
        assert http.get(path).status_code == 404


def test_each_person_judges_whole_images_in_an_order_of_their_own(http, study):
    for _ in range(6):
        Visitor(http).finish()
    answers = query(study, "SELECT * FROM answers ORDER BY visit_id, screen, label")
    orders = answers.query("phase == 'test'").groupby(["visit_id", "image"])["point"].agg(tuple)
    assert {tuple(sorted(map(int, order))) for order in orders} == {tuple(range(16))}
    assert orders.nunique() == 12
    assert (answers.groupby("visit_id")["image"].nunique() == 3).all()  # practice has an image of its own
    assert status(study)["raters_per_image"] == {"min": 4, "max": 4}


def test_places_fill_and_come_back(connect, study):
    change_setting(study, "raters_per_image", 2)
    http = connect(study)
    finisher, leaver, small = Visitor(http, participant="a"), Visitor(http), Visitor(http)
    finisher.finish()
    assert enrol(http).json()["error"] == "full"
    assert enrol(http, participant="a").json()["visit"]["token"] == finisher.visit["token"]
    small.put("turned-away")
    Visitor(http).finish()
    assert enrol(http).json()["error"] == "full"

    change_setting(study, "abandon_after_minutes", 1e-9)
    assert enrol(connect(study)).status_code == 200
    assert leaver.finish()["completion_code"]


def test_previews_and_simulated_people_take_no_real_place_and_get_no_code(connect, study):
    change_setting(study, "raters_per_image", 2)
    http = connect(study)
    for purpose, times in (("preview", 4), ("simulated", 3)):
        for _ in range(times):
            assert Visitor(http, key=key_for(Study.open(study), purpose)).finish()["completion_code"] is None
    assert (status(study)["participants_finished"], status(study)["simulated"]) == (3, True)
    Visitor(http).finish()
    assert (status(study)["participants_finished"], status(study)["simulated"]) == (1, False)
    assert "simulated people are ignored" in refused(study, "score", study)


def test_consent_is_the_researchers_text_and_stays_text(connect, study):
    (study / "consent.md").write_text("Our **own** words. <script>alert(1)</script>")
    http = connect(study)
    assert "Our <strong>own</strong> words. &lt;script&gt;" in http.get("/").text
    Visitor(http)
    assert query(study, "SELECT consent FROM visits")["consent"][0].startswith("Our **own**")


@pytest.mark.slow
def test_one_link_opened_twenty_times_at_once_is_one_visit(study):
    with (
        serving(study) as server,
        httpx.Client(base_url=server.url, trust_env=False) as http,
        ThreadPoolExecutor(20) as pool,
    ):
        visitors = list(pool.map(lambda _: Visitor(http, participant="same"), range(20)))
        assert {response.status_code for response in pool.map(lambda each: each.save(0), visitors)} == {200}
    assert [len(query(study, f"SELECT * FROM {table}")) for table in ("visits", "places", "answers")] == [1, 2, 4]


@pytest.mark.slow
def test_responses_are_locked_down_and_the_server_logs_nothing_about_people(study, capfd):
    with serving(study, new_interpreter=True) as server, httpx.Client(base_url=server.url, trust_env=False) as http:
        headers = http.get("/?participant=recruiters-id").headers
        visitor = Visitor(http, participant="recruiters-id")
        visitor.save(0, typed=["far"] * 4), visitor.save(5), visitor.finish()
        server.process.terminate()
        assert server.process.stdout.read() == ""  # it goes to a pipe, which capfd does not see
    assert (
        headers["Content-Security-Policy"].startswith("default-src 'none'")
        and "unsafe" not in headers["Content-Security-Policy"]
    )
    assert (headers["Referrer-Policy"], "Set-Cookie" in headers) == ("no-referrer", False)
    assert capfd.readouterr() == ("", "")
    assert all(b"127.0.0.1" not in path.read_bytes() for path in study.glob("study.db*"))
