"""The researcher's reads: what has been collected."""

import re
from typing import Any

import pandas as pd
import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, Select, case, exists, func, select

from howfar.analysis.people.answers import (
    ANALYSED_PHASES,
    FAILED_CHECKS_TO_EXCLUDE,
    Answers,
    answer_columns,
    conduct_of,
)
from howfar.analysis.people.privacy import identity_of
from howfar.analysis.people.trial_columns import YES_OR_NO
from howfar.analysis.study.settings import Settings
from howfar.app.store.tables import Answer, Base, Calibration, Identity, Visit, VisitKind

NAME_PREFIX: dict[VisitKind, str] = {"real": "visit", "simulated": "simulated", "preview": "preview"}
CHECKSUM_PREFIX = "checksum/"  # of an identity in a fetched copy
ATTENTION_TOLERANCE = 0.1  # of the number asked for, so that dragging to it is good enough
ROWS_AT_ONCE = 20_000
ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string()}

_FAILED_CHECK = func.abs(Answer.distance_m - Answer.target_m) > ATTENTION_TOLERANCE * Answer.target_m
_ITS_CALIBRATION = (Calibration.visit_id == Answer.visit_id) & (Calibration.key == Answer.calibration)


def link_identity(kind: VisitKind, link_id: str) -> str:
    """The stored identity of someone whose link had this id."""
    return f"{kind}/link/{link_id}"


def participant_name(kind: VisitKind, visit_id: int) -> str:
    """How a person appears in results. A recruiter's id never does."""
    return f"{NAME_PREFIX[kind]}-{visit_id:05d}"


def visit_id_of(kind: VisitKind, name: str) -> int | None:
    """The number of the visit with this name in results, or None if it is no name for a visit of this kind."""
    found = re.fullmatch(rf"{NAME_PREFIX[kind]}-(\d{{5,9}})", name, re.ASCII)
    return int(found[1]) if found else None


def kinds_of_visit(connection: Connection) -> set[VisitKind]:
    """The kinds of which there is at least one visit."""
    return set(connection.scalars(select(Visit.kind).distinct()))


def stored_answers(connection: Connection, kind: VisitKind, settings: Settings) -> Answers:
    """The test and repeat answers of this kind's finishers, with as much about them as the analysis will read."""
    counting = _counting(kind)
    finishers = counting.where(Visit.finished_at.is_not(None))
    is_analysed = Answer.visit_id.in_(finishers) & Answer.phase.in_(ANALYSED_PHASES)
    distance = case((Answer.mistimed, None), else_=Answer.distance_m).label("distance_m")
    query = select(Answer.visit_id.label("participant"), Answer.image, Answer.point, distance)
    query = query.add_columns(*([Answer.treatment] if settings.treatments else []))
    if with_conduct := settings.screening.reads_conduct:
        query = query.join(Calibration, _ITS_CALIBRATION)
        query = query.add_columns(Answer.response_ms, Calibration.card, Calibration.blind_spot)
    query = query.where(is_analysed).order_by(Answer.visit_id, Answer.screen)
    finished = _frame(connection, query, kind) if with_conduct else _plain_frame(connection, query, kind)
    finished = finished.astype({"image": "str", "point": "str", "distance_m": "float64"})

    at_work = counting.where(Visit.finished_at.is_(None))
    unfinished = select(func.count()).where(Answer.visit_id.in_(at_work), Answer.phase == "test")
    failures = (
        select(Answer.visit_id)
        .where(Answer.visit_id.in_(counting), Answer.target_m.is_not(None), _FAILED_CHECK)
        .group_by(Answer.visit_id)
    )
    inattentive = connection.scalars(failures.having(func.count() >= FAILED_CHECKS_TO_EXCLUDE))
    return Answers(
        answer_columns(finished),
        connection.execute(unfinished).scalar_one(),
        simulated=kind == "simulated",
        collected_here=True,
        inattentive=frozenset(participant_name(kind, visit_id) for visit_id in inattentive),
        replaced=_replaced(connection, kind),
        mistimed=int(finished["distance_m"].isna().sum()),
        conduct=conduct_of(finished),
    )


