"""Paying participants: recruit review and pay, and what all commands that can spend money share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from howfar.analysis.messages import UserError, count, some
from howfar.app.cli.common import AMOUNT, command_line, conclude, study_argument

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from howfar.analysis.study import Study
    from howfar.app.recruiters.base import Listing, Platform
    from howfar.app.store.ledger import Line

MAX_BONUS_IN_REWARDS = 5

yes_option = click.option("--yes", is_flag=True, help="Spend without asking first.")


def confirm(question: str, yes: bool) -> None:
    if yes:
        click.echo(f"{question} Yes.")
    elif not click.confirm(question):
        raise UserError("Not confirmed, so nothing was spent.")


@contextmanager
def original_database(study: "Study") -> Iterator["Engine"]:
    from howfar.app.store.database import database
    from howfar.app.store.upkeep import require_original

    with database(study) as engine:
        require_original(engine)
        yield engine


def launched(study: "Study", engine: "Engine") -> tuple["Platform", "Listing"]:
    from howfar.app.recruiters.base import Platform
    from howfar.app.recruiters.choice import recruiter_of
    from howfar.app.recruiting.launching import listing_of
    from howfar.app.recruiting.proof import require_no_other_original

    platform, listed = recruiter_of(study), listing_of(study, engine)
    if not isinstance(platform, Platform):
        raise UserError(
            "People who came by a link are credited through their own panel. "
            f"`{command_line('status', study.folder, '--codes')}` lists those who finished."
        )
    require_no_other_original(study, engine)
    if not listed:
        raise UserError(
            f"{study.folder} is not on {platform.name}. Run `{command_line('recruit', 'launch', study.folder)}`."
        )
    return platform, platform.refreshed(listed)


def echo_awaited(awaited: Sequence["Line"]) -> None:
    from howfar.app.recruiting.paying import is_overdue

    overdue = [line.submission for line in awaited if is_overdue(line)]
    if recent := len(awaited) - len(overdue):
        click.echo(f"{count(recent, 'bonus has', 'bonuses have')} not shown up yet, and will not be sent again.")
    if overdue:
        click.echo(
            f"{count(len(overdue), 'bonus has', 'bonuses have')} not shown up after an hour: {some(overdue)}. "
            "If your account's statement lacks them too, run `howfar recruit pay` with --resend."
        )


@click.command()
@study_argument
@click.option("--approve", "also", multiple=True, metavar="ID", help="Also approve this person, who did not finish.")
@yes_option
def review(study: "Study", also: tuple[str, ...], yes: bool) -> None:
    """Approve everyone who finished, which pays their reward. Nobody is rejected."""
    from howfar.app.recruiting import paying
    from howfar.app.recruiting.costs import money
    from howfar.app.recruiting.reconciling import reconcile

    with original_database(study) as engine:
        platform, listed = launched(study, engine)
        reconciled, currency = reconcile(engine, platform.submissions(listed)), study.settings.recruit.paid_in
        chosen = paying.to_approve(reconciled, paying.named(reconciled, also))
        for pair in reconciled.pairs:
            if pair.theirs and pair.mismatch and pair.theirs not in chosen and pair.theirs.status != "approved":
                advice = " Pay with --approve ID, or decide on the site." * (pair.theirs.status == "awaiting review")
                click.echo(f"Left alone: {', '.join(pair.names)} {pair.mismatch}.{advice}")
        submissions = reconciled.submissions
        if chosen:
            people, cost = count(len(chosen), "person", "people"), platform.cost(listed.reward_cents, len(chosen))
            confirm(
                f"Approve {people} at {money(listed.reward_cents, currency)}, {money(cost, currency)} with fees?", yes
            )
            if refused := paying.approve(platform, chosen):
                reward = f"--bonus {listed.reward_cents / 100:.2f}"
                click.echo(
                    f"{platform.name} would not approve those who timed out. Approve them on its site, or else pay "
                    f"them with `howfar recruit pay`, {reward} {' '.join(f'--to {each.id}' for each in refused)}"
                )
                chosen = [each for each in chosen if each not in refused]
            submissions = platform.submissions(listed)
            waiting = {each.id for each in chosen} - {each.id for each in submissions if each.status == "approved"}
            click.echo(
                f"Approved {len(chosen) - len(waiting):,}." + f" {len(waiting):,} are on their way." * bool(waiting)
            )
        else:
            click.echo("Nobody is waiting to be approved.")
        echo_awaited(paying.update_ledger(engine, platform, listed, submissions))
        conclude([paying.write_ledger(study, engine)], command_line("recruit", "pay", study.folder))


@click.command()
@study_argument
@click.option(
    "--bonus", type=AMOUNT, help="Each person's bonuses in all, such as 0.50. [default: up to the hourly rate]"
)
@click.option("--to", "names", multiple=True, metavar="ID", help="[default: everyone who is approved]")
@click.option("--resend", is_flag=True, help="Try again where a bonus has not shown up after an hour.")
@yes_option
def pay(study: "Study", bonus: int | None, names: tuple[str, ...], resend: bool, yes: bool) -> None:
    """Bring people's bonuses up to a total. Running it twice pays once."""
    from howfar.app.recruiting import paying
    from howfar.app.recruiting.costs import money
    from howfar.app.recruiting.reconciling import reconcile

    rate, currency = study.settings.recruit.intended_hourly_rate, study.settings.recruit.paid_in
    with original_database(study) as engine:
        platform, listed = launched(study, engine)
        reconciled = reconcile(engine, platform.submissions(listed))
        approved = [each for each in reconciled.submissions if each.status == "approved"]
        due = paying.named(reconciled, names) or approved
        if not due:
            raise UserError(f"Nobody is approved yet. Run `{command_line('recruit', 'review', study.folder)}` first.")
        if bonus is None:
            minutes, bonus = paying.top_up(approved, listed.reward_cents, rate)
            click.echo(
                f"{count(len(approved), 'approved person', 'approved people')} took a median of {minutes:.1f} minutes. "
                f"At {money(round(100 * rate), currency)} an hour, that calls for a bonus of {money(bonus, currency)}."
            )
        if bonus > MAX_BONUS_IN_REWARDS * listed.reward_cents:
            raise UserError(
                f"{money(bonus, currency)} each is past the limit of {MAX_BONUS_IN_REWARDS} times the reward. "
                "--bonus takes pounds or dollars, as in 0.50."
            )
        echo_awaited(paying.update_ledger(engine, platform, listed, approved))
        payout = paying.Payout.propose(engine, platform, listed, due, bonus, resend)
        try:
            if bonuses := payout.bonuses:
                people, cost = (
                    count(len(bonuses), "person", "people"),
                    sum(each.total_cents for each in payout.transfers),
                )
                confirm(
                    f"Pay {people} {money(sum(bonuses.values()), currency)} in all, {money(cost, currency)} with fees?",
                    yes,
                )
                payout.send(engine)
            click.echo(f"Sent {count(len(bonuses), 'bonus', 'bonuses')}." if bonuses else "No bonus is owed.")
        finally:
            written = paying.write_ledger(study, engine)
        conclude([written], command_line("score", study.folder))
