"""The units of length in a user's table."""

from collections.abc import Mapping

import pandas as pd

from howfar.analysis.io.messages import UserError
from howfar.analysis.io.spreadsheet_reader import heading
from howfar.analysis.io.user_tables import OTHER, Table, read_table

_SPELLINGS = {
    1.0: "m meter meters metre metres",
    0.01: "cm centimeter centimeters centimetre centimetres",
    0.001: "mm millimeter millimeters millimetre millimetres",
    0.3048: "ft foot feet",
    0.0254: "in inch inches",
    0.9144: "yd yard yards",
}
METRES_PER = {unit: metres for metres, spellings in _SPELLINGS.items() for unit in spellings.split()}


def metres_in_heading(name: str) -> float | None:
    """The metres in the unit that a heading names, as 'Distance (ft)' and 'estimate_in_feet_1' do, or else None."""
    *words, last = heading(name).split("_")
    named = {METRES_PER[word] for word in [*(word for word in words if word != "in"), last] if word in METRES_PER}
    if len(named) > 1:
        raise UserError(f"The heading '{name}' names two units. Rename it, so that it names one.")
    return named.pop() if named else None


def convert_truth(table: Table, renamed: Mapping[str, str]) -> None:
    """Put truth_m in metres. A column such as 'Truth (cm)' is never just passed over."""
    if "truth_m" in table.rows:
        table.rows["truth_m"] *= metres_in_heading(renamed.get("truth_m", "")) or 1
    else:
        require_no_unmapped_truth(table, {"truth"})


def require_no_unmapped_truth(table: Table, first_words: set[str]) -> None:
    """Refuse a table with an unread column whose heading starts with one of these words, as it may be the truth."""
    if like := [name for name in table.unread if name.split("_")[0] in first_words]:
        raise UserError(
            f"{table.path} has a column {like[0]}. If it holds true distances, add --column truth_m={like[0]}. "
            "If not, remove it."
        )


def convert_rows(table: Table, column: str, renamed: Mapping[str, str]) -> None:
    """Put a column in metres, by each row's unit or by the one in the heading that was mapped to it."""
    theirs, stated = heading(renamed.get(column, column)), metres_in_heading(renamed.get(column, ""))
    if "unit" not in table.rows:
        if stated is None:
            _require_no_other_unit_column(table, theirs)
        table.rows[column] *= stated or 1
        return
    metres, answered = _metres_per(table.rows["unit"]), table.rows[column].notna()
    table.refuse(
        metres.isna() & answered, "the unit '{unit}' is not one that howfar knows. Use m, cm, mm, ft, in or yd."
    )
    if stated and theirs != column:
        table.refuse(
            (metres != stated) & answered,
            f"the unit is {{unit}}, but the heading {theirs} names another. If it is converted already, leave "
            "the column of units out. If not, rename the heading.",
        )
    table.rows[column] *= metres


def units_answered_in(rows: pd.DataFrame) -> "pd.Series[str] | None":
    """The unit in which each answer was given, such as "ft", or None if no column says.

    That column is `unit`. If the answers were converted before the import, it is any other with "unit" in its heading
    that holds only units, and more than one.
    """
    symbols = {metres: spellings.split()[0] for metres, spellings in _SPELLINGS.items()}
    if "unit" in rows:
        return _metres_per(rows["unit"]).map(symbols)
    for name in rows.columns:
        if name.startswith(OTHER) and "unit" in name and "tru" not in name:  # "truth_unit" is not about the answers
            units = _metres_per(rows[name]).map(symbols)
            if units.nunique() > 1 and (units.notna() | (rows[name] == "")).all():
                return units
    return None


def _require_no_other_unit_column(table: Table, theirs: str) -> None:
    """Refuse an unmapped column of other units: feet that pass for metres are too plausible to be noticed later."""
    if candidates := [name for name in table.unread if "unit" in name]:
        cells = table.rows.rename(columns=lambda name: name.removeprefix(OTHER))
        cells = cells if set(candidates) <= set(cells) else read_table(table.path, [theirs], candidates).rows
        for name in candidates:
            if (_metres_per(cells[name]) < 1).any():
                raise UserError(
                    f"{table.path} has units other than metres in its column {name}. To convert by them, add --column "
                    f"unit={name}. If {theirs} is in metres already, remove that column."
                )


def _metres_per(units: "pd.Series[str]") -> "pd.Series[float]":
    return units.str.lower().str.rstrip(".").map(METRES_PER).astype("float64")
