"""Bringing in what was made elsewhere: what `howfar import responses` and `howfar import predictions` do."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from howfar.analysis.importing import responses
from howfar.analysis.importing.answer_files import Reading, read_answer_files
from howfar.analysis.importing.responses import Imported
from howfar.analysis.models.checks import Options
from howfar.analysis.models.importing import read_predictions, with_own_pictures
from howfar.analysis.models.saving import Saved, save_all
from howfar.analysis.study import Study, with_lock
from howfar.app.collection.answers import collected_rows, has_real_visits, removed_people
from howfar.app.collection.results import changing_inputs, leaving_no_stale_results


@with_lock("import responses")
def import_responses(
    study: Study,
    paths: Sequence[Path],
    reading: Reading | None = None,
    *,
    simulated: bool = False,
    dry_run: bool = False,
) -> Imported:
    """Add the answers in these tables, or in these folders of tables, to the study. A dry run writes nothing."""
    study.require_open()
    read = read_answer_files(study, paths, reading := reading or Reading())
    with nullcontext() if dry_run else changing_inputs(study):
        return responses.import_responses(
            study,
            read,
            reading,
            simulated=simulated,
            collected=collected_rows(study, every_column=read.is_trials_table),
            removed=removed_people(study),
            has_visitors=has_real_visits(study),
            dry_run=dry_run,
        )


@with_lock("import predictions")
@leaving_no_stale_results
def import_predictions(
    study: Study,
    path: Path,
    options: Options | None = None,
    *,
    treatment: str | None = None,
    renamed: dict[str, str] | None = None,
    pattern: str | None = None,
    split: Path | None = None,
) -> list[Saved]:
    """Add models' values to the study, from a table, a folder of maps or a stack of maps.

    `treatment` names the one whose pictures the models saw, if that was not the control. If any model is refused, none
    is saved.
    """
    view = with_own_pictures(study, treatment) if treatment else study.control
    options = replace(options or Options(trust_scale=False), treatment_chosen=bool(treatment))
    found = read_predictions(view, path, options, renamed, pattern, split)
    return save_all(view, found)
