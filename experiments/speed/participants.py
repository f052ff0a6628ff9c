"""Simulated participants for the load generator: some at a human pace, and some who save without pause."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from howfar.app.simulation.participants import measurement, trial_responses
from howfar.experiments.speed.load import Connection, Tally

ANGLE_DEG = 30
SAVES = 37  # a whole visit under the default settings
ARRIVAL_S, TRIAL_S, CROWD_TRIALS = 60, 12, 10
BROWSER_CONNECTIONS = 6
CALIBRATION = "c" * 16
RNG = np.random.default_rng(0)
# Made beforehand, so that the generator stays light. They vary, so that the dashboard has statistics to work out.
BODIES = [trial_responses(np.round(RNG.uniform(2, 5, 4), 2), CALIBRATION, RNG) for _ in range(997)]
STATIC = Path(str(files("howfar.static")))
PAGE_FILES = [
    f"/static/{path.relative_to(STATIC).as_posix()}"
    for path in STATIC.rglob("*")
    if path.suffix in (".js", ".css") and path.stem not in ("dashboard", "types")
]

Saver = Callable[[Tally], Awaitable[None]]


async def saver(port: int, key: str) -> Saver:
    """Enrol, and return the work to be timed: a whole visit's saves."""
    visit = await _enter(connection := Connection(port), key)

    async def save_all(tally: Tally) -> None:
        for number in range(SAVES):
            await _save(connection, visit, number, tally)
        connection.close()

    return save_all


async def person(port: int, key: str, tally: Tally) -> None:
    """Arrive within a minute, load the page and its pictures as a browser does, and answer. Every request is timed."""
    await asyncio.sleep(RNG.uniform(0, ARRIVAL_S))
    connections, fetched = [Connection(port) for _ in range(BROWSER_CONNECTIONS)], set()
    for number, path in enumerate(["/", *PAGE_FILES]):
        await connections[number % len(connections)].send("GET", path, tally=tally)
    visit = await _enter(connections[0], key, tally)
    for number, trial in enumerate(visit["screens"][:CROWD_TRIALS]):
        if trial["picture"] not in fetched:
            fetched.add(trial["picture"])
            await connections[0].send("GET", f"/pictures/{trial['picture']}.png", tally=tally)
        await asyncio.sleep(RNG.uniform(0.5, 1.5) * TRIAL_S)
        await _save(connections[0], visit, number, tally)
    for connection in connections:
        connection.close()


async def _enter(connection: Connection, key: str, tally: Tally | None = None) -> dict[str, Any]:
    entry = {"browser": secrets.token_hex(16), "key": key}
    await connection.send("POST", "/api/resume", entry, tally=tally)
    visit: dict[str, Any] = json.loads(await connection.send("POST", "/api/visits", entry, tally=tally))["visit"]
    await connection.send("PUT", f"/api/calibrations/{CALIBRATION}", measurement(ANGLE_DEG), visit["token"], tally)
    await connection.send("PUT", "/api/comprehension/0", {"choice": "same"}, visit["token"], tally)
    return visit


async def _save(connection: Connection, visit: dict[str, Any], number: int, tally: Tally) -> None:
    body, trial = BODIES[RNG.integers(len(BODIES))], visit["screens"][number]
    if "target" in trial:
        body = body | {"answers": [body["answers"][0] | {"typed": str(trial["target"]["m"])}]}
    await connection.send("PUT", f"/api/screens/{number}", body, visit["token"], tally)
