"""Finding participants: recruit launch, sync, stop and demographics."""

import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from howfar.analysis.messages import UserError, count
from howfar.app.cli.common import (
    AMOUNT,
    EXISTING_FILE,
    Group,
    command_line,
    conclude,
    locked_study_argument,
    study_argument,
)
from howfar.app.cli.paying import pay, review
from howfar.app.cli.planning import plan
from howfar.app.cli.spending import confirm, echo_awaited, launched, original_database, yes_option

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from howfar.analysis.study import Study
    from howfar.app.recruiting.reconciling import Reconciliation


@click.command()
@study_argument
@click.option("--places", type=click.IntRange(1, 100_000), metavar="N", help="In all. [default: the people needed]")
@click.option("--dry-run", is_flag=True, help="Print the request's JSON body, and contact nobody.")
@yes_option
def launch(study: "Study", places: int | None, dry_run: bool, yes: bool) -> None:
    """Publish the study. Run it again to widen a pilot.

    It checks the server, makes a draft, shows its cost, and asks.
    """
    from howfar.app.recruiters.base import Platform
    from howfar.app.recruiters.choice import recruiter_of
    from howfar.app.recruiting import launching, proof
    from howfar.app.recruiting.costs import money
    from howfar.app.store.places import set_paused

    platform, currency = recruiter_of(study), study.settings.recruit.paid_in
    proof.public_url(study)
    if study.settings.study.demo:
        raise UserError("This is the demo, which stores nobody's answers. Make a study with `howfar init`.")
    if not isinstance(platform, Platform):
        if dry_run or places:
            raise UserError('--dry-run and --places need recruit.platform = "prolific" or "mturk".')
        with original_database(study) as engine:
            proof.require_served(study, engine, on_this_machine=study.settings.recruit.panel in ("any", "lab"))
            set_paused(engine, False)
        click.echo(f"The study is open. The address to give out: {platform.entry_url()}")
        conclude([], command_line("status", study.folder, "--codes"))
        return
    offer = launching.offer_of(study, places)
    if dry_run:
        click.echo(json.dumps(platform.request_body(offer), indent=2))
        return
    with original_database(study) as engine:
        proof.require_served(study, engine, on_this_machine=platform.is_stand_in)
        step = launching.prepare_launch(study, engine, platform, offer)
        where = f"{platform.name}{' (a stand-in)' * platform.is_stand_in}"
        if step.changes_nothing:
            click.echo(f"The study is already on {where}, as {step.listing.id}, with {count(step.places, 'place')}.")
        else:
            before = f"It has {count(step.now.places, 'place')}." if step.now.places else "It is a draft."
            reward = money(step.listing.reward_cents, currency)
            click.echo(f"The study is {step.listing.id} on {where}. {before}")
            click.echo(f"{count(step.places, 'place')} at {reward} for {offer.minutes} minutes.")
            if step.paused_here:
                click.echo("It is paused on the dashboard. Going ahead ends that pause.")
            for key in step.not_blocked:
                click.echo(
                    f"{platform.name} has no study named {key}, so nobody is kept out for it. If it was launched and "
                    "then renamed, put its id in recruit.blocked."
                )
            confirm(f"Recruit now, for {money(step.cost_cents, currency)} in all, with fees?", yes)
            launching.go_ahead(engine, platform, step)
            click.echo("It is recruiting.")
    conclude([], command_line("recruit", "sync", study.folder))


@click.command()
@study_argument
@click.option("--budget", type=AMOUNT, help="Replace excluded people, while the whole study costs at most this.")
@click.option("--file", type=EXISTING_FILE, help="Read Prolific's demographic export, or MTurk's batch results.")
@yes_option
def sync(study: "Study", budget: int | None, file: Path | None, yes: bool) -> None:
    """Compare the recruiter's submissions with ours. This frees places, and replaces excluded people."""
    from howfar.analysis.scoring.people import screen_study
    from howfar.app.collection import all_answers, replace_excluded
    from howfar.app.recruiters.downloads import read_submissions
    from howfar.app.recruiting import paying
    from howfar.app.recruiting.reconciling import reconcile

    if file and budget:
        raise click.UsageError("Places cannot be added from a --file. Leave it out.")
    with original_database(study) as engine:
        if file:
            reconciled = reconcile(engine, read_submissions(file, study.settings.recruit.platform))
        else:
            platform, listed = launched(study, engine)
            reconciled = reconcile(engine, platform.submissions(listed))
        statuses = Counter(each.status for each in reconciled.submissions)
        tally = ", ".join(f"{number:,} {status}" for status, number in statuses.most_common())
        click.echo(f"{count(statuses.total(), 'submission')}{': ' * bool(tally)}{tally}.")
        click.echo(
            f"Freed the places of {count(reconciled.freed, 'more person', 'more people')} who returned or timed out."
        )
        click.echo(
            "\n  ".join([f"{count(len(reconciled.mismatches), 'mismatch', 'mismatches')}.", *reconciled.mismatches])
        )
        answers = all_answers(study)
        if (
            len(answers.finished)
            and not answers.simulated
            and (replaced := replace_excluded(screen_study(study, answers)))
        ):
            click.echo(replaced)
        if file:
            conclude([], command_line("score", study.folder))
            return
        platform.bar_repeats(listed, (each.participant for each in reconciled.submissions))
        echo_awaited(paying.update_ledger(engine, platform, listed, reconciled.submissions))
        _add_places(study, engine, reconciled, budget, yes)
        conclude([paying.write_ledger(study, engine)], command_line("recruit", "review", study.folder))


