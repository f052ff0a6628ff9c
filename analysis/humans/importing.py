"""`howfar import responses`: answers that were collected elsewhere."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from howfar.analysis.humans.answers import (
    TREATMENT,
    Answers,
    answer_columns,
    forgotten_among,
    imported_files,
    read_imported,
    unpadded,
)
from howfar.analysis.io.csv import write_csv
from howfar.analysis.io.files import spelt_as, staged_folder
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.io.units import convert_rows, convert_truth
from howfar.analysis.io.user_tables import Table, read_table
from howfar.analysis.study import Study
from howfar.analysis.study.settings import MAX_TREATMENTS, TREATMENT_NAME, add_treatments
from howfar.analysis.study.stimuli import POINT, POSITION, Manifest, Stimuli, edits_of

NUMBERS = ["distance_m", "truth_m", *POSITION]
SUSPICIOUS_RATIO = 10  # people are rarely this far out; centimetres and millimetres are
TRUTH_TOLERANCE = 0.005  # a table may hold the study's true distances rounded


@dataclass(frozen=True)
class Imported:
    """What an import did: the files that it wrote, the answers that it added, and what it passed over."""

    written: list[Path]
    answers: pd.DataFrame
    already_there: int
    """People whose very answers were imported before."""
    forgotten: int
    without_truth: int
    """Rows left out for want of a true distance, such as catch trials."""
    ratio: float
    """The median of answer / truth, by which a wrong unit shows."""
    new_treatments: list[str]


def import_responses(
    study: Study,
    path: Path,
    renamed: Mapping[str, str] | None = None,
    *,
    simulated: bool = False,
    collected: bool = False,
) -> Imported:
    """Check a table of answers, and add them to the study in metres, with any points that the table brings.

    `renamed` maps our column names to the table's. People who were imported before, or forgotten, are passed over.
    """
    study.require_open()
    table = read_table(
        path,
        ["participant", "image", "distance_m"],
        ["point", "unit", TREATMENT, "scene", "truth_m", *POSITION],
        numeric=NUMBERS,
        renamed=renamed,
    )
    listed = len(table.rows)
    convert_truth(table, renamed or {})
    convert_rows(table, "distance_m", renamed or {})
    if "truth_m" in table.rows:
        table = Table(path, table.rows[np.isfinite(table.rows["truth_m"]) & (table.rows["truth_m"] > 0)])
        if table.rows.empty:
            raise UserError(f"{path}: no row has a truth_m above 0. Fill the column in, or remove it.")
    complete_point_ids(table, study)
    table.refuse(table.rows["participant"] == "", "participant is empty. Every row needs one.")
    new_treatments = _new_treatments(table, study, collected)
    stimuli, new_points = _stimuli_with(_as_in_the_control(table, study), study)
    study.limits_for(stimuli)
    ratio = _plausible_ratio(table, stimuli)
    answers = answer_columns(table.rows)
    known = _already_imported(study, answers, path, simulated)
    forgotten = forgotten_among(study, answers["participant"])
    answers = answers[~answers["participant"].isin(known | forgotten)]

    written = []
    if new_treatments:
        written.append(study.folder / "study.toml")
        add_treatments(written[-1], new_treatments)
    if new_points:
        written.append(study.stimuli_folder / "points.csv")
        with staged_folder(study.stimuli_folder) as draft:
            Stimuli(draft, stimuli.points, stimuli.manifest).write()
    if len(answers):
        written.append(
            study.responses_folder / f"{path.stem.lstrip('.')[:80]}-{Answers(answers).fingerprint()[:8]}.csv"
        )
        write_csv(written[-1], answers.assign(source="simulated" if simulated else "people"))
    return Imported(written, answers, len(known), len(forgotten), listed - len(table.rows), ratio, new_treatments)


def complete_point_ids(table: Table, study: Study) -> None:
    """Check that every row names a point. The column may be left out where each image has only one."""
    rows = table.rows
    if study.is_prepared:
        rows["image"] = rows["image"].map(spelt_as(study.stimuli.points["image"]))
    if "point" not in rows:
        points = study.stimuli.points if study.is_prepared else pd.DataFrame(columns=POINT)
        if points["image"].duplicated().any():
            raise UserError(f"{table.path} has no column point, and this study has several points per image. Add it.")
        rows["point"] = rows["image"].map(points.set_index("image")["point"]).astype("str").fillna("0")
    if rows["point"].str.fullmatch(r"\d+\.0").all():  # whole numbers that passed through a column of floats
        rows["point"] = rows["point"].str.removesuffix(".0")
    for name in POINT:
        table.refuse(rows[name] == "", f"{name} is empty. Every row needs one.")


def _new_treatments(table: Table, study: Study, collected: bool) -> list[str]:
    """The table's treatments that the study lacks, in natural order. `collected` says that its server has answers."""
    rows, known = table.rows, study.settings.treatments
    if TREATMENT not in rows:
        if known:
            raise UserError(f"{study.folder} has treatments, so {table.path} needs a column treatment. Add or map it.")
        return []
    spelt = {each.name.casefold(): each.name for each in known}
    for name in rows[TREATMENT].unique():
        spelt.setdefault(_plain(name).casefold(), _plain(name))
    rows[TREATMENT] = rows[TREATMENT].map({name: spelt[_plain(name).casefold()] for name in rows[TREATMENT].unique()})
    table.refuse(
        ~rows[TREATMENT].map(lambda name: bool(re.fullmatch(TREATMENT_NAME, name))),
        "the treatment '{treatment}' should be a name of up to 40 letters, digits, spaces, points and hyphens.",
    )
    new = sorted(set(rows[TREATMENT]) - set(study.settings.treatment_names), key=_natural_order)
    designed = any(each.model_dump(exclude={"name"}, exclude_defaults=True) for each in known)
    if new and (collected or designed or (imported_files(study) and not known)):
        has = f"has the treatments {', '.join(study.settings.treatment_names)}" if known else "has answers without any"
        raise UserError(
            f"{table.path} has the treatment {first_few(new)}, but {study.folder} {has}. Correct the column, or "
            "import it into a study of its own."
        )
    if len(known) + len(new) > MAX_TREATMENTS:
        raise UserError(f"{table.path} has more than the limit of {MAX_TREATMENTS} treatments: {first_few(new)}.")
    return new


