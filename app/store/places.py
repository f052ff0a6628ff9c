"""Enrolment: who holds a place on which image, and when places go back into the pool."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, func, insert, select, update

from howfar.app.refusals import Refusal
from howfar.app.store.database import lock_study, now, writing
from howfar.app.store.design import Design, require_design
from howfar.app.store.tables import Identity, Place, Screen, StudyRow, Visit, VisitKind

CODE_ALPHABET = "ACDEFHJKMNPRTUVWXY3479"  # no two look alike
CODE_LENGTH = 10
MAX_ENROLMENTS_PER_MINUTE = 2000  # for the whole study, since one address may be a whole campus

Planner = Callable[[int, Mapping[str, int]], list[Screen]]
"""From a visit's number and the raters that each image has, to that visit's plan."""


@dataclass(frozen=True)
class Places:
    engine: Engine
    design: Design
    abandon_after: timedelta

    def token_of(self, identity: str) -> str | None:
        with self.engine.connect() as connection:
            return _token_of(connection, identity)

    def coverage_for_newcomer(self, kind: VisitKind) -> dict[str, int]:
        with self.engine.connect() as connection:
            return self._coverage_for_newcomer(connection, kind)

    def enrol(self, identity: str, kind: VisitKind, planner: Planner, **start: Any) -> str:
        """The token of this identity's visit, which is made if there is none."""
        with writing(self.engine) as connection:
            lock_study(connection)
            if token := _token_of(connection, identity):
                return token
            counting = update(StudyRow).values(enrolments=StudyRow.enrolments + 1).returning(StudyRow.enrolments)
            number = connection.execute(counting).scalar_one()
            recent = select(func.count()).where(Visit.started_at > now() - timedelta(minutes=1), Visit.kind == kind)
            if kind != "simulated" and connection.execute(recent).scalar_one() >= MAX_ENROLMENTS_PER_MINUTE:
                raise Refusal(429, "too_many", f"Over {MAX_ENROLMENTS_PER_MINUTE} people enrolled in a minute.")
            plan, token = planner(number, self._coverage_for_newcomer(connection, kind)), secrets.token_urlsafe(24)
            code = "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH)) if kind == "real" else None
            visit = {"id": number, "token": token, "kind": kind, "completion_code": code, "screens": len(plan)}
            times = {"screens_saved": 0, "started_at": now(), "seen_at": now()}
            connection.execute(insert(Visit).values(plan=plan, **visit, **times, **start))
            connection.execute(insert(Identity).values(visit_id=number, identity=identity))
            if kind != "preview":
                images = {screen["image"] for screen in plan if screen["phase"] == "test"}
                connection.execute(insert(Place), [{"visit_id": number, "image": image} for image in images])
            return token

    def _coverage_for_newcomer(self, connection: Connection, kind: VisitKind) -> dict[str, int]:
        require_design(connection, self.design)
        if kind != "preview" and is_paused(connection):
            raise Refusal(409, "paused", "The study is paused.")
        return coverage(connection, kind, Visit.finished_at.is_not(None) | is_active(self.abandon_after))


def is_active(abandon_after: timedelta) -> ColumnElement[bool]:
    return Visit.finished_at.is_(None) & (Visit.seen_at > now() - abandon_after)


def coverage(connection: Connection, kind: VisitKind, holding: ColumnElement[bool]) -> dict[str, int]:
    """For each image, how many such visits hold a place on it."""
    holders = select(Place.image, func.count()).join(Visit).where(Visit.kind == kind, Visit.released.is_(None), holding)
    return dict(connection.execute(holders.group_by(Place.image)).all())


def is_paused(connection: Connection) -> bool:
    return connection.execute(select(StudyRow.paused)).scalar_one()


def set_paused(engine: Engine, paused: bool) -> None:
    with engine.begin() as connection:
        connection.execute(update(StudyRow).values(paused=paused))


def release_excluded(engine: Engine, kind: VisitKind, visit_ids: Iterable[int], cap: int) -> tuple[int, int]:
    """Free these finishers' places in turn, until `cap` have been freed in all. Returns how many were, and were not.

    A place stays freed if the fence later moves, or each run of the screening could raise the number recruited.
    """
    with engine.begin() as connection:
        lock_study(connection)
        freed = set(connection.scalars(select(Visit.id).where(Visit.kind == kind, Visit.released == "excluded")))
        waiting = [visit_id for visit_id in visit_ids if visit_id not in freed]
        chosen = waiting[: max(0, cap - len(freed))]
        connection.execute(
            update(Visit).where(Visit.id.in_(chosen), Visit.released.is_(None)).values(released="excluded")
        )
        return len(chosen), len(waiting) - len(chosen)


def _token_of(connection: Connection, identity: str) -> str | None:
    return connection.scalar(select(Visit.token).join(Identity).where(Identity.identity == identity))