def _add_places(study: "Study", engine: "Engine", reconciled: "Reconciliation", budget: int | None, yes: bool) -> None:
    from howfar.app.recruiting import launching, proof, reconciling
    from howfar.app.recruiting.costs import money

    platform, listed = launched(study, engine)
    currency = study.settings.recruit.paid_in
    if launching.is_paused(engine):
        if (now := platform.standing(listed)).recruiting and not now.reopens_only_with_more:
            launching.stop(engine, platform, listed)
        click.echo(f"The study is paused on the dashboard, so {platform.name} sends nobody. `launch` starts it again.")
        return
    shortfall = reconciling.Shortfall.of(study, engine, platform, listed, reconciled)
    if shortfall.stalled and not (budget and shortfall.affordable(budget)):
        cost = shortfall.cost_with(0)
        click.echo(
            f"{platform.name} paused the study when a place came free. Filling it makes {money(cost, currency)}."
        )
        if budget is None or budget < cost:
            click.echo("Give a --budget of at least that to reopen it.")
            return
        proof.require_served(study, engine, on_this_machine=platform.is_stand_in)
        confirm("Reopen it?", yes)
        platform.open(listed, shortfall.places)
        return
    if not shortfall.missing:
        if budget:
            click.echo("No places were added: none is needed, or the study is a pilot or paused. `launch` reopens it.")
        return
    needed = f"{count(shortfall.missing, 'more place is', 'more places are')} needed"
    if budget is None:
        click.echo(
            f"{needed}, for {money(shortfall.cost_with(shortfall.missing), currency)} in all. Add them with --budget."
        )
        return
    more = shortfall.affordable(budget)
    click.echo(f"{needed}, and {money(budget, currency)} allows {more:,}.")
    if more:
        proof.require_served(study, engine, on_this_machine=platform.is_stand_in)
        confirm(f"Add {count(more, 'place')}, making {money(shortfall.cost_with(more), currency)} in all?", yes)
        platform.open(listed, shortfall.places + more)
        click.echo(f"The study now has {count(shortfall.places + more, 'place')}.")


@click.command()
@study_argument
def stop(study: "Study") -> None:
    """Recruit nobody else. People at work can finish, and `launch` starts again."""
    from howfar.app.recruiting import launching
    from howfar.app.store.places import set_paused

    with original_database(study) as engine:
        if study.settings.recruit.platform == "link":
            set_paused(engine, True)
            click.echo("Newcomers are turned away. Close the study with your panel too.")
            conclude([], command_line("status", study.folder, "--codes"))
        else:
            launching.stop(engine, *launched(study, engine))
            click.echo("Recruiting has stopped. Leave the server running for those still at work.")
            conclude([], command_line("recruit", "review", study.folder))


@click.command()
@locked_study_argument
@click.argument("file", type=EXISTING_FILE, required=False)
def demographics(study: "Study", file: Path | None) -> None:
    """Describe the participants. The data come from Prolific, or from the FILE that it exports."""
    from howfar.analysis.scoring.outputs import save_results
    from howfar.analysis.scoring.people import screen_study
    from howfar.app.collection import all_answers
    from howfar.app.recruiters.downloads import read_demographics
    from howfar.app.recruiters.prolific import Prolific
    from howfar.app.recruiting.demographics import demographics_of, describe

    with original_database(study) as engine, tempfile.TemporaryDirectory() as scratch:
        if not file:
            platform, listed = launched(study, engine)
            if not isinstance(platform, Prolific):
                raise UserError("Only Prolific has demographics.")
            (file := Path(scratch, "demographic-export.csv")).write_bytes(platform.demographics(listed))
        table = demographics_of(screen_study(study, all_answers(study)), engine, read_demographics(file))
    click.echo(describe(table))
    conclude(save_results(study, {"demographics": table}, {}), command_line("score", study.folder))


recruit = Group(
    "recruit", [plan, launch, sync, review, pay, stop, demographics], help="Find participants, and pay them."
)
