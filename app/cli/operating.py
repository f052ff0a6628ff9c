"""Looking after a study: password, fetch, backup, restore and forget."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from howfar.analysis.io.messages import command_line, count, first_few
from howfar.app.cli.common import PATH, conclude, study_argument

if TYPE_CHECKING:
    from howfar.analysis.study import Study


@click.command()
@study_argument
def password(study: "Study") -> None:
    """Print the dashboard's password."""
    from howfar.app.access.keys import dashboard_password

    click.echo(dashboard_password(study))


@click.command()
@study_argument
def fetch(study: "Study") -> None:
    """Copy the answers here from the deployed server. The ids that recruiters gave participants stay on the server."""
    from howfar.app.collection.status import progress_of
    from howfar.app.operations.fetch import fetch

    written, state = fetch(study), progress_of(study)
    people = count(state["participants_finished"], "simulated participant" if state["simulated"] else "participant")
    click.echo(f"{people} finished; {count(state['answers'], 'answer')}.")
    conclude([written], command_line("score", study.folder))


@click.command()
@study_argument
@click.argument("target")
@click.option("--keep", type=click.IntRange(1), metavar="N", help="Then delete all but this study's latest N there.")
def backup(study: "Study", target: str, keep: int | None) -> None:
    """Back up the study and its database.

    TARGET is a .zip file, a folder, or s3://BUCKET/FOLDER. The server may keep running.
    """
    from howfar.app.operations.backup import back_up, left_out

    written = back_up(study, target, keep)
    click.echo(f"Wrote {written}")
    if others := left_out(study):
        click.echo(f"It does not hold your own files: {first_few(others)}. Keep copies of those.")
    conclude([], f"keep it somewhere private. To use it: {command_line('restore', written, 'NEW-STUDY')}")


@click.command()
@click.argument("source")
@click.argument("folder", metavar="STUDY", type=PATH)
def restore(source: str, folder: Path) -> None:
    """Make a study from a backup. SOURCE is a .zip file, or s3://BUCKET/FILE."""
    from howfar.app.operations.backup import restore

    restore(source, folder)
    conclude([folder], command_line("status", folder), command_line("serve", folder))


@click.command()
@study_argument
@click.argument("name", metavar="ID")
def forget(study: "Study", name: str) -> None:
    """Remove a person's data for good. ID is their id in their link, in the results, or in an imported table."""
    from howfar.app.operations.backup import backups_within
    from howfar.app.operations.forget import forget

    click.echo("\n".join(forget(study, name)))
    inside = f" Delete those within the study too: {first_few(found)}." if (found := backups_within(study)) else ""
    click.echo(f"Backups and downloads made earlier still hold them.{inside}")
    conclude([], command_line("score", study.folder))
