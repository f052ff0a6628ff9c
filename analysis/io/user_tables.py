"""The one reader for every table that a user hands us."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from howfar.analysis.io.files import read_text
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.io.spreadsheet_reader import PARQUET_SUFFIXES, heading
from howfar.analysis.io.workbooks import WORKBOOK_SUFFIXES, sheets_as_csv

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES)
SEPARATORS = ",;\t|"
MAX_LINES_ABOVE_HEADER = 50
MAX_COLUMNS = 20_000
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"]
# 1,234 or 1.234: a decimal or a thousand, depending on where the file was saved.
AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


@dataclass(frozen=True)
class Table:
    """A user's table. `rows` has our column names, and is indexed by line in the file."""

    path: Path
    rows: pd.DataFrame
    unread: Sequence[str] = ()
    """The file's other headings."""

    def refuse(self, bad: "pd.Series[bool]", cause: str) -> None:
        """Stop at the first bad row. `cause` may quote that row's cells, as in "{image} is unknown"."""
        if bad.any():
            line, cells = next(self.rows[bad].iterrows())
            others = f" ({bad.sum():,} rows are like this.)" if bad.sum() > 1 else ""
            raise UserError(f"{self.path}, line {line}: {cause.format_map(cells.to_dict())}{others}")


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    numeric: Sequence[str] = (),
    renamed: Mapping[str, str] | None = None,
) -> Table:
    """Read the named columns, whatever the separator, decimal mark, letter case, title lines and empty rows.

    Columns that are not `numeric` stay text. `renamed` maps our column names to the file's.
    """
    renamed = renamed or {}
    if unknown := set(renamed) - {*required, *optional}:
        raise UserError(
            f"There is no column {first_few(unknown)} to map. Ours are {', '.join([*required, *optional])}."
        )
    headings = {ours: heading(renamed.get(ours, ours)) for ours in (*required, *optional)}
    wanted = {headings[ours] for ours in (*required, *renamed)}
    text = _text_of(path, wanted, set(headings.values()))
    above, separator, header = _find_header(path, text, wanted)
    if doubled := [name for name in headings.values() if header.count(name) > 1]:
        raise UserError(f"{path}, line {above + 1}: there are two columns named {doubled[0]}. Remove one.")
    positions = {ours: header.index(name) for ours, name in headings.items() if name in header}
    unread = [name for name in header if name not in headings.values()]
    table = Table(path, _read_rows(path, text, above, separator, header, positions), unread)
    _parse_numbers(table, [name for name in numeric if name in positions], separator)
    return table


