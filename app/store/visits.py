"""A participant's reads and writes. Each write is one transaction, is safe to repeat, and returns once committed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, DateTime, Engine, bindparam, delete, func, insert, select, text, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from howfar.app.store.database import now, writing
from howfar.app.store.design import LockedDesign, require_design
from howfar.app.store.refusals import Refusal
from howfar.app.store.tables import (
    Answer,
    AnswerRow,
    Calibration,
    Comprehension,
    Look,
    PageSigns,
    Release,
    Reply,
    Trial,
    Visit,
)

COMPREHENSION_ATTEMPTS = 2
MAX_CALIBRATIONS = 500

_NOT_WITHDRAWN = Visit.released.is_distinct_from("withdrawn")
# Moves a visit on only if the trial being saved is the one that is due. Being an update, it also locks the visit.
_ADVANCE = text(
    "UPDATE visits SET screens_saved = screens_saved + 1, seen_at = :now, finished_at = :finished_at, "
    "released = NULLIF(NULLIF(released, 'turned away'), 'timed out') "
    "WHERE token = :token AND screens_saved = :number AND understood "
    "AND COALESCE(released, '') NOT IN ('withdrawn', 'returned')"
).bindparams(bindparam("now", type_=DateTime), bindparam("finished_at", type_=DateTime))
# Building a statement takes longer than running it, so those that every visit needs are built once.
_TOUCH = (
    update(Visit)
    .where(Visit.token == bindparam("own_token"))
    .values(seen_at=bindparam("now"))
    .returning(Visit.id, Visit.released)
)
_PLAN = select(Visit.id, Visit.plan).where(Visit.token == bindparam("token"))
_RECORD = (
    select(
        Visit,
        select(Answer.unit).filter_by(visit_id=Visit.id).order_by(Answer.screen.desc()).limit(1).scalar_subquery(),
        Calibration,
        select(func.count()).where(Comprehension.visit_id == Visit.id).scalar_subquery(),
    )
    .outerjoin(Calibration)
    .where(Visit.token == bindparam("token"))
    .order_by(Calibration.saved_at.desc())
    .limit(1)
)
_OPEN_LOOKS = select(Look).where(Look.visit_id == bindparam("visit_id"), Look.screen >= bindparam("saved"))
_CALIBRATIONS = select(Calibration.key).where(Calibration.visit_id == bindparam("visit_id"))
_LET_BACK_IN = update(Visit).filter_by(id=bindparam("visit_id"), released="turned away").values(released=None)
_ATTEMPTS = select(Comprehension.correct).where(Comprehension.visit_id == bindparam("visit_id"))
_UPDATE_VISIT = update(Visit).where(Visit.id == bindparam("visit_id"))
_STANDING = select(Visit.understood, Visit.released).where(Visit.id == bindparam("visit_id"))
_INSERT_ANSWERS, _INSERT_ATTEMPT, _INSERT_CALIBRATION = map(insert, (Answer, Comprehension, Calibration))


class Record(NamedTuple):
    """A visit, with what the page needs of its past."""

    visit: Visit
    unit: str | None
    calibration: Calibration | None
    attempts: int
    looks: Sequence[Look]
    """Those at trials that are not yet saved."""


class Checked(NamedTuple):
    """Where a visit stands with the comprehension check."""

    understood: bool
    attempts: int
    released: Release | None


class Saved(NamedTuple):
    """The result of saving a trial: how many of the visit's trials are now stored."""

    trials: int
    superseded: bool = False
    """Other answers to this trial came first, from another tab or browser."""


