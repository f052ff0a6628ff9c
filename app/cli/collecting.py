"""The commands that collect answers: serve, simulate, status, and demo, which runs a small study from end to end."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from howfar.analysis.io.messages import command_line, count
from howfar.app.cli.analysing import score_and_print
from howfar.app.cli.common import PATH, Number, conclude, echo_table, study_argument

if TYPE_CHECKING:
    from socket import socket

    from howfar.analysis.study import Study

DEFAULT_PORT = 8000


def address_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the --host and --port options."""
    host = click.option(
        "--host",
        default="127.0.0.1",
        show_default=True,
        help="Listen on this network address. With the default, only this computer can reach the server.",
    )
    port = click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=DEFAULT_PORT,
        show_default=True,
        help="Listen on this port. Give 0 to use any port that is free.",
    )
    return host(port(command))


@click.command()
@study_argument
@address_options
def serve(study: "Study", host: str, port: int) -> None:
    """Run the web server on which participants take the study.

    It prints the link for participants, a link on which you can try the task yourself, and the address of the
    dashboard. It runs until you press Ctrl+C.
    """
    from howfar.app.server.wsgi import listen

    _serve(study, listen(host, port))


@click.command()
@study_argument
@click.option(
    "--participants",
    type=click.IntRange(1, 100_000),
    required=True,
    metavar="N",
    help="Send this many simulated people through the study.",
)
@click.option(
    "--url",
    metavar="URL",
    help="Use the server that is already running at this address. Without this option, a server is started for the "
    "rehearsal.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 500),
    default=4,
    show_default=True,
    metavar="C",
    help="Let this many simulated people work at the same time.",
)
@click.option(
    "--dropout",
    type=Number(0, 1),
    default=0.0,
    show_default=True,
    metavar="SHARE",
    help="Make this share of the people leave before the end. For example, 0.2 is one in five.",
)
@click.option(
    "--careless",
    type=Number(0, 1),
    default=0.1,
    show_default=True,
    metavar="SHARE",
    help="Make this share of the people answer at random, to see whether the screening catches them.",
)
@click.option(
    "--effect",
    multiple=True,
    metavar="TREATMENT:MEASURE=SIZE",
    help="Make a treatment (an experimental condition) change the simulated answers. For example, narrow:scale=0.9 "
    "makes answers 10% smaller under the treatment named narrow. Likewise, compression=+0.1 adds 0.1 to the "
    "exponent, noise=1.5 multiplies the noise by 1.5, and pattern=0.1 adds an error at each point that everyone "
    "shares. You may repeat this option.",
)
def simulate(study: "Study", participants: int, effect: tuple[str, ...], **how: Any) -> None:
    """Rehearse the study with simulated participants.

    Simulated people do not use up the places of real participants. If you run this again with the same effects, the new
    people are added to the earlier ones. With other effects, they replace them.
    """
    from howfar.app.simulation.effect_options import in_words, read_effects
    from howfar.app.workflows.simulating import simulate

    effects = read_effects(effect)
    outcomes, acknowledged, discarded, replaced = simulate(study, participants, effects=effects, **how)
    _echo_discarded(discarded)
    if replaced:
        earlier = count(replaced, "earlier simulated person", "earlier simulated people")
        click.echo(f"Discarded {earlier}, who had other effects or another seed.")
    for treatment, planted in effects.items():
        click.echo(f"Planted under {treatment}: {in_words(planted)}.")
    if effects:
        click.echo("Each effect varies over people and over scenes, with an SD of half its size.")
    elif study.settings.treatments:
        click.echo("The treatments have no effect on these simulated people. Plant one with --effect.")
    click.echo(f"Simulated people: {outcomes['finished']:,} finished and {outcomes['dropped out']:,} dropped out.")
    if outcomes["full"]:
        held = " Those who dropped out may still hold some of those places." if outcomes["dropped out"] else ""
        click.echo(f"Stopped early, because every image has all the simulated raters that it needs.{held}")
    if outcomes["paused"]:
        click.echo("Stopped early: the study is paused.")
    click.echo(f"The server acknowledged {count(acknowledged, 'answer')}, checks and practice included.")
    conclude([], command_line("score", study.folder), command_line("status", study.folder))


