import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from click.testing import CliRunner

from howfar.analysis.study import Study
from howfar.app.cli import main
from howfar.app.recruitment.bonuses import Payout
from howfar.app.recruitment.platforms.registry import recruiter_of
from howfar.app.store import listing
from howfar.app.store.database import database
from recruiting import hang_up
from support import execute, howfar, open_in_excel, query, read_csv, refused

pytestmark = pytest.mark.slow

PAY = "POST bulk-bonus-payments/<name>/pay/"


def run(site, *words):
    return howfar("recruit", words[0], site.folder, *words[1:])


def ledger(site):
    return read_csv(site.folder / "ledger.csv")


def strangers(site, number, status):
    """Submissions by people who have no visit here, and handed in the code for finishing."""
    site.prolific.study["total_available_places"] += number
    for _ in range(number):
        site.prolific.take_place(site.prolific.study["id"]).update(status=status, entered_code=site.code("COMPLETED"))


@pytest.fixture
def approved(launched):
    launched.take_part(), launched.take_part()
    run(launched, "review", "--yes")
    return launched


@pytest.mark.parametrize("number", [0, 20, 21, 100, 250])
def test_sync_reads_every_page(launched, number):
    strangers(launched, number, "AWAITING REVIEW")
    said = run(launched, "sync")
    assert said.startswith(f"{number} submissions") and said.count("has no visit on your server") == number


def test_sync_frees_places_and_lists_mismatches_both_ways(either_database, launched):
    (_, returned), (late, timed_out), (_, early), (done, pending) = (launched.arrive() for _ in range(4))
    regretted, lost = launched.take_part(), launched.take_part()
    done.finish()
    returned["status"], timed_out["status"], regretted["status"] = "RETURNED", "TIMED-OUT", "RETURNED"
    launched.prolific.hand_in(early, "NOCODE")
    del launched.prolific.submissions[lost["id"]]
    said = run(launched, "sync")
    assert "Freed the places of 3 more" in said and "4 mismatches" in said
    for who, what in [
        (early, "did not finish on your server"),
        (pending, "not submitted their completion code"),
        (regretted, "left out"),
        (lost, "no submission at the recruiter"),
    ]:
        assert any(who["participant"] in line and what in line for line in said.splitlines())
    assert "Freed" not in run(launched, "sync")
    assert json.loads(howfar("status", launched.folder, "--json"))["participants_finished"] == 2
    late.finish()
    regretted["status"] = "APPROVED"
    run(launched, "sync")
    released = query(launched.folder, "SELECT released FROM visits ORDER BY id")["released"]
    assert released.fillna("").tolist() == ["returned", "", "", "", "", ""]


def test_excluded_people_are_paid_and_replaced_within_the_budget(site, monkeypatch):
    monkeypatch.setattr("howfar.app.collection.replacement.MIN_FINISHERS_TO_REPLACE", 3)
    site.restart(checks__attention=2, screening__replace_up_to=1.0, screening__fence="q1")
    run(site, "launch", "--yes", "--places", 3)
    for failed in (2, 2, 0):
        site.take_part(failed_checks=failed)
    run(site, "sync", "--budget", 100, "--yes")
    assert site.prolific.study["total_available_places"] == 3  # a pilot never grows by itself
    run(site, "launch", "--yes")
    missing = int(run(site, "sync").split(" more places are needed")[0].split()[-1])
    assert missing >= 2 and site.prolific.study["total_available_places"] == 6
    for budget, places in [("13.99", 6), ("15.99", 7), ("15,99", 7), ("100", 6 + missing), ("100", 6 + missing)]:
        run(site, "sync", "--budget", budget, "--yes")  # a place costs 2.00
        assert site.prolific.study["total_available_places"] == places
    run(site, "review", "--yes")
    assert {each["status"] for each in site.prolific.submissions.values()} == {"APPROVED"}


