"""The table of answers, and the one rule for which of its rows count.

The table has a row for each answer that anyone gave, in the columns of trials.csv. The server's database and imported
files both yield it. Only participant, image, point and distance_m are required: a table without `phase` or `finished`
holds the test trials of people who finished.
"""

from collections.abc import Mapping
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from howfar.analysis.io.files import sha256
from howfar.analysis.people.automation import STRONG_SIGNS, is_automated
from howfar.analysis.people.trial_columns import RELEASED
from howfar.analysis.stats.grid import Indices
from howfar.analysis.study.stimuli import POINT, TREATMENT

KEY = ["participant", *POINT]
COLUMNS = [*KEY, "distance_m"]
DEFAULTS = {"phase": "test", "finished": "True", TREATMENT: "", "excluded_by_name": ""}
RULE_COLUMNS = [*COLUMNS, *DEFAULTS, "source", "mistimed", "target_m", "attention_failed", RELEASED, *STRONG_SIGNS]
"""The columns that decide which rows count. Reading only these is much quicker than reading them all."""
CONDUCT = ["response_ms", "card", "blind_spot", "excluded_by_name"]
"""The columns that the researcher's own exclusion rules read."""
ATTENTION_TOLERANCE = 0.1  # as a share of the number that a check asks for, so that dragging to it is good enough
FAILED_CHECKS_TO_EXCLUDE = 2


class Standing(IntEnum):
    """Whether a row counts, or else the first reason why it does not."""

    CONSENT_TAKEN_BACK = 0
    """The person returned their submission to the recruiter. The row appears in no result, not even trials.csv."""
    NOT_A_TEST = 1
    """It is from a practice trial or an attention check."""
    UNFINISHED = 2
    MISTIMED = 3
    """Its timed picture was not shown as intended. The answer counts as empty, so its point needs another rater."""
    COUNTS = 4


def standing(rows: pd.DataFrame) -> Indices:
    """Decide which rows count: the `Standing` of each row. Screening then decides which people are kept."""
    reasons = {
        Standing.CONSENT_TAKEN_BACK: _is(rows, RELEASED, "returned"),
        Standing.NOT_A_TEST: ~_is(rows, "phase", "test", "repeat"),
        Standing.UNFINISHED: ~_is(rows, "finished", "True"),
        Standing.MISTIMED: _is(rows, "mistimed", "True"),
    }
    return np.select(list(reasons.values()), list(reasons), Standing.COUNTS)


