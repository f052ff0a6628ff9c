"""Keeping an import from counting one person twice, or two people as one.

Answers are compared by sitting, which is one person under one treatment.
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.io.user_tables import FILE, Table
from howfar.analysis.people.answers import answer_columns
from howfar.analysis.people.individuals import MIN_ANSWERS
from howfar.analysis.people.privacy import EVERYWHERE, identity_of
from howfar.analysis.people.recognising import digest_per_person, sittings
from howfar.analysis.people.sources import imported_files, is_simulated, read_stored
from howfar.analysis.people.trial_columns import IDENTITY
from howfar.analysis.study import Study


def once_each(table: Table) -> Table:
    """The table with each sitting's answers from one file only, where several files hold copies of them.

    Refuses an id that has different answers in two files, since it may belong to two people.
    """
    rows = table.rows
    if rows[FILE].nunique() == 1:
        return table
    owners = pd.DataFrame({"sitting": sittings(rows), FILE: rows[FILE]})
    digests = pd.util.hash_pandas_object(answer_columns(rows), index=False)
    digests = digests.groupby([owners["sitting"], owners[FILE]]).transform("sum")
    first = owners[FILE].groupby(owners["sitting"]).transform("first")
    replace(table, rows=rows.assign(first=first)).refuse(
        digests != digests.groupby(owners["sitting"]).transform("first"),
        "participant {participant} has other answers in {first}. If they began twice, keep one file. If these are two "
        "people, give them different ids, or use --person-per-file. If they are one person's parts, join them.",
    )
    return replace(table, rows=rows[owners[FILE] == first])


def already_imported(study: Study, rows: pd.DataFrame, path: Path, simulated: bool) -> "pd.Series[bool]":
    """Whether each row has been imported into the study before.

    Refuses an id that the study already has with different answers, since it may belong to another person.
    """
    known, sitting, new = pd.Series(False, rows.index), sittings(rows), digest_per_person(rows)
    telling = _telling(rows, new)
    for earlier in imported_files(study):
        stored = read_stored(earlier)
        old = digest_per_person(stored)
        shared = old.index.intersection(new.index)
        if len(shared) and is_simulated(stored) != simulated:
            mark = "real" if simulated else "simulated"
            raise UserError(
                f"{earlier} has participant {first_few(shared)} as {mark}. To change that, delete it first."
            )
        if len(differing := shared[old[shared] != new[shared]]):
            raise UserError(
                f"{path} and {earlier} give different answers for participant {first_few(differing)}. If the new file "
                "replaces the old, delete the old one. If these are different people, give them different ids."
            )
        known |= sitting.isin(shared) | sitting.isin(telling.index[telling.isin(old)])
        if IDENTITY in stored:  # a merged study
            merged = {each for each in stored[IDENTITY].unique() if each.startswith(EVERYWHERE)}
            if again := [name for name in rows.loc[~known, "participant"].unique() if identity_of(name) in merged]:
                raise UserError(f"{earlier} has other answers by {first_few(again)}. Take them out of {path}.")
    return known


def have_the_same_answers(rows: pd.DataFrame, stored: pd.DataFrame) -> "pd.Series[bool]":
    """Whether each row belongs to a sitting whose answers are also in `stored`, under any name.

    Names are ignored because `howfar merge` and `howfar trials` may rename people.
    """
    telling = _telling(rows, digest_per_person(rows))
    return sittings(rows).isin(telling.index[telling.isin(digest_per_person(stored))])


def _telling(rows: pd.DataFrame, digests: "pd.Series[int]") -> "pd.Series[int]":
    """The checksums of only those sittings whose answers are too varied to match another person's by chance."""
    return digests[rows["distance_m"].groupby(sittings(rows)).nunique() >= 2 * MIN_ANSWERS]
