"""Runs the `howfar` command, for `python -m howfar.app`."""

from howfar.app.cli import main

main(prog_name="howfar")
