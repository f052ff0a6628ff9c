"""Excel, OpenDocument and Parquet files as CSV text, with a line for each row, so that one reader serves all tables."""

import csv
import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from howfar.analysis.files import MAX_TEXT_MB, require_size
from howfar.analysis.messages import UserError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
MAX_ROWS = 10_000_000


def sheets_as_csv(path: Path) -> dict[str, str]:
    from python_calamine import CalamineError, CalamineWorkbook

    require_size(path)
    if is_zipfile(path):
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_TEXT_MB * 10**6:
                raise UserError(f"{path} unpacks to more than the limit of {MAX_TEXT_MB} MB. Split it into several.")
    try:
        with CalamineWorkbook.from_path(path) as book:
            merges = path.suffix.lower() != ".ods"
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in book.sheet_names}
            return {name: _csv(_unmerged(sheet)) for name, sheet in sheets.items()}
    except CalamineError as error:
        raise UserError(f"{path} cannot be read as a workbook ({error}). Save it again, without a password.") from None


def parquet_as_csv(path: Path, is_useful: Callable[[str], bool]) -> str:
    """Other columns keep their headings, for messages, but are never read."""
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    require_size(path)
    try:
        with ParquetFile(path) as file:
            if file.metadata.num_rows > MAX_ROWS:
                raise UserError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it into several files.")
            useful = [name for name in file.schema_arrow.names if is_useful(name)]
            others = [name for name in file.schema_arrow.names if name not in useful]
            batches = (
                zip(*(column.to_pylist() for column in batch), strict=True)
                for batch in file.iter_batches(columns=useful)
            )
            return _csv([useful + others]) + "".join(map(_csv, batches))
    except (ArrowException, OSError) as error:
        raise UserError(f"{path} cannot be read as Parquet ({error}). Save it again.") from None


def _unmerged(sheet: Any) -> list[list[object]]:
    """A cell that is merged down several rows, such as a participant's id, belongs to each of them."""
    rows: list[list[object]] = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _csv(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    """An id that was stored as the number 7 is 7, and not 7.0."""
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).splitlines())