def _natural_order(name: str) -> list[str | float]:
    """250 ms comes before 1000 ms. Text and numbers alternate, so only like is compared with like."""
    parts = re.split(r"(\d+(?:\.\d+)?)", name.casefold())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _plain(name: str) -> str:
    """A whole number that passed through a column of floats is that number."""
    return re.sub(r"^(\d+)\.0$", r"\1", name)


def _as_in_the_control(table: Table, study: Study) -> Table:
    """Without the positions of rows whose treatment moves the points, which the control's could not confirm."""
    if not study.other_pictures:
        return table
    moved = table.rows[TREATMENT].map(lambda name: not study.under(name).has_controls_pixels)
    positions = {name: table.rows[name].mask(moved) for name in table.rows.columns.intersection(POSITION)}
    return Table(table.path, table.rows.assign(**positions))


def _plausible_ratio(table: Table, stimuli: Stimuli) -> float:
    truth = table.rows[POINT].join(stimuli.points.set_index(POINT)["truth_m"], on=POINT)["truth_m"]
    ratio = float((table.rows["distance_m"] / truth).median())
    if "unit" not in table.rows and (ratio > SUSPICIOUS_RATIO or ratio < 1 / SUSPICIOUS_RATIO):
        raise UserError(
            f"{table.path}: the typical answer is {ratio:.3g} times the true distance in metres. "
            "Add a column named unit that says what they are in, such as cm (or m, if they are metres after all)."
        )
    return ratio


