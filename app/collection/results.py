"""Keeping results/ true to the answers in the study's database, which change outside any command."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from datetime import timedelta
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from howfar.analysis.io.messages import UserError
from howfar.analysis.study import Study
from howfar.analysis.study.made_from import checksum
from howfar.analysis.study.result_inputs import Collected, Present
from howfar.analysis.study.stale_results import entries_for, then_removing_stale, writing_results
from howfar.app.store.location import has_database

P = ParamSpec("P")
T = TypeVar("T")


def collected(study: Study) -> Collected | None:
    """The visits in a study's database, as the inputs of its results. None if the database is out of reach."""
    if not has_database(study):
        return Collected()
    from howfar.app.store.copying import is_fetched_copy
    from howfar.app.store.database import database
    from howfar.app.store.progress import is_anyone_taking_part, visit_states

    patience = timedelta(minutes=study.settings.design.abandon_after_minutes)
    with suppress(UserError), database(study) as engine:
        real = visit_states(engine, "real")
        simulated = [] if any(each.was_tested for each in real) else visit_states(engine, "simulated")
        return Collected(
            consent={str(each.number): "withdrawn" if each.has_withdrawn else "given" for each in real},
            simulated=checksum(simulated) if simulated else "",
            real=checksum(real) if real else "",
            finishers=sum(each.has_finished and not each.has_withdrawn for each in real),
            is_under_way=not is_fetched_copy(engine) and is_anyone_taking_part(engine, patience),
        )
    return None


def present_of(study: Study) -> Present:
    """A study's inputs as they are now, its database included."""
    return Present(study, collected)


def about_to_write(study: Study, *names: str) -> AbstractContextManager[None]:
    """Note what these results will be made from. Call it before reading answers, and write in the block it gives."""
    present = present_of(study)
    return writing_results(present, entries_for(present, names))


def changing_inputs(study: Study) -> AbstractContextManager[None]:
    """A block that may change a study. When it ends, every result that is no longer current is removed."""
    return then_removing_stale(study, collected)


def leaving_no_stale_results(work: Callable[Concatenate[Study, P], T]) -> Callable[Concatenate[Study, P], T]:
    """Decorate the function of a command that changes a study, so that it runs within `changing_inputs`."""

    @wraps(work)
    def working(study: Study, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with changing_inputs(study):
            return work(study, *args, **kwargs)

    return working
