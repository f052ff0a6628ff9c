"""Opening a study's database, with durable commits and its schema brought up to date."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.exc import DatabaseError

from howfar.analysis.messages import UserError
from howfar.analysis.study import Study

MIGRATIONS = Path(__file__).with_name("migrations")
LOCK_WAIT_S = 30


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def database_path(study: Study) -> Path:
    return study.folder / "study.db"


def has_database(study: Study) -> bool:
    return database_path(study).exists()


def open_database(study: Study) -> Engine:
    path = database_path(study).resolve()
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": LOCK_WAIT_S}, hide_parameters=True)
    event.listen(engine, "connect", _configure_sqlite)
    try:
        _migrate(engine)
    except CommandError:
        raise UserError(f"{path} was written by a later version of howfar. Upgrade howfar.") from None
    except DatabaseError as error:
        raise UserError(f"{path} cannot be opened: {error.orig}.") from None
    return engine


def close_database(engine: Engine) -> None:
    """Fold the write-ahead log into study.db, so that a copy of that one file is whole."""
    with suppress(DatabaseError), engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
    engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    """With WAL, readers never block the writer. With FULL, a commit returns only once it is on disk."""
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")


def _migrate(engine: Engine) -> None:
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # one process at a time, and all steps or none
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
