"""Joining a study's sources of answers: the files in its responses/ folder, and the rows that its server collected."""

import csv
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from howfar.analysis.io.csv import read_written_csv
from howfar.analysis.io.files import visible
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.people.answers import (
    COLUMNS,
    CONDUCT,
    KEY,
    RULE_COLUMNS,
    Answers,
    Standing,
    analysed,
    checksum_of,
    completed,
    standing,
)
from howfar.analysis.people.circumstances import circumstance_columns
from howfar.analysis.people.further_columns import only_asked_for
from howfar.analysis.people.trial_columns import COLLECTED_HERE, IDENTITY
from howfar.analysis.study import Study
from howfar.analysis.study.publication import ANSWERS, Publication
from howfar.analysis.study.stimuli import TREATMENT


def gather(
    study: Study,
    collected: Sequence[pd.DataFrame] = (),
    *,
    every_column: bool = False,
    keep: Collection[str] = (),
    left_early: Mapping[str, Mapping[str, str]] | None = None,
) -> Answers:
    """Join the study's imported answers to any `collected` rows. A real person's answers displace all simulated ones.

    Only the columns that the analysis uses are read from the files, unless `every_column` is asked for. Even then,
    a column that an earlier version stored without being asked to is left out, unless `keep` names it. `left_early`
    is as for `Answers`, once for the "real" visits and once for the "simulated" ones.
    """
    if study.is_benchmark:
        collected_here, rows = Publication.of(study).collected_here, read_stored(study.folder / ANSWERS, every_column)
        return Answers(rows, simulated=is_simulated(rows), collected_here=collected_here, screened=True)
    imported = (read_stored(path, every_column, circumstance_columns(study.settings)) for path in imported_files(study))
    imported = (only_asked_for(rows, study.settings, keep) for rows in imported)
    sources = [completed(rows) for rows in (*collected, *imported) if len(rows)]
    tested = [rows for rows in sources if (standing(rows) >= Standing.UNFINISHED).any()]
    simulated = bool(tested) and all(map(is_simulated, tested))
    displaced = not simulated and any(map(is_simulated, tested))
    sources, tested = ([rows for rows in each if is_simulated(rows) == simulated] for each in (sources, tested))
    if not sources:
        return Answers(pd.DataFrame(columns=COLUMNS))
    sittings = pd.concat(analysed(rows)[["participant", TREATMENT]].drop_duplicates() for rows in sources)
    _require_known_treatments(study, set(sittings[TREATMENT]))
    if len(twice := sittings.loc[sittings.duplicated(), "participant"]):
        raise UserError(
            f"Two sources of answers both have a participant {twice.iloc[0]}. "
            f"Remove the file that holds that id from {study.responses_folder}, rename its ids and import it again."
        )
    here = bool(tested) and all(COLLECTED_HERE in rows and rows[COLLECTED_HERE].eq("True").all() for rows in tested)
    left = left_early["simulated" if simulated else "real"] if left_early else None
    rows = pd.concat(sources, ignore_index=True)
    return Answers(rows, simulated=simulated, collected_here=here, left_early=left, displaced_simulated=displaced)


def imported_files(study: Study) -> list[Path]:
    """The files of answers in a study's responses/ folder, in order."""
    return visible(study.responses_folder, "*.csv")


def path_for(study: Study, rows: pd.DataFrame) -> Path:
    """Where to store these answers. The name of the file that they came from is not used, as it may be a person's."""
    return study.responses_folder / f"answers-{checksum_of(rows)[:12]}.csv"


def stored_columns(study: Study) -> list[str]:
    """The headings of all those files."""
    headings: list[str] = []
    for path in imported_files(study):
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            headings += next(csv.reader(file), [])
    return list(dict.fromkeys(headings))


def read_stored(path: Path, every_column: bool = False, also: Sequence[str] = ()) -> pd.DataFrame:
    """The rows of one of those files: in the columns that the scores use and those in `also`, or in every column."""
    used = [*RULE_COLUMNS, *CONDUCT, IDENTITY, COLLECTED_HERE, *also]
    numeric = ["distance_m", "response_ms", "attention_failed", "scripted_trials"]
    return read_written_csv(path, [*KEY, "source"], numeric, only=() if every_column else used)


def is_simulated(rows: pd.DataFrame) -> bool:
    """Whether the rows of one source are those of simulated people. A source never mixes them with real people."""
    return "source" in rows and bool(rows["source"].eq("simulated").any())


def _require_known_treatments(study: Study, found: set[str]) -> None:
    """Refuse answers under a treatment that study.toml lacks. They are never pooled, or given one by a guess."""
    if unknown := sorted(found - set(study.settings.treatment_names)):
        which = f"the treatment {first_few(unknown)}" if all(unknown) else "no treatment"
        raise UserError(
            f"Some answers were given under {which}, which does not fit the [[treatments]] in "
            f"{study.folder / 'study.toml'}. Change those back."
        )
