"""Writing howfar's own CSV files, and reading them back. Tables that users bring are read by `user_tables`."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from howfar.analysis.io.files import write_file
from howfar.analysis.io.messages import UserError

# A spreadsheet runs text that starts with =, +, -, @, a tab or a carriage return as a formula, so we write an
# apostrophe before it. Text such as '=1 gets a second apostrophe, so that the reader can always remove exactly one.
FORMULA = re.compile(r"'*[=+\-@\t\r]")
ROWS_AT_ONCE = 20_000  # This limits how many cells are in memory as Python strings.


def csv_text(table: pd.DataFrame) -> str:
    """Return a table as CSV, without its index.

    The format is that of RFC 4180: lines end in CRLF, and a cell is quoted if it holds a comma, a quote or a line
    break. A missing value is an empty cell. Text that a spreadsheet would run as a formula gets an apostrophe, in
    headings too: the text =1+1 is written as '=1+1.
    """
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(_cell, table.columns))
    for start in range(0, len(table), ROWS_AT_ONCE):
        part = table.iloc[start : start + ROWS_AT_ONCE]
        writer.writerows(zip(*(_cells(column) for _, column in part.items()), strict=True))
    return text.getvalue()


def _cells(column: "pd.Series[Any]") -> list[str]:
    """Return the text to write for each value of a column. `DataFrame.to_csv` takes over twice as long to do this."""
    if column.dtype.kind == "f":
        return _float_cells(column)
    if column.dtype == object:
        # These cannot be grouped by value as below: a list has no hash, and True equals 1.
        return ["" if missing else _cell(value) for value, missing in zip(column, column.isna(), strict=True)]
    codes, distinct = column.factorize()
    texts = np.array([*map(_cell, distinct.tolist()), ""], object)  # A missing value has the code -1, so it gets "".
    cells: list[str] = texts[codes].tolist()
    return cells


def _float_cells(column: "pd.Series[Any]") -> list[str]:
    """Return each float in the fewest digits that read back as the same float. A whole number is written as 3.0."""
    texts = pa.array(column.to_numpy(float), from_pandas=True).cast(pa.string())
    is_whole = pc.utf8_is_decimal(pc.utf8_ltrim(texts, "-"))
    texts = pc.if_else(is_whole, pc.binary_join_element_wise(texts, ".0", ""), texts)
    cells: list[str] = texts.fill_null("").to_numpy(zero_copy_only=False).tolist()
    return cells


def _cell(value: object) -> str:
    """Return a value as text. Only strings are guarded against formulas, so the number -1 stays a number."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else str(value)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table in the format of `csv_text`. If writing fails, any earlier file is left as it was."""
    write_file(path, csv_text(table))


def read_written_csv(path: Path, text: Sequence[str], numeric: Sequence[str], only: Sequence[str] = ()) -> pd.DataFrame:
    """Read a file that `write_csv` wrote.

    The columns named in `text` are required, and come first. Those in `numeric` are optional, and are read as floats.
    All other columns are read as text, unless `only` names the ones to read.
    """
    text_headings, numeric_headings = list(map(_cell, text)), list(map(_cell, numeric))
    wanted = {*text_headings, *numeric_headings, *map(_cell, only)}
    try:
        table = pd.read_csv(
            path,
            dtype=defaultdict(lambda: "str", dict.fromkeys(numeric_headings, "float64")),
            usecols=lambda name: not only or name in wanted,
            keep_default_na=False,
            na_values={name: [""] for name in numeric_headings},
        )
        table = table[[*text_headings, *table.columns.difference(text_headings, sort=False)]]
    except (ValueError, KeyError) as error:
        raise UserError(f"{path} is not as howfar wrote it ({error}). Restore it, or import it afresh.") from None
    return unescaped(table)


def unescaped(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table without the apostrophes that `csv_text` put before formulas in its cells and headings."""
    table = table.set_axis([_unescaped(name) for name in table.columns], axis="columns")
    for name, cells in table.items():
        if cells.dtype == "str" and (marked := cells.str.startswith("'")).any():
            table[name] = cells.replace({cell: _unescaped(cell) for cell in cells[marked].unique()})
    return table


def _unescaped(text: str) -> str:
    return text.removeprefix("'") if FORMULA.match(text) else text
