"""The columns of an imported table that howfar does not use. They may identify people, so each has to be asked for."""

from collections.abc import Collection, Iterable

import pandas as pd

from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.io.spreadsheet_reader import heading
from howfar.analysis.people.circumstances import circumstance_columns
from howfar.analysis.people.trial_columns import CODEBOOK, COLLECTED_HERE, IDENTITY, RELEASED
from howfar.analysis.study.settings import Settings

KEPT = "kept:"
"""Comes before the stored heading of a column that was asked for. Earlier versions stored others too, without it."""


def stored_heading(theirs: str) -> str:
    """What a column of the user's is called in trials.csv, where howfar may have one of the same name."""
    return f"imported_{theirs}" if theirs in CODEBOOK else theirs


def unasked(columns: Iterable[str], settings: Settings) -> list[str]:
    """Those of a table's columns that howfar does not use, and that nobody has asked to keep."""
    used = {*CODEBOOK, IDENTITY, COLLECTED_HERE, RELEASED, *circumstance_columns(settings)}
    return [name for name in columns if name not in used and not name.startswith(KEPT)]


def only_asked_for(rows: pd.DataFrame, settings: Settings, keep: Collection[str]) -> pd.DataFrame:
    """A table of answers without its `unasked` columns, other than those that `keep` names."""
    others, wanted = unasked(rows.columns, settings), {stored_heading(heading(name)) for name in keep}
    rows = rows.drop(columns=[name for name in others if name not in wanted])
    return rows.rename(columns={name: KEPT + name for name in others})


def require_columns(keep: Iterable[str], present: Collection[str], where: object) -> None:
    """Refuse a --keep that names no column, since a slip of the pen would lose one without a word."""
    known = {stored_heading(name.removeprefix(KEPT)) for name in present}
    if absent := [name for name in keep if stored_heading(heading(name)) not in known]:
        raise UserError(f"{where} has no column {first_few(absent)} for --keep. Check its spelling.")
