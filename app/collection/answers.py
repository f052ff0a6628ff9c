"""The answers that are in the database and in imported tables, for the analysis."""

from howfar.analysis.humans.answers import Answers, gather
from howfar.analysis.study import Study
from howfar.app.design.lock import design_of
from howfar.app.store import design
from howfar.app.store.collected import stored_answers
from howfar.app.store.database import census, database, has_database, snapshot


def all_answers(study: Study) -> Answers:
    """Gather the study's answers from its database and its imported tables."""
    collected = []
    if has_database(study) and study.is_prepared:
        with database(study) as engine, snapshot(engine) as connection:
            if design.is_current(connection, design_of(study, study.stimuli)):
                collected = [stored_answers(connection, "real"), stored_answers(connection, "simulated")]
    return gather(study, collected)


def has_real_visits(study: Study) -> bool:
    """Whether any real person has come to the study's server."""
    if not has_database(study):
        return False
    with database(study) as engine:
        return census(engine).has_real_people
