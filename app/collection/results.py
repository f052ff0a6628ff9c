"""Keeping results/ true to the answers in the study's database, which change outside any command."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from howfar.analysis.io.messages import UserError
from howfar.analysis.study import Study
from howfar.analysis.study.made_from import checksum
from howfar.analysis.study.result_inputs import Collected, Present
from howfar.analysis.study.stale_results import entries_for, remove_stale, writing_results
from howfar.app.store.location import has_database

P = ParamSpec("P")
T = TypeVar("T")
SETTLED = "simulated or fetched visits"


def collected(study: Study) -> Collected | None:
    """The visits in a study's database, as the inputs of its results. None if the database is out of reach.

    On a study's own server, each real visit is an input of its own, which changes only if the person takes back their
    answers or is removed. So a report survives the arrival of more people. Simulated people and a fetched copy change
    only by a command, and there any change counts.
    """
    if not has_database(study):
        return Collected(inputs={SETTLED: checksum([])})
    from howfar.app.store.copying import is_fetched_copy
    from howfar.app.store.database import database
    from howfar.app.store.progress import visit_states

    with suppress(UserError), database(study) as engine:
        real, simulated = visit_states(engine, "real"), visit_states(engine, "simulated")
        live, settled = ([], real) if is_fetched_copy(engine) else (real, [])
        if not any(each.was_tested for each in real):  # or else the simulated people are displaced
            settled = settled + simulated
        inputs = {str(each.number): "withdrawn" if each.has_withdrawn else "stands" for each in live}
        return Collected(
            inputs=inputs | {SETTLED: checksum(settled)},
            finishers=sum(each.has_finished and not each.has_withdrawn for each in live),
        )
    return None


def present_of(study: Study) -> Present:
    """A study's inputs as they are now, its database included."""
    return Present(study, collected)


def about_to_write(study: Study, *names: str) -> AbstractContextManager[None]:
    """Note what these results will be made from. Call it before reading answers, and write in the block it gives."""
    present = present_of(study)
    return writing_results(present, entries_for(present, names))


def remove_stale_results(study: Study) -> None:
    """Remove every result that is no longer current, and say so."""
    remove_stale(study, collected)


def leaving_no_stale_results(work: Callable[Concatenate[Study, P], T]) -> Callable[Concatenate[Study, P], T]:
    """Decorate the function of a command that changes a study, so that it ends with `remove_stale_results`."""

    @wraps(work)
    def working(study: Study, /, *args: P.args, **kwargs: P.kwargs) -> T:
        outcome = work(study, *args, **kwargs)
        remove_stale_results(study)
        return outcome

    return working
