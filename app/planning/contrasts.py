"""How many images it takes to find a treatment's difference from the control, projected from a pilot."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from howfar.analysis.analyses.experiment import Experiment
from howfar.analysis.analyses.treatments import MEASURES
from howfar.analysis.io.csv import write_csv
from howfar.analysis.io.messages import UserError
from howfar.analysis.study import Study
from howfar.analysis.study.results_folder import POWER
from howfar.app.planning.budget import Plan

# A test has 80% power for a difference that is this many times the half-width of its 95% interval.
MARGINS_FOR_POWER = (1.96 + 0.8416) / 1.96
MIN_IMAGES = 10


class ContrastOption(NamedTuple):
    """What it takes to find one treatment's difference from the control, in one measure."""

    treatment: str
    measure: str
    detectable: float
    """The smallest difference that a study of the pilot's size finds with 80% power."""
    difference: float
    images: int
    people: int
    cents: int


def contrast_options(pilot: Experiment, sizes: Mapping[str, str], excluded: float) -> list[ContrastOption]:
    """Work out the images, people and cost needed to find each treatment's difference from the control.

    `sizes` gives the differences to plan for, such as {"compression": "0.05"}. If it is empty, the pilot's own
    differences are used. The number of raters for each image stays as in the pilot, so people grow in step with images,
    and the variance falls in proportion.
    """
    wanted = {measure: _size_of(measure, typed) for measure, typed in sizes.items()}
    if pilot.treatments is None:
        if wanted:
            raise UserError("--effect is for a study with [[treatments]].")
        return []
    study, points = pilot.control.people.view.study, pilot.control.people.reference.points
    raters = math.ceil(points["raters"].median())
    options = []
    for _, row in pilot.treatments.dropna(subset="q").iterrows():
        detectable = MARGINS_FOR_POWER * (row["difference_high"] - row["difference_low"]) / 2
        if size := wanted.get(row["measure"], 0) if wanted else abs(row["difference"]):
            images = max(MIN_IMAGES, math.ceil(points["image"].nunique() * (detectable / size) ** 2))
            plan, contrast = Plan(study, images, raters, excluded), (row["treatment"], row["measure"])
            options.append(ContrastOption(*contrast, detectable, size, images, plan.people_paid, plan.cents))
    return options


def save_contrasts(study: Study, options: list[ContrastOption]) -> None:
    """Write the options to results/power/treatments.csv, if there are any."""
    if options:
        table = pd.DataFrame(options, columns=list(ContrastOption._fields))
        priced = table.drop(columns="cents").assign(cost=table["cents"] / 100, currency=study.settings.recruit.paid_in)
        write_csv(study.results_folder / POWER / "treatments.csv", priced)


def _size_of(measure: str, typed: str) -> float:
    size = abs(float(pd.to_numeric(typed, errors="coerce")))
    if measure not in MEASURES or not 1e-6 <= size < math.inf:
        raise UserError(f"--effect {measure}={typed} should be one of {', '.join(MEASURES)}, with a size such as 0.05.")
    return size
