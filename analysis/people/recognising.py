"""Who is this person? Recognising someone in another table, by the id that they came with or by their answers.

Their name is not enough. `howfar merge` and `howfar trials` rename people, and every study has its own visit-00003.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import pandas as pd

from howfar.analysis.io.files import sha256
from howfar.analysis.people.individuals import MIN_ANSWERS
from howfar.analysis.people.privacy import PSEUDONYM
from howfar.analysis.people.trial_columns import IDENTITY
from howfar.analysis.study.stimuli import POINT, TREATMENT

# Prolific's and Connect's ids, MTurk's worker and assignment ids, and email addresses, also within a file's name.
RECRUITERS_ID = re.compile(
    r"(?<![0-9A-Za-z])(?:[0-9a-fA-F]{24}|[0-9a-fA-F]{32}|A(?=[A-Z]*\d)[0-9A-Z]{11,20}|3[0-9A-Z]{29}"
    r"|[\w.+-]{1,64}@[\w-]+(?:\.[A-Za-z0-9-]+)+)(?![0-9A-Za-z])"
)
ONLY_A_PERSONS = r"A[0-9A-Z]{11,20}|.+@.+"  # of those, an MTurk worker's id and an email address
EVERYWHERE = "recruiter:"
LEADING_ZEROS = r"^0+(?=\d+$)"
TIMES = ["response_ms", "trial_ms", "elapsed_s"]
IDENTIFYING = [IDENTITY, "study", "day", "trial", *TIMES]
"""The columns that help to recognise a person, besides their name and their answers. A table may lack any of them."""
ANSWERS = "answers:"


def identity_of(name: str) -> str:
    """A checksum by which a person can be recognised without storing their id. An empty id gives "".

    A recruiter's id or an email address means the same person in every study, so its checksum starts with `EVERYWHERE`,
    and ignores letter case and any text around it. Any other id only loses the leading zeros of a number.

    A name may hold several such ids, and one of them may be the study's, which everyone shares. All of them then count
    together, unless some can only be a person's.
    """
    if found := RECRUITERS_ID.findall(name):
        own = [each for each in found if re.fullmatch(ONLY_A_PERSONS, each)] or found
        return EVERYWHERE + sha256(" ".join(sorted({each.casefold() for each in own})))
    return name and sha256(re.sub(LEADING_ZEROS, "", name))


def identities(rows: pd.DataFrame) -> "pd.Series[str]":
    """For each row, `identity_of` the id that its person came with, or "" if that is not known.

    In an imported table that id is their name, unless howfar gave the name, as it does to a visit and in a merge.
    """
    names = rows["participant"].where((_text(rows, "study") == "") & (_text(rows, "day") == ""), "")
    by_name = names.map({name: identity_of(name) for name in names.unique()}).astype("str")
    return (stored := _text(rows, IDENTITY)).where(stored != "", by_name)


def unpadded(ids: "pd.Series[str]") -> "pd.Series[str]":
    """The ids without leading zeros where they are all digits, since a spreadsheet turns 0007 into 7."""
    return ids.str.replace(LEADING_ZEROS, "", regex=True)


def sittings(rows: pd.DataFrame) -> "pd.Series[str]":
    """Name each row's sitting, which is one person under one treatment. A person's sittings may be in several files."""
    people, treatments = unpadded(rows["participant"]), _text(rows, TREATMENT)
    return people.mask(treatments != "", people + " under " + treatments)


def digest_per_person(rows: pd.DataFrame) -> "pd.Series[int]":
    """A checksum of the answers in each sitting (one person under one treatment), whatever their order."""
    return _digests(rows).groupby(sittings(rows)).sum()


def marks_of_answers(rows: pd.DataFrame) -> set[str]:
    """The checksums by which `have_marked_answers` knows these people in any other table."""
    return {mark for _, marks in _marks(rows) for each in marks for mark in each.dropna()}


def have_marked_answers(rows: pd.DataFrame, marks: Collection[str], *, is_trials_table: bool) -> "pd.Series[bool]":
    """Whether each row belongs to a sitting, or to a person, whose `marks_of_answers` are among these.

    The same answers are enough if they are too varied to match by chance. Otherwise the first trial must have taken
    the same times too or, in a table without those, the name must be the same. A trials.csv may have replaced every
    name by a number, and then only the answers are left to go by. A visit that was still under way when the table was
    written is known by its first trial.
    """
    is_numbered = is_trials_table and bool(rows["participant"].str.fullmatch(PSEUDONYM).all())
    found = pd.Series(False, rows.index)
    for groups, own in _marks(rows):
        varied = rows["distance_m"].groupby(groups).nunique() >= 2 * MIN_ANSWERS
        unfinished = (_text(rows, "finished") == "False").groupby(groups).all()
        deciding = [
            own.answers[varied],
            own.with_first_trial.fillna(own.answers if is_numbered else own.with_name),
            own.first_trial[unfinished],
        ]
        found |= groups.isin([group for each in deciding for group in each.index[each.isin(marks)]])
    return found


class _Marks(NamedTuple):
    """Checksums for each group of rows. Those of the first trial are missing unless howfar's own page timed it."""

    answers: "pd.Series[str]"
    with_name: "pd.Series[str]"
    with_first_trial: "pd.Series[str]"
    first_trial: "pd.Series[str]"


def _marks(rows: pd.DataFrame) -> "Iterator[tuple[pd.Series[str], _Marks]]":
    """The rows' groups with their checksums: once by person and, if there are treatments, once by sitting."""
    people, digests, first_trials = unpadded(rows["participant"]), _digests(rows), _first_trials(rows)
    about = pd.DataFrame({"person": people, "study": _text(rows, "study")})
    for groups in (people, sittings(rows)) if _text(rows, TREATMENT).ne("").any() else (people,):
        each, answers = about.groupby(groups).first(), digests.groupby(groups).sum().astype("str")
        unmerged = [person.removeprefix(f"{study}/") for person, study in each.itertuples(index=False)]
        name, first = unpadded(pd.Series(unmerged, each.index, "str")), each["person"].map(first_trials).astype("str")
        texts = answers, answers + " by " + name, answers + " after " + first, "began " + first
        yield groups, _Marks(*(text.map(lambda own: ANSWERS + sha256(own), "ignore").astype("str") for text in texts))


def _first_trials(rows: pd.DataFrame) -> "pd.Series[str]":
    """For each person who came through howfar's own page, a checksum of their first trial's answers and times."""
    if not {"trial", *TIMES} <= set(rows):
        return pd.Series(dtype="str")
    rows = rows[pd.to_numeric(rows["trial"], errors="coerce") == 0]
    times = {name: pd.to_numeric(rows[name], errors="coerce").astype(float).round(1) for name in TIMES}
    digests = _digests(rows, **times)[times["elapsed_s"].notna()]
    return digests.groupby(unpadded(rows["participant"])).sum().astype("str")


def _digests(rows: pd.DataFrame, **more: "pd.Series[float]") -> "pd.Series[int]":
    """A number for each answer. Forgotten people are known by these, so they must be the same in every version."""
    answers = rows[POINT].assign(distance_m=rows["distance_m"].round(9), **more)
    return pd.util.hash_pandas_object(answers, index=False)


def _text(rows: pd.DataFrame, column: str) -> "pd.Series[str]":
    return rows[column].astype("str").fillna("") if column in rows else pd.Series("", rows.index, "str")
