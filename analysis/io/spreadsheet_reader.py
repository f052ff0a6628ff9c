"""Run as a program: prints a workbook's sheets, or a Parquet file's rows, as CSV texts in a JSON object.

A few kilobytes in either format can stand for gigabytes, and the libraries that read them cannot be told to stop.
So they run here, in a process of their own, with a cap on its memory.
"""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_CELLS = 20_000_000  # in a workbook, counting the empty ones between those that are used
MAX_ROWS = 10_000_000
MAX_CHARACTERS = 500_000_000
MAX_MEMORY_GB = 2
PARQUET_SUFFIXES = (".parquet", ".pq")
TOO_MANY_CELLS = f"spans more than the limit of {MAX_CELLS:,} cells. Delete any stray cell far from the others"


class UnreadableError(Exception):
    """What is wrong with the file, in words that follow its name."""


def heading(name: str) -> str:
    """A column's name in normal form: 'Distance (m)', 'distance-m' and 'DISTANCE_M' all become 'distance_m'."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def _sheets(path: Path) -> dict[str, str]:
    from python_calamine import CalamineError, CalamineWorkbook

    texts, cells = {}, 0
    try:
        with CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
                rows, columns = (last + 1 for last in sheet.end or (0, 0))
                if (cells := cells + rows * columns) > MAX_CELLS:
                    raise UnreadableError(f"{TOO_MANY_CELLS}. Sheet {name} reaches row {rows:,}, column {columns:,}")
                texts[name] = _csv(_unmerged(sheet))
    except CalamineError as error:
        if "limit exceeded" in str(error):
            raise UnreadableError(TOO_MANY_CELLS) from None
        raise UnreadableError(f"cannot be read as a workbook ({error}). Save it again, without a password") from None
    return texts


def _unmerged(sheet: Any) -> list[list[object]]:
    """A sheet's rows. A cell that is merged down several, such as a participant's id, belongs to each of them."""
    rows: list[list[object]] = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _parquet_rows(path: Path, headings: list[str]) -> Iterator[Sequence[object]]:
    """The header, then the rows of the columns with these headings. `*` adds all that hold text or numbers.

    Other columns, which may hold pictures, keep their headings for messages, and are never read.
    """
    from pyarrow import ArrowException, types
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            if file.metadata.num_rows > MAX_ROWS:
                raise UnreadableError(f"has more than the limit of {MAX_ROWS:,} rows. Split it into several files")
            plain = (types.is_primitive, types.is_string, types.is_large_string, types.is_dictionary)
            useful = [
                column.name
                for column in file.schema_arrow
                if heading(column.name) in headings or ("*" in headings and any(test(column.type) for test in plain))
            ]
            yield useful + [name for name in file.schema_arrow.names if name not in useful]
            for batch in file.iter_batches(4096, columns=useful, use_threads=False):
                yield from zip(*(column.to_pylist() for column in batch), strict=True)
    except MemoryError:
        raise
    except (ArrowException, OSError) as error:
        raise UnreadableError(f"cannot be read as Parquet ({error}). Save it again") from None


def _csv(rows: Iterable[Iterable[object]]) -> str:
    writer, length = csv.writer(text := io.StringIO(), lineterminator="\n"), 0
    for row in rows:
        if (length := length + writer.writerow(map(_cell, row))) > MAX_CHARACTERS:
            raise MemoryError
    return text.getvalue()


def _cell(value: object) -> str:
    """A value as one line of text. An id that was stored as the number 7 is 7, and not 7.0."""
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).splitlines())


def main(path: Path, headings: list[str]) -> None:
    """Print, as JSON, each sheet's CSV text by the sheet's name, or else one string that says what is wrong."""
    with suppress(ImportError, ValueError):  # Windows has no such cap, and a lower one may be in force
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_GB * 2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        is_parquet = path.suffix.lower() in PARQUET_SUFFIXES
        json.dump({"": _csv(_parquet_rows(path, headings))} if is_parquet else _sheets(path), sys.stdout)
    except UnreadableError as error:
        json.dump(str(error), sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