def test_review_approves_finishers_once_they_can_be_and_rejects_nobody(launched):
    prolific = launched.prolific
    (first, pending), (second, slow), (third, mistyped), (_, early) = (launched.arrive() for _ in range(4))
    code = first.finish()["completion_code"]
    second.finish(), third.finish(), third.put("withdrawal")
    slow["status"], prolific.approves_latecomers = "TIMED-OUT", True
    prolific.hand_in(mistyped, "NOCODE"), prolific.hand_in(early, code)

    def statuses():
        return [each["status"] for each in (pending, slow, mistyped, early)]

    declined = CliRunner().invoke(main, ["recruit", "review", str(launched.folder)], input="n\n")
    assert (
        "Approve 2 people at 1.50 GBP each, which costs 4.00 GBP with fees?" in declined.output
        and "APPROVED" not in statuses()
    )
    run(launched, "review", "--yes")
    assert statuses() == ["ACTIVE", "APPROVED", "APPROVED", "AWAITING REVIEW"]
    prolific.hand_in(pending, code)
    assert "Approved 2" in run(launched, "review", "--yes", "--approve", early["participant"])
    assert "Nobody is waiting" in run(launched, "review", "--yes")
    assert ledger(launched)[["purpose", "amount", "state"]].to_numpy().tolist() == [["reward", 1.5, "paid"]] * 4


def test_the_default_bonus_brings_the_median_time_up_to_the_hourly_rate(approved):
    assert "No bonus is owed" in run(approved, "pay", "--yes")
    for each, end in zip(approved.prolific.submissions.values(), ("10:12:00Z", "10:16:00.5Z"), strict=True):
        each.update(started_at="2026-12-31T10:00:00Z", completed_at=f"2026-12-31T{end}")
    run(approved, "pay", "--yes")
    assert approved.prolific.bonuses == [[61], [61]]  # just over 14 minutes at 9.00 is 2.11


def test_bonuses_go_in_pounds_and_are_brought_up_to_a_total(approved):
    declined = CliRunner().invoke(main, ["recruit", "pay", str(approved.folder), "--bonus", ".3"], input="n\n")
    assert "Pay 2 people 0.60 GBP in all, which costs 0.80 GBP with fees?" in declined.output
    assert "pounds or dollars" in refused(approved.folder, "recruit", "pay", approved.folder, "--bonus", 30, "--yes")
    for words in (["0.29"], ["0,29"], ["1.05", "--to", "visit-00002"], ["0.1"]):
        run(approved, "pay", "--yes", "--bonus", *words)
    assert approved.prolific.bonuses == [[29], [29, 76]]
    assert ledger(approved).groupby("purpose")["amount"].sum().round(2).to_dict() == {"bonus": 1.34, "reward": 3}


def test_a_total_that_prolific_reads_differently_is_never_paid(approved):
    approved.prolific.after["POST submissions/bonus-payments/"] = [({"id": "x", "total_amount": 8000}, 201)]
    assert "Nothing was paid" in refused(approved.folder, "recruit", "pay", approved.folder, "--bonus", 0.3, "--yes")
    assert not approved.prolific.calls[PAY]


def test_payers_at_once_pay_once(either_database, approved):
    study, payers = Study.open(approved.folder), 4
    all_have_proposed = threading.Barrier(payers)

    def pay(total):
        with database(study) as engine:
            platform, listed = recruiter_of(study), listing.load(engine)
            payout = Payout.propose(engine, platform, listed, dict.fromkeys(platform.submissions(listed), total), False)
            all_have_proposed.wait(20)
            payout.send(engine)

    with ThreadPoolExecutor(payers) as pool:
        failures = [each.exception() for each in [pool.submit(pay, total) for total in (50, 50, 50, 51)]]
    assert sorted("got to these people first" in str(failure) for failure in failures) == [False, True, True, True]
    assert approved.prolific.calls[PAY] == 1 and approved.prolific.bonuses in ([[50]] * 2, [[51]] * 2)


def test_a_payer_that_is_killed_midway_is_followed_by_one_that_pays_the_rest(launched):
    strangers(launched, 203, "APPROVED")  # two transfers
    launched.prolific.after[PAY] = [lambda: payer.kill()]
    payer = subprocess.Popen(
        [sys.executable, "-m", "howfar.app", "recruit", "pay", launched.folder, "--bonus=0.5", "--yes"]
    )
    assert payer.wait(60) == -9
    assert launched.prolific.bonuses == [[50]] * 200 + [[]] * 3
    run(launched, "pay", "--bonus", 0.5, "--yes")
    assert launched.prolific.bonuses == [[50]] * 203


