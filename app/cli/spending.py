"""What the commands that can spend money share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from howfar.analysis.messages import UserError, count, some
from howfar.app.cli.common import command_line

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from howfar.analysis.study import Study
    from howfar.app.recruiters.base import Listing, Platform
    from howfar.app.store.ledger import Line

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
