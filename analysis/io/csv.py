"""The CSV files that howfar writes, and reads back."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from howfar.analysis.io.files import write_file
from howfar.analysis.io.messages import UserError

# Spreadsheets run a cell that starts like this as a formula, unless an apostrophe comes first.
FORMULA = r"'*[=+\-@\t\r]"


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV, escaped so that a spreadsheet never runs its text as a formula.

    Lines end as RFC 4180 has them, so that any line break in a cell is quoted.
    """
    return _replace_in_text(table, f"^({FORMULA})", r"'\1").to_csv(index=False, lineterminator="\r\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table as `csv_text` gives it, whole or not at all."""
    write_file(path, csv_text(table))


def read_written_csv(path: Path, text: Sequence[str], numeric: Sequence[str], only: Sequence[str] = ()) -> pd.DataFrame:
    """Read back what `write_csv` wrote. Text columns must be there; numeric ones are float where they are.

    Of its other columns, all are read as text, or `only` these.
    """
    try:
        table = pd.read_csv(
            path,
            dtype=defaultdict(lambda: "str", dict.fromkeys(numeric, "float64")),
            usecols=lambda name: not only or name in (*text, *numeric, *only),
            keep_default_na=False,
            na_values={name: [""] for name in numeric},
        )
        table = table[[*text, *table.columns.difference(list(text), sort=False)]]
    except (ValueError, KeyError) as error:
        raise UserError(f"{path} is not as howfar wrote it ({error}). Restore it, or import it afresh.") from None
    return unescaped(table)


def unescaped(table: pd.DataFrame) -> pd.DataFrame:
    """A table's text without the apostrophes that `csv_text` adds."""
    return _replace_in_text(table, f"^'({FORMULA})", r"\1")


def _replace_in_text(table: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    """A copy with a pattern replaced in all text. Ids repeat down a column, so each is looked at only once."""
    table, regex = table.copy(), re.compile(pattern)
    for name in table.select_dtypes(["str", "object"]):
        texts = [cell for cell in table[name].astype("str").dropna().unique() if regex.match(cell)]
        if texts:
            table[name] = table[name].replace({cell: regex.sub(replacement, cell) for cell in texts})
    return table