def counted_answers(connection: Connection, kind: VisitKind, settings: Settings) -> Answers:
    """As `stored_answers`, but quicker, and fit only for counting: `finished` has one answer of each test trial."""
    is_finished = Answer.visit_id.in_(_counting(kind).where(Visit.finished_at.is_not(None)))
    query = select(Answer.visit_id.label("participant"), Answer.image, Answer.point, Answer.distance_m)
    query = query.add_columns(*([Answer.treatment] if settings.treatments else []))
    firsts = _plain_frame(connection, query.where(is_finished, Answer.label == "A", Answer.phase == "test"), kind)
    totals = select(
        func.count().filter(Answer.phase == "test"),
        func.count().filter(Answer.mistimed & Answer.phase.in_(ANALYSED_PHASES) & is_finished),
    )
    stored, mistimed = connection.execute(totals.where(Answer.visit_id.in_(_counting(kind)))).one()
    replaced = _replaced(connection, kind)
    return Answers(firsts, stored - len(firsts), kind == "simulated", replaced=replaced, mistimed=mistimed)


def _counts(kind: VisitKind) -> ColumnElement[bool]:
    """Whether a visit's answers are used. Whoever returns a submission takes back their consent."""
    return (Visit.kind == kind) & Visit.released.is_distinct_from("returned")


def _counting(kind: VisitKind) -> Select[int]:
    return select(Visit.id).where(_counts(kind))


def _replaced(connection: Connection, kind: VisitKind) -> frozenset[str]:
    visits = connection.scalars(select(Visit.id).filter_by(kind=kind, released="excluded"))
    return frozenset(participant_name(kind, visit_id) for visit_id in visits)


def stored_trials(connection: Connection, kind: VisitKind) -> pd.DataFrame:
    """Every answer of this kind's visits, in the columns of trials.csv, except where consent was taken back."""
    query = select(
        *(Visit.id.label("participant"), Visit.finished_at.is_not(None).label("finished"), Visit.started_at),
        *(Answer.treatment, Answer.phase, Answer.screen.label("trial"), Answer.image, Answer.point, Answer.distance_m),
        *(Answer.target_m, Answer.typed, Answer.unit.label("typed_unit"), Answer.method, Answer.response_ms),
        *(Answer.screen_ms.label("trial_ms"), Answer.exposure_ms, Answer.mistimed, Answer.saved_at),
        *(Calibration.card, Calibration.blind_spot, Calibration.full_screen, Calibration.px_per_mm),
        *(Calibration.viewing_distance_cm, Calibration.visual_angle_deg, Calibration.picture_width_px),
        *(Calibration.screen_width_px, Calibration.screen_height_px),
        case((_FAILED_CHECK, 1), else_=0).label("attention_failed"),
    )
    query = query.select_from(Answer).join(Visit).join(Calibration, _ITS_CALIBRATION).where(_counts(kind))
    rows = _frame(connection, query.order_by(Answer.visit_id, Answer.screen, Answer.label), kind)
    # Exact times would tell anyone with the recruiter's records who is who.
    started, saved = (pd.to_datetime(rows.pop(name)) for name in ("started_at", "saved_at"))
    codes, days = started.dt.normalize().factorize()
    return rows.assign(
        day=pd.array([f"{day:%Y-%m-%d}" for day in days], "str").take(codes),
        elapsed_s=(saved - started).dt.total_seconds().round(1),
        attention_failed=rows.groupby("participant")["attention_failed"].transform("sum"),
        source="simulated" if kind == "simulated" else "people",
        **{name: rows[name].astype(bool).astype("str") for name in YES_OR_NO},
    )