def _text_of(path: Path, wanted: set[str], useful: set[str]) -> str:
    """A table's text. A workbook or a Parquet file is read as the CSV file that it would be saved as."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES + PARQUET_SUFFIXES:
        return read_text(path)
    sheets = sheets_as_csv(path, useful)
    lacking = {name: wanted - set(_likeliest_header(text, wanted)[2]) for name, text in sheets.items()}
    # A sheet that lacks a single heading may well hold more of the same rows.
    may_lack = 1 if len(wanted) > 2 else 0
    fitting = [name for name in sheets if len(lacking[name]) <= may_lack]
    if len(fitting) > 1:
        raise UserError(f"{path} has such columns on several sheets: {first_few(fitting)}. Join them, or keep one.")
    return sheets[fitting[0]] if fitting else max(sheets.values(), key=len, default="")


def _likeliest_header(text: str, wanted: set[str]) -> tuple[int, str, list[str]]:
    candidates = [
        (above, separator, [heading(cell) for cell in line.split(separator, MAX_COLUMNS)[:MAX_COLUMNS]])
        for above, line in enumerate(islice(io.StringIO(text), MAX_LINES_ABOVE_HEADER + 1))
        for separator in SEPARATORS
    ]
    return max(candidates, key=lambda found: (len(wanted & set(found[2])), len(found[2])), default=(0, ",", []))


def _find_header(path: Path, text: str, wanted: set[str]) -> tuple[int, str, list[str]]:
    """The number of lines above the header, its separator and its headings."""
    if not text.strip():
        raise UserError(f"{path} is empty.")
    above, separator, header = _likeliest_header(text, wanted)
    if len(header) == 1 and wanted.isdisjoint(header) and text.count("\n") > MAX_LINES_ABOVE_HEADER:
        raise UserError(
            f"{path} has no column {first_few(sorted(wanted))} near its top. "
            f"A table needs headings, below at most {MAX_LINES_ABOVE_HEADER} title lines."
        )
    if missing := wanted - set(header):
        raise UserError(
            f"{path} has no column {first_few(sorted(missing))}. Line {above + 1} has: {first_few(header, 12)[:300]}. "
            "Rename the column, or map it with --column OURS=THEIRS."
        )
    line = next(islice(io.StringIO(text), above, None))
    if line.count(separator) >= MAX_COLUMNS:
        raise UserError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns.")
    return above, separator, [heading(cell) for cell in next(csv.reader([line], delimiter=separator))]


def _read_rows(
    path: Path, text: str, above: int, separator: str, header: list[str], positions: dict[str, int]
) -> pd.DataFrame:
    source = islice(io.StringIO(text), above + 1, None)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    wanted = [header[at] for at in positions.values()]
    lines, rows = [], []
    try:
        for cells in reader:
            line = above + 1 + reader.line_num
            row = [cells[at].strip() if at < len(cells) else "" for at in positions.values()]
            if "".join(cells[len(header) :]).strip() or "\n" in "".join(row):
                raise UserError(
                    f"{path}, line {line}: the cells do not line up with the header. "
                    "Look for an unquoted decimal comma, or a stray quote."
                )
            repeats_header = row[0].casefold() == wanted[0] and list(map(heading, row)) == wanted  # joined files
            if any(row) and not repeats_header:
                lines.append(line)
                rows.append(row)
    except csv.Error as error:
        raise UserError(f"{path}, line {above + 1 + reader.line_num}: {error}. Look for a stray quote.") from None
    if not rows:
        raise UserError(f"{path} has a header but no rows.")
    return pd.DataFrame(rows, index=lines, columns=list(positions), dtype="str")


def _parse_numbers(table: Table, columns: list[str], separator: str) -> None:
    """Turn text into floats in place. The file's clear numbers settle what its ambiguous ones mean."""
    marks = {"."} if table.path.suffix.lower() in WORKBOOK_SUFFIXES else set()  # its number cells come with a dot
    for name in columns:
        distinct = pd.Series(table.rows[name].unique())
        clear = distinct[~distinct.str.fullmatch(AMBIGUOUS)]
        marks |= set(clear.str.extract(r"([.,])\d+(?:[eE][+-]?\d+)?$", expand=False).dropna())
    marks = marks or ({".", ","} if separator == ";" else {"."})
    numbers = {}
    for name in columns:
        cells = table.rows[name]
        # A dot beside dots is a decimal point, even where some people typed commas.
        doubtful = [mark for mark, sure in ((",", marks == {","}), (".", "." in marks)) if not sure]
        distinct = cells.unique()
        unclear = [cell for cell in distinct if re.fullmatch(AMBIGUOUS, cell) and cell[-4] in doubtful]
        table.refuse(
            cells.isin(unclear),
            f"{name} '{{{name}}}' could be a decimal or a number of thousands. "
            "Save numbers with a decimal point and no thousands separator.",
        )
        parsed = {cell: _number(cell) for cell in distinct}
        malformed = [cell for cell, value in parsed.items() if value is None]
        table.refuse(cells.isin(malformed), f"{name} '{{{name}}}' is not a number. Correct it, or leave it empty.")
        numbers[name] = cells.map(parsed).astype("float64")
    for name, values in numbers.items():
        table.rows[name] = values


def _number(cell: str) -> float | None:
    if cell.casefold() in MISSING:
        return np.nan
    cell = re.sub(r"(?<=\d)[ '’\u00a0\u202f](?=\d{3}(?!\d))", "", cell.replace("−", "-"))
    if grouped := re.fullmatch(r"[+-]?\d{1,3}([,.])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+", cell):
        cell = cell.replace(grouped[1], "")
    try:
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return None