@dataclass(frozen=True)
class Visits:
    """Reads and writes visits by their tokens, for a server that was started under this design."""

    engine: Engine
    design: LockedDesign

    def get(self, token: str) -> Record:
        """The visit with this token, with its latest unit and calibration, and its comprehension attempts."""
        with Session(self.engine) as session:
            require_design(session.connection(), self.design)
            if not (found := session.execute(_RECORD, {"token": token}).first()):
                raise Refusal.unknown_visit()
            visit, unit, calibration, attempts = found
            looks = session.scalars(_OPEN_LOOKS, {"visit_id": visit.id, "saved": visit.screens_saved}).all()
            return Record(visit, unit, calibration, attempts, looks)

    def answers(self, visit: Visit) -> list[Answer]:
        """The visit's answers, in the order of their trials and labels."""
        with Session(self.engine) as session:
            return list(
                session.scalars(select(Answer).filter_by(visit_id=visit.id).order_by(Answer.screen, Answer.label))
            )

    def save_calibration(self, token: str, key: str, measured: Mapping[str, Any]) -> None:
        """Store a calibration, unless its key is stored already. Someone who was turned away is let back in."""
        with writing(self.engine) as connection:
            visit_id = _touch(connection, token)
            saved = connection.scalars(_CALIBRATIONS, {"visit_id": visit_id}).all()
            if key in saved:
                return
            if len(saved) >= MAX_CALIBRATIONS:
                raise Refusal.malformed(f"A visit may calibrate {MAX_CALIBRATIONS} times.")
            connection.execute(_INSERT_CALIBRATION, {"visit_id": visit_id, "key": key, "saved_at": now(), **measured})
            connection.execute(_LET_BACK_IN, {"visit_id": visit_id})

    def turn_away(self, token: str) -> None:
        """Free the visit's assignments, until it calibrates on a display that is large enough, or answers again."""
        with writing(self.engine) as connection:
            unfinished = update(Visit).filter_by(id=_touch(connection, token), released=None, finished_at=None)
            connection.execute(unfinished.values(released="turned away"))

    def save_unit(self, token: str, unit: str) -> None:
        """Note a change of unit, which then holds on any page that resumes the visit."""
        with writing(self.engine) as connection:
            connection.execute(update(Visit).filter_by(id=_touch(connection, token)).values(unit=unit))

    def save_comprehension(self, token: str, attempt: int, choice: str, correct: bool) -> Checked:
        """Store an attempt at the comprehension check. Only the one that is due counts, so a repeat uses none up."""
        with writing(self.engine) as connection:
            visit_id = _touch(connection, token)
            earlier = connection.scalars(_ATTEMPTS, {"visit_id": visit_id}).all()
            if is_due := attempt == len(earlier) and attempt < COMPREHENSION_ATTEMPTS and not any(earlier):
                row = {"visit_id": visit_id, "attempt": attempt, "choice": choice, "correct": correct}
                connection.execute(_INSERT_ATTEMPT, row)
                if correct or attempt + 1 == COMPREHENSION_ATTEMPTS:
                    outcome = {"understood": True} if correct else {"released": "failed comprehension"}
                    connection.execute(_UPDATE_VISIT, {"visit_id": visit_id, **outcome})
            understood, released = connection.execute(_STANDING, {"visit_id": visit_id}).one()
            return Checked(understood, len(earlier) + is_due, released)

    def save_look(self, token: str, number: int, key: str) -> None:
        """Grant a timed trial's one look to the first key that asks. That key may ask again until it has had it."""
        with writing(self.engine) as connection:
            visit_id = _touch(connection, token)
            saved, trials = connection.execute(select(Visit.screens_saved, Visit.screens).filter_by(id=visit_id)).one()
            if number >= trials:
                raise Refusal("out_of_order", f"This visit has no screen {number}.")
            earlier = _looks(connection, visit_id, number)
            if number < saved or any(look.key != key or look.exposure for look in earlier):
                raise Refusal("look_used", f"Screen {number} has had its one look.")
            if not earlier:
                connection.execute(insert(Look).values(visit_id=visit_id, screen=number, key=key, saved_at=now()))

    def save_exposure(self, token: str, number: int, key: str, exposure: Mapping[str, Any]) -> None:
        """Store how the look that was granted to this key went. The first account stands."""
        with writing(self.engine) as connection:
            look = update(Look).filter_by(visit_id=_touch(connection, token), screen=number, key=key)
            connection.execute(look.where(Look.exposure.is_(None)).values(exposure=exposure))

    def save_trial(self, token: str, number: int, rows_for: Callable[[Trial], list[AnswerRow]]) -> Saved:
        """Store a trial's answers, unless it has some: the first stand."""
        visit_id, plan = _plan(self.engine, token)
        if number >= len(plan):
            raise Refusal("out_of_order", f"This visit has {len(plan)} screens.")
        # Saves wait for one another, so all that can be is worked out before the lock is taken.
        saved_at, answers = now(), rows_for(plan[number])
        rows = [{"visit_id": visit_id, "screen": number, "saved_at": saved_at, **row} for row in answers]
        step = {
            "token": token,
            "number": number,
            "now": saved_at,
            "finished_at": saved_at if number + 1 == len(plan) else None,
        }
        with writing(self.engine) as connection:
            if not connection.execute(_ADVANCE, step).rowcount:
                return _already_saved(connection, token, number, answers)
            if answers[0]["exposure_ms"] is not None and len(_looks(connection, visit_id, number)) != 1:
                rows = [row | {"mistimed": True} for row in rows]
            try:
                connection.execute(_INSERT_ANSWERS, rows)
            except IntegrityError:
                raise Refusal("not_calibrated", "Save the calibration before the answers given under it.") from None
            return Saved(number + 1)

    def save_replies(self, token: str, replies: Mapping[str, str]) -> None:
        """Store replies to the closing questions. The first reply to each stands."""
        with writing(self.engine) as connection:
            visit_id = _touch(connection, token)
            earlier = set(connection.scalars(select(Reply.question).filter_by(visit_id=visit_id)))
            for question in replies.keys() - earlier:
                connection.execute(insert(Reply).values(visit_id=visit_id, question=question, reply=replies[question]))

    def withdraw(self, token: str, grace: timedelta) -> int:
        """Erase what the person gave, and return their visit's number.

        The visit stays, so that the link is not used again, and a finisher is paid.
        """
        with writing(self.engine) as connection:
            in_time = Visit.finished_at.is_(None) | (Visit.finished_at > now() - grace) | ~_NOT_WITHDRAWN
            withdrawing = update(Visit).where(Visit.token == token, in_time).values(released="withdrawn", unit=None)
            if (visit_id := connection.scalar(withdrawing.returning(Visit.id))) is None:
                _touch(connection, token)
                raise Refusal("too_late", "This visit ended some time ago. The researcher can still remove it.")
            for table in (Answer, Calibration, Comprehension, Look, PageSigns, Reply):
                connection.execute(delete(table).filter_by(visit_id=visit_id))
            return int(visit_id)