def _stimuli_with(table: Table, study: Study) -> tuple[Stimuli, int]:
    """The study's stimuli with any points that the table brings, and how many those are."""
    rows = table.rows
    if study.is_prepared:
        stimuli = study.stimuli
    elif edits_of(study.settings):
        raise UserError(f"{study.folder} has treatments that change the pictures. Run `howfar prepare` first.")
    elif "truth_m" in rows:
        manifest = Manifest(distance=study.settings.design.distance, layout="A table of answers")
        stimuli = Stimuli(study.stimuli_folder, rows.iloc[:0].reindex(columns=[*POINT, "truth_m"]), manifest)
    else:
        raise UserError(f"{table.path} has no column truth_m, and {study.folder} has no points. Add it, or prepare.")

    known = rows[POINT].join(stimuli.points.set_index(POINT).reindex(columns=NUMBERS[1:]), on=POINT)
    unknown = known["truth_m"].isna()
    closed = bool(stimuli.manifest.pictures) or "truth_m" not in rows  # the table may not bring new points
    respelt = unpadded(rows["image"]).isin(unpadded(stimuli.points["image"])) & ~rows["image"].isin(
        stimuli.points["image"]
    )
    if closed or respelt.any():
        example = stimuli.points.iloc[0]
        ids = f"image {example['image']}, point {example['point']}".replace("{", "{{").replace("}", "}}")
        table.refuse(
            unknown if closed else respelt,
            f"the study has no image {{image}} with a point {{point}}. Its ids are text, like {ids}.",
        )
    for name in rows.columns.intersection(NUMBERS[1:]):
        expected = known[name].fillna(rows.groupby(POINT)[name].transform("first"))
        tolerance = TRUTH_TOLERANCE * expected if name == "truth_m" else 0.5
        table.refuse(
            (rows[name] - expected).abs() > tolerance,
            f"{name} is {{{name}:g}}, but image {{image}}, point {{point}} has another {name} on an earlier line or in "
            "the study. If these are different points, give each its own id in a column named point.",
        )
    if set(POSITION) <= set(rows):
        outside = ~(
            rows["x"].between(0, rows["width"])
            & rows["y"].between(0, rows["height"])
            & (rows["width"] * rows["height"] > 0)
        )
        table.refuse(outside & rows[POSITION].notna().all(axis=1), "x and y must be pixels within width and height.")

    if not unknown.any():
        return stimuli, 0
    described = [name for name in ("x", "y", "truth_m", "width", "height", "scene") if name in rows]
    brought = rows[unknown].groupby(POINT)[described].first().reset_index()
    points = pd.concat([part for part in (stimuli.points, brought) if len(part)], ignore_index=True)
    points["scene"] = points["scene"].fillna("") if "scene" in points else ""
    return Stimuli(stimuli.folder, points, stimuli.manifest), len(brought)


def _already_imported(study: Study, answers: pd.DataFrame, path: Path, simulated: bool) -> set[str]:
    """People who are in the study with these very answers. The same id with others is refused: it may not be them."""
    known: set[str] = set()
    new = _digest_per_person(answers)
    for earlier in imported_files(study):
        stored = read_imported(earlier)
        old = _digest_per_person(stored.finished)
        shared = old.index.intersection(new.index)
        if len(shared) and stored.simulated != simulated:
            mark = "simulated" if stored.simulated else "real"
            raise UserError(
                f"{earlier} has participant {first_few(shared)} as {mark}. To change that, delete it first."
            )
        if len(differing := shared[old[shared] != new[shared]]):
            raise UserError(
                f"{path} and {earlier} give different answers for participant {first_few(differing)}. If the new file "
                "replaces the old, delete the old one. If these are different people, give them different ids."
            )
        known.update(shared)
    return set(answers["participant"][unpadded(answers["participant"]).isin(known)])


def _digest_per_person(answers: pd.DataFrame) -> "pd.Series[int]":
    rows = answers.assign(participant=unpadded(answers["participant"]), distance_m=answers["distance_m"].round(9))
    return pd.util.hash_pandas_object(rows, index=False).groupby(rows["participant"]).sum()
