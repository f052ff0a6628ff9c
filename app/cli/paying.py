"""Paying participants: recruit review and pay."""

from typing import TYPE_CHECKING

import click

from howfar.analysis.messages import UserError, count
from howfar.app.cli.common import AMOUNT, command_line, conclude, study_argument
from howfar.app.cli.spending import confirm, echo_awaited, launched, original_database, yes_option

if TYPE_CHECKING:
    from howfar.analysis.study import Study

MAX_BONUS_IN_REWARDS = 5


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
