"""The `howfar` command. Each command imports what it needs when it runs, so that --help answers at once."""

import io
import sys

import click

from howfar.app.cli import analysing, collecting, importing, operating, planning, predicting, preparing, recruiting
from howfar.app.cli.common import Group


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="howfar")
def main() -> None:
    """Ask people how far away things are, and score depth models on accuracy and human-likeness."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


for command in (
    collecting.demo,
    preparing.init,
    preparing.prepare,
    collecting.serve,
    collecting.simulate,
    planning.power,
    recruiting.recruit,
    collecting.status,
    operating.fetch,
    importing.import_,
    predicting.models,
    predicting.predict,
    analysing.screen,
    analysing.score,
    analysing.trials,
    analysing.merge,
    analysing.compare,
    analysing.export,
    operating.password,
    operating.backup,
    operating.restore,
    operating.forget,
):
    main.add_command(command)
