"""`howfar recruit pay`: bonuses, each sent exactly once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Self

from sqlalchemy import Engine

from howfar.analysis.io.messages import UserError, command_line, count, first_few
from howfar.analysis.io.progress import progress
from howfar.app.recruitment.campaign import Campaign
from howfar.app.recruitment.costs import pay_for
from howfar.app.recruitment.ledger import (
    is_awaited,
    is_overdue,
    perhaps_rewarded,
    require_no_foreign_transfer,
    rewarded_by_bonus,
    update_ledger,
    write_ledger,
)
from howfar.app.recruitment.platforms.base import Platform, RefusedError, Submission, Transfer, UncertainError
from howfar.app.recruitment.reconciling import named, reconcile_study
from howfar.app.recruitment.reviewing import to_approve
from howfar.app.store import ledger
from howfar.app.store.database import now
from howfar.app.store.ledger import REWARD, Line
from howfar.app.store.listing import Listing

MAX_BONUS_IN_REWARDS = 5


def pay(campaign: Campaign, total_cents: int | None, names: Iterable[str], resend: bool) -> Path:
    """Bring the bonuses of those named, or else of all who were paid, up to a total. Returns the ledger's file.

    With no total, it is what makes the median time pay the study's hourly rate.
    """
    study, engine, platform, listed = campaign.study, campaign.engine, campaign.platform, campaign.listing
    reconciled = reconcile_study(study, engine, platform.submissions(listed))
    approved = [each for each in reconciled.submissions if each.status == "approved"]
    rewarded, chosen = rewarded_by_bonus(engine, platform, listed, reconciled.submissions), named(reconciled, names)
    if not (chosen or approved or rewarded):
        raise UserError(f"Nobody is approved yet. Run `{command_line('recruit', 'review', study.folder)}` first.")
    bonus = _fair_bonus(campaign, approved or rewarded) if total_cents is None else total_cents
    if bonus > MAX_BONUS_IN_REWARDS * listed.reward_cents:
        raise UserError(
            f"{campaign.money(bonus)} each is past the limit of {MAX_BONUS_IN_REWARDS} times the reward. "
            "--bonus takes pounds or dollars, as in 0.50."
        )
    update_ledger(campaign, reconciled.submissions)
    if also_reward := [each.participant for each in chosen if each in rewarded]:
        campaign.researcher.tell(
            f"With --to, the total includes a reward that was sent as a bonus: {first_few(also_reward)}."
        )
    everyone = dict.fromkeys(approved, bonus) | dict.fromkeys(rewarded, listed.reward_cents + bonus)
    totals = dict.fromkeys(chosen, bonus) if chosen else everyone
    payout = Payout.propose(engine, platform, listed, totals, resend)
    try:
        _send_if_confirmed(campaign, payout, chosen)
    finally:
        written = write_ledger(study, engine)
    settled = [*rewarded, *chosen, *perhaps_rewarded(engine, listed, reconciled.submissions)]
    if unpaid := to_approve(reconciled, rewarded=settled):
        campaign.researcher.tell(
            f"Finished, but still without their reward: {first_few(each.participant for each in unpaid)}. "
            f"Run `{command_line('recruit', 'review', study.folder)}`."
        )
    return written


def _fair_bonus(campaign: Campaign, paid: Sequence[Submission]) -> int:
    rate = campaign.study.settings.recruit.intended_hourly_rate
    minutes, bonus = top_up(paid, campaign.listing.reward_cents, rate)
    campaign.researcher.tell(
        f"{count(len(paid), 'paid person', 'paid people')} took a median of {minutes:.1f} minutes. "
        f"At {campaign.money(round(100 * rate))} an hour, that calls for a bonus of {campaign.money(bonus)}."
    )
    return bonus


def _send_if_confirmed(campaign: Campaign, payout: "Payout", chosen: Sequence[Submission]) -> None:
    researcher, bonuses = campaign.researcher, payout.bonuses
    if bonuses:
        people, cost = count(len(bonuses), "person", "people"), sum(each.total_cents for each in payout.transfers)
        researcher.confirm(
            f"Pay {people} {campaign.money(sum(bonuses.values()))} in all, {campaign.money(cost)} with fees?"
        )
        payout.send(campaign.engine)
        rewarded_by_bonus(campaign.engine, campaign.platform, campaign.listing, chosen)  # notes any that now are
        researcher.tell(f"Sent {count(len(bonuses), 'bonus', 'bonuses')}.")
    if payout.waiting:
        short = count(len(payout.waiting), "person is", "people are")
        researcher.tell(f"{short} still short. Run this again once their earlier bonus has shown up.")
    elif not bonuses:
        researcher.tell("No bonus is owed.")


def top_up(approved: Sequence[Submission], reward_cents: int, hourly_rate: float) -> tuple[float, int]:
    """The median time by the recruiter's clock, and the bonus that brings its pay up to the hourly rate."""
    minutes = median([each.minutes for each in approved if each.minutes is not None] or [0])
    return minutes, max(0, pay_for(minutes, hourly_rate) - reward_cents)


@dataclass(frozen=True)
class Payout:
    """A plan that brings each person's bonuses up to a total, so that doing it again pays nothing."""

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
        """Work out what each person is still owed, and prepare the transfers. Nothing is paid yet.

        A bonus that the recruiter accepted counts as paid, unless it is overdue and we are asked to `resend`.
        """
        require_no_foreign_transfer(engine, platform, listing)
        history: dict[str, list[Line]] = defaultdict(list)
        for line in ledger.lines(engine):
            history[line.submission].append(line)
        owed: dict[int, dict[Submission, int]] = defaultdict(dict)
        given_up, waiting = [], []
        for submission, total in progress(totals.items(), "Asking what has been paid"):
            lines = [line for line in history[submission.id] if line.state != "void"]
            awaited = [line for line in lines if is_awaited(line)]
            lost = awaited if resend and all(map(is_overdue, awaited)) else []
            standing = [line for line in lines if line not in lost]
            counted = max((line.bonus_total_cents for line in standing if line.state != "sending"), default=0)
            if counted < total:
                counted = max(counted, platform.bonuses_received(submission.id))
            if counted >= total:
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
        """The cents that each submission is about to be sent."""
        return {to: cents for transfer in self.transfers for to, cents in transfer.bonuses.items()}

    def send(self, engine: Engine) -> None:
        """Pay the bonuses.

        Each transfer is committed to the ledger first. One whose fate is unknown stays there as "sending".
        """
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
