"""The answers that a study's analysis uses, wherever they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from howfar.analysis.io.csv import read_written_csv, write_csv
from howfar.analysis.io.files import read_text, sha256, visible, write_file
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.people.privacy import LEADING_ZEROS, identity_of
from howfar.analysis.people.trial_columns import COLLECTED_HERE, HALLMARK, IDENTITY
from howfar.analysis.study import Study
from howfar.analysis.study.publication import ANSWERS, Publication
from howfar.analysis.study.stimuli import POINT, TREATMENT

KEY = ["participant", *POINT]
COLUMNS = [*KEY, "distance_m"]
ANALYSED_PHASES = ["test", "repeat"]
FAILED_CHECKS_TO_EXCLUDE = 2
CONDUCT = ["response_ms", "card", "blind_spot", "excluded_by_name"]


@dataclass(frozen=True)
class Answers:
    """People's answers to test trials, in the columns participant, image, point and distance_m, and their origin."""

    finished: pd.DataFrame
    """The answers of people who finished. Only these are analysed. With treatments, a column says which."""
    unfinished: int = 0
    """How many more test answers are stored, such as those of people who have not."""
    simulated: bool = False
    collected_here: bool = False
    """All came through this study's own page, so its settings describe how they were given."""
    inattentive: frozenset[str] = frozenset()
    """People who failed two attention checks."""
    screened: bool = False
    """They are a benchmark's, so only the people who passed the screening are here."""
    replaced: frozenset[str] = frozenset()
    """Finishers who were excluded, and whose assignments were freed for others."""
    mistimed: int = 0
    """How many of the finished answers are empty, because their picture's timing failed."""
    conduct: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=CONDUCT))
    """What the researcher's own rules read of each person. See `conduct_of`."""

    def under(self, treatment: str) -> "Answers":
        """Those that were given under one treatment, without the column that says so."""
        if TREATMENT not in self.finished:
            return self
        own = self.finished[self.finished[TREATMENT] == treatment]
        return replace(self, finished=own[COLUMNS].reset_index(drop=True))

    def raters(self, images: Iterable[str], treatments: list[str]) -> "pd.Series[int]":
        """How many finishers judged each image under each treatment, without those who are being replaced."""
        standing = self.finished[~self.finished["participant"].isin(self.replaced)]
        standing = standing if TREATMENT in standing else standing.assign(treatment="")
        cells = pd.MultiIndex.from_product([list(images), treatments], names=["image", TREATMENT])
        return standing.groupby(["image", TREATMENT])["participant"].nunique().reindex(cells, fill_value=0)

    def __len__(self) -> int:
        """The number of answers, finished or not. A person's repeats at a point count once."""
        return int((~self.finished.drop(columns="distance_m").duplicated()).sum()) + self.unfinished

    def fingerprint(self) -> str:
        """A checksum of the finished answers, in any order, and of who was inattentive."""
        rows = pd.util.hash_pandas_object(answer_columns(self.finished), index=False)
        return sha256(rows.sort_values().to_numpy().tobytes().hex() + "".join(sorted(self.inattentive)))


def answer_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns of a table that `Answers.finished` has."""
    return rows[[*COLUMNS, TREATMENT] if TREATMENT in rows else COLUMNS]


def read_imported(path: Path) -> Answers:
    """Read one of the files of answers in a study's responses/ folder."""
    rows = read_stored(path, all_columns=False)
    answers, about = counted(rows), rows.reindex(columns=[*HALLMARK, COLLECTED_HERE])
    mistimed = answers.reindex(columns=["mistimed"])["mistimed"] == "True"
    inattentive = rows.loc[about["attention_failed"] >= FAILED_CHECKS_TO_EXCLUDE, "participant"]
    return Answers(
        answer_columns(answers).assign(distance_m=answers["distance_m"].mask(mistimed)),
        unfinished=int(((about["finished"] == "False") & (about["phase"] == "test")).sum()),
        simulated=bool((rows["source"] == "simulated").any()),
        collected_here=bool((about[COLLECTED_HERE] == "True").all()),
        inattentive=frozenset(inattentive) & frozenset(answers["participant"].unique()),
        mistimed=int(mistimed.sum()),
        conduct=conduct_of(answers),
    )


def read_stored(path: Path, all_columns: bool = True) -> pd.DataFrame:
    """Every row of such a file, in columns of trials.csv and the table's own, or only in those that are analysed."""
    analysed = [TREATMENT, "mistimed", *HALLMARK, *CONDUCT, IDENTITY, COLLECTED_HERE]
    numeric = ["distance_m", "response_ms", "attention_failed"]
    return read_written_csv(path, [*KEY, "source"], numeric, only=() if all_columns else analysed)


def counted(rows: pd.DataFrame) -> pd.DataFrame:
    """The stored rows that are analysed: not practice, checks or those of an unfinished visit."""
    return rows[rows["phase"].isin(ANALYSED_PHASES) & (rows["finished"] == "True")] if "phase" in rows else rows


