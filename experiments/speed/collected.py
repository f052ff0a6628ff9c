"""A study whose database is filled directly, since sending a million simulated answers through the server is slow."""

from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image
from sqlalchemy import Connection, insert

from howfar.analysis.io.files import sha256
from howfar.analysis.people.sources import gather
from howfar.analysis.study import Study
from howfar.analysis.study.stimuli import Picture
from howfar.app.design.lock import design_of
from howfar.app.store import design
from howfar.app.store.database import database, now, writing
from howfar.app.store.tables import Answer, Assignment, Base, Calibration, Visit

EMPTY: dict[type, Any] = {str: "", int: 1, float: 1.0, bool: True, datetime: now()}


def as_if_collected(original: Study, folder: Path) -> Study:
    """Copy a study, storing its imported answers in the database as if simulated people had given them online.

    Each picture of the copy is a single pixel.
    """
    stimuli = Study.create(folder, original).stimuli
    (stimuli.folder / "images").mkdir()
    for image in stimuli.points["image"].unique():
        Image.new("RGB", (1, 1)).save(path := stimuli.picture_path(image))
        stimuli.manifest.pictures[image] = Picture(sha256=sha256(path), source=path.name)
    stimuli.write_manifest()

    study, answers = Study.open(folder), gather(original).finished
    order = answers.groupby("participant").cumcount()
    answers = answers.assign(visit_id=pd.factorize(answers["participant"])[0] + 1, screen=order // 4)
    answers = answers.assign(label=(order % 4).map("ABCD".__getitem__), phase="test")
    visits = answers[["visit_id"]].drop_duplicates()
    with database(study) as engine:
        design.adopt(engine, design_of(study, study.stimuli))
        with writing(engine) as connection:
            ids = visits["visit_id"]
            _insert(
                connection, Visit, visits.assign(id=ids, token=ids.astype(str), kind="simulated", finished_at=now())
            )
            _insert(connection, Calibration, visits)
            _insert(connection, Assignment, answers[["visit_id", "image"]].drop_duplicates())
            _insert(connection, Answer, answers)
    return study


def _insert(connection: Connection, table: type[Base], rows: pd.DataFrame) -> None:
    """Insert rows, with some value of the right type in each required column that they lack."""
    columns = table.__table__.columns
    lacking = [each for each in columns if each.name not in rows and not (each.nullable or each.server_default)]
    filler = {each.name: EMPTY.get(each.type.python_type, []) for each in lacking}
    for start in range(0, len(rows), 100_000):
        records = rows.filter(columns.keys())[start : start + 100_000].to_dict("records")
        connection.execute(insert(table).values(filler), records)  # type: ignore[arg-type]
