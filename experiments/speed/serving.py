"""The server under load, with durable commits. Run: python -m howfar.experiments.speed.serving [--psiturk VENV]

Everyone here is simulated.
"""

import asyncio
import json
import secrets
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np
from sqlalchemy import func, insert, literal, select, update

from howfar.analysis.datasets.motorcycle import write_crops
from howfar.analysis.datasets.prepare import prepare
from howfar.analysis.study import Study
from howfar.app.keys import key_for
from howfar.app.simulation import measurement, screen_answers
from howfar.app.store.database import database
from howfar.app.store.tables import Answer, Base, StudyRow
from howfar.experiments.speed.load import Connection, Tally, together
from howfar.experiments.speed.measure import begin_table, free_port, row, running
from howfar.experiments.speed.psiturk import psiturk_saver, psiturk_server

CLIENTS, ROUNDS = 50, 3
SAVES = 37  # a whole visit under the default settings
CROWD, ARRIVAL_S, SCREEN_S, CROWD_SCREENS = 1000, 60, 12, 10
LARGE = 2_000_000
CALIBRATION = "c" * 16
RNG = np.random.default_rng(0)
BODIES = {points: screen_answers(np.full(points, 3.25), CALIBRATION, RNG) for points in (1, 4)}
PAGE_FILES = [
    path.name
    for path in Path(str(files("howfar.static"))).iterdir()
    if path.suffix in (".js", ".css") and path.stem not in ("dashboard", "types")
]

Saver = Callable[[Tally], Awaitable[None]]
Enrol = Callable[[], Awaitable[Saver]]


async def enter(connection: Connection, key: str, tally: Tally | None = None) -> dict[str, Any]:
    entry = {"browser": secrets.token_hex(16), "key": key}
    await connection.send("POST", "/api/resume", entry, tally=tally)
    visit: dict[str, Any] = json.loads(await connection.send("POST", "/api/visits", entry, tally=tally))["visit"]
    await connection.send("PUT", f"/api/calibrations/{CALIBRATION}", measurement(30), visit["token"], tally)
    await connection.send("PUT", "/api/comprehension/0", {"choice": "same"}, visit["token"], tally)
    return visit


async def save(connection: Connection, visit: dict[str, Any], number: int, tally: Tally) -> None:
    body = BODIES[len(visit["screens"][number]["points"]) or 1]
    await connection.send("PUT", f"/api/screens/{number}", body, visit["token"], tally)


async def howfar_saver(port: int, key: str) -> Saver:
    visit = await enter(connection := Connection(port), key)

    async def save_all(tally: Tally) -> None:
        for number in range(SAVES):
            await save(connection, visit, number, tally)
        connection.close()

    return save_all


async def burst(saver: Enrol) -> Tally:
    return await together([await saver() for _ in range(CLIENTS)])


async def person(port: int, key: str, tally: Tally) -> None:
    """Arrives within a minute, and loads the page's files and pictures too. Every request is timed."""
    await asyncio.sleep(RNG.uniform(0, ARRIVAL_S))
    connection, fetched = Connection(port), set()
    for path in ("/", *(f"/static/{name}" for name in PAGE_FILES)):
        await connection.send("GET", path, tally=tally)
    visit = await enter(connection, key, tally)
    for number, screen in enumerate(visit["screens"][:CROWD_SCREENS]):
        if screen["picture"] not in fetched:
            fetched.add(screen["picture"])
            await connection.send("GET", f"/pictures/{screen['picture']}.png", tally=tally)
        await asyncio.sleep(RNG.uniform(0.5, 1.5) * SCREEN_S)
        await save(connection, visit, number, tally)
    connection.close()


def grow(study: Study) -> int:
    """Copy the first visits, with all that hangs from them, until the database is large. Returns its answers."""
    with database(study) as engine:
        while True:
            with engine.begin() as connection:
                if (answers := connection.execute(select(func.count()).select_from(Answer)).scalar_one()) >= LARGE:
                    return answers
                offset = connection.execute(select(StudyRow.enrolments)).scalar_one()
                for table in (table for table in Base.metadata.sorted_tables if table.name != "study"):
                    owner, *rest = table.columns
                    copied = [column + literal(f"/{offset}") if column.unique else column for column in rest]
                    rows = select(owner + offset, *copied).where(owner <= CLIENTS * ROUNDS)
                    connection.execute(insert(table).from_select(list(table.columns), rows))
                connection.execute(update(StudyRow).values(enrolments=offset + CLIENTS * ROUNDS))


def describe(tallies: list[Tally]) -> tuple[float, str]:
    rate, p95 = median(each.per_second for each in tallies), median(each.p95_ms for each in tallies)
    return rate, f"{rate:,.0f} saves/s, p95 {p95:.0f} ms, {sum(each.errors for each in tallies)} errors"


def in_turn(*savers: Enrol) -> list[tuple[float, str]]:
    """The servers alternate, so that a change in the machine's speed falls on all of them."""
    rounds = [[asyncio.run(burst(saver)) for saver in savers] for _ in range(ROUNDS)]
    return [describe(list(tallies)) for tallies in zip(*rounds, strict=True)]


@contextmanager
def howfar_server(folder: Path) -> Iterator[tuple[Study, int, str]]:
    """A new study, its port and the key for simulated people."""
    study = Study.create(folder, changes={"design.raters_per_image": "1000000", "design.visual_angle_deg": "30"})
    with tempfile.TemporaryDirectory() as frames:
        prepare(study, write_crops(Path(frames)))
    port, key = free_port(), key_for(study, "simulated")
    with running([sys.executable, "-m", "howfar.app", "serve", str(folder), "--port", str(port)], port):
        yield study, port, key


@click.command(help=__doc__)
@click.option("--psiturk", type=click.Path(exists=True, path_type=Path), help="A virtual environment that has psiTurk.")
@click.option("--burst-only", is_flag=True)
def main(psiturk: Path | None, burst_only: bool) -> None:
    begin_table()
    with tempfile.TemporaryDirectory() as scratch, howfar_server(Path(scratch, "study")) as (study, port, key):
        ours = partial(howfar_saver, port, key)
        with ExitStack() as stack:
            savers: list[Enrol] = [ours]
            if psiturk:
                other = stack.enter_context(psiturk_server(psiturk, Path(scratch)))
                savers.append(lambda: psiturk_saver(other, secrets.token_hex(6), SAVES, BODIES[4]))
            (rate, found), *rivals = in_turn(*savers)
        row(f"{CLIENTS} clients saving without pause", found)
        for theirs, found in rivals:
            row("psiTurk, the same", found)
            row("Times psiTurk's rate", f"{rate / theirs:.1f}", "2.5")
        if burst_only:
            return
        crowd = asyncio.run(together([partial(person, port, key)] * CROWD))
        found = f"p95 {crowd.p95_ms:.0f} ms, {crowd.errors} errors in {len(crowd.latencies):,} requests"
        row(f"{CROWD:,} people at a human pace", found, "100 ms, no errors")
        answers = grow(study)
        with howfar_server(Path(scratch, "empty")) as (_, empty_port, empty_key):
            (large, found), (empty, _) = in_turn(ours, partial(howfar_saver, empty_port, empty_key))
        row(f"{CLIENTS} clients, with {answers:,} answers stored", f"{found} ({large / empty:.2f} ×)", "no slower")


if __name__ == "__main__":
    main()
