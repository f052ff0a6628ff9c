"""Work on a database as a whole: copying it, erasing a person, and counting sign-ins."""

import time

from sqlalchemy import Engine, case, delete, exists, insert, select, update

from howfar.analysis.messages import UserError
from howfar.app.store.collected import LINK, NAME_PREFIX, visit_id_of
from howfar.app.store.database import snapshot
from howfar.app.store.tables import Base, Identity, StudyRow, Visit

ROWS_AT_ONCE = 5000


def copy_database(source: Engine, target: Engine) -> None:
    """Copy one moment of the source, even while it is being written to, into a target that has no visits."""
    with snapshot(source) as reading, target.begin() as writing:
        writing.execute(delete(StudyRow))
        if writing.scalar(select(exists(Visit))):
            raise UserError("The database to restore into already holds visits. Use an empty one.")
        for table in Base.metadata.sorted_tables:
            for rows in (
                reading.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE)).mappings().partitions()
            ):
                writing.execute(insert(table), [dict(row) for row in rows])


def find_visits(engine: Engine, name: str) -> set[int]:
    """The visits that go by this name in results, or came with it as the id in their link."""
    with engine.connect() as connection:
        found = set(connection.scalars(select(Identity.visit_id).filter_by(identity=LINK + name)))
        for kind in NAME_PREFIX:
            found.update(connection.scalars(select(Visit.id).filter_by(kind=kind, id=visit_id_of(kind, name))))
        return found


def erase_visit(engine: Engine, visit_id: int) -> None:
    """With all that hangs from it. In SQLite, rewriting the file and emptying its log also erases the bytes."""
    with engine.begin() as connection:
        connection.execute(delete(Visit).filter_by(id=visit_id))
    if engine.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def count_sign_in(engine: Engine) -> int:
    """This minute's attempts so far, across all of the study's servers."""
    minute = int(time.time() // 60)
    attempts = case((StudyRow.sign_in_minute == minute, StudyRow.sign_in_attempts + 1), else_=1)
    counting = update(StudyRow).values(sign_in_minute=minute, sign_in_attempts=attempts)
    with engine.begin() as connection:
        return connection.execute(counting.returning(StudyRow.sign_in_attempts)).scalar_one()
