"""psiTurk 3.3.1 as a yardstick, on loopback with SQLite and no AWS credentials."""

import configparser
import os
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from howfar.experiments.speed.load import Connection, Tally
from howfar.experiments.speed.measure import free_port, running


@contextmanager
def psiturk_server(environment: Path, folder: Path) -> Iterator[int]:
    """Serve psiTurk's example project in a folder, from a virtual environment that has psiTurk. Yields its port."""
    programs, port = environment.resolve() / "bin", free_port()
    variables = {
        "PATH": f"{programs}{os.pathsep}{os.defpath}",
        "HOME": str(folder),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    subprocess.run([programs / "psiturk-setup-example"], cwd=folder, env=variables, check=True, capture_output=True)
    config, project = configparser.ConfigParser(interpolation=None), folder / "psiturk-example"
    config.read(project / "config.txt", encoding="utf-8")
    config["Server Parameters"] = {
        **{"host": "127.0.0.1", "port": str(port), "threads": "2"},
        **{"enable_dashboard": "false", "do_scheduler": "false"},
    }
    with (project / "config.txt").open("w", encoding="utf-8") as file:
        config.write(file)
    # Left to themselves, its two workers race to make the tables, and one may die.
    making_tables = [str(programs / "python"), "-c", "import psiturk.models, psiturk.db; psiturk.db.init_db()"]
    subprocess.run(making_tables, cwd=project, env=variables, check=True, capture_output=True)
    with running([str(programs / "psiturk-server")], port, cwd=project, env=variables):
        yield port


async def psiturk_saver(port: int, name: str, saves: int, trial: object) -> Callable[[Tally], Awaitable[None]]:
    """Enrol, and return the work to be timed. psiTurk's page sends every trial so far with each save."""
    connection, unique = Connection(port), f"{name}:A{name}"
    await connection.send("GET", f"/exp?hitId=H&assignmentId=A{name}&workerId={name}&mode=live")

    async def save(tally: Tally) -> None:
        trials = []
        for number in range(saves):
            trials.append({"uniqueid": unique, "current_trial": number, "dateTime": time.time(), "trialdata": trial})
            body = {"currenttrial": number, "data": trials, "questiondata": {}, "eventdata": []}
            reply = await connection.send("PUT", f"/sync/{unique}", body, tally=tally)
            if b"user data saved" not in reply:
                tally.errors += 1
        connection.close()

    return save