def test_a_ledger_that_is_open_in_excel_hides_nothing_and_stops_nothing(approved, monkeypatch):
    monkeypatch.setattr("howfar.app.recruitment.ledger.SILENT_S", 0)
    approved.prolific.after[PAY] = [hang_up]
    with open_in_excel(approved.folder / "ledger.csv"):
        said = refused(approved.folder, "recruit", "pay", approved.folder, "--bonus", 0.5, "--yes")
        assert "These bonuses may have been paid" in said and "ledger.csv could not be written" in said
        said = run(approved, "pay", "--bonus", 0.7, "--yes")
        assert "Sent 2 bonuses" in said and "ledger.csv could not be written" in said and "Wrote" not in said
    run(approved, "sync")
    assert approved.prolific.bonuses == [[50, 20]] * 2
    assert sorted(ledger(approved).query("purpose == 'bonus'")["amount"]) == [0.2, 0.2, 0.5, 0.5]


@pytest.mark.parametrize("fault", [hang_up, ("", 502)])
def test_a_lost_reply_is_never_retried_even_while_the_money_does_not_show(approved, fault):
    approved.prolific.after[PAY] = [fault]
    assert "may have been paid" in refused(approved.folder, "recruit", "pay", approved.folder, "--bonus", 0.5, "--yes")
    on_its_way = [bonuses.pop() for bonuses in approved.prolific.bonuses]
    for words in (["0.5"], ["0.5", "--resend"], ["0.8"]):
        assert "2 bonuses have not shown up" in run(approved, "pay", "--yes", "--bonus", *words)
    for bonuses, cents in zip(approved.prolific.bonuses, on_its_way, strict=True):
        bonuses.append(cents)
    execute(approved.folder, "UPDATE payments SET made_at = '2020-01-01 00:00:00'")
    run(approved, "pay", "--yes", "--bonus", 0.5, "--resend")
    assert approved.prolific.calls[PAY] == 1 and set(ledger(approved)["state"]) == {"paid"}


def test_a_bonus_that_never_arrived_is_sent_again_only_when_asked(approved):
    approved.prolific.before[PAY] = [("", 503)]
    refused(approved.folder, "recruit", "pay", approved.folder, "--bonus", 0.5, "--yes")
    execute(approved.folder, "UPDATE payments SET made_at = '2020-01-01 00:00:00'")
    assert "--resend" in run(approved, "pay", "--bonus", 0.5, "--yes") and approved.prolific.bonuses == [[], []]
    for _ in range(2):
        run(approved, "pay", "--bonus", 0.5, "--yes", "--resend")
    assert approved.prolific.bonuses == [[50], [50]]


def test_a_refusal_leaves_the_bonus_owed_and_429_is_waited_out(approved):
    approved.prolific.before[PAY] = [({"error": {"detail": "Not enough funds."}}, 400), ("", 429, {"Retry-After": "0"})]
    assert "Not enough funds" in refused(approved.folder, "recruit", "pay", approved.folder, "--bonus", 0.5, "--yes")
    run(approved, "pay", "--bonus", 0.5, "--yes")
    assert approved.prolific.bonuses == [[50], [50]]


def test_neither_an_old_backup_nor_forgetting_pays_again(approved, tmp_path, monkeypatch):
    (
        howfar("backup", approved.folder, tmp_path / "old.zip"),
        howfar("restore", tmp_path / "old.zip", old := tmp_path / "old"),
    )
    run(approved, "pay", "--bonus", 0.5, "--yes")
    assert "this is a copy" in refused(old, "recruit", "pay", old, "--bonus", 0.5, "--yes")
    howfar("forget", approved.folder, "visit-00001")
    run(approved, "pay", "--bonus", 0.5, "--yes")
    approved._app = lambda _, respond: respond("502 Bad Gateway", []) and []  # the server is gone
    assert "Another copy of this study sent" in refused(old, "recruit", "pay", old, "--bonus", 0.5, "--yes")
    monkeypatch.setattr("howfar.app.recruitment.ledger.PATIENCE", timedelta(0))
    assert "No bonus is owed" in howfar("recruit", "pay", old, "--bonus", 0.5, "--yes")
    assert approved.prolific.bonuses == [[50], [50]]


