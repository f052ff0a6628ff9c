"""Looking after a study: password, backup, restore and forget."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from howfar.app.cli.common import EXISTING_FILE, PATH, command_line, conclude, study_argument

if TYPE_CHECKING:
    from howfar.analysis.study import Study


@click.command()
@study_argument
def password(study: "Study") -> None:
    """Print the dashboard's password."""
    from howfar.app.keys import dashboard_password

    click.echo(dashboard_password(study))


@click.command()
@study_argument
@click.argument("target", type=PATH)
def backup(study: "Study", target: Path) -> None:
    """Write the study and its database to TARGET, a .zip file or a folder. The server may keep running."""
    from howfar.app.backup import back_up

    written = back_up(study, target)
    conclude([written], f"keep it somewhere private. To use it: {command_line('restore', written, 'NEW-STUDY')}")


@click.command()
@click.argument("source", type=EXISTING_FILE)
@click.argument("folder", metavar="STUDY", type=PATH)
def restore(source: Path, folder: Path) -> None:
    """Make the folder STUDY from a backup."""
    from howfar.app.backup import restore

    restore(source, folder)
    conclude([folder], command_line("status", folder), command_line("serve", folder))


@click.command()
@study_argument
@click.argument("name", metavar="ID")
def forget(study: "Study", name: str) -> None:
    """Remove a person for good. ID is the one in their link, in the results, or in an imported table."""
    from howfar.app.forgetting import forget

    click.echo("\n".join(forget(study, name)))
    click.echo("Backups and downloads made earlier still hold them.")
    conclude([], command_line("score", study.folder))
