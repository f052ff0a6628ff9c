"""Numbers and counts in words, for the terminal and the report alike."""

from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.io.messages import first_few
from howfar.analysis.models.predictions import Prediction
from howfar.analysis.people.screened import People
from howfar.analysis.study import View

AVERAGES = {"mean": "mean answer", "median": "median answer", "scaled": "mean of scaled answers"}
PART_NAMES = {"train": "the training part", "test": "the test part"}


def number(value: float, decimals: int = 3) -> str:
    """A number to fixed decimals, never as a negative zero, or a dash if it is undefined."""
    return f"{value:z.{decimals}f}" if np.isfinite(value) else "–"


def probability(value: float, name: str = "p") -> str:
    """A p or q as it is reported: "p = 0.012", or "p < 0.001"."""
    return f"{name} < 0.001" if value < 0.001 else f"{name} = {number(value)}"


def interval(low: float, high: float, decimals: int = 2) -> str:
    """An interval as "0.12 to 0.34", or a dash if it is undefined."""
    return f"{number(low, decimals)} to {number(high, decimals)}" if np.isfinite(low) else "–"


def label(row: "pd.Series[Any]") -> str:
    """The name to show for a row of scores. It says so if the row is simulated, or a model trained on people."""
    name = str(row["model"])
    name = f"{name} (simulated)" if row["simulated"] and "simulated" not in name else name
    return f"{name} (trained on people)" if row.get("trained_on_people") else name


def which_images(view: View) -> str:
    """What to call a view's images, such as "the test part" or "a subset". Empty if the view has all the images."""
    if view.images is None:
        return ""
    return PART_NAMES.get(view.part, "a subset")


def who(people: People) -> str:
    """What to call the participants: "people", or "simulated people"."""
    return "simulated people" if people.answers.simulated else "people"


def about_trained(models: list[Prediction]) -> str:
    """A sentence naming the models that are ranked on the test part only, as they were trained on people's answers."""
    return f"Ranked on the test part only, as trained on these people: {first_few(each.model for each in models)}."
