"""`howfar forget`: removing one person from a study."""

from contextlib import ExitStack

from howfar.analysis.io.messages import UserError
from howfar.analysis.io.progress import working
from howfar.analysis.people.forgetting import files_with, remove_participant
from howfar.analysis.study import Study, with_lock
from howfar.analysis.study.results_folder import remove_results
from howfar.analysis.study.settings import drop_exclusions
from howfar.app.store import ledger
from howfar.app.store.collected import NAME_PREFIX, participant_name
from howfar.app.store.copying import erase_visit, find_visits
from howfar.app.store.database import database
from howfar.app.store.location import has_database


@with_lock("forget")
@working("Removing them")
def forget(study: Study, name: str) -> list[str]:
    """Remove a person's data from the study, and return what was done.

    `name` is the id in their link, their name in results, or their id in an imported table.
    """
    study.require_open()
    with ExitStack() as stack:
        engine = stack.enter_context(database(study)) if has_database(study) else None
        visits, files = find_visits(engine, name) if engine else set(), files_with(study, name)
        if len(visits) + bool(files) != 1:
            problem = (
                "is more than one person; use the name that the dashboard shows"
                if visits or files
                else "is not in the study"
            )
            raise UserError(f"{name} {problem}. Nothing was removed.")
        # Remove the results first, so that if this is interrupted, a second run can still find the person.
        done, names = [], {participant_name(kind, visit) for visit in visits for kind in NAME_PREFIX}
        if remove_results(study):
            done.append(f"Removed {study.results_folder}'s files, which were computed with them.")
        for path in files:
            names |= remove_participant(study, path, name)
            done.append(f"Removed their rows from {path}.")
        if engine and visits:
            unpaid = ledger.unrewarded_submission(engine, visit := visits.pop())
            erase_visit(engine, visit)
            done.append("Removed their visit, id and answers from the database.")
            if unpaid:
                done.append(
                    "They finished, and the ledger shows no reward yet. `review` no longer knows them, so pay them "
                    f"with `howfar recruit review {study.folder} --approve {unpaid}`."
                )
    if named := names & set(study.settings.screening.exclude):
        drop_exclusions(study.folder / "study.toml", named)
        done.append("Removed them from screening.exclude in study.toml.")
    return done
