"""Who is signed in to the dashboard, across all of a study's servers."""

import secrets
from datetime import timedelta

from sqlalchemy import Engine, delete, exists, insert, select

from howfar.analysis.io.files import sha256
from howfar.app.store.database import now, writing
from howfar.app.store.tables import DashboardSession

LENGTH = timedelta(hours=12)


def begin(engine: Engine) -> str:
    """Open a session, and return the random name for its cookie. Sessions that have run out are deleted."""
    name = secrets.token_urlsafe(24)
    with writing(engine) as connection:
        connection.execute(delete(DashboardSession).where(DashboardSession.started_at < now() - LENGTH))
        connection.execute(insert(DashboardSession).values(digest=sha256(name), started_at=now()))
    return name


def is_open(engine: Engine, name: str) -> bool:
    """Whether the session of this name has been begun, and has neither ended nor run out."""
    found = exists().where(DashboardSession.digest == sha256(name), DashboardSession.started_at >= now() - LENGTH)
    with engine.connect() as connection:
        return bool(connection.scalar(select(found)))


def end(engine: Engine, name: str) -> None:
    """Close the session of this name, on every server."""
    with writing(engine) as connection:
        connection.execute(delete(DashboardSession).filter_by(digest=sha256(name)))