EXPORT = """Submission id,Participant id,Status,Started at,Time taken,Completion code,Total approvals,Age,Sex,Language
{0[id]},{0[participant]},APPROVED,2026-12-31T10:00:00Z,601,,12,24,Female,English
{1[id]},{1[participant]},AWAITING REVIEW,2026-12-31T10:00:00.123000Z,655.5,NOCODE,40,40,DATA_EXPIRED,Polish
{2[id]},{2[participant]},APPROVED,2026-12-31T10:00:00Z,700,,7,CONSENT_REVOKED,CONSENT_REVOKED,CONSENT_REVOKED
{3[id]},{3[participant]},RETURNED,2026-12-31T10:00:00Z,,,3,CONSENT_REVOKED,CONSENT_REVOKED,CONSENT_REVOKED
"""


def test_the_demographic_export_is_read_offline_and_kept_apart_from_ids(launched, tmp_path):
    people = [launched.take_part() for _ in range(4)]
    assert "of unknown age" in run(launched, "demographics")
    (export := tmp_path / "export.csv").write_text(EXPORT.format(*people))
    launched.prolific.calls.clear()
    assert "Freed the places of 1 more" in run(launched, "sync", "--file", export)
    assert "3 people kept: aged 24 to 40, mean 32.0 (2 known); 2 unknown, 1 female" in run(
        launched, "demographics", export
    )
    assert not launched.prolific.calls
    assert read_csv(launched.folder / "results/demographics.csv")["language"].fillna("").tolist() == [
        "English",
        "Polish",
        "",
    ]
    howfar("screen", launched.folder)
    results = "".join(path.read_text() for path in (launched.folder / "results").iterdir())
    assert not any(person[name] in results for person in people for name in ("id", "participant"))
    howfar("forget", launched.folder, people[0]["participant"])
    assert not list((launched.folder / "results").iterdir())


@pytest.mark.parametrize("earlier", ["AWAITING REVIEW", "TIMED-OUT"])
def test_an_older_export_undoes_no_return(launched, tmp_path, earlier):
    person = launched.take_part()
    (export := tmp_path / "export.csv").write_text(
        f"Submission id,Participant id,Status\n{person['id']},{person['participant']},{earlier}\n"
    )
    person["status"] = "RETURNED"
    run(launched, "sync")
    assert "from before visit-00001 returned" in run(launched, "sync", "--file", export)
    assert "0 participants finished" in howfar("status", launched.folder)
    person["status"] = "AWAITING REVIEW"  # Prolific has undone it
    run(launched, "sync")
    assert "1 participant finished" in howfar("status", launched.folder)


def test_a_refusal_to_approve_latecomers_names_them_and_holds_up_nobody(launched):
    visitor, late = launched.arrive()
    visitor.finish()
    late["status"] = "TIMED-OUT"
    in_time = launched.take_part()
    launched.prolific.study["reward"] = 200  # raised on the site
    assert f"--bonus 2.00 --to {late['id']}" in howfar("recruit", "review", launched.folder, "--yes")
    assert f"{in_time['id']},reward,2.0," in (launched.folder / "ledger.csv").read_text(encoding="utf-8")
    late["status"] = "RETURNED"
    assert "is returned" in refused(launched.folder, "recruit", "review", launched.folder, "--approve", late["id"])


def test_the_manuals_steps_carry_on_after_the_servers_disk_is_lost(launched, tmp_path):
    launched.take_part()
    howfar("backup", launched.folder, backup := tmp_path / "hourly.zip")
    lost, places = launched.take_part(), launched.prolific.study["total_available_places"]
    launched.prolific.study["status"] = "PAUSED"
    launched.folder = tmp_path / "restored"
    howfar("restore", backup, launched.folder)
    launched.restart()

    assert "has no visit on your server. They handed in the code for finishing" in run(launched, "review", "--yes")
    run(launched, "review", "--approve", lost["participant"], "--yes")
    assert lost["status"] == "APPROVED"
    run(launched, "launch", "--yes")
    assert launched.prolific.study["status"] == "ACTIVE"
    assert launched.prolific.study["total_available_places"] >= places
    assert launched.take_part()["entered_code"] == launched.code("COMPLETED")
