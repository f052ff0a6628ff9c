"""How many people a study needs, given the places that its finishers already hold."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from howfar.analysis.study import Study
from howfar.app.design.coverage import Raters
from howfar.app.store.database import database, snapshot
from howfar.app.store.location import has_database
from howfar.app.store.raters import coverage
from howfar.app.store.tables import Visit, VisitKind


class Headcount(NamedTuple):
    """The finishers who count as raters, and how many more people must finish.

    Together they can be more than the design needs. Mistimed trials must be made up for, and an image that is added
    late needs all its raters from among new people.
    """

    finished: int
    still_needed: int


def headcount(study: Study, connection: Connection, kind: VisitKind) -> Headcount:
    """The headcount among the visits of this kind."""
    finished = Visit.finished_at.is_not(None)
    holders = select(func.count()).where(Visit.kind == kind, Visit.released.is_(None), finished)
    raters = Raters.of(study, coverage(connection, kind, finished))
    return Headcount(connection.scalars(holders).one(), raters.people_still_needed)


def real_headcount(study: Study) -> Headcount | None:
    """The headcount of real people, or None if none has finished."""
    if not has_database(study):
        return None
    with database(study) as engine, snapshot(engine) as connection:
        return people if (people := headcount(study, connection, "real")).finished else None
