"""Paying and recruiting when people, the researcher or Prolific leave the straight path."""

import pytest
from click.testing import CliRunner

from client import enrol
from howfar.app.cli import main
from support import execute, howfar, query, read_csv, refused

pytestmark = pytest.mark.slow


def run(site, command, *words):
    return howfar("recruit", command, site.folder, *words)


def resume(site, submission):
    link = {"participant": submission["participant"], "submission": submission["id"]}
    return site.http.post("/api/resume", json={"browser": "b" * 16, **link})


@pytest.mark.parametrize("synced", [False, True])
def test_whoever_returned_is_stopped_before_any_work(launched, synced):
    visitor, submission = launched.arrive()
    visitor.put("turned-away")
    launched.prolific.hand_in(submission, launched.prolific.study["completion_codes"][2]["code"])
    assert resume(launched, submission).json()["error"] == "unverified"  # asked to return, and yet to do so
    launched.prolific.move(submission, "RETURNED")
    if synced:
        run(launched, "sync")
        assert visitor.save(0).json()["error"] == "returned"
    assert resume(launched, submission).json()["error"] == ("returned" if synced else "unverified")


def test_neither_an_outage_nor_running_late_nor_an_undone_return_stops_someone_at_work(launched):
    visitor, submission = launched.arrive()
    launched.prolific.before["GET submissions/<name>/"] = [("", 500)]
    assert resume(launched, submission).status_code == 200
    for status, reply in [("TIMED-OUT", 200), ("RETURNED", 409), ("UNKNOWN", 409), ("ACTIVE", 200)]:
        submission["status"] = status
        if status != "ACTIVE":
            run(launched, "sync")
        assert resume(launched, submission).status_code == reply
    assert visitor.finish()["completion_code"]


def test_a_reward_that_went_as_a_bonus_is_topped_up_and_never_paid_again(launched):
    prolific = launched.prolific
    visitor, late = launched.arrive()
    visitor.finish(), prolific.move(late, "TIMED-OUT"), launched.take_part()
    assert f"recruit pay {launched.folder} --bonus 1.50 --to {late['id']}" in run(launched, "review", "--yes")
    assert f"still without their reward: {late['participant']}" in run(launched, "pay", "--bonus", 0.2, "--yes")
    prolific.backlog, prolific.approves_latecomers = [], True
    for _ in range(2):
        run(launched, "pay", "--bonus", 1.5, "--to", late["id"], "--yes")
        said = run(launched, "review", "--yes")
        assert "had their reward as a bonus" in said and "--to" not in said
        assert "0 mismatches" in run(launched, "sync")
        run(launched, "pay", "--bonus", 0.2, "--yes")
        prolific.catch_up()
    assert "as a bonus" in refused(launched.folder, "recruit", "review", launched.folder, "--approve", late["id"])
    prolific.study["reward"] = 200  # raised on the site
    assert "Nobody is waiting" in run(launched, "review", "--yes")
    assert (late["status"], prolific.bonuses) == ("TIMED-OUT", [[150, 20], [20]])
    ledger = read_csv(launched.folder / "ledger.csv")
    assert (ledger["amount"].sum(), (ledger["purpose"] == "reward").sum()) == (pytest.approx(3.4), 2)


def test_a_reward_whose_fate_is_unknown_is_neither_approved_nor_called_paid(launched):
    visitor, late = launched.arrive()
    visitor.finish(), launched.prolific.move(late, "TIMED-OUT")
    launched.prolific.before["POST bulk-bonus-payments/<name>/pay/"] = [("", 500)]
    words = "--bonus", 1.5, "--to", late["id"], "--yes"
    refused(launched.folder, "recruit", "pay", launched.folder, *words)
    launched.prolific.approves_latecomers = True
    assert "may have had their reward" in run(launched, "review", "--yes")
    assert "1 person is still short" in run(launched, "pay", *words)
    execute(launched.folder, "UPDATE payments SET made_at = '2020-01-01 00:00:00'")
    run(launched, "pay", *words, "--resend")
    assert (late["status"], late["bonus_payments"]) == ("TIMED-OUT", [150])


def test_a_pause_on_the_site_stands_however_many_have_declined(launched):
    prolific = launched.prolific
    for _ in range(6):
        prolific.hand_in(
            each := prolific.take_place(prolific.study["id"]), prolific.study["completion_codes"][1]["code"]
        )
        prolific.move(each, "RETURNED")
    prolific.study["status"] = "PAUSED"
    run(launched, "sync", "--budget", 100, "--yes")
    assert prolific.study["status"] == "PAUSED"