def conduct_of(answers: pd.DataFrame) -> pd.DataFrame:
    """For each person, from rows like those of trials.csv: their median `response_ms`, and any `excluded_by_name`.

    `card` and `blind_spot` say whether those were measured for all of their answers: 1, 0, or NaN if it is not known.
    """
    rows = answers.filter(CONDUCT)
    for name, yes in (("card", "True"), ("blind_spot", "measured")):
        if name in rows:
            codes, said = rows[name].factorize()
            flags = [np.nan if each == "" else str(each) == yes for each in said]
            rows[name] = np.array([*flags, np.nan])[codes]  # a missing cell's code is −1
    how = {"response_ms": "median", "card": "min", "blind_spot": "min", "excluded_by_name": "first"}
    how = {name: how[name] for name in rows.columns}
    people = rows.groupby(answers["participant"]).agg(how) if how else pd.DataFrame(index=pd.Index([], dtype="str"))
    return people.reindex(columns=CONDUCT).astype({"response_ms": float, "excluded_by_name": "str"})


def imported_files(study: Study) -> list[Path]:
    """The files of answers in a study's responses/ folder, in order."""
    return visible(study.responses_folder, "*.csv")


def files_with(study: Study, participant: str) -> list[Path]:
    """The imported files that hold any answer from this participant."""
    return [path for path in imported_files(study) if _of(read_stored(path, all_columns=False), participant).any()]


def _of(rows: pd.DataFrame, name: str) -> "pd.Series[bool]":
    """Which rows are those of the person with this name or, in a merged study, who came with it as their id."""
    return (rows["participant"] == name) | (rows.get(IDENTITY, "") == (identity_of(name) or None))


def sittings(rows: pd.DataFrame) -> "pd.Series[str]":
    """For each row, its person and treatment. One person's treatments may come in separate files."""
    people = unpadded(rows["participant"])
    return people + " under " + rows[TREATMENT] if TREATMENT in rows else people


def digest_per_person(rows: pd.DataFrame) -> "pd.Series[int]":
    """A checksum of the answers in each of `sittings`, in any order."""
    answers = rows[POINT].assign(distance_m=rows["distance_m"].round(9))
    return pd.util.hash_pandas_object(answers, index=False).groupby(sittings(rows)).sum()


def unpadded(ids: "pd.Series[str]") -> "pd.Series[str]":
    """Ids without leading zeros where they are all digits, as a spreadsheet makes 7 of 0007."""
    return ids.str.replace(LEADING_ZEROS, "", regex=True)


def forgotten_among(study: Study, ids: "pd.Series[str]") -> set[str]:
    """Those of these ids that `remove_participant` has removed from the study."""
    ids = ids.drop_duplicates()
    return set(ids[_marks(study, ids).isin(_forgotten(study))])


def _forgotten(study: Study) -> list[str]:
    return read_text(study.forgotten_path).split() if study.forgotten_path.exists() else []


def _marks(study: Study, ids: "pd.Series[str]") -> "pd.Series[str]":
    return unpadded(ids).map(lambda name: sha256(study.settings.study.id + name))


def remove_participant(study: Study, path: Path, participant: str) -> set[str]:
    """Remove a person's answers from an imported file, and the file too if no others are left. Returns their names.

    A checksum of the id stays, so that importing the table again does not bring them back.
    """
    write_file(study.forgotten_path, "\n".join([*_forgotten(study), *_marks(study, pd.Series([participant])), ""]))
    rows = read_stored(path)
    rest = rows[~_of(rows, participant)]
    if len(rest):
        write_csv(path, rest)
    else:
        path.unlink()
    return set(rows["participant"].drop(rest.index))


def gather(study: Study, collected: list[Answers]) -> Answers:
    """Join the imported answers to those that the server collected. Any real person displaces all simulated ones."""
    if study.is_benchmark:
        collected_here = Publication.of(study).collected_here
        return replace(read_imported(study.folder / ANSWERS), collected_here=collected_here, screened=True)
    sources = [
        source
        for source in (*collected, *map(read_imported, imported_files(study)))
        if source.unfinished or len(source.finished)
    ]
    sources = [source for source in sources if not source.simulated] or sources
    if not sources:
        return Answers(pd.DataFrame(columns=COLUMNS))
    for source in sources:
        _require_known_treatments(study, source.finished)
    people = pd.concat([source.finished.filter(["participant", TREATMENT]).drop_duplicates() for source in sources])
    if people.duplicated().any():
        raise UserError(
            f"Two sources of answers both have a participant {people[people.duplicated()].iloc[0, 0]!s}. "
            f"Remove the file that holds that id from {study.responses_folder}, rename its ids and import it again."
        )
    return Answers(
        pd.concat([source.finished for source in sources], ignore_index=True),
        unfinished=sum(source.unfinished for source in sources),
        simulated=sources[0].simulated,
        collected_here=all(source.collected_here for source in sources),
        inattentive=frozenset().union(*(source.inattentive for source in sources)),
        replaced=frozenset().union(*(source.replaced for source in sources)),
        mistimed=sum(source.mistimed for source in sources),
        conduct=pd.concat([source.conduct for source in sources]).groupby(level=0).first(),
    )


def _require_known_treatments(study: Study, rows: pd.DataFrame) -> None:
    """Answers are never pooled across treatments, nor given one by a guess."""
    found = set(rows[TREATMENT]) if TREATMENT in rows else {""}
    if len(rows) and (unknown := sorted(found - set(study.settings.treatment_names))):
        which = f"the treatment {first_few(unknown)}" if all(unknown) else "no treatment"
        raise UserError(
            f"Some answers were given under {which}, which does not fit the [[treatments]] in "
            f"{study.folder / 'study.toml'}. Change those back."
        )
