"""A participant's reads and writes. Each write is one transaction, is safe to repeat, and returns once committed."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from string import ascii_uppercase
from typing import Any

from sqlalchemy import Connection, Engine, bindparam, case, exists, func, insert, or_, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from howfar.app.refusals import Refusal
from howfar.app.store.database import now
from howfar.app.store.design import Design, stored_design
from howfar.app.store.tables import Answer, Calibration, Identity, Place, Screen, StudyRow, Visit, VisitKind

CODE_ALPHABET = "ACDEFHJKMNPRTUVWXY3479"  # no two look alike
CODE_LENGTH = 10

Planner = Callable[[int, Mapping[str, int]], list[Screen]]
"""From a visit's number and the raters that each image has, to that visit's plan."""

# Moves a visit on only if the screen being saved is the one that is due. Being an update, it also locks the visit.
_ADVANCE = (
    update(Visit)
    .where(
        Visit.token == bindparam("own_token"), Visit.screens_saved == bindparam("number"), Visit.finished_at.is_(None)
    )
    .values(
        screens_saved=Visit.screens_saved + 1,
        seen_at=bindparam("now"),
        finished_at=case((Visit.screens_saved + 1 == Visit.screens, bindparam("now", type_=Visit.seen_at.type))),
    )
    .returning(Visit.id, Visit.plan)
)
_INSERT_ANSWERS = insert(Answer)


@dataclass(frozen=True)
class Visits:
    engine: Engine
    design: Design
    abandon_after: timedelta

    def token_of(self, identity: str) -> str | None:
        with self.engine.connect() as connection:
            return _token_of(connection, identity)

    def coverage(self, kind: VisitKind) -> dict[str, int]:
        with self.engine.connect() as connection:
            return self._coverage(connection, kind)

    def enrol(self, identity: str, kind: VisitKind, consent: str, planner: Planner) -> str:
        """The token of this identity's visit, which is made if there is none."""
        with self.engine.connect() as connection:
            counting = update(StudyRow).values(enrolments=StudyRow.enrolments + 1).returning(StudyRow.enrolments)
            number = connection.execute(counting).scalar_one()
            self._require_design(connection)
            if token := _token_of(connection, identity):
                return token
            plan, token = planner(number, self._coverage(connection, kind)), secrets.token_urlsafe(24)
            code = "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH)) if kind == "real" else None
            visit = {"id": number, "token": token, "kind": kind, "consent": consent, "completion_code": code}
            start = {"screens_saved": 0, "turned_away": False, "started_at": now(), "seen_at": now()}
            connection.execute(insert(Visit).values(plan=plan, screens=len(plan), **visit, **start))
            connection.execute(insert(Identity).values(visit_id=number, identity=identity))
            if kind != "preview":
                images = {screen["image"] for screen in plan if screen["phase"] == "test"}
                connection.execute(insert(Place), [{"visit_id": number, "image": image} for image in images])
            connection.commit()
            return token

    def get(self, token: str) -> Visit:
        with Session(self.engine) as session:
            self._require_design(session.connection())
            if visit := session.scalar(select(Visit).where(Visit.token == token)):
                return visit
        raise Refusal.unknown_visit()

    def answers(self, visit: Visit) -> list[Answer]:
        with Session(self.engine) as session:
            return list(
                session.scalars(select(Answer).filter_by(visit_id=visit.id).order_by(Answer.screen, Answer.label))
            )

    def latest_calibration(self, visit: Visit) -> Calibration | None:
        with Session(self.engine) as session:
            return session.scalar(
                select(Calibration).filter_by(visit_id=visit.id).order_by(Calibration.saved_at.desc())
            )

    def save_calibration(self, token: str, key: str, measured: Mapping[str, Any]) -> None:
        with self.engine.begin() as connection:
            visit_id = _touch(connection, token, turned_away=False)
            if not connection.scalar(select(exists().where(Calibration.visit_id == visit_id, Calibration.key == key))):
                connection.execute(insert(Calibration).values(visit_id=visit_id, key=key, saved_at=now(), **measured))

    def turn_away(self, token: str) -> None:
        """Give the visit's places back, until it calibrates on a screen that is large enough."""
        with self.engine.begin() as connection:
            _touch(connection, token, turned_away=True)

    def save_screen(self, token: str, number: int, answers: list[dict[str, Any]]) -> None:
        """Store a screen's answers, unless it has been answered already: the first answers stand."""
        with self.engine.begin() as connection:
            saved_at = now()
            if not (
                visit := connection.execute(_ADVANCE, {"own_token": token, "number": number, "now": saved_at}).first()
            ):
                return _require_saved(connection, token, number)
            screen = visit.plan[number]
            if len(answers) != len(screen["points"]):
                raise Refusal.malformed(f"This screen has {len(screen['points'])} points, not {len(answers)}.")
            shared = {"visit_id": visit.id, "screen": number, "phase": screen["phase"], "image": screen["image"]}
            rows = [
                {**shared, **answer, "label": label, "point": point, "saved_at": saved_at}
                for label, point, answer in zip(ascii_uppercase, screen["points"], answers, strict=False)
            ]
            try:
                connection.execute(_INSERT_ANSWERS, rows)
            except IntegrityError:
                raise Refusal(
                    409, "not_calibrated", "Save the calibration before the answers given under it."
                ) from None

    def _coverage(self, connection: Connection, kind: VisitKind) -> dict[str, int]:
        """For each image, the visits of one kind that have finished or are still at work."""
        active = ~Visit.turned_away & (Visit.seen_at > now() - self.abandon_after)
        holders = select(Place.image, func.count()).join(Visit).where(Visit.kind == kind)
        holders = holders.where(or_(Visit.finished_at.is_not(None), active)).group_by(Place.image)
        return dict(connection.execute(holders).all())

    def _require_design(self, connection: Connection) -> None:
        if stored_design(connection) != self.design:
            raise Refusal(503, "design_changed", "The study was changed after this server started. Restart the server.")


def _token_of(connection: Connection, identity: str) -> str | None:
    return connection.scalar(select(Visit.token).join(Identity).where(Identity.identity == identity))


def _touch(connection: Connection, token: str, **changes: object) -> int:
    touching = update(Visit).where(Visit.token == token).values(seen_at=now(), **changes).returning(Visit.id)
    if (visit_id := connection.scalar(touching)) is None:
        raise Refusal.unknown_visit()
    return visit_id


def _require_saved(connection: Connection, token: str, number: int) -> None:
    saved = connection.scalar(select(Visit.screens_saved).where(Visit.token == token))
    if saved is None:
        raise Refusal.unknown_visit()
    if number >= saved:
        raise Refusal(409, "out_of_order", f"Screen {number} is not due: {saved} have been saved.")
