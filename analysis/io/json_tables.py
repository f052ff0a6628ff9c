"""A JSON file of records as CSV text, with a line for each, so that one reader serves all tables."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from howfar.analysis.io.files import read_text
from howfar.analysis.io.messages import UserError
from howfar.analysis.io.spreadsheet_reader import MAX_CELLS

JSON_SUFFIXES = (".json", ".jsonl")


def records_as_csv(path: Path) -> str:
    """Reads a list of objects, as jsPsych saves it; one under the key `trials`; or either on each line."""
    text = read_text(path)
    try:
        try:
            documents = [json.loads(text)]
        except json.JSONDecodeError:
            documents = [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} cannot be read as JSON ({error}). Download it again, or save it as CSV.") from None
    lists = [each.get("trials", [each]) if isinstance(each, dict) else each for each in documents]
    if not all(isinstance(each, list) and all(isinstance(record, dict) for record in each) for each in lists):
        raise UserError(f"{path} should hold a list of objects, one for each trial.")
    records = [record for each in lists for record in each]
    names = list({name: None for record in records for name in record})
    if len(names) * len(records) > MAX_CELLS:
        raise UserError(f"{path} spans more than the limit of {MAX_CELLS:,} cells. Split it into several files.")
    writer = csv.writer(table := io.StringIO(), lineterminator="\n")
    writer.writerows([names, *([_cell(record.get(name)) for name in names] for record in records)])
    return table.getvalue()


def _cell(value: Any) -> str:
    return "" if value is None else " ".join(value.splitlines()) if isinstance(value, str) else json.dumps(value)
