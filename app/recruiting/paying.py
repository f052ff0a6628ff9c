"""Approving work and paying bonuses, each exactly once. Nothing here reads the screening, or rejects anybody."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from statistics import median
from typing import Self

import pandas as pd
from sqlalchemy import Engine

from howfar.analysis.messages import UserError
from howfar.analysis.own_tables import write_csv
from howfar.analysis.progress import progress
from howfar.analysis.study import Study
from howfar.app.recruiters.base import Listing, Platform, RefusedError, Submission, Transfer, UncertainError
from howfar.app.recruiting.costs import pay_for
from howfar.app.recruiting.reconciling import Reconciliation
from howfar.app.store import ledger
from howfar.app.store.database import now
from howfar.app.store.ledger import REWARD, Line

PATIENCE = timedelta(hours=1)  # a bonus arrives within minutes, if at all
APPROVABLE = ("awaiting review", "timed out")
AS_A_BONUS = "sent as a bonus"
LEDGER_FILE = "ledger.csv"


def named(reconciled: Reconciliation, names: Iterable[str]) -> list[Submission]:
    """By participant id, submission id, or name in the results."""
    chosen = []
    for name in names:
        found = [pair.theirs for pair in reconciled.pairs if pair.theirs and name.strip() in pair.names]
        if len(found) != 1:
            problem = "has several submissions, so give one's id" if found else "has no submission to this study"
            raise UserError(f"{name} {problem}. Nothing was paid.")
        chosen += found
    return list(dict.fromkeys(chosen))


def rewarded_by_bonus(
    engine: Engine, platform: Platform, listing: Listing, submissions: Sequence[Submission]
) -> list[Submission]:
    """Those who timed out, and were sent their reward as a bonus. Approving them would pay it again.

    They are noted in the ledger, so that this holds if the reward or their status changes.
    """
    sent = _bonus_totals(engine, ("sent", "paid"))
    late = (each.id for each in submissions if each.status == "timed out")
    new = [name for name in late if max(sent[name], platform.bonuses_received(name)) >= listing.reward_cents]
    ledger.note_rewards(engine, [Line(name, REWARD, 0, 0, "paid", AS_A_BONUS, now()) for name in new])
    noted = {line.submission for line in ledger.lines(engine) if line.reference == AS_A_BONUS}
    return [each for each in submissions if each.id in noted and each.status in APPROVABLE]


def perhaps_rewarded(engine: Engine, listing: Listing, submissions: Sequence[Submission]) -> list[Submission]:
    """As `rewarded_by_bonus`, where that bonus's fate is unknown."""
    unsure = _bonus_totals(engine, ("sending",))
    return [each for each in submissions if each.status in APPROVABLE and unsure[each.id] >= listing.reward_cents]


def _bonus_totals(engine: Engine, states: Sequence[str]) -> dict[str, int]:
    totals: dict[str, int] = defaultdict(int)
    for line in ledger.lines(engine):
        if line.state in states:
            totals[line.submission] = max(totals[line.submission], line.bonus_total_cents)
    return totals


def require_no_foreign_transfer(engine: Engine, platform: Platform, listing: Listing) -> None:
    """A restored or copied study lacks the newest lines of the ledger, and the recruiter may not show them yet."""
    if not (last := platform.last_transfer(listing)):
        return
    reference, made_at = last
    if made_at > now() - PATIENCE and reference not in {line.reference for line in ledger.lines(engine)}:
        raise UserError(
            f"Another copy of this study sent bonuses at {made_at:%H:%M} UTC, which may not show yet. Nothing was "
            f"paid. Run this again after {made_at + PATIENCE:%H:%M} UTC."
        )


def to_approve(
    reconciled: Reconciliation, also: Sequence[Submission] = (), rewarded: Sequence[Submission] = ()
) -> list[Submission]:
    """Everyone who finished, whatever their answers or their code. Those still at work there cannot be approved yet."""
    for each in also:
        if each.status not in (*APPROVABLE, "approved") or each in rewarded:
            why = "their reward was sent as a bonus" if each in rewarded else f"their submission is {each.status}"
            raise UserError(f"{each.participant} cannot be approved: {why}. Nothing was paid.")
    finishers = [pair.theirs for pair in reconciled.pairs if pair.theirs and pair.finished]
    return [each for each in dict.fromkeys([*finishers, *also]) if each.status in APPROVABLE and each not in rewarded]


def approve(platform: Platform, submissions: Sequence[Submission]) -> list[Submission]:
    """Returns those who timed out, if the platform refuses them. That holds up nobody else."""
    in_time, late = ([each for each in submissions if each.status == status] for status in APPROVABLE)
    platform.approve(in_time)
    refused = []
    for each in late:
        try:
            platform.approve([each])
        except RefusedError:
            refused.append(each)
    return refused


