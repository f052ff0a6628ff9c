"""Excel, OpenDocument and Parquet files as CSV text, with a line for each row, so that one reader serves all tables."""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from howfar.analysis.io import spreadsheet_reader
from howfar.analysis.io.files import MAX_TEXT_MB, require_size, require_unpacked_size
from howfar.analysis.io.messages import UserError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_SECONDS = 300


def sheets_as_csv(path: Path, headings: Iterable[str]) -> dict[str, str]:
    """Each sheet's CSV text, by the sheet's name, read in a process with limits on its time and memory.

    A Parquet file is one sheet, of which only the columns with these headings are read.
    """
    require_size(path)
    require_unpacked_size(path, MAX_TEXT_MB)
    command = [sys.executable, "-P", spreadsheet_reader.__file__, str(path), *headings]
    try:
        reply = json.loads(subprocess.run(command, capture_output=True, check=True, timeout=MAX_SECONDS).stdout)
    except subprocess.SubprocessError:
        raise UserError(
            f"{path} is damaged, or takes more than the limit of {spreadsheet_reader.MAX_MEMORY_GB} GB or "
            f"{MAX_SECONDS} s to read. Delete any stray cell far from the others, or save it as CSV."
        ) from None
    if isinstance(reply, str):
        raise UserError(f"{path} {reply}.")
    return dict(reply)