@click.command()
@study_argument
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON, for a script to read.")
@click.option(
    "--codes",
    is_flag=True,
    help="Also list the completion codes of the real people who finished, so that you can pay or credit them.",
)
def status(study: "Study", as_json: bool, codes: bool) -> None:
    """Show how many people have finished so far."""
    from howfar.analysis.study.stale_results import stale_results
    from howfar.app.collection.results import collected
    from howfar.app.collection.status import completion_codes_of, progress_of

    state = progress_of(study)
    finishers = completion_codes_of(study) if codes else None
    if as_json:
        click.echo(json.dumps(state | ({} if finishers is None else {"codes": finishers}), indent=2))
        return
    people = count(state["participants_finished"], "simulated participant" if state["simulated"] else "participant")
    raters = state["raters_per_image"]
    click.echo(f"{people} finished; {count(state['answers'], 'answer')} stored ({state['database']}).")
    click.echo(f"Raters per image: {raters['min']} to {raters['max']}, of {state['raters_wanted']} wanted.")
    for name, own in state["treatments"].items():
        span, saw = own["raters_per_image"], count(own["participants_finished"], "person", "people")
        click.echo(f"  {name}: {span['min']} to {span['max']}, from {saw}.")
    if mistimed := state["answers_mistimed"]:
        click.echo(f"{count(mistimed, 'answer')} will be left out, as the picture's timing failed.")
    if replaced := state["participants_replaced"]:
        click.echo(
            f"The counts of raters leave out {count(replaced, 'excluded person', 'excluded people')}, whose places "
            "were freed for new participants."
        )
    for sentence in stale_results(study, collected):
        click.echo(sentence)
    if finishers:
        echo_table(list(finishers[0]), ([str(cell) for cell in row.values()] for row in finishers))
    if study.is_prepared:
        conclude([], command_line("score" if raters["min"] >= state["raters_wanted"] else "serve", study.folder))
    else:
        conclude([], command_line("prepare", study.folder, "SOURCE"))


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, default="demo")
@click.option("--no-serve", is_flag=True, help="Stop after writing the report, and do not start the server.")
@address_options
def demo(folder: Path, no_serve: bool, host: str, port: int) -> None:
    """Run a small simulated study, then try the task yourself.

    This makes a study in the folder DIR, which is named demo by default. It scores simulated models against simulated
    people, writes the report, and then serves the task.
    """
    from howfar.app.server.wsgi import listen
    from howfar.app.simulation.demo import build_demo

    listener = None if no_serve else listen(host, port)
    click.echo("Running a study on crops of a Middlebury photograph, with simulated people and simulated models.")
    study = build_demo(folder)
    written = score_and_print(study, report=True)
    conclude(written, f"open {written[-1].resolve().as_uri()}")
    if listener:
        _serve(study, listener)
    else:
        click.echo(f"  or: {command_line('serve', folder)}, to try the task yourself")


def _serve(study: "Study", listener: "socket") -> None:
    from howfar.app.access.keys import key_for
    from howfar.app.operations.s3 import PICTURES_VARIABLE, PictureBucket
    from howfar.app.server import wsgi
    from howfar.app.server.application import create_app
    from howfar.app.store.database import database

    with listener, database(study) as engine:
        bucket = PictureBucket(name) if (name := os.environ.get(PICTURES_VARIABLE)) else None
        app, url = create_app(study, engine, bucket), wsgi.address(listener)
        task = app.extensions["task"]
        _echo_discarded(task.discarded_visits)
        if bucket:
            click.echo(f"Pictures come from {bucket} ({bucket.stock(task.presenter.pictures):,} newly uploaded).")
            if problem := bucket.problem_for_browsers(next(iter(task.presenter.pictures))):
                click.echo(f"But {problem}, so this server will send the pictures itself.", err=True)
        if study.settings.study.demo:
            click.echo(f"\nTry the task, and see your answers against the truth: {url}")
        else:
            click.echo(f"Try it yourself (a preview, never scored): {url}?preview={key_for(study, 'preview')}")
            if public_url := study.settings.recruit.public_url:
                click.echo(f"Participants come to {public_url}, through {task.admission.recruiter.name}.")
            else:
                click.echo(f"The link for participants (every visit counts): {url}")
        click.echo(f"The dashboard: {url}dashboard/ (for its password, run: {command_line('password', study.folder)})")
        click.echo("Press Ctrl+C to stop.")
        wsgi.serve(app, engine, listener)


def _echo_discarded(visits: int) -> None:
    if visits:
        click.echo(
            f"Discarded {count(visits, 'visit')} to an earlier design of the study. None of them held a real person's "
            "answer."
        )
