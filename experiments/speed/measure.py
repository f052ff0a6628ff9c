"""What the benchmarks share."""

import os
import platform
import subprocess
import sys
import time
from typing import NamedTuple

import click


class Run(NamedTuple):
    seconds: float
    peak_gb: float


def run_howfar(*words: object) -> Run:
    """A command in a process of its own, start-up included. Needs Linux or macOS."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "howfar.app", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"howfar {words[0]} failed.")
    return Run(time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024))


def begin_table() -> None:
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    click.echo("| Measure | Found | Target |\n|---|---|---|")


def row(measure: str, found: str, target: str = "") -> None:
    click.echo(f"| {measure} | {found} | {target} |")
