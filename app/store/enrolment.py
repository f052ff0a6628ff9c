"""Enrolment: which images each visit is assigned, and when those assignments go back into the pool."""

import json
import secrets
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import (
    Connection,
    Engine,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from howfar.app.store.database import lock_study, now, writing
from howfar.app.store.design import LockedDesign, require_design
from howfar.app.store.raters import RaterCount
from howfar.app.store.refusals import Refusal
from howfar.app.store.tables import (
    Assignment,
    Cell,
    Coverage,
    Identity,
    Release,
    StudyRow,
    Trial,
    Visit,
    VisitKind,
)

CODE_ALPHABET = "ACDEFHJKMNPRTUVWXY3479"  # no two look alike
CODE_LENGTH = 10
LEFT = ("returned", "timed out")
SHORTER_SILENCES = [timedelta(minutes=minutes) for minutes in (5, 2, 1, 0)]
MAX_ENROLMENTS_PER_MINUTE = 2000  # for the whole study, since one address may be a whole campus

Planner = Callable[[int, Coverage], list[Trial]]
"""From a visit's number and the raters that each image has, to that visit's plan."""

# Building a statement takes longer than running it, so those that every newcomer needs are built once.
_PAUSED = select(StudyRow.paused)
_KNOWN = (
    select(Visit.token, Identity.submission, Visit.finished_at.is_not(None), Visit.released, Identity.tab)
    .join(Identity)
    .where(Identity.identity == bindparam("identity"))
)
_ASSIGNMENTS = select(func.count()).select_from(Assignment)
_NEXT_NUMBER = update(StudyRow).values(enrolments=StudyRow.enrolments + 1).returning(StudyRow.enrolments)
_STARTED_SINCE = select(func.count()).where(Visit.started_at > bindparam("since"), Visit.kind == bindparam("kind"))
FINISHED_OR_ACTIVE = Visit.finished_at.is_not(None) | (Visit.seen_at > bindparam("since"))
"""The SQL condition for a visit that has finished, or was heard from after the time `since`."""
_INSERT_VISIT, _INSERT_IDENTITY, _INSERT_ASSIGNMENTS = map(insert, (Visit, Identity, Assignment))


class Known(NamedTuple):
    """Someone who has been here before."""

    token: str
    submission: str | None
    finished: bool
    released: Release | None
    tab: str | None


class Arrival(NamedTuple):
    """Someone who is asking for admission."""

    kind: VisitKind
    identity: str
    submission: str | None = None
    assured: bool = False
    """The recruiter has given them a place, so there is always room."""
    tab: str | None = None
    """The name of their browser's tab, where people type their own ids, as in a lab."""


@dataclass(frozen=True)
class Enrolment:
    """Begins visits and assigns them images, while the study has room and its design is unchanged."""

    engine: Engine
    design: LockedDesign
    abandon_after: timedelta
    is_full: Callable[[Coverage], bool]
    fewest_assignments: int
    """The study cannot be full until this many assignments have been made."""
    points: Mapping[str, Sequence[str]]
    """The names of each image's points."""
    _raters: RaterCount = field(default_factory=RaterCount, init=False)

    def visit_of(self, identity: str) -> Known | None:
        """The earlier visit of the person with this identity, if there is one."""
        with self.engine.connect() as connection:
            return _visit_of(connection, identity)

    def require_room(self, arrival: Arrival) -> None:
        """Refuse a newcomer if the study is full or paused, or its design has changed."""
        with self.engine.connect() as connection:
            if arrival.assured or connection.scalars(_ASSIGNMENTS).one() < self.fewest_assignments:
                self._require_open(connection, arrival.kind)  # there is room, without counting each image's raters
            else:
                self._coverage_for(connection, arrival)

    def enrol(self, arrival: Arrival, planner: Planner, code: str | None, **start: Any) -> str:
        """The token of this person's visit, which is made if there is none."""
        kind = arrival.kind
        with writing(self.engine) as connection:
            lock_study(connection)
            if known := _visit_of(connection, arrival.identity):
                if arrival.tab and arrival.tab != known.tab:
                    raise Refusal("number_used", "Someone else has just consented under this number.")
                return known.token
            number, recent = (
                connection.scalars(_NEXT_NUMBER).one(),
                {"since": now() - timedelta(minutes=1), "kind": kind},
            )
            if kind != "simulated" and connection.scalars(_STARTED_SINCE, recent).one() >= MAX_ENROLMENTS_PER_MINUTE:
                raise Refusal("too_many", f"Over {MAX_ENROLMENTS_PER_MINUTE} people enrolled in a minute.")
            plan, token = planner(number, self._coverage_for(connection, arrival)), secrets.token_urlsafe(24)
            if kind == "real":
                start["completion_code"] = code or "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH))
            visit = {"id": number, "token": token, "kind": kind, "screens": len(plan)}
            times = {"screens_saved": 0, "started_at": now(), "seen_at": now()}
            connection.execute(_INSERT_VISIT, {"plan": plan, **visit, **times, **start})
            person = {"identity": arrival.identity, "submission": arrival.submission, "tab": arrival.tab}
            connection.execute(_INSERT_IDENTITY, {"visit_id": number, **person})
            if kind != "preview":
                connection.execute(_INSERT_ASSIGNMENTS, self._assignments(number, plan))
            return token

    def carry_over(self, arrival: Arrival) -> None:
        """Let an unfinished visit go on under the person's new submission."""
        with writing(self.engine) as connection:
            moving = update(Identity).filter_by(identity=arrival.identity).values(submission=arrival.submission)
            visit_id = connection.scalar(moving.returning(Identity.visit_id))
            connection.execute(
                update(Visit).where(Visit.id == visit_id, Visit.released.in_(LEFT)).values(released=None)
            )

    def release_predecessors(self, arrival: Arrival) -> None:
        """Free the assignments of whoever held this submission before the recruiter passed it on."""
        earlier = select(Identity.visit_id).where(
            Identity.submission == arrival.submission, Identity.identity != arrival.identity
        )
        with writing(self.engine) as connection:
            unfinished = update(Visit).where(Visit.id.in_(earlier)).filter_by(released=None, finished_at=None)
            connection.execute(unfinished.values(released="timed out"))

    def discard_simulated(self, unless_begins: str) -> int:
        """Delete the simulated visits, except those whose identity begins with this text. Returns how many went."""
        staying = select(Identity.visit_id).where(Identity.identity.startswith(unless_begins, autoescape=True))
        with writing(self.engine) as connection:
            lock_study(connection)
            self._require_open(connection, "simulated")
            return connection.execute(delete(Visit).where(Visit.kind == "simulated", Visit.id.not_in(staying))).rowcount

    def _assignments(self, visit_id: int, plan: list[Trial]) -> list[dict[str, Any]]:
        judged = defaultdict[Cell, list[str]](list)
        for trial in plan:
            if trial["phase"] == "test":
                judged[trial["image"], trial.get("treatment", "")] += trial["points"]
        some = {cell: json.dumps(own) for cell, own in judged.items() if len(own) < len(self.points[cell[0]])}
        return [
            {"visit_id": visit_id, "image": image, "treatment": name, "points": some.get((image, name), "")}
            for image, name in judged
        ]

    def _require_open(self, connection: Connection, kind: VisitKind) -> None:
        require_design(connection, self.design)
        if kind != "preview" and is_paused(connection):
            raise Refusal("paused", "The study is paused.")

    def _coverage_for(self, connection: Connection, arrival: Arrival) -> Coverage:
        self._require_open(connection, arrival.kind)
        # If a recruiter refills a place while every assignment is held, someone has left: probably the longest silent.
        for silence in (self.abandon_after, *(SHORTER_SILENCES if arrival.assured else ())):
            raters = self._raters.coverage(connection, arrival.kind, FINISHED_OR_ACTIVE, since=now() - silence)
            if not self.is_full(raters):
                return raters
        if not arrival.assured:
            raise Refusal("full", "Every image has all its raters.")
        return raters


def is_paused(connection: Connection) -> bool:
    """Whether newcomers are being turned away."""
    return connection.scalars(_PAUSED).one()


def set_paused(engine: Engine, paused: bool) -> None:
    """Start or stop turning newcomers away. Those who are at work carry on."""
    with writing(engine) as connection:
        connection.execute(update(StudyRow).values(paused=paused))


def release_simulated(engine: Engine) -> None:
    """Free the assignments of unfinished simulated people. One still at work takes them back with the next save."""
    with writing(engine) as connection:
        lock_study(connection)
        unfinished = update(Visit).filter_by(kind="simulated", finished_at=None, released=None)
        connection.execute(unfinished.values(released="timed out"))


def release_departed(engine: Engine, departed: Mapping[int, Release | None], is_current: bool = True) -> int:
    """Follow the recruiter's record of who has left, and who (None) has not.

    Returns how many visits' assignments were newly freed. A finished visit keeps its own although its time ran out.
    A record that may not be current never undoes a return, since it may be from before the person took back consent.
    """
    freed, final = 0, ("withdrawn", "failed comprehension", *(() if is_current else ("returned",)))
    with writing(engine) as connection:
        lock_study(connection)
        for visit in connection.execute(
            select(Visit.id, Visit.released, Visit.finished_at).filter_by(kind="real")
        ).all():
            if visit.id not in departed or visit.released in final:
                continue
            reason = None if visit.finished_at and departed[visit.id] == "timed out" else departed[visit.id]
            if reason != visit.released and (reason or visit.released in LEFT):
                unchanged = update(Visit).filter_by(id=visit.id, released=visit.released, finished_at=visit.finished_at)
                cause = {} if visit.released in LEFT else {"was_turned_away": visit.released == "turned away"}
                updated = connection.execute(unchanged.values(released=reason, **cause)).rowcount
                if updated and visit.released is None:
                    freed += 1
    return freed


def _visit_of(connection: Connection, identity: str) -> Known | None:
    row = connection.execute(_KNOWN, {"identity": identity}).first()
    return Known(*row) if row else None
