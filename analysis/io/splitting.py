"""Splitting the text of a user's table into cells.

The parser is the standard library's `csv`, in strict mode. It reports a quote that is never closed, and it counts the
file's lines, which our messages name. The parsers of pandas and Arrow are faster, but they give no line numbers for
rows, and they can join several rows into one cell after a stray quote without any error.
"""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from howfar.analysis.io.files import MAX_TEXT_MB
from howfar.analysis.io.messages import UserError
from howfar.analysis.io.spreadsheet_reader import heading

CELLS_AT_ONCE = 250_000  # This limits how many cells are in memory as Python strings.
CROOKED = "the cells do not line up with the header. Look for an unquoted decimal comma, or a stray quote."
csv.field_size_limit(MAX_TEXT_MB * 10**6)  # One cell may hold a whole picture or recording.


def lines_of(text: str) -> Iterator[str]:
    """Yield a text's lines, each with its line break, without copying the whole text."""
    return map(itemgetter(0), re.finditer(r".*\n|.+", text))


def split_rows(
    path: Path, text: str, above: int, separator: str, wanted: set[str]
) -> Iterator[tuple[int, list[str], pd.DataFrame]]:
    """Yield a table in parts, each as its header's line number, its headings, and its cells.

    The cells are text. Their rows are labelled by line number in the file, and their columns by position. `above` is
    the number of lines before the first header.

    A file that was made by joining several files has a header for each, perhaps with the columns in another order.
    We take a row for such a header if it holds two of the `wanted` headings, or the only one. A new part starts
    whenever the header changes, and after every `CELLS_AT_ONCE` cells.
    """
    lines = islice(lines_of(text), above, None)
    typed = [cell.strip() for cell in next(csv.reader(islice(lines, 1), delimiter=separator))]
    start, header = above + 1, list(map(heading, typed))
    # Calling `heading` on every cell would be slow, so we only examine rows that hold one of these spellings.
    spellings = {spelt for cell in typed if heading(cell) in wanted for spelt in (cell, cell.lower(), cell.upper())}
    spellings |= {spelt.title() for spelt in spellings}
    line_numbers: list[int] = []
    cells: list[str] = []  # This holds the current part's rows, one after another.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            line = above + 1 + reader.line_num
            if not cells and _describes_qualtrics_columns(row, header):
                continue
            if spellings.isdisjoint(row) or len(wanted & set(map(heading, row))) < min(2, len(wanted)):
                if len(cells) >= CELLS_AT_ONCE:
                    yield start, header, _as_frame(cells, line_numbers, len(header))
                    cells, line_numbers = [], []
                cells += row if len(row) == len(header) else _fitted(path, line, row, len(header))
                line_numbers.append(line)
            elif (new_header := list(map(heading, row))) != header:
                yield start, header, _as_frame(cells, line_numbers, len(header))
                start, header, cells, line_numbers = line, new_header, [], []
    except csv.Error as error:
        raise UserError(f"{path}, line {above + 1 + reader.line_num}: {error}. Look for a stray quote.") from None
    yield start, header, _as_frame(cells, line_numbers, len(header))


def _describes_qualtrics_columns(row: list[str], header: list[str]) -> bool:
    """Whether this is one of the two rows that Qualtrics writes below its header: the questions' wording, or ids."""
    return any('"ImportId"' in cell for cell in row) or ("responseid" in header and "Response ID" in row)


def _fitted(path: Path, line: int, row: list[str], width: int) -> list[str]:
    """Pad or trim a row to the header's width. A row that has text beyond the last heading is refused."""
    if "".join(row[width:]).strip():
        raise UserError(f"{path}, line {line}: {CROOKED}")
    return row[:width] + [""] * (width - len(row))


def _as_frame(cells: list[str], line_numbers: list[int], width: int) -> pd.DataFrame:
    """Arrange a flat list of cells in rows of `width`. Arrow converts Python strings faster than pandas does."""
    texts = pd.array(pa.array(cells, pa.large_string()), dtype="str")
    return pd.DataFrame({at: texts[at::width] for at in range(width)}, index=np.array(line_numbers, np.int64))