def test_a_higher_total_is_paid_while_the_first_is_on_its_way(launched):
    launched.take_part(), run(launched, "review", "--yes")
    launched.prolific.backlog = []
    for total in (1.2, 2, 2):
        run(launched, "pay", "--bonus", total, "--yes")
    launched.prolific.catch_up()
    assert launched.prolific.bonuses == [[120, 80]]


def test_review_tells_a_forgotten_finisher_from_someone_who_declined(launched):
    prolific, forgotten = launched.prolific, launched.take_part()
    prolific.hand_in(
        declined := prolific.take_place(prolific.study["id"]), prolific.study["completion_codes"][1]["code"]
    )
    assert f"--approve {forgotten['id']}" in howfar("forget", launched.folder, forgotten["participant"])
    lines = run(launched, "review", "--yes").splitlines()
    assert any(forgotten["id"] in line and "code for finishing" in line for line in lines)
    assert any(declined["id"] in line and "asked to return" in line and "for declining" in line for line in lines)
    paid = launched.take_part()
    run(launched, "review", "--yes")
    assert "--approve" not in howfar("forget", launched.folder, paid["participant"])
    said = run(launched, "sync")
    assert paid["participant"] not in said and forgotten["id"] in said  # who is still to be paid


def test_an_approval_that_does_not_show_is_not_called_done(launched):
    launched.take_part()
    launched.prolific.backlog = []
    assert "Approved 0.\nProlific does not show 1 as approved yet" in run(launched, "review", "--yes")


def test_a_pause_on_the_dashboard_reaches_the_listing(launched):
    execute(launched.folder, "UPDATE study SET paused = true")
    assert "paused on the dashboard" in run(launched, "sync", "--budget", 100, "--yes")
    assert launched.prolific.study["status"] == "PAUSED"
    for _ in range(2):  # with the listing paused, and with it open
        assert "ends that pause" in run(launched, "launch", "--yes")
        assert launched.arrive() and launched.prolific.study["status"] == "ACTIVE"
        execute(launched.folder, "UPDATE study SET paused = true")


def test_a_full_study_that_prolific_paused_is_reopened_within_the_budget(launched):
    prolific, people = launched.prolific, [launched.take_part() for _ in range(6)]
    prolific.move(people[0], "RETURNED")
    for budget, status in [("11.99", "PAUSED"), ("12", "ACTIVE")]:
        assert "paused the study when a place came free" in run(launched, "sync", "--budget", budget, "--yes")
        assert (prolific.study["status"], prolific.study["total_available_places"]) == (status, 6)
    prolific.study["status"] = "PAUSED"  # by the researcher, while someone is at work
    people[1]["status"] = "ACTIVE"
    assert "No places were added" in run(launched, "sync", "--budget", 100, "--yes")


def test_a_status_that_may_pass_is_never_taken_as_final(launched):
    prolific = launched.prolific
    submission = prolific.take_place(prolific.study["id"])
    for status, reply in [("PROCESSING", 503), ("UNKNOWN", 503), ("SCREENED OUT", 403)]:
        submission["status"] = status
        assert (
            enrol(launched.http, participant=submission["participant"], submission=submission["id"]).status_code
            == reply
        )
    assert query(launched.folder, "SELECT * FROM visits").empty
    prolific.study["status"] = "PROCESSING"
    for words in (["stop"], ["launch", "--yes", "--places=9"]):
        assert "status as PROCESSING" in refused(launched.folder, "recruit", *words, launched.folder)


def test_a_draft_keeps_what_was_added_to_its_blocklist_and_never_mixes_a_filter_set(site):
    site.restart(recruit__blocked=["ours"])

    def draft():
        return (
            CliRunner().invoke(main, ["recruit", "launch", str(site.folder)], input="n", catch_exceptions=False).output
        )

    draft()
    site.prolific.study["filters"][0]["selected_values"].append("theirs")
    draft()
    assert site.prolific.study["filters"][0]["selected_values"] == ["ours", "theirs"]
    site.prolific.study.update(filters=None)
    draft()
    assert site.prolific.study["filters"][0]["selected_values"] == ["ours"]
    site.prolific.study.update(filters=None, filter_set_id="set")
    assert "cannot be combined" in draft()


def test_a_reward_that_was_raised_on_the_site_stands(launched):
    launched.prolific.study["reward"] = 200
    assert "7 places at 2.00 GBP" in run(launched, "launch", "--yes", "--places", 7)
