"""What a derived thing was made from, and whether it is still current.

Results, models' values and a benchmark's own models each keep a record of their inputs: a checksum for each, by name.
Whatever is no longer current is remade, removed or refused.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from howfar.analysis.io.files import sha256

Inputs = Mapping[str, str]
"""The checksum of each input, by its name."""
LENGTH = 16  # of a checksum in a record, which may have one for each image


def changed(recorded: Inputs, now: Inputs) -> list[str]:
    """The names of the recorded inputs that are now different, or gone. A thing is current if there are none.

    An input that has only been added since, such as a further image, changes nothing that was made without it.
    """
    return [name for name, checksum in recorded.items() if now.get(name) != checksum]


def checksum(value: object) -> str:
    """A short checksum of plain values, such as a list of numbers and texts."""
    return sha256(repr(value))[:LENGTH]


def checksum_of_files(folder: Path, patterns: Iterable[str]) -> str:
    """One checksum of the names and contents of a folder's files that match, wherever the folder is moved to."""
    files = {path.relative_to(folder).as_posix(): path for pattern in patterns for path in folder.glob(pattern)}
    return checksum([(name, sha256(files[name])) for name in sorted(files) if "/." not in f"/{name}"])
