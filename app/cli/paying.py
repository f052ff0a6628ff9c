"""Paying participants: recruit review and pay."""

from typing import TYPE_CHECKING

import click

from howfar.analysis.messages import UserError, count, some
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
    from howfar.app.recruiting.reconciling import code_handed_in, reconcile

    with original_database(study) as engine:
        platform, listed = launched(study, engine)
        reconciled, currency = reconcile(engine, platform.submissions(listed)), study.settings.recruit.paid_in
        submissions = reconciled.submissions
        rewarded = paying.rewarded_by_bonus(engine, platform, listed, submissions)
        unsure = paying.perhaps_rewarded(engine, listed, submissions)
        chosen = paying.to_approve(reconciled, paying.named(reconciled, also), [*rewarded, *unsure])
        for pair in reconciled.pairs:
            if (theirs := pair.theirs) in rewarded:
                click.echo(f"Left alone: {', '.join(pair.names)} had their reward as a bonus. Do not approve them too.")
            elif theirs and theirs in unsure:
                click.echo(
                    f"Left alone: {', '.join(pair.names)} may have had their reward as a bonus. If it has not shown "
                    "up after an hour, repeat that `howfar recruit pay` with --resend."
                )
            elif theirs and pair.mismatch and theirs not in chosen and theirs.status != "approved":
                advice = f" {code_handed_in(theirs, listed)} Pay with --approve ID, or decide on the site."
                advice = advice if theirs.status == "awaiting review" else ""
                click.echo(f"Left alone: {', '.join(pair.names)} {pair.mismatch}.{advice}")
        if any(each.status == "timed out" for each in chosen):
            paying.require_no_foreign_transfer(engine, platform, listed)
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
            click.echo(f"Approved {len(chosen) - len(waiting):,}.")
            if waiting:
                click.echo(
                    f"{platform.name} does not show {len(waiting):,} as approved yet, and may still refuse, as when "
                    "funds are short. Run this again in a few minutes."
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
        rewarded = paying.rewarded_by_bonus(engine, platform, listed, reconciled.submissions)
        chosen = paying.named(reconciled, names)
        if not (chosen or approved or rewarded):
            raise UserError(f"Nobody is approved yet. Run `{command_line('recruit', 'review', study.folder)}` first.")
        if bonus is None:
            minutes, bonus = paying.top_up(timed := approved or rewarded, listed.reward_cents, rate)
            click.echo(
                f"{count(len(timed), 'paid person', 'paid people')} took a median of {minutes:.1f} minutes. "
                f"At {money(round(100 * rate), currency)} an hour, that calls for a bonus of {money(bonus, currency)}."
            )
        if bonus > MAX_BONUS_IN_REWARDS * listed.reward_cents:
            raise UserError(
                f"{money(bonus, currency)} each is past the limit of {MAX_BONUS_IN_REWARDS} times the reward. "
                "--bonus takes pounds or dollars, as in 0.50."
            )
        echo_awaited(paying.update_ledger(engine, platform, listed, reconciled.submissions))
        if also_reward := [each.participant for each in chosen if each in rewarded]:
            click.echo(f"With --to, the total includes a reward that was sent as a bonus: {some(also_reward)}.")
        everyone = dict.fromkeys(approved, bonus) | dict.fromkeys(rewarded, listed.reward_cents + bonus)
        payout = paying.Payout.propose(engine, platform, listed, dict.fromkeys(chosen, bonus) or everyone, resend)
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
                paying.rewarded_by_bonus(engine, platform, listed, chosen)
                click.echo(f"Sent {count(len(bonuses), 'bonus', 'bonuses')}.")
            if payout.waiting:
                short = count(len(payout.waiting), "person is", "people are")
                click.echo(f"{short} still short. Run this again once their earlier bonus has shown up.")
            elif not bonuses:
                click.echo("No bonus is owed.")
        finally:
            written = paying.write_ledger(study, engine)
        conclude([written], command_line("score", study.folder))
