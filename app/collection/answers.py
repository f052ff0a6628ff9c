"""The answers that are in the database and in imported tables, for the analysis."""

from typing import TYPE_CHECKING

from howfar.analysis.humans.answers import Answers, gather
from howfar.analysis.study import Study
from howfar.app.store import design
from howfar.app.store.collected import stored_answers
from howfar.app.store.database import database, has_database, snapshot

if TYPE_CHECKING:
    pass

from howfar.app.design.lock import design_of


def all_answers(study: Study) -> Answers:
    collected = []
    if has_database(study) and study.is_prepared:
        with database(study) as engine, snapshot(engine) as connection:
            if design.is_current(connection, design_of(study, study.stimuli)):
                collected = [stored_answers(connection, "real"), stored_answers(connection, "simulated")]
    return gather(study, collected)
