"""`howfar trials`: one long table of every answer, and its codebook."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from howfar.analysis.io.files import write_file
from howfar.analysis.io.progress import working
from howfar.analysis.people.answers import counted
from howfar.analysis.people.privacy import RECRUITERS_ID, pseudonyms
from howfar.analysis.people.screened import People, everyone
from howfar.analysis.people.screening import are_usable, cut_off
from howfar.analysis.people.trial_columns import CODEBOOK, COLLECTED_HERE, IDENTITY, WHOLE_NUMBERS
from howfar.analysis.study import Study
from howfar.analysis.study.results_folder import CODEBOOK_FILE, save_results
from howfar.analysis.study.stimuli import POINT, TREATMENT

AS_TRIALS = {"phase": "test", "finished": "True", TREATMENT: "", "excluded_by_name": ""}
"""What a plain table of answers leaves unsaid."""


def as_trials(rows: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Stored rows with all that says whether they count, including the study's exclusions by name."""
    rows = rows.assign(**{name: value for name, value in AS_TRIALS.items() if name not in rows})
    named = rows["participant"].map(study.settings.screening.exclude).astype("str")
    return rows.assign(excluded_by_name=named.fillna(rows["excluded_by_name"]))


@working("Joining the trials")
def trials_table(study: Study, trials: pd.DataFrame, screened: Mapping[str, People]) -> pd.DataFrame:
    """trials.csv, from rows that `as_trials` gave, and the screening of those who finished."""
    rows = trials.drop(columns=[IDENTITY, COLLECTED_HERE], errors="ignore").reset_index(drop=True)
    points = pd.concat(
        study.under(name).stimuli.points.assign(treatment=name) for name in study.settings.treatment_names
    )
    points = points.reindex(columns=[TREATMENT, *POINT, "scene", "x", "y", "truth_m"])
    rows = rows.merge(points, how="left", on=[TREATMENT, *POINT])
    verdicts = everyone(screened).set_index("participant") if screened else pd.DataFrame(columns=["kept", "reason"])
    timely = counted(rows[rows["mistimed"] != "True"] if "mistimed" in rows else rows)
    shown = timely.assign(image=timely["image"] + "\n" + timely[TREATMENT])
    rows = rows.assign(
        kept=rows["participant"].map(verdicts["kept"]).isin([True]),
        reason=rows["participant"].map(verdicts["reason"]).astype("str").fillna("did not finish"),
        usable=are_usable(shown, cut_off(study.limits, study.stimuli.points)).reindex(rows.index, fill_value=False),
        participant=_without_recruiters_ids(rows["participant"]),
    )
    for name in rows.columns.intersection(WHOLE_NUMBERS):
        rows[name] = pd.to_numeric(rows[name], errors="coerce").convert_dtypes()
    ours = [name for name in CODEBOOK if name != "study" or name in rows]
    return rows.reindex(columns=[*ours, *rows.columns.difference(ours, sort=False)])


def save_trials(study: Study, table: pd.DataFrame) -> list[Path]:
    """Write trials.csv and codebook.md, and return their paths."""
    who = "simulated people" if (table["source"] == "simulated").any() else "people"
    lines = [
        "# Codebook for trials.csv",
        "",
        f"{len(table):,} answers by {table['participant'].nunique():,} {who}, one in each row.",
        "The analysis uses the rows that are both `kept` and `usable`, and averages a person's repeats at a point.",
        "An empty cell was not recorded.",
        "Ids are text: read `participant`, `image` and `point` as such, or 0007 becomes 7.",
        "",
        "| Column | Meaning |",
        "|---|---|",
        *(f"| `{name}` | {CODEBOOK.get(name, 'From an imported table.')} |" for name in table.columns),
    ]
    written = save_results(study.results_folder, {"trials": table}, {})
    write_file(study.results_folder / CODEBOOK_FILE, "\n".join(lines) + "\n")
    return [*written, study.results_folder / CODEBOOK_FILE]


def _without_recruiters_ids(participants: "pd.Series[str]") -> "pd.Series[str]":
    """If any name holds a recruiter's id, everyone is numbered instead, in the same order so that the splits stay."""
    return pseudonyms(participants) if any(map(RECRUITERS_ID.search, participants.unique())) else participants