def update_ledger(
    engine: Engine, platform: Platform, listing: Listing, submissions: Sequence[Submission]
) -> list[Line]:
    """Note what the recruiter shows as paid. Returns the bonuses that it does not show yet."""
    approved = [each for each in submissions if each.status == "approved"]
    ledger.note_rewards(
        engine, [Line(each.id, REWARD, listing.reward_cents, 0, "paid", "", now()) for each in approved]
    )
    awaited = [line for line in ledger.lines(engine) if _is_awaited(line)]
    arrived = {
        line
        for line in progress(awaited, "Checking bonuses")
        if platform.bonuses_received(line.submission) >= line.bonus_total_cents
    }
    ledger.mark(engine, arrived, "paid")
    return [line for line in awaited if line not in arrived]


def write_ledger(study: Study, engine: Engine) -> Path:
    with study.locked("`howfar recruit`"):
        write_csv(path := study.folder / LEDGER_FILE, _ledger_table(study, engine))
    return path


def _ledger_table(study: Study, engine: Engine) -> pd.DataFrame:
    lines = pd.DataFrame(ledger.lines(engine), columns=list(Line._fields))
    purpose = lines["number"].eq(REWARD).map({True: "reward", False: "bonus"})
    table = lines.assign(purpose=purpose, amount=lines["cents"] / 100, currency=study.settings.recruit.paid_in)
    return table[["made_at", "submission", "purpose", "amount", "currency", "state", "reference"]]


def top_up(approved: Sequence[Submission], reward_cents: int, hourly_rate: float) -> tuple[float, int]:
    """The median time by the recruiter's clock, and the bonus that brings its pay up to the hourly rate."""
    minutes = median([each.minutes for each in approved if each.minutes is not None] or [0])
    return minutes, max(0, pay_for(minutes, hourly_rate) - reward_cents)


@dataclass(frozen=True)
class Payout:
    """Brings each person's bonuses up to a total, so that doing it again pays nothing."""

    totals: dict[Submission, int]
    transfers: list[Transfer]
    history: dict[str, list[Line]]
    """The ledger, by submission, as it stood before the sums were worked out."""
    given_up: list[Line]
    waiting: list[Submission]
    """Those who are short of their total, but have a bonus whose fate is unknown."""

    @classmethod
    def propose(
        cls, engine: Engine, platform: Platform, listing: Listing, totals: dict[Submission, int], resend: bool
    ) -> Self:
        """A bonus that the recruiter accepted counts as paid, unless it is overdue and we are asked to `resend`."""
        require_no_foreign_transfer(engine, platform, listing)
        history: dict[str, list[Line]] = defaultdict(list)
        for line in ledger.lines(engine):
            history[line.submission].append(line)
        owed: dict[int, dict[Submission, int]] = defaultdict(dict)
        given_up, waiting = [], []
        for submission, total in progress(totals.items(), "Asking what has been paid"):
            lines = [line for line in history[submission.id] if line.state != "void"]
            awaited = [line for line in lines if _is_awaited(line)]
            lost = awaited if resend and all(map(is_overdue, awaited)) else []
            standing = [line for line in lines if line not in lost]
            counted = max((line.bonus_total_cents for line in standing if line.state != "sending"), default=0)
            if counted >= total or (counted := max(counted, platform.bonuses_received(submission.id))) >= total:
                continue
            if any(line.state == "sending" for line in standing):
                waiting.append(submission)
            else:
                owed[total][submission] = total - counted
                given_up += lost
        transfers = [each for total, bonuses in owed.items() for each in platform.transfers(listing, bonuses, total)]
        return cls(totals, transfers, history, given_up, waiting)

    @property
    def bonuses(self) -> dict[Submission, int]:
        return {to: cents for transfer in self.transfers for to, cents in transfer.bonuses.items()}

    def send(self, engine: Engine) -> None:
        """Each transfer is committed to the ledger first. One whose fate is unknown stays there as "sending"."""
        for transfer in progress(self.transfers, "Paying"):
            lines = [
                Line(to.id, self._next_number(to), cents, self.totals[to], "sending", transfer.reference, now())
                for to, cents in transfer.bonuses.items()
            ]
            if not ledger.claim(engine, lines):
                raise UserError(
                    "Another `howfar recruit pay` got to these people first. Run it again to see what is left."
                )
            paid_now = {to.id for to in transfer.bonuses}
            ledger.mark(engine, (line for line in self.given_up if line.submission in paid_now), "void")
            try:
                transfer.send()
            except RefusedError:
                ledger.mark(engine, lines, "void")
                raise
            except UncertainError as error:
                raise UncertainError(
                    f"{error} These bonuses may have been paid, so they will not be sent again. "
                    "In a few minutes, run the same command: it checks, and pays the rest."
                ) from None
            ledger.mark(engine, lines, "sent")

    def _next_number(self, to: Submission) -> int:
        return 1 + max((line.number for line in self.history[to.id]), default=REWARD)


def is_overdue(line: Line) -> bool:
    return line.made_at < now() - PATIENCE


def _is_awaited(line: Line) -> bool:
    return line.state in ("sending", "sent")
