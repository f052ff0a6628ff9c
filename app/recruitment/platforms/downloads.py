"""Files that researchers download: Prolific's demographic export, and MTurk's batch results."""

from pathlib import Path

import pandas as pd

from howfar.analysis.io.messages import UserError
from howfar.analysis.io.user_tables import MissingColumnError, Table, read_table
from howfar.app.recruitment.platforms.base import Submission
from howfar.app.recruitment.platforms.prolific import Prolific
from howfar.app.recruitment.platforms.registry import recruiter_named

DEMOGRAPHICS = [
    *("age", "sex", "ethnicity_simplified", "country_of_birth", "country_of_residence"),
    *("nationality", "language", "student_status", "employment_status"),
]
WITHHELD = ["", "CONSENT_REVOKED", "DATA_EXPIRED"]


def read_submissions(path: Path, platform: str) -> list[Submission]:
    """Read the file of submissions that this platform's site offers."""
    *columns, code, status_of = recruiter_named(platform).export_columns or Prolific.export_columns
    table = _read(path, columns, [code])
    statuses = table.rows[columns[2]].map(status_of)
    if (statuses == "other").all():
        raise UserError(f"{path}: no {columns[2]} in it is one that howfar knows. Download the file afresh.")
    rows = table.rows.assign(**{columns[2]: statuses}).reindex(columns=[*columns, code], fill_value="")
    return [Submission(*row) for row in rows.itertuples(index=False)]


def read_demographics(path: Path) -> pd.DataFrame:
    """Read Prolific's export, by participant id. What a person withheld, or Prolific no longer holds, is missing."""
    table = _read(path, list(Prolific.export_columns[:3]), DEMOGRAPHICS)
    people = table.rows.drop_duplicates("participant_id", keep="last").set_index("participant_id")
    people = people.reindex(columns=DEMOGRAPHICS).astype("str")
    people = people.mask(people.apply(lambda column: column.str.upper().isin(WITHHELD)))
    return people.assign(age=pd.to_numeric(people["age"].str.replace(",", "."), errors="coerce"))


def _read(path: Path, columns: list[str], optional: list[str]) -> Table:
    try:
        table = read_table(path, columns, optional)
    except MissingColumnError as missing:
        try:  # as the id is named in a survey's data, and so in an export that was joined to them
            table = read_table(path, columns, optional, renamed={columns[1]: "PROLIFIC_PID"})
        except MissingColumnError:
            raise missing from None
    table.refuse((table.rows[columns] == "").any(axis=1), f"it needs all of {', '.join(columns)}.")
    distinct = Table(path, table.rows.drop_duplicates())
    distinct.refuse(distinct.rows.duplicated(columns[0]), f"{{{columns[0]}}} is there twice. Keep the later download.")
    return distinct
