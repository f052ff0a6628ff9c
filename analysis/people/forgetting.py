"""Removing a person from a study's imported answers, and keeping a later import from bringing them back."""

from pathlib import Path

import pandas as pd

from howfar.analysis.io.csv import write_csv
from howfar.analysis.io.files import read_text, sha256, write_file
from howfar.analysis.people.privacy import identity_of
from howfar.analysis.people.recognising import unpadded
from howfar.analysis.people.sources import imported_files, read_stored
from howfar.analysis.people.trial_columns import IDENTITY
from howfar.analysis.study import Study


def files_with(study: Study, participant: str) -> list[Path]:
    """The imported files that hold any answer from this participant."""
    return [path for path in imported_files(study) if _rows_of(read_stored(path), participant).any()]


def remove_participant(study: Study, path: Path, participant: str) -> set[str]:
    """Remove a person's answers from an imported file, and return the names that they had in it.

    The file is removed if nobody else is left in it. A checksum of the id stays in the study, so that importing the
    table again does not bring them back.
    """
    write_file(study.forgotten_path, "\n".join([*_forgotten(study), *_marks(study, pd.Series([participant])), ""]))
    rows = read_stored(path, every_column=True)
    rest = rows[~_rows_of(rows, participant)]
    if len(rest):
        write_csv(path, rest)
    else:
        path.unlink()
    return set(rows["participant"].drop(rest.index))


def forgotten_among(study: Study, ids: "pd.Series[str]") -> set[str]:
    """The ids, among those given, that `remove_participant` has removed from the study."""
    ids = ids.drop_duplicates()
    return set(ids[_marks(study, ids).isin(_forgotten(study))])


def _rows_of(rows: pd.DataFrame, name: str) -> "pd.Series[bool]":
    """Whether each row belongs to the person with this name. In a merged study, their original id matches too."""
    return (rows["participant"] == name) | (rows.get(IDENTITY, "") == (identity_of(name) or None))


def _forgotten(study: Study) -> list[str]:
    return read_text(study.forgotten_path).split() if study.forgotten_path.exists() else []


def _marks(study: Study, ids: "pd.Series[str]") -> "pd.Series[str]":
    return unpadded(ids).map(lambda name: sha256(study.settings.study.id + name))
