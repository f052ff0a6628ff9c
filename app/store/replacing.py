"""Freeing the assignments of excluded people for newcomers, within a cap on the number of replacements."""

from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Engine, select, update

from howfar.app.store.database import lock_study, now, writing
from howfar.app.store.enrolment import FINISHED_OR_ACTIVE
from howfar.app.store.raters import coverage
from howfar.app.store.tables import Coverage, Visit, VisitKind


class Replacing(NamedTuple):
    """How many excluded people's assignments were newly freed, wait for the cap, or were given back."""

    freed: int
    waiting: int
    restored: int


def release_excluded(
    engine: Engine,
    kind: VisitKind,
    visit_ids: Sequence[int],
    cap: int,
    still_needed: Callable[[Coverage], int],
    abandon_after: timedelta,
) -> Replacing:
    """Free these finishers' assignments in turn, as far as the cap allows, and give back others that exclusion freed.

    The cap counts everyone who is freed now. It also counts those who got their assignments back after a newcomer had
    replaced them, or else a fence that moves to and fro would buy another replacement each time. Their number is how
    many of the restored people the study could do without. `still_needed` says how many more people a coverage needs.
    """
    with writing(engine) as connection:
        lock_study(connection)
        finished = Visit.finished_at.is_not(None)
        finishers = select(Visit.id).where(Visit.kind == kind, finished)

        def needed_without(visits: Collection[int]) -> int:
            holding = FINISHED_OR_ACTIVE & Visit.id.not_in(visits)
            return still_needed(coverage(connection, kind, holding, since=now() - abandon_after))

        freed = set(connection.scalars(finishers.where(Visit.released == "excluded")))
        restored = freed - set(visit_ids)
        restoring = update(Visit).where(Visit.id.in_(restored)).filter_by(released="excluded")
        connection.execute(restoring.values(released=None, was_restored=True))

        holding = set(connection.scalars(finishers.filter_by(released=None)))
        ever_restored = set(connection.scalars(finishers.filter_by(released=None, was_restored=True)))
        waiting, needed = [visit for visit in visit_ids if visit in holding], needed_without([])
        replaced_already = len(ever_restored) - (needed_without(ever_restored) - needed)
        room = cap - len(freed - restored) - replaced_already

        chosen: list[int] = []
        for visit in waiting:  # someone who is excluded again, and has been replaced already, costs nothing
            if visit in ever_restored and needed_without([*chosen, visit]) == needed:
                chosen.append(visit)
        chosen += [visit for visit in waiting if visit not in chosen][: max(0, room)]
        freeing = update(Visit).where(Visit.id.in_(chosen)).filter_by(released=None)
        connection.execute(freeing.values(released="excluded"))
        return Replacing(len(chosen), len(waiting) - len(chosen), len(restored))
