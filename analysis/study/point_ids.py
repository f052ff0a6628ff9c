"""Matching the images and points that a user's table names to the study's own ids."""

from pathlib import PurePosixPath

import pandas as pd

from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.io.user_tables import Table
from howfar.analysis.study import Study
from howfar.analysis.study.stimuli import POINT, TREATMENT, Stimuli


def complete_point_ids(table: Table, study: Study) -> None:
    """Rewrite a table's `image` and `point` columns in place as the study's ids, and refuse a row that lacks either.

    The table may leave out `point` if each image has only one point. The column is then filled in.
    """
    rows = table.rows
    if study.is_prepared:
        rows["image"] = _image_ids(table, study.stimuli)
    if "point" not in rows:
        points = study.stimuli.points if study.is_prepared else pd.DataFrame(columns=POINT)
        if points["image"].duplicated().any():
            raise UserError(f"{table.path} has no column point, and this study has several points per image. Add it.")
        rows["point"] = rows["image"].map(points.set_index("image")["point"]).astype("str").fillna("0")
    # Whole numbers may have passed through a column of floats.
    if rows["point"].drop_duplicates().str.fullmatch(r"\d+\.0").all():
        rows["point"] = rows["point"].str.removesuffix(".0")
    for name in POINT:
        table.refuse(rows[name] == "", f"{name} is empty. Every row needs one.")


def _image_ids(table: Table, stimuli: Stimuli) -> "pd.Series[str]":
    """The study's id for each row's image, which may be given as its file's name or path."""
    rows, ids, folders = table.rows, {}, dict[str, dict[PurePosixPath, str]]()
    for given in rows["image"].unique():
        ids[given] = stimuli.names.id_of(given) or given
        folders.setdefault(ids[given], {})[PurePosixPath(given.replace("\\", "/")).parent] = given
    if TREATMENT not in rows and (twice := [each.values() for each in folders.values() if len(each) > 1]):
        raise UserError(
            f"{table.path} has {first_few(twice[0], 2)}, which would be one image. If the folders are conditions, "
            "add a column treatment. If not, spell them alike."
        )
    return rows["image"] if all(given == own for given, own in ids.items()) else rows["image"].map(ids)
