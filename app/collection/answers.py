"""The answers that are in the database and in imported tables, for the analysis.

The store is imported only for a study that has a database, since that takes as long as reading most studies.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Final

import pandas as pd

from howfar.analysis.io.progress import working
from howfar.analysis.people.answers import CONDUCT, RULE_COLUMNS, Answers
from howfar.analysis.people.circumstances import circumstance_columns, reply_columns
from howfar.analysis.people.forgetting import Forgotten
from howfar.analysis.people.sources import gather
from howfar.analysis.study import Study
from howfar.analysis.study.stimuli import TREATMENT
from howfar.analysis.study.visual_angle import share_of_width
from howfar.app.store.location import has_database

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from howfar.app.store.tables import VisitKind

KINDS: Final = ("real", "simulated")


@contextmanager
def current_visits(study: Study) -> "Iterator[Connection | None]":
    """A snapshot of the study's database, or None unless it has one whose visits were made under today's design."""
    if not (has_database(study) and study.is_prepared):
        yield None
        return
    from howfar.app.design.lock import design_of
    from howfar.app.store.database import database, snapshot
    from howfar.app.store.design import is_current

    with database(study) as engine, snapshot(engine) as connection:
        yield connection if is_current(connection, design_of(study, study.stimuli)) else None


@working("Reading answers")
def all_answers(study: Study, *, every_column: bool = False, keep: Collection[str] = ()) -> Answers:
    """The study's answers, from its database and its imported files.

    They have only the columns that the analysis uses, unless `every_column` is asked for. `keep` is as for `gather`.
    """
    return gather(study, collected_rows(study, every_column=every_column), every_column=every_column, keep=keep)


@working("Reading answers")
def answers_to_report(study: Study) -> Answers:
    """`all_answers`, with what the methods and the moderators also need: people's circumstances, and who left early."""
    with current_visits(study) as connection:
        if connection is None:
            return gather(study)
        from howfar.app.store.collected import answer_rows, left_early

        columns = [*columns_used(study), *circumstance_columns(study.settings)]
        tables = [_with_replies(answer_rows(connection, kind, columns), connection, kind, study) for kind in KINDS]
        left: dict[str, dict[str, str]] = {kind: left_early(connection, kind) for kind in KINDS}
    return gather(study, tables, left_early=left)


def collected_rows(study: Study, *, every_column: bool = False) -> list[pd.DataFrame]:
    """The answers that the study's server collected: a table of real people's, and one of simulated people's."""
    with current_visits(study) as connection:
        if connection is None:
            return []
        from howfar.app.store.collected import answer_rows

        if not every_column:
            return [answer_rows(connection, kind, columns_used(study)) for kind in KINDS]
        tables = [_with_replies(answer_rows(connection, kind), connection, kind, study) for kind in KINDS]
    return [_at_their_own_angles(rows, study) for rows in tables]


def columns_used(study: Study) -> list[str]:
    """The columns of the table of answers that the analysis reads, given the study's own exclusion rules."""
    return [*RULE_COLUMNS, *(CONDUCT if study.settings.screening.reads_conduct else ())]


def has_real_visits(study: Study) -> bool:
    """Whether any real person has come to the study's server."""
    if not has_database(study):
        return False
    from howfar.app.store.database import census, database

    with database(study) as engine:
        return census(engine).has_real_people


def removed_people(study: Study) -> Forgotten:
    """The marks of the study's forgotten people, and of those who withdrew, whose answers an older table may hold."""
    forgotten = Forgotten.of(study)
    if not has_database(study):
        return forgotten
    from howfar.app.store.collected import days_of_withdrawn
    from howfar.app.store.database import database

    with database(study) as engine, engine.connect() as connection:
        return forgotten.with_names(days_of_withdrawn(connection))


def _with_replies(rows: pd.DataFrame, connection: "Connection", kind: "VisitKind", study: Study) -> pd.DataFrame:
    """The rows with a column for each multiple-choice question. A reply that is none of its choices is left out."""
    from howfar.app.store.collected import replies_to

    for column, question in reply_columns(study.settings).items():
        replies = rows["participant"].map(replies_to(connection, kind, question.name)).astype("str")
        rows = rows.assign(**{column: replies.where(replies.isin(question.choices))})
    return rows


def _at_their_own_angles(rows: pd.DataFrame, study: Study) -> pd.DataFrame:
    """The rows with each picture's size as it was shown. A calibration records that of the widest treatment."""
    angles = {view.treatment.name: view.visual_angle_deg for view in study.treatments}
    if len(set(angles.values())) == 1 or rows.empty:
        return rows
    shares = {name: share_of_width(angle, max(angles.values())) for name, angle in angles.items()}
    own, narrower = (rows[TREATMENT].map(each).astype(float) for each in (angles, shares))
    return rows.assign(visual_angle_deg=own, picture_width_px=rows["picture_width_px"] * narrower)
