"""`howfar power`: the raters and images that a study needs, projected from its pilot, and what they would cost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from howfar.analysis.analyses.experiment import Experiment, score_experiment
from howfar.analysis.analyses.results import Results
from howfar.analysis.analyses.treatments import MEASURES
from howfar.analysis.io.csv import write_csv
from howfar.analysis.io.messages import UserError
from howfar.analysis.people.answers import Answers
from howfar.analysis.simulation.observers import simulated_answers
from howfar.analysis.study import Study
from howfar.analysis.study.results_folder import POWER
from howfar.analysis.study.settings import Averaging
from howfar.app.collection.answers import all_answers
from howfar.app.planning.figure import write_power_figure
from howfar.app.planning.projection import Projection, raters_for, reliability_by_reference
from howfar.app.recruitment.costs import Terms, people_to_pay

RATER_COUNTS = (4, 10, 20, 40)
SIMULATED_RATERS = 20
MARGINS_FOR_POWER = (1.96 + 0.8416) / 1.96  # a difference of this many 95% margins is found four times in five
MIN_IMAGES = 10


class ReferenceOption(NamedTuple):
    """What the target reliability takes on the study's images, under one way of averaging people's answers."""

    reference: str
    one_rater: float
    raters: int
    people: int
    cents: int


class DesignOption(NamedTuple):
    """What it takes to tell two models apart, with one number of raters for each image."""

    raters: int
    reliability: float
    images: int
    images_low: int
    images_high: int
    people: int
    cents: int


@dataclass(frozen=True)
class SampleSize:
    """The sizes and costs that a pilot points to. `people` are those to pay, and `cents` include fees."""

    pilot: Results
    projection: Projection
    reliability: float
    """The target for the human reference."""
    images: int
    current: ReferenceOption
    """The option for the study's own analysis.reference."""
    references: list[ReferenceOption]
    unreliable_references: list[Averaging]
    """The ways of averaging under which the pilot does not show that raters err alike."""
    designs: list[DesignOption]

    @classmethod
    def of(cls, study: Study, pilot: Results, projection: Projection, reliability: float, excluded: float) -> Self:
        """Size and price the options, allowing for the share of people whom the screening will exclude."""
        images = study.stimuli.points["image"].nunique()

        def priced(images: int, raters: int) -> tuple[int, int]:
            design = study.settings.design.model_copy(update={"raters_per_image": raters})
            people = people_to_pay(images, design, excluded, len(study.settings.all_treatments))
            return people, Terms.of(study, images).cost(people)

        def reference_option(method: str, one_rater: float) -> ReferenceOption:
            raters = raters_for(reliability, one_rater)
            return ReferenceOption(method, one_rater, raters, *priced(images, raters))

        def design_option(raters: int) -> DesignOption:
            size, reached = projection.images_for(raters), float(projection.reliability(raters))
            return DesignOption(raters, reached, size, *projection.images_range(raters), *priced(size, raters))

        current = reference_option(study.settings.analysis.reference, projection.one_rater)
        by_reference = reliability_by_reference(pilot.people)
        references = [reference_option(method, r) for method, r in by_reference.items() if r > 0]
        unreliable = sorted(method for method, r in by_reference.items() if not r > 0)
        designs = [design_option(raters) for raters in sorted({*RATER_COUNTS, current.raters})]
        return cls(pilot, projection, reliability, images, current, references, unreliable, designs)

    def save(self) -> list[Path]:
        """Write both tables and the figure to results/power/, and return the files there."""
        folder = self.pilot.people.view.results_folder / POWER
        designs = self._table(pd.DataFrame(self.designs, columns=list(DesignOption._fields)))
        references = self._table(pd.DataFrame(self.references, columns=list(ReferenceOption._fields)))
        write_csv(folder / "designs.csv", designs)
        write_csv(folder / "references.csv", references)
        write_power_figure(self.pilot, self.projection, designs, self.reliability, folder)
        return sorted(folder.iterdir())

    def _table(self, options: pd.DataFrame) -> pd.DataFrame:
        people = self.pilot.people
        return options.drop(columns="cents").assign(
            cost=options["cents"] / 100,
            currency=people.view.study.settings.recruit.paid_in,
            simulated=people.answers.simulated,
        )


def score_pilot(study: Study, simulated: bool) -> Experiment:
    """Score the answers so far, or simulated observers' if that is asked for or nobody has finished."""
    answers = all_answers(study)
    if simulated or answers.finished.empty:
        design = study.settings.design.model_copy(update={"raters_per_image": SIMULATED_RATERS})
        seed, treatments = study.settings.analysis.seed, [each.name for each in study.settings.treatments]
        made_up = simulated_answers(study.stimuli.points, design, study.limits, seed, treatments)
        answers = Answers(made_up, simulated=True)
    return score_experiment(study, answers)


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
    """Plan for these sizes of difference, by measure, or else for the pilot's own.

    Images and people grow together, with the raters for each image held, so the variance falls in proportion.
    """
    wanted = {measure: _size_of(measure, typed) for measure, typed in sizes.items()}
    if pilot.treatments is None:
        if wanted:
            raise UserError("--effect is for a study with [[treatments]].")
        return []
    study, points = pilot.control.people.view.study, pilot.control.people.reference.points
    raters = math.ceil(points["raters"].median())
    design, options = study.settings.design.model_copy(update={"raters_per_image": raters}), []
    for _, row in pilot.treatments.dropna(subset="q").iterrows():
        detectable = MARGINS_FOR_POWER * (row["difference_high"] - row["difference_low"]) / 2
        if size := wanted.get(row["measure"], 0) if wanted else abs(row["difference"]):
            images = max(MIN_IMAGES, math.ceil(points["image"].nunique() * (detectable / size) ** 2))
            people = people_to_pay(images, design, excluded, len(study.settings.treatments))
            cents = Terms.of(study, images).cost(people)
            options.append(ContrastOption(row["treatment"], row["measure"], detectable, size, images, people, cents))
    return options


def save_contrasts(study: Study, options: list[ContrastOption]) -> None:
    """Write results/power/treatments.csv, if there is anything to say."""
    if options:
        table = pd.DataFrame(options, columns=list(ContrastOption._fields))
        priced = table.drop(columns="cents").assign(cost=table["cents"] / 100, currency=study.settings.recruit.paid_in)
        write_csv(study.results_folder / POWER / "treatments.csv", priced)


def _size_of(measure: str, typed: str) -> float:
    size = abs(float(pd.to_numeric(typed, errors="coerce")))
    if measure not in MEASURES or not 1e-6 <= size < math.inf:
        raise UserError(f"--effect {measure}={typed} should be one of {', '.join(MEASURES)}, with a size such as 0.05.")
    return size