@lru_cache(maxsize=2000)
def _plan(engine: Engine, token: str) -> tuple[int, list[Trial]]:
    """A visit's number and plan, which can be cached because they never change."""
    with engine.connect() as connection:
        if visit := connection.execute(_PLAN, {"token": token}).first():
            return visit.id, visit.plan
    raise Refusal.unknown_visit()


def _looks(connection: Connection, visit_id: int, number: int) -> Sequence[Any]:
    return connection.execute(select(Look.key, Look.exposure).filter_by(visit_id=visit_id, screen=number)).all()


def _touch(connection: Connection, token: str) -> int:
    """Lock the visit, and note that it is alive."""
    if not (visit := connection.execute(_TOUCH, {"own_token": token, "now": now()}).first()):
        raise Refusal.unknown_visit()
    if visit.released == "withdrawn":
        raise Refusal("withdrawn", "This person has withdrawn.")
    return int(visit.id)


def _already_saved(connection: Connection, token: str, number: int, answers: list[AnswerRow]) -> Saved:
    visit_id = _touch(connection, token)
    saved, released = connection.execute(select(Visit.screens_saved, Visit.released).filter_by(id=visit_id)).one()
    if number >= saved and released == "returned":
        raise Refusal.returned()
    if number >= saved:
        raise Refusal("out_of_order", f"Screen {number} is not due: {saved} are saved, and checks come first.")
    stored = select(Answer.distance_m).filter_by(visit_id=visit_id, screen=number).order_by(Answer.label)
    return Saved(saved, list(connection.scalars(stored)) != [row["distance_m"] for row in answers])
