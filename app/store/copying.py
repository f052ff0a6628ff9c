"""Work on a database as a whole: copying it, and rewriting its file."""

import sqlite3
from typing import Any

from sqlalchemy import Connection, Engine, Text, cast, delete, exists, insert, select, update

from howfar.analysis.io.messages import UserError
from howfar.app.store.collected import CHECKSUM_PREFIX, id_checksums, visit_id_of
from howfar.app.store.database import as_only_writer, now, snapshot, writing
from howfar.app.store.tables import Base, Challenge, DashboardSession, Identity, ListingRow, Payment, StudyRow, Visit

ROWS_AT_ONCE = 5000


def copy_database(source: Engine, target: Engine, replace: bool = False) -> None:
    """Copy one moment of the source, even while it is written to, into a target with no visits, unless to `replace`."""
    if source.name == target.name == "sqlite":
        _copy_pages(source, target, replace)
        return
    with snapshot(source) as reading, writing(target) as copy:
        copy.execute(delete(StudyRow))  # which locks it
        _require_no_visits(copy, replace)
        for table in reversed(Base.metadata.sorted_tables):
            copy.execute(delete(table))
        for table in Base.metadata.sorted_tables:
            for rows in (
                reading.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE)).mappings().partitions()
            ):
                copy.execute(insert(table), [dict(row) for row in rows])
    if replace:
        erase_deleted_bytes(target)


def _copy_pages(source: Engine, target: Engine, replace: bool) -> None:
    """SQLite's own backup, which is far quicker than copying rows. It would copy damage too, so that is looked for."""
    with source.connect() as reading:
        if (damage := reading.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
            raise UserError(
                f"The database to copy is damaged ({' '.join(str(damage).split())}), so nothing was changed."
            )
        with as_only_writer(target) as copy:
            _require_no_visits(copy, replace)
            original: Any = reading.connection.driver_connection
            try:
                original.backup(copy.connection.driver_connection)
            except sqlite3.Error as error:
                raise UserError(f"{target.url.database} could not be written: {error}.") from None
    erase_deleted_bytes(target)


def _require_no_visits(connection: Connection, replace: bool) -> None:
    if not replace and connection.scalar(select(exists(Visit) | exists(Payment))):
        raise UserError("The database to restore into already holds visits. Use an empty one.")


def copy_for_analysis(source: Engine, target: Engine) -> None:
    """Copy the database with no recruiter's id, token, code or payment in it, down to the bytes.

    A checksum of each id stays, by which `merge` knows someone who is in two waves.
    """
    copy_database(source, target)
    with writing(target) as connection:
        marks = [
            {"visit_id": visit_id_of("real", name), "identity": f"{CHECKSUM_PREFIX}{name}/{checksum}"}
            for name, checksum in id_checksums(connection).items()
        ]
        for table in (Identity, Payment, Challenge, DashboardSession):
            connection.execute(delete(table))
        if marks:
            connection.execute(insert(Identity), marks)
        connection.execute(update(Visit).values(token=cast(Visit.id, Text), completion_code=None))
        connection.execute(update(ListingRow).values(codes={}))
        connection.execute(update(StudyRow).values(fetched_at=now()))
    erase_deleted_bytes(target)


def is_fetched_copy(engine: Engine) -> bool:
    """Whether this database is a copy that `howfar fetch` made."""
    with engine.connect() as connection:
        return connection.scalar(select(StudyRow.fetched_at)) is not None


def require_original(engine: Engine) -> None:
    """Refuse a database that is a copy made by `howfar fetch`."""
    if is_fetched_copy(engine):
        raise UserError(
            "These answers are a copy that `howfar fetch` made, for analysis. Run this on the server, "
            "or make another study with `howfar init NEW --from STUDY`."
        )


def erase_deleted_bytes(engine: Engine) -> None:
    """Leave no trace of deleted rows in an SQLite database, by rewriting the file and emptying its log."""
    if engine.name == "sqlite":
        with as_only_writer(engine) as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
