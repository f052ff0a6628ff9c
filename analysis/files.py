"""Reading text, and writing files and folders whole or not at all."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pydantic_core

from howfar.analysis.messages import UserError

MAX_TEXT_MB = 500


def require_size(path: Path) -> None:
    if path.stat().st_size > MAX_TEXT_MB * 10**6:
        raise UserError(f"{path} is larger than the limit of {MAX_TEXT_MB} MB. Split it into several files.")


def read_text(path: Path) -> str:
    require_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8 (for a table in Excel: 'CSV UTF-8').") from None


def read_versioned_json(path: Path, version: int) -> dict[str, Any]:
    """In that format version, or an earlier one, which the caller upgrades."""
    try:
        content: dict[str, Any] = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path} is damaged ({error}). Restore it, or rerun the command that wrote it.") from None
    if content.get("format") not in range(1, version + 1):
        raise UserError(f"{path} has format {content.get('format')}, and this howfar reads {version}. Upgrade howfar.")
    return content


def write_file(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _hidden_sibling(path)
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: object) -> None:
    """What is undefined is written as null."""
    write_file(path, pydantic_core.to_json(content, indent=1, inf_nan_mode="null") + b"\n")


@contextmanager
def staged_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` if the block ends without an error."""
    draft, replaced = _hidden_sibling(path), _hidden_sibling(path)
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            path.rename(replaced)
        draft.rename(path)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def visible(folder: Path, pattern: str = "*") -> list[Path]:
    """A folder's entries in order, without drafts and the hidden files that operating systems add."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def spelt_as(known: Iterable[str]) -> Callable[[str], str]:
    """Respells a name as the known one that reads the same: macOS writes ü as two characters, and keyboards as one."""
    exact = set(known)
    composed = {normalize("NFC", name): name for name in sorted(exact)}
    return lambda name: name if name in exact else composed.get(normalize("NFC", name), name)


def sha256(content: Path | str) -> str:
    """The checksum of a file, or of a text."""
    if isinstance(content, str):
        return hashlib.sha256(content.encode()).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hidden_sibling(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}")
