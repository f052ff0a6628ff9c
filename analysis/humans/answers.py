"""The answers that a study's analysis uses, wherever they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from howfar.analysis.io.csv import read_written_csv, write_csv
from howfar.analysis.io.files import read_text, sha256, visible, write_file
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.study import Study
from howfar.analysis.study.publication import ANSWERS, Publication
from howfar.analysis.study.stimuli import POINT

KEY = ["participant", *POINT]
COLUMNS = [*KEY, "distance_m"]
TREATMENT = "treatment"


@dataclass(frozen=True)
class Answers:
    """People's answers to test trials, in the columns participant, image, point and distance_m, and their origin."""

    finished: pd.DataFrame
    """The answers of people who finished. Only these are analysed. With treatments, a column says which."""
    unfinished: int = 0
    """How many more are stored from people who have not."""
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
    rows = _read_rows(path)
    return Answers(answer_columns(rows), simulated=bool((rows["source"] == "simulated").any()))


def _read_rows(path: Path) -> pd.DataFrame:
    return read_written_csv(path, [*KEY, "source"], ["distance_m"])


def imported_files(study: Study) -> list[Path]:
    """The files of answers in a study's responses/ folder, in order."""
    return visible(study.responses_folder, "*.csv")


def files_with(study: Study, participant: str) -> list[Path]:
    """The imported files that hold any answer from this participant."""
    return [
        path for path in imported_files(study) if (read_imported(path).finished["participant"] == participant).any()
    ]


def unpadded(ids: "pd.Series[str]") -> "pd.Series[str]":
    """Ids without leading zeros where they are all digits, as a spreadsheet makes 7 of 0007."""
    return ids.str.replace(r"^0+(?=\d+$)", "", regex=True)


def forgotten_among(study: Study, ids: "pd.Series[str]") -> set[str]:
    """Those of these ids that `remove_participant` has removed from the study."""
    ids = ids.drop_duplicates()
    return set(ids[_marks(study, ids).isin(_forgotten(study))])


def _forgotten(study: Study) -> list[str]:
    return read_text(study.forgotten_path).split() if study.forgotten_path.exists() else []


def _marks(study: Study, ids: "pd.Series[str]") -> "pd.Series[str]":
    return unpadded(ids).map(lambda name: sha256(study.settings.study.id + name))


def remove_participant(study: Study, path: Path, participant: str) -> None:
    """Remove a person's answers from an imported file, and the file too if no others are left.

    A checksum of the id stays, so that importing the table again does not bring them back.
    """
    write_file(study.forgotten_path, "\n".join([*_forgotten(study), *_marks(study, pd.Series([participant])), ""]))
    rows = _read_rows(path)
    rest = rows[rows["participant"] != participant]
    if len(rest):
        write_csv(path, rest)
    else:
        path.unlink()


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
    names = pd.concat([source.finished["participant"].drop_duplicates() for source in sources])
    if names.duplicated().any():
        raise UserError(
            f"Two sources of answers both have a participant {names[names.duplicated()].iloc[0]}. "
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
