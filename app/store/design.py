"""The design lock: answers stay comparable, because what they were given under cannot change."""

from typing import Any

from sqlalchemy import Connection, Engine, delete, exists, select, update

from howfar.analysis.io.messages import UserError
from howfar.app.store.database import lock_study, writing
from howfar.app.store.refusals import Refusal
from howfar.app.store.tables import Answer, StudyRow, Visit

LockedDesign = dict[str, Any]
EARLIER = "before images were added"  # a key of the stored design: the designs that it extends


def stored_design(connection: Connection) -> LockedDesign:
    """The design that the stored visits were made under."""
    return _designs(connection)[0]


def _designs(connection: Connection) -> list[LockedDesign]:
    """That design, and then each that it had before images were added."""
    stored = dict(connection.execute(select(StudyRow.design)).scalar_one())
    return [stored, *stored.pop(EARLIER, [])]


def require_design(connection: Connection, design: LockedDesign) -> None:
    """Refuse a participant's request if the stored design is no longer the one that this server started with.

    A server may carry on without images that were added since.
    """
    if design not in _designs(connection):
        raise Refusal("design_changed", "The study was changed after this server started. Restart the server.")


def is_current(connection: Connection, design: LockedDesign) -> bool:
    """Whether the stored visits were made under this design. If not, and real people have answered, refuse."""
    stored = stored_design(connection)
    real_answer = exists().where(Visit.kind == "real", Answer.visit_id == Visit.id, Answer.phase == "test")
    real_code = exists().where(Visit.kind == "real", Visit.finished_at.is_not(None))
    if stored != design and connection.scalar(select(real_answer | real_code)):
        changes = [
            name if name.startswith("the ") or name not in stored else f"{name} (it was {stored[name]!r})"
            for name in stored | design
            if design.get(name) != stored.get(name)
        ]
        raise UserError(
            f"Real participants have answered, so this cannot be changed: {', '.join(changes)}. "
            "Change it back, or start a new study with `howfar init NEW --from STUDY`."
        )
    return stored == design


def adopt(engine: Engine, design: LockedDesign) -> int:
    """Make this the study's design. Returns how many visits made under an earlier one were discarded."""
    with writing(engine) as connection:
        lock_study(connection)
        if stored_design(connection) != design:
            connection.execute(update(Visit).values(seen_at=Visit.seen_at))  # wait out any answer on its way in
        if is_current(connection, design):
            return 0
        connection.execute(update(StudyRow).values(design=design))
        return connection.execute(delete(Visit)).rowcount


def extend(engine: Engine, old: LockedDesign, new: LockedDesign) -> None:
    """Go from a design to one that differs only in having more images. Every visit stays."""
    with writing(engine) as connection:
        lock_study(connection)
        if (designs := _designs(connection))[0] == old:
            connection.execute(update(StudyRow).values(design=new | {EARLIER: designs}))
        elif designs[0] != new:  # as it is if the command was killed, and is being run again
            is_current(connection, old)  # refuses if anyone real has answered under another design