def visits_table(connection: Connection, kind: VisitKind) -> pd.DataFrame:
    """A row for each visit of this kind, with its times, its progress and the attention checks that it failed."""
    failed = select(func.count()).where(Answer.visit_id == Visit.id, _FAILED_CHECK).scalar_subquery()
    calibrated = exists().where(Calibration.visit_id == Visit.id)
    query = select(
        Visit.id.label("participant"),
        *(Visit.started_at, Visit.seen_at, Visit.finished_at, Visit.screens_saved, Visit.screens, Visit.released),
        *(calibrated.label("calibrated"), Visit.understood, failed.label("attention_failed")),
    )
    table = _frame(connection, query.where(Visit.kind == kind).order_by(Visit.id), kind)
    table = table.astype(dict.fromkeys(["started_at", "seen_at", "finished_at"], "datetime64[us]"))
    minutes = (table["finished_at"] - table["started_at"]).dt.total_seconds() / 60
    return table.assign(minutes=minutes.round(1), released=table["released"].astype("str").fillna(""))


def rows_of(connection: Connection, table: type[Base], kind: VisitKind, visit_id: int | None = None) -> pd.DataFrame:
    """Read a per-visit table, for one kind of visit or one visit, with people under their names in results."""
    owner, *columns = table.__table__.columns
    query = select(owner.label("participant"), *columns).join(Visit, Visit.id == owner).where(Visit.kind == kind)
    query = query if visit_id is None else query.where(owner == visit_id)
    return _frame(connection, query.order_by(*table.__table__.primary_key), kind)


def recruited(connection: Connection) -> pd.DataFrame:
    """The real visits, with the id from their link and the recruiter's submission, where they had them."""
    query = select(
        *(Visit.id.label("participant"), Identity.identity.label("link_id"), Identity.submission),
        *(Visit.completion_code, Visit.finished_at.is_not(None).label("finished")),
    )
    table = _frame(connection, query.join(Identity).where(Visit.kind == "real").order_by(Visit.id), "real")
    prefix = link_identity("real", "")
    return table.astype({"finished": bool}).assign(
        link_id=[name.removeprefix(prefix) if name.startswith(prefix) else "" for name in table["link_id"]],
        submission=table["submission"].astype("str").fillna(""),
    )


def id_checksums(connection: Connection) -> dict[str, str]:
    """The checksum of the id that each real visit came with, if any, by its name in results."""
    prefix, found = link_identity("real", ""), {}
    for visit_id, stored in connection.execute(select(Identity.visit_id, Identity.identity)):
        if stored.startswith(prefix):
            found[participant_name("real", visit_id)] = identity_of(stored.removeprefix(prefix))
        elif stored.startswith(CHECKSUM_PREFIX):
            found[participant_name("real", visit_id)] = stored.rpartition("/")[2]
    return found


def completion_codes(connection: Connection) -> pd.DataFrame:
    """Each real finisher's name in results, link id and completion code."""
    visits = recruited(connection)
    return visits.loc[visits["finished"], ["participant", "link_id", "completion_code"]]


def _frame(connection: Connection, query: Select[*tuple[Any, ...]], kind: VisitKind) -> pd.DataFrame:
    result = connection.execute(query)
    parts = [pd.DataFrame(map(tuple, rows), columns=list(result.keys())) for rows in result.partitions(ROWS_AT_ONCE)]
    table = pd.concat(parts or [pd.DataFrame(columns=list(result.keys()))], ignore_index=True)
    return _name_participants(table.infer_objects(), kind)


def _plain_frame(connection: Connection, query: Select[*tuple[Any, ...]], kind: VisitKind) -> pd.DataFrame:
    """As `_frame`, but twice as fast, for numbers and text alone. They go straight from the driver into Arrow."""
    types = pa.struct({name: ARROW_TYPES[each.type.python_type] for name, each in query.selected_columns.items()})
    with connection.execute(query) as result:
        parts = [pa.array(rows, types) for rows in iter(lambda: result.cursor.fetchmany(ROWS_AT_ONCE), [])]
    return _name_participants(pa.Table.from_struct_array(pa.chunked_array(parts or [[]], types)).to_pandas(), kind)


def _name_participants(table: pd.DataFrame, kind: VisitKind) -> pd.DataFrame:
    codes, numbers = table["participant"].factorize()
    table["participant"] = pd.array([participant_name(kind, number) for number in numbers], "str").take(codes)
    return table
