"""`howfar merge`: joining studies that have the same design, such as rounds of collection or labs, as a new study."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from howfar.analysis.io.csv import write_csv
from howfar.analysis.io.files import staged_folder
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.io.progress import working
from howfar.analysis.people.privacy import EVERYWHERE, identity_of
from howfar.analysis.people.recognising import digest_per_person
from howfar.analysis.people.sources import is_simulated
from howfar.analysis.people.trial_columns import IDENTITY
from howfar.analysis.people.trials import stored_trials
from howfar.analysis.study import Study, View, all_locked, require_vacant
from howfar.analysis.study.settings import drop_hypothesis
from howfar.analysis.study.stimuli import POINT, POSITION, TREATMENT, write_depths
from howfar.app.collection.answers import all_answers
from howfar.app.design.lock import design_of
from howfar.app.operations.merge_models import merge_models
from howfar.app.store.collected import id_checksums
from howfar.app.store.database import database
from howfar.app.store.design import EARLIER
from howfar.app.store.location import MARKER, URL_VARIABLE, has_database, uses_postgres

SameId = Literal["same-person", "different-people"]


@dataclass(frozen=True)
class Merged:
    """What `merge` made."""

    template: Study
    """The study whose settings and stimuli the new one has: the first of those with the most points."""
    people: dict[str, int]
    """How many people who finished came from each study, by the name of its folder."""
    twice: list[str]
    """The participants who were left out, because an earlier study has the same person or identical answers."""


def merge(folder: Path, studies: Sequence[Study], same_id: SameId | None = None) -> Merged:
    """Make a study with all of these studies' trials. A person counts once, in the first study that they finished.

    `same_id` says whether an id that occurs in two studies is one person or two. It is not needed for a recruiter's id,
    which is always one person.
    """
    with all_locked(studies, "merge") as current, working("Merging"):
        return _merged(folder, current, same_id)


def _merged(folder: Path, studies: Sequence[Study], same_id: SameId | None) -> Merged:
    require_vacant(folder)
    names = [study.folder.resolve().name for study in studies]
    if len({name.casefold() for name in names}) < max(len(names), 2):
        raise UserError("Give two or more studies, each in a folder with a name of its own.")
    if uses_postgres() or any((study.folder / MARKER).exists() for study in studies):
        raise UserError(
            f"Studies in PostgreSQL are merged as copies, with {URL_VARIABLE} unset. Get each with `howfar fetch` on "
            "another machine, or with `howfar backup` and then `howfar restore`."
        )
    template = max(studies, key=lambda study: len(study.stimuli.points))
    for study in studies:
        study.require_open()
        _require_same_design(template, study)
    tables = [_trials(study, name) for study, name in zip(studies, names, strict=True)]
    simulated = [is_simulated(rows) for rows in tables]
    if len(set(simulated)) > 1:
        raise UserError(f"{names[simulated.index(True)]} has only simulated people, who are never joined to real ones.")
    visits = pd.concat([_visits(rows).assign(wave=name) for rows, name in zip(tables, names, strict=True)])
    twice = _second_visits(visits, same_id)
    with staged_folder(folder.resolve()) as draft:
        merged = Study.create(draft, template)
        if any(study.settings.hypothesis != template.settings.hypothesis for study in studies):
            drop_hypothesis(draft / "study.toml")  # it was not declared for all of these answers
        for name, rows in zip(names, tables, strict=True):
            rows = rows[~rows["participant"].isin(twice)]
            if len(rows):
                rows = rows if template.settings.treatments else rows.drop(columns=TREATMENT)
                write_csv(merged.responses_folder / f"{name.lstrip('.')}.csv", rows)
        for view in merged.picture_versions:  # the template may have been prepared without its frames' depths
            depths = [study.under(view.treatment.name).stimuli.depths for study in (template, *studies)]
            write_depths(view.stimuli_folder, depths)
        merge_models(merged, studies)
    kept = visits[visits["finished"] & ~visits.index.isin(twice)]
    return Merged(template, {name: int((kept["wave"] == name).sum()) for name in names}, twice)


def _require_same_design(template: Study, study: Study) -> None:
    """Refuse a study whose design, points or pictures differ from those of the study `model`.

    Only `model` may have extra images, such as those from `prepare --add`.
    """
    ours, theirs = _design(template), _design(study)
    differences = [
        name if name.startswith("the ") else f"{name} ({ours.get(name)!r} and {theirs.get(name)!r})"
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
    ]
    for name in [] if differences else study.settings.treatment_names:
        full, part = _images(template.under(name)), _images(study.under(name))
        if differing := [image for image in part if part[image] != full.get(image)]:
            differences = [f"the points or the picture of image {first_few(differing, 3)}"]
    if differences:
        raise UserError(
            f"{template.folder} and {study.folder} differ in {', '.join(differences)}, so their answers cannot be "
            "pooled. To set them side by side, use `howfar compare`."
        )


def _design(study: Study) -> dict[str, Any]:
    locked = design_of(study, study.stimuli)
    treatments = [each.model_dump(exclude={"pictures"}) for each in study.settings.treatments]
    return locked | {
        "the points": None,
        "the hypothesis": None,
        EARLIER: None,
        "the treatments": treatments,
        "design.points_per_screen": study.settings.design.points_per_screen,
    }


def _images(view: View) -> dict[str, tuple[int, str]]:
    """For each image, checksums of its points and of its picture."""
    points, pictures = view.stimuli.points, view.stimuli.manifest.pictures
    numbers = points.reindex(columns=["truth_m", *POSITION]).astype(float).round(6)
    digests = pd.util.hash_pandas_object(points[POINT].join(numbers), index=False).groupby(points["image"]).sum()
    return {str(image): (own, pictures[str(image)].sha256 if pictures else "") for image, own in digests.items()}


def _trials(study: Study, name: str) -> pd.DataFrame:
    """A study's answers, with each participant renamed STUDY/PARTICIPANT.

    Each row also has a checksum of the id that the person arrived with, if any, to recognise them in other studies.
    """
    rows = stored_trials(study, all_answers(study, every_column=True))
    about = rows.reindex(columns=["study", "day", IDENTITY]).astype("str").replace("", None)
    is_new = about["study"].isna()  # rows from an earlier merge are renamed already
    imported = rows.loc[is_new & about["day"].isna(), "participant"].unique()
    known = {name: identity_of(name) for name in imported}
    if has_database(study):
        with database(study) as engine, engine.connect() as connection:
            known |= id_checksums(connection)
    checksums = rows["participant"].map(known).astype("str").fillna("")
    return rows.assign(
        participant=rows["participant"].mask(is_new, f"{name}/" + rows["participant"]),
        study=about["study"].fillna(name),
        **{IDENTITY: about[IDENTITY].fillna(checksums)},
    )


def _visits(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each participant: a checksum of their id, whether they finished, and a checksum of their answers."""
    people = rows.drop_duplicates("participant").set_index("participant")
    answers = digest_per_person(rows.drop(columns=TREATMENT)).astype("str")
    return people[[IDENTITY]].assign(finished=people["finished"] == "True", answers=answers)


def _second_visits(visits: pd.DataFrame, same_id: SameId | None) -> list[str]:
    """The participants to leave out, because an earlier study has the same person or identical answers.

    A finished visit is kept in preference to an unfinished one, whichever study it is in.
    """
    visits = visits.sort_values("finished", ascending=False, kind="stable")
    if len(again := visits.index[visits.index.duplicated()]):
        raise UserError(
            f"{again[0]} is in two of these studies, one of which was merged from the other. Give only one."
        )

    def in_earlier_study(column: str) -> "pd.Series[bool]":
        return (visits[column] != "") & (visits["wave"] != visits.groupby(column)["wave"].transform("first"))

    copies, shared = in_earlier_study("answers") & visits["finished"], in_earlier_study(IDENTITY)
    certain = visits[IDENTITY].str.startswith(EVERYWHERE)
    if same_id is None and len(unclear := visits[shared & ~certain & ~copies]):
        raise UserError(
            f"{first_few(unclear.index, 3)} came with an id that someone has in another of these studies. Say which "
            "that means: --same-id same-person, or --same-id different-people if each lab numbered its own."
        )
    return list(visits.index[copies | (shared & (certain | (same_id == "same-person")))])
