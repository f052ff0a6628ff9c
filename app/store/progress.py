"""How far each visit has got, which is far quicker to read than its answers."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Engine, exists, func, select

from howfar.app.store.database import now
from howfar.app.store.tables import Answer, Reply, Visit, VisitKind


class VisitState(NamedTuple):
    """A visit's progress. Stored answers are never edited, so they can change only if this does."""

    number: int
    started_at: str
    screens_saved: int
    has_finished: bool
    has_withdrawn: bool
    """Whether the person took back their answers, on the page or by returning their submission."""
    was_tested: bool
    """Whether it holds an answer that is neither practice nor a check, and has not been taken back."""
    replies: int
    """How many closing questions they have answered. Those come after the visit has finished."""
    left_because: str | None
    """Why an unfinished visit ended, if that is known. The report counts these reasons."""


def visit_states(engine: Engine, kind: VisitKind) -> list[VisitState]:
    """The state of each visit of this kind, in order."""
    tested = exists().where(Answer.visit_id == Visit.id, Answer.phase == "test")
    replied = select(func.count()).where(Reply.visit_id == Visit.id).scalar_subquery()
    query = select(Visit.id, Visit.started_at, Visit.screens_saved, Visit.finished_at, Visit.released, tested, replied)
    with engine.connect() as connection:
        rows = connection.execute(query.where(Visit.kind == kind).order_by(Visit.id)).all()
    return [
        VisitState(number, str(start), saved, end is not None, gone, bool(answered) and not gone, replies, why)
        for number, start, saved, end, released, answered, replies in rows
        for gone, why in [(released in ("withdrawn", "returned"), None if end else released)]
    ]


def is_anyone_taking_part(engine: Engine, patience: timedelta) -> bool:
    """Whether a real person is midway through their visit, and was heard from within this time."""
    midway = (Visit.kind == "real", Visit.finished_at.is_(None), Visit.released.is_(None))
    with engine.connect() as connection:
        return bool(connection.scalar(select(exists().where(*midway, Visit.seen_at > now() - patience))))
