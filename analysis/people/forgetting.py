"""Who has been forgotten: the marks in responses/forgotten.txt, which keep a person from coming back.

A mark is a line of that file: its kind, a colon and a checksum. These kinds name one person, in whichever study:

    recruiter   their recruiter's id, or their email address
    answers     their answers, as `recognising.marks_of_answers` gives them
    visit       the number of their visit, with the moment at which it began

Someone else may have the same id, such as p1, so these kinds only make a command ask. The first two stay with the study
that made them:

    id          the id that they had in an imported table
    link        the id in their link, with which the study's server also admits nobody again
    name        the name and the day of a visit that has no answers to be known by, as after a withdrawal

Earlier versions wrote only a checksum of the study's id and the person's. That is read as `earlier:STUDY:CHECKSUM`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from howfar.analysis.io.files import read_text, sha256
from howfar.analysis.people.answers import Standing, standing
from howfar.analysis.people.recognising import (
    ANSWERS,
    EVERYWHERE,
    RECRUITERS_ID,
    have_marked_answers,
    identities,
    identity_of,
    marks_of_answers,
    unpadded,
)
from howfar.analysis.people.trial_columns import COLLECTED_HERE
from howfar.analysis.study import Study
from howfar.analysis.study.stimuli import POINT, TREATMENT

VISIT, ID, LINK, NAME, EARLIER = "visit:", "id:", "link:", "name:", "earlier:"


@dataclass(frozen=True)
class Forgotten:
    """The marks of forgotten people, as they apply in the study that has this id."""

    study_id: str
    marks: frozenset[str] = frozenset()

    @classmethod
    def of(cls, study: Study) -> Self:
        """Read a study's own marks."""
        text = read_text(study.forgotten_path) if study.forgotten_path.exists() else ""
        return cls(study.settings.study.id).with_marks(text.split())

    @property
    def text(self) -> str:
        """What forgotten.txt holds. The lines are sorted, so that their order does not say which belong together."""
        return "".join(f"{mark}\n" for mark in sorted(self.marks))

    @property
    def links(self) -> set[str]:
        """The checksums of the ids in forgotten people's links, other than recruiters' ids."""
        return {mark.removeprefix(LINK) for mark in self.marks if mark.startswith(LINK)}

    def with_marks(self, marks: Iterable[str]) -> Self:
        """These marks and further ones."""
        more = {mark if ":" in mark else f"{EARLIER}{self.study_id}:{mark}" for mark in marks}
        return replace(self, marks=self.marks | more)

    def with_people(self, rows: pd.DataFrame) -> Self:
        """These marks, and those of everyone in a table of answers.

        Their answers are also marked as other tables have them: the test trials alone, and averaged as in an export.
        """
        tests = rows[rows["phase"] == "test"] if "phase" in rows else rows
        key = ["participant", *POINT, *rows.columns.intersection([TREATMENT])]
        averaged = rows[standing(rows) == Standing.COUNTS].groupby(key, as_index=False)[["distance_m"]].mean()
        answers = [mark for each in (rows, tests, averaged) if len(each) for mark in marks_of_answers(each)]
        own, by_link = identities(rows), rows.reindex(columns=[COLLECTED_HERE])[COLLECTED_HERE].isin(["True"])
        ids = [_mark(ID, each) for each in own[~by_link].unique() if each]
        return self.with_marks([*answers, *ids]).with_links(own[by_link].unique())

    def with_links(self, checksums: Iterable[str]) -> Self:
        """These marks, and those of the ids in people's links, each as `identity_of` gives it."""
        return self.with_marks(_mark(LINK, each) for each in checksums if each)

    def with_names(self, days: Mapping[str, str]) -> Self:
        """These marks, and those of visits without answers, given the day on which each began by its name."""
        return self.with_marks(_name_mark(name, known) for name, day in days.items() for known in (day, ""))

    def for_another_study(self) -> Self:
        """The marks that a study takes with it into `howfar merge` and `howfar init --from`."""
        kinds = (EVERYWHERE, ANSWERS, VISIT, NAME, EARLIER)
        return replace(self, marks=frozenset(mark for mark in self.marks if mark.startswith(kinds)))

    def among(self, rows: pd.DataFrame, *, is_trials_table: bool = False) -> "pd.Series[bool]":
        """Whether each row of a table of answers is certainly a forgotten person's."""
        if not self.marks:
            return pd.Series(False, rows.index)
        people = rows["participant"]
        found = identities(rows).isin(self.marks) | have_marked_answers(
            rows, self.marks, is_trials_table=is_trials_table
        )
        earlier = self._marked_earlier(people)
        certain = [name for name, study in earlier if study == self.study_id or RECRUITERS_ID.search(name)]
        return people.isin([*people[found].unique(), *certain])

    def perhaps_among(self, rows: pd.DataFrame) -> "pd.Series[bool]":
        """Whether each row has an id that a forgotten person had. Only the researcher can say if it is theirs."""
        if not self.marks:
            return pd.Series(False, rows.index)
        people, own = rows["participant"], identities(rows)
        earlier = [name for name, _ in self._marked_earlier(people)]
        return people.isin(earlier) | (ID + own).isin(self.marks) | (LINK + own).isin(self.marks)

    def named_among(self, rows: pd.DataFrame) -> "pd.Series[bool]":
        """Whether each row has the name of a visit whose answers were erased, and its day if the table has days."""
        people = rows.drop_duplicates("participant").reindex(columns=["participant", "study", "day"], fill_value="")
        named = [
            name
            for name, study, day in people.itertuples(index=False)
            if _name_mark(name.removeprefix(f"{study}/"), day) in self.marks
        ]
        return rows["participant"].isin(named)

    def has_link(self, link_id: str) -> bool:
        """Whether someone who arrives with this id in their link has been forgotten."""
        earlier = RECRUITERS_ID.search(link_id) and self._marked_earlier(pd.Series([link_id]))
        return _mark(LINK, identity_of(link_id)) in self.marks or bool(earlier)

    def _marked_earlier(self, people: "pd.Series[str]") -> list[tuple[str, str]]:
        """The names that an earlier version marked, each with the id of the study in which it did."""
        studies = {mark.removeprefix(EARLIER).rpartition(":")[0] for mark in self.marks if mark.startswith(EARLIER)}
        people = people.drop_duplicates()
        return [
            (name, study)
            for study in studies
            for name, plain in zip(people, unpadded(people), strict=True)
            if f"{EARLIER}{study}:{sha256(study + plain)}" in self.marks
        ]


def _name_mark(name: str, day: str) -> str:
    return NAME + sha256(f"{name} {day}")


def _mark(kind: str, identity: str) -> str:
    return identity if identity.startswith(EVERYWHERE) else kind + identity
