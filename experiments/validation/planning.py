"""Whether a study that `power` plans for a hypothesis has 80% power, by the verdict that the report would give."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from howfar.analysis.analyses.hypothesis import as_tested
from howfar.analysis.analyses.treatments import Contrasts
from howfar.analysis.people.answers import Answers
from howfar.analysis.people.screened import screen_treatments
from howfar.analysis.simulation.effects import Effect
from howfar.analysis.simulation.observers import simulated_answers
from howfar.analysis.stats.reversal import ALPHA
from howfar.analysis.study import Study
from howfar.analysis.study.stimuli import Manifest, Stimuli
from howfar.app.planning.forecast import Forecast, simulated_forecast
from howfar.app.planning.projection import POWER
from howfar.experiments.simulated import street_points
from howfar.experiments.validation.common import Finding, Rng

PILOT_IMAGES = 24
RATERS, RECRUITED = 10, 12  # for each image: those that are planned for, and with the 15% that screening will exclude
TOLERANCE = 0.07


class Aim(NamedTuple):
    """A hypothesis to plan for, and whether the plan rests on a pilot's answers."""

    assignment: str
    measure: str
    size: float
    from_pilot: bool = False


AIMS = [
    *(Aim("within", *each) for each in (("scale", 0.05), ("compression", 0.05), ("noise", 0.08))),
    *(Aim("between", *each) for each in (("scale", 0.35), ("compression", 0.2), ("noise", 0.3))),
    *(Aim(*each, from_pilot=True) for each in (("within", "scale", 0.05), ("between", "compression", 0.2))),
]


def planned_power(aim: Aim, studies: int, rng: Rng) -> Iterator[Finding]:
    """Plan a study, and run it many times, with new points and simulated people. Each has its own pilot, if any."""
    size, sizes, found = as_tested(aim.measure, aim.size), [], []
    with tempfile.TemporaryDirectory() as scratch:
        start = _study(Path(scratch, "start"), aim, PILOT_IMAGES, rng)
        forecast = None if aim.from_pilot else simulated_forecast(start, aim.measure, size)
        for number in range(studies):
            if aim.from_pilot:
                forecast = Forecast.of(start, _run(start, aim, rng), "changed", aim.measure)
            if not (images := forecast and forecast.images_for(size, RATERS, ALPHA)):
                raise RuntimeError(f"There is no plan for {aim}.")
            test = _run(_study(Path(scratch, str(number)), aim, images, rng), aim, rng).primary_test
            sizes.append(images)
            found.append(test is not None and test.verdict == "effect")
    basis = "a pilot" if aim.from_pilot else "no pilot"
    what = f"{aim.measure} of {aim.size}, {aim.assignment} people, from {basis} ({np.median(sizes):.0f} images)"
    yield Finding(f"power of a study planned for {what}", np.mean(found), POWER - TOLERANCE, POWER + TOLERANCE)


def _study(folder: Path, aim: Aim, images: int, rng: Rng) -> Study:
    settings = {
        "treatments": '[{name = "plain"}, {name = "changed"}]',
        "design.treatment_assignment": aim.assignment,
        "design.raters_per_image": str(RATERS),
        "scale.min_m": "1",
        "scale.max_m": "250",
        "hypothesis.treatment": "changed",
        "hypothesis.measure": aim.measure,
        "hypothesis.smallest_effect": str(aim.size),
    }
    study = Study.create(folder, changes=settings)
    Stimuli(study.stimuli_folder, street_points(images, rng), Manifest(distance="depth", layout="simulated")).write()
    return study


def _run(study: Study, aim: Aim, rng: Rng) -> Contrasts:
    effect = Effect(**{aim.measure: aim.size if aim.measure == "compression" else 1 + aim.size})
    design, seed = study.settings.design.model_copy(update={"raters_per_image": RECRUITED}), int(rng.integers(2**31))
    rows = simulated_answers(
        study.stimuli.points, design, study.limits, seed, ["plain", "changed"], {"changed": effect}
    )
    return Contrasts(screen_treatments(study, Answers(rows, simulated=True)))
