"""Recognising the same person in two tables, by their id or by their having exactly the same answers."""

import pandas as pd

from howfar.analysis.people.privacy import LEADING_ZEROS
from howfar.analysis.study.stimuli import POINT, TREATMENT


def unpadded(ids: "pd.Series[str]") -> "pd.Series[str]":
    """The ids without leading zeros where they are all digits, since a spreadsheet turns 0007 into 7."""
    return ids.str.replace(LEADING_ZEROS, "", regex=True)


def sittings(rows: pd.DataFrame) -> "pd.Series[str]":
    """Name each row's sitting, which is one person under one treatment. A person's sittings may be in several files."""
    people = unpadded(rows["participant"])
    return people + " under " + rows[TREATMENT] if TREATMENT in rows else people


def digest_per_person(rows: pd.DataFrame) -> "pd.Series[int]":
    """A checksum of the answers in each sitting (one person under one treatment), whatever their order."""
    answers = rows[POINT].assign(distance_m=rows["distance_m"].round(9))
    return pd.util.hash_pandas_object(answers, index=False).groupby(sittings(rows)).sum()