def analysed(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that go on to the screening: finishers' answers to test trials and their repeats, mistimed or not."""
    return rows[standing(rows) >= Standing.MISTIMED]


def failed_checks(rows: pd.DataFrame) -> "pd.Series[int]":
    """How many attention checks each participant failed. A check is a row whose target_m is the answer asked for."""
    checks = rows[rows["target_m"].notna()]
    failed = (checks["distance_m"] - checks["target_m"]).abs() > ATTENTION_TOLERANCE * checks["target_m"]
    return failed.astype(int).groupby(checks["participant"]).sum()


def completed(rows: pd.DataFrame) -> pd.DataFrame:
    """One source's rows, with the columns filled in that it may leave out, so that it can be joined to others."""
    if "target_m" in rows and "attention_failed" not in rows:
        person, names = rows["participant"].factorize()
        rows = rows.assign(attention_failed=failed_checks(rows).reindex(names, fill_value=0).to_numpy(int)[person])
    return rows.assign(**{name: value for name, value in DEFAULTS.items() if name not in rows})


class Answers:
    """A table of answers, and what `standing` makes of it.

    `simulated` says that the people are simulated. `collected_here` says that all the answers came through the study's
    own page, so that its settings describe how they were given. `screened` says that they are a benchmark's, which
    holds only the people who passed the screening. `left_early` names everyone who began at the study's server but
    does not count as a finisher, even if they gave no answer, with the reason if one is known. It is None if the
    server's visits were not read. `displaced_simulated` says that the study also has simulated people's answers, which
    are ignored because these are real.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        *,
        simulated: bool = False,
        collected_here: bool = False,
        screened: bool = False,
        left_early: Mapping[str, str] | None = None,
        displaced_simulated: bool = False,
    ) -> None:
        self.simulated, self.collected_here, self.screened = simulated, collected_here, screened
        self.left_early, self.displaced_simulated = left_early, displaced_simulated
        consented = (standings := standing(rows)) > Standing.CONSENT_TAKEN_BACK
        self.rows = completed(rows[consented].reset_index(drop=True))
        """Every row that may be shown or written out, whether or not it counts."""
        self._standing = standings[consented]
        self._analysed = self._standing >= Standing.MISTIMED
        shown = self.rows[[*COLUMNS, TREATMENT] if self.rows[TREATMENT].ne("").any() else COLUMNS]
        timely = shown["distance_m"].mask(self._standing == Standing.MISTIMED)
        self.finished = shown.assign(distance_m=timely)[self._analysed]
        """The answers that are analysed, with the index of `rows`. A mistimed one has no distance.

        The columns are participant, image, point, distance_m and, if the answers have any, treatment.
        """

    def under(self, treatment: str) -> "Answers":
        """The answers that were given under one treatment, as if they were a study without treatments."""
        if TREATMENT not in self.finished:
            return self
        own = self.rows[self.rows[TREATMENT] == treatment].drop(columns=TREATMENT)
        about = ("simulated", "collected_here", "screened", "displaced_simulated")
        return Answers(own, **{name: getattr(self, name) for name in about})

    @property
    def mistimed(self) -> int:
        """How many of the analysed answers count as empty, because their picture's timing failed."""
        return int((self._standing == Standing.MISTIMED).sum())

    @property
    def stored(self) -> int:
        """How many test answers there are, from finishers or not. A person's repeats at a point count once."""
        unfinished = (self._standing == Standing.UNFINISHED) & _is(self.rows, "phase", "test")
        return int((~self.finished.drop(columns="distance_m").duplicated()).sum() + unfinished.sum())

    @cached_property
    def inattentive(self) -> frozenset[str]:
        """The finishers who failed two attention checks."""
        failures = self.rows.reindex(columns=["attention_failed"])["attention_failed"]
        return self._finishers((failures >= FAILED_CHECKS_TO_EXCLUDE).to_numpy())

    @cached_property
    def automated(self) -> "pd.Series[bool]":
        """By name, whether a program answered for each finisher. Those for whom it was not recorded are left out."""
        verdicts = is_automated(self.rows)[self._analysed].dropna()
        return verdicts.astype(bool).groupby(self.rows["participant"]).any()

    @cached_property
    def replaced(self) -> frozenset[str]:
        """The finishers who were excluded, and whose images were then given to newcomers."""
        return self._finishers(_is(self.rows, RELEASED, "excluded"))

    @cached_property
    def conduct(self) -> pd.DataFrame:
        """A row for each finisher, with what the researcher's own exclusion rules read of them.

        `response_ms` is their median. `card` and `blind_spot` are 1 if that was measured for all of their answers, 0 if
        it was not, and NaN if nothing was recorded. `excluded_by_name` is the reason that an imported table gives.
        """
        rows, people = self.rows.filter(CONDUCT)[self._analysed], self.finished["participant"]
        found = {"excluded_by_name": rows["excluded_by_name"][rows["excluded_by_name"] != ""].groupby(people).first()}
        if "response_ms" in rows:
            found["response_ms"] = rows["response_ms"].astype(float).groupby(people).median()
        for name, yes in (("card", "True"), ("blind_spot", "measured")):
            if name in rows:
                found[name] = rows[name].eq(yes)[rows[name].fillna("") != ""].groupby(people).min().astype(float)
        return pd.DataFrame(found).reindex(columns=CONDUCT)

    def raters(self, points: pd.DataFrame, treatments: list[str]) -> "pd.Series[int]":
        """Each image's raters under each treatment: how many finishers answered at the least-judged of its `points`.

        Empty and mistimed answers do not count, nor do people who were replaced.
        """
        counted = (self._standing == Standing.COUNTS) & ~_is(self.rows, RELEASED, "excluded")
        rows: pd.DataFrame = self.rows[counted & self.rows["distance_m"].notna().to_numpy()]
        cells = pd.MultiIndex.from_frame(points[POINT].merge(pd.DataFrame({TREATMENT: treatments}), how="cross"))
        at_points = rows.groupby([*POINT, TREATMENT])["participant"].nunique().reindex(cells, fill_value=0)
        return at_points.groupby(["image", TREATMENT], sort=False).min()

    def fingerprint(self) -> str:
        """A checksum of the analysed answers, in any order, and of who was inattentive."""
        return checksum_of(self.finished, "".join(sorted(self.inattentive)))

    def _finishers(self, chosen: np.ndarray) -> frozenset[str]:
        return frozenset(self.rows.loc[chosen & self._analysed, "participant"].unique())


def answer_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """A table's participant, image, point and distance_m, and its treatment if it has that column."""
    return rows[[*COLUMNS, TREATMENT] if TREATMENT in rows else COLUMNS]


def checksum_of(rows: pd.DataFrame, more: str = "") -> str:
    """A checksum of a table's `answer_columns`, whatever the order of its rows, and of any further text."""
    digests = pd.util.hash_pandas_object(answer_columns(rows), index=False)
    return sha256(digests.sort_values().to_numpy().tobytes().hex() + more)


def _is(rows: pd.DataFrame, column: str, *values: str) -> np.ndarray:
    """Whether each row has one of these values. A column that the table lacks has its value in DEFAULTS."""
    if column not in rows:
        return np.full(len(rows), DEFAULTS.get(column) in values)
    return rows[column].isin(values).to_numpy()
