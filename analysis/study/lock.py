"""The study's lock, which whatever changes a study folder holds. The system frees it if its holder is killed."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from howfar.analysis.io.files import DRAFT, clear_drafts

LOCK, HOLDER = ".howfar-lock", ".howfar-lock-holder"
DRAFTS = [
    *(f"{folder}{DRAFT}" for folder in ("", "*/", "*/treatments/*/", "results/**/")),
    *(f"{folder}/.*.csv.{'[0-9a-f]' * 8}" for folder in ("responses", "results")),  # as version 0.1 named them
]


@contextmanager
def locked(folder: Path, purpose: str) -> Iterator[None]:
    """Hold the study's lock, after waiting for any other holder and clearing up after one that was killed.

    `purpose` is what a waiting command is told. A holder may take the lock again. A folder that cannot be written needs
    no lock.
    """
    lock = _lock_of(folder)
    if lock.is_locked or not os.access(folder, os.W_OK):
        yield
        return
    try:
        lock.acquire(timeout=0.3)
    except Timeout:
        print(f"Waiting for {_holder_of(folder)} to finish with {folder}.", file=sys.stderr)
        lock.acquire()
    try:
        with suppress(OSError):  # a full disk must not stop `forget` or a backup
            (folder / HOLDER).write_text(f"{purpose} (process {os.getpid()})", encoding="utf-8")
        clear_drafts(_drafts_in(folder))
        yield
    finally:
        (folder / HOLDER).unlink(missing_ok=True)
        lock.release()


def recover(folder: Path) -> None:
    """Undo what a killed command left half done, unless the drafts are those of one that is still at work."""
    lock = _lock_of(folder)
    if _drafts_in(folder) and not lock.is_locked and os.access(folder, os.W_OK):
        with suppress(Timeout), lock.acquire(timeout=0):
            clear_drafts(_drafts_in(folder))


def _lock_of(folder: Path) -> FileLock:
    """A folder's lock. Anyone who may enter the folder may take it, even if its file was made under sudo."""
    return FileLock(folder.resolve() / LOCK, mode=0o666, is_singleton=True)


def _holder_of(folder: Path) -> str:
    with suppress(OSError):
        return (folder / HOLDER).read_text(encoding="utf-8")
    return "another command"


def _drafts_in(folder: Path) -> list[Path]:
    return [path for pattern in DRAFTS for path in folder.glob(pattern)]
