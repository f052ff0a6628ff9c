"""The circumstances in which each person answered: their unit, their input method, their display and their replies."""

import numpy as np
import pandas as pd

from howfar.analysis.people.trial_columns import REPLY
from howfar.analysis.study.settings import Question, Settings

MIN_PEOPLE = 5
"""No figure about a smaller group is reported, because it could single out a person."""
MM_PER_INCH = 25.4
HABITS = ["typed_unit", "method"]
DISPLAY = ["card", "blind_spot", "viewing_distance_cm", "px_per_mm", "screen_width_px", "screen_height_px"]
TRIAL_NUMBERS = ["trial", "imported_trial", "trial_index", "trial_number"]
"""The columns that may number a person's trials: howfar's own, and then those that imported tables bring."""


def reply_columns(settings: Settings) -> dict[str, Question]:
    """Each multiple-choice question, by its column in the table of answers. Free text has no column."""
    return {REPLY + each.name.lower(): each for each in settings.questions if each.choices}


def circumstance_columns(settings: Settings) -> list[str]:
    """The columns of the table of answers that the methods and the moderators read, and the scores do not."""
    return [*HABITS, *DISPLAY, *TRIAL_NUMBERS, *reply_columns(settings)]


def circumstances(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A row for each person in a table of answers. Whatever was not recorded, or was only assumed, is missing.

    `typed_unit` and `method` are those of most of their answers. `viewing_distance_cm` and `screen_in`, the display's
    diagonal in inches, are medians of their measurements. There is also each of the `reply_columns`.
    """
    replies = reply_columns(settings)
    found = {name: _usual(rows, name) for name in rows.columns.intersection([*HABITS, *replies])}
    for name in found.keys() & replies.keys():
        found[name] = found[name].where(found[name].isin(replies[name].choices))
    displays = (
        rows.filter(["participant", *DISPLAY]).drop_duplicates().set_index("participant").reindex(columns=DISPLAY)
    )
    distance, density, width, height = (pd.to_numeric(displays[name], errors="coerce") for name in DISPLAY[2:])
    has_card = displays["card"] == "True"  # without one, the size of a pixel is assumed, and so is all that follows
    measured = {
        "viewing_distance_cm": distance.where(has_card & (displays["blind_spot"] == "measured")),
        "screen_in": (np.hypot(width, height) / density / MM_PER_INCH).where(has_card),
    }
    people = pd.DataFrame(measured).groupby("participant").median()
    return people.assign(**found).reindex(columns=[*measured, *HABITS, *replies])


def trial_numbers(rows: pd.DataFrame) -> "pd.Series[float]":
    """The number of each answer's trial, or NaN where it is not known."""
    numbers = pd.Series(np.nan, rows.index)
    for name in filter(rows.__contains__, TRIAL_NUMBERS):
        numbers = numbers.fillna(pd.to_numeric(rows[name], errors="coerce"))
    return numbers


def _usual(rows: pd.DataFrame, column: str) -> "pd.Series[str]":
    """Each person's most frequent value in a column, empty cells aside."""
    counts = rows.groupby(["participant", column]).size().drop("", level=column, errors="ignore")
    most_first = counts.sort_values(ascending=False, kind="stable").index.to_frame(index=False)
    return most_first.drop_duplicates("participant").set_index("participant")[column]
