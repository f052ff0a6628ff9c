"""Counting each image's raters, from the assignments that visits hold."""

import json
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Executable, Integer, bindparam, exists, func, select
from sqlalchemy.orm import aliased

from howfar.app.store.tables import Answer, Assignment, Coverage, Visit, VisitKind

_PLACE = Assignment.image, Assignment.treatment, Assignment.points
# The numbers are written into the query, since a database limits how many parameters one may have.
_VISITS = bindparam("visits", type_=Integer, expanding=True, literal_execute=True)
_ASSIGNED = select(*_PLACE, func.count()).where(Assignment.visit_id.in_(_VISITS)).group_by(*_PLACE)
_AGAIN = aliased(Answer)
_MADE_GOOD = exists().where(
    _AGAIN.visit_id == Answer.visit_id,
    _AGAIN.image == Answer.image,
    _AGAIN.point == Answer.point,
    _AGAIN.phase == "repeat",
    ~_AGAIN.mistimed,
)
_LOST = (
    select(Answer.image, Answer.treatment, Answer.point)
    .join(Visit, Visit.id == Answer.visit_id)
    .where(Answer.mistimed, Answer.phase == "test", ~_MADE_GOOD)
)


class _Counted(NamedTuple):
    visits: frozenset[int]
    assigned: Counter[Any]


class RaterCount:
    """Counts raters again and again, as a server must for each newcomer while all saves wait.

    A visit's assignments never change, and its number is never used again. So if visits have only been added since the
    last count, only theirs are read.
    """

    def __init__(self) -> None:
        self._last: dict[VisitKind, _Counted] = {}

    def coverage(
        self, connection: Connection, kind: VisitKind, holding: ColumnElement[bool], **values: object
    ) -> Coverage:
        """The same count as the function `coverage` gives."""
        (holders, lost), values = _queries(holding), values | {"kind": kind}
        visits, last = frozenset(connection.scalars(holders, values).all()), self._last.get(kind)
        if not (last and last.visits <= visits):
            last = _Counted(frozenset(), Counter())
        assigned = last.assigned.copy()  # other threads may be reading the last count
        assigned.update(_assigned(connection, visits - last.visits))
        self._last[kind] = _Counted(visits, assigned)
        raters = assigned.copy()
        raters.subtract(map(tuple, connection.execute(lost, values)))
        return raters


def coverage(connection: Connection, kind: VisitKind, holding: ColumnElement[bool], **values: object) -> Coverage:
    """The raters of each image under each treatment, among the visits of this kind that meet the condition `holding`.

    A person is no rater of a point at which all their answers were mistimed. `values` are the condition's parameters.
    """
    return RaterCount().coverage(connection, kind, holding, **values)


@lru_cache(maxsize=4)
def _queries(holding: ColumnElement[bool]) -> tuple[Executable, Executable]:
    """The queries for the visits that hold assignments, and for the points that they lost to mistiming."""
    holders = Visit.kind == bindparam("kind"), Visit.released.is_(None), holding
    return select(Visit.id).where(*holders), _LOST.where(*holders)


def _assigned(connection: Connection, visits: Collection[int]) -> Counter[Any]:
    assigned = Counter[Any]()
    for image, treatment, points, people in connection.execute(_ASSIGNED, {"visits": list(visits)}) if visits else ():
        if points:
            assigned.update({(image, treatment, point): people for point in json.loads(points)})
        else:
            assigned[image, treatment] = people
    return assigned
