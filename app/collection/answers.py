"""The answers that are in the database and in imported tables, for the analysis.

The store is imported only for a study that has a database, since that takes as long as reading most studies.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Final

from howfar.analysis.io.progress import working
from howfar.analysis.people.answers import Answers, gather
from howfar.analysis.study import Study
from howfar.app.store.location import has_database

if TYPE_CHECKING:
    from sqlalchemy import Connection

KINDS: Final = ("real", "simulated")


@contextmanager
def current_visits(study: Study) -> "Iterator[Connection | None]":
    """A snapshot of the study's database, or None unless it has one whose visits were made under today's design."""
    if not (has_database(study) and study.is_prepared):
        yield None
        return
    from howfar.app.design.lock import design_of
    from howfar.app.store.database import database, snapshot
    from howfar.app.store.design import is_current

    with database(study) as engine, snapshot(engine) as connection:
        yield connection if is_current(connection, design_of(study, study.stimuli)) else None


@working("Reading answers")
def all_answers(study: Study, only_to_count: bool = False) -> Answers:
    """Gather the study's answers from its database and its imported tables. Counting them needs less to be read."""
    collected = []
    with current_visits(study) as connection:
        if connection is not None:
            from howfar.app.store.collected import counted_answers, stored_answers

            read = counted_answers if only_to_count else stored_answers
            collected = [read(connection, kind, study.settings) for kind in KINDS]
    return gather(study, collected)


def has_real_visits(study: Study) -> bool:
    """Whether any real person has come to the study's server."""
    if not has_database(study):
        return False
    from howfar.app.store.database import census, database

    with database(study) as engine:
        return census(engine).has_real_people
