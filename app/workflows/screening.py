"""Looking at the people alone: what `howfar screen` and `howfar trials` do."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from howfar.analysis.people.further_columns import require_columns, unasked
from howfar.analysis.people.screened import People, screen_treatments
from howfar.analysis.people.sources import stored_columns
from howfar.analysis.people.trials import save_trials, trials_table
from howfar.analysis.study import Study, with_lock
from howfar.app.collection.answers import all_answers
from howfar.app.collection.results import about_to_write


class Screened(NamedTuple):
    """What `screen` found, and the files that it wrote."""

    by_treatment: dict[str, People]
    replacements: str
    """Sentences on the excluded people whose images were given to newcomers. Empty if there were none."""
    written: list[Path]


class Trials(NamedTuple):
    """The table in trials.csv, and the paths of that file and its codebook."""

    table: pd.DataFrame
    written: list[Path]
    columns_left_out: list[str]


@with_lock("screen")
def screen(study: Study) -> Screened:
    """Decide whose answers count and write the human reference. Newcomers get the images of those who are excluded."""
    from howfar.app.collection.replacement import replace_excluded  # it loads the database's libraries

    writing = about_to_write(study, "screening")
    screened = screen_treatments(study, all_answers(study))
    with writing:
        written = [path for people in screened.values() for path in people.save()]
    return Screened(screened, replace_excluded(screened), written)


@with_lock("trials")
def trials(study: Study, keep: Collection[str] = ()) -> Trials:
    """Write one table of every answer by everyone, kept or not, and its codebook.

    `keep` names imported columns to write out, of those that an earlier version stored without being asked to.
    """
    require_columns(keep, stored := stored_columns(study), study.responses_folder)
    writing = about_to_write(study, "trials")
    table = trials_table(study, all_answers(study, every_column=True, keep=keep))
    left_out = [name for name in unasked(stored, study.settings) if name not in table]
    with writing:
        return Trials(table, save_trials(study, table), left_out)
