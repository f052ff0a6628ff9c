"""The researcher's reads: what has been collected."""

from typing import Any

import pandas as pd
from sqlalchemy import Connection, select

from howfar.analysis.humans.answers import COLUMNS, Answers
from howfar.app.store.tables import Answer, Identity, Visit, VisitKind

LINK = "real/link/"
NAME_PREFIX: dict[VisitKind, str] = {"real": "visit", "simulated": "simulated", "preview": "preview"}


def participant_name(kind: VisitKind, visit_id: int) -> str:
    """How a person appears in results. A recruiter's id never does."""
    return f"{NAME_PREFIX[kind]}-{visit_id:05d}"


def stored_answers(connection: Connection, kind: VisitKind) -> Answers:
    """One query, so that a person who finishes meanwhile is seen whole or not at all."""
    query = select(Visit.id, Answer.image, Answer.point, Answer.distance_m, Visit.finished_at.is_not(None))
    query = query.join(Visit, Visit.id == Answer.visit_id).where(Visit.kind == kind, Answer.phase == "test")
    rows = pd.DataFrame(connection.execute(query).all(), columns=[*COLUMNS, "finished"])
    finished = rows.loc[rows["finished"].astype(bool), COLUMNS]
    names = {number: participant_name(kind, number) for number in finished["participant"].unique()}
    finished = finished.assign(participant=finished["participant"].map(names))
    finished = finished.astype({"participant": "str", "image": "str", "point": "str", "distance_m": "float64"})
    return Answers(finished, len(rows) - len(finished), simulated=kind == "simulated", collected_here=True)


def completion_codes(connection: Connection) -> list[dict[str, Any]]:
    """The real people who finished, with the id from their link, if it had one."""
    query = select(Visit.id, Identity.identity, Visit.completion_code, Visit.started_at, Visit.finished_at)
    query = query.join(Identity).where(Visit.kind == "real").order_by(Visit.id)
    return [
        {
            "participant": participant_name("real", number),
            "link_id": identity.removeprefix(LINK) if identity.startswith(LINK) else "",
            "completion_code": code,
            "minutes": round((finished - started).total_seconds() / 60, 1),
        }
        for number, identity, code, started, finished in connection.execute(query)
        if finished
    ]
