"""`howfar power`: the raters and images that a study needs, projected from its pilot, and what they would cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from howfar.analysis.analyses.experiment import Experiment, score_experiment
from howfar.analysis.analyses.results import Results
from howfar.analysis.io.csv import write_csv
from howfar.analysis.people.answers import Answers
from howfar.analysis.simulation.observers import simulated_answers
from howfar.analysis.study import Study, with_lock
from howfar.analysis.study.results_folder import POWER
from howfar.analysis.study.settings import Averaging
from howfar.app.collection.answers import all_answers
from howfar.app.planning.budget import Plan
from howfar.app.planning.contrasts import ContrastOption, contrast_options, save_contrasts
from howfar.app.planning.figure import write_power_figure
from howfar.app.planning.projection import Projection, raters_for, reliability_by_reference

RATER_COUNTS = (4, 10, 20, 40)
SIMULATED_RATERS = 20


class ReferenceOption(NamedTuple):
    """The raters, people and cost needed for the target reliability, under one way of averaging people's answers."""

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
    """The sizes and costs projected from a pilot. An option's `people` are all paid, and its `cents` include fees."""

    pilot: Results
    projection: Projection
    reliability: float
    """The reliability wanted of the human reference, which is people's average answer at each point."""
    images: int
    current: ReferenceOption
    """The option for the way of averaging that the study uses, its setting analysis.reference."""
    references: list[ReferenceOption]
    unreliable_references: list[Averaging]
    """The ways of averaging under which the pilot does not show that raters err alike."""
    designs: list[DesignOption]

    @classmethod
    def of(cls, study: Study, pilot: Results, projection: Projection, reliability: float, excluded: float) -> Self:
        """Size and price the options, allowing for the share of people whom the screening will exclude."""
        images = study.stimuli.points["image"].nunique()

        def priced(images: int, raters: int) -> tuple[int, int]:
            plan = Plan(study, images, raters, excluded)
            return plan.people_paid, plan.cents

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


class Power(NamedTuple):
    """What `power` found, and the files that it wrote."""

    size: SampleSize
    contrasts: list[ContrastOption]
    written: list[Path]


@with_lock("power")
def power(
    study: Study,
    *,
    reliability: float = 0.9,
    models: tuple[str, str] | None = None,
    difference: float | None = None,
    effects: Mapping[str, str] | None = None,
    simulated: bool = False,
    excluded: float = 0.15,
) -> Power:
    """Work out how many raters and images are needed, and write the tables and the figure to results/power/.

    It plans for a reference of this `reliability`, to find a `difference` in similarity between two `models`, and to
    find treatments' `effects` of given sizes, such as {"compression": "0.05"}. docs/planning.md has the defaults.
    """
    pilot = score_pilot(study, simulated)
    contrasts = contrast_options(pilot, effects or {}, excluded)
    projection = Projection.of(pilot.control.aligned, models, difference)
    size = SampleSize.of(study, pilot.control, projection, reliability, excluded)
    save_contrasts(study, contrasts)
    return Power(size, contrasts, size.save())


def score_pilot(study: Study, simulated: bool) -> Experiment:
    """Score the answers so far. Simulated observers stand in if `simulated` is set, or if nobody has finished."""
    answers = all_answers(study)
    if simulated or answers.finished.empty:
        design = study.settings.design.model_copy(update={"raters_per_image": SIMULATED_RATERS})
        seed, treatments = study.settings.analysis.seed, [each.name for each in study.settings.treatments]
        made_up = simulated_answers(study.stimuli.points, design, study.limits, seed, treatments)
        answers = Answers(made_up, simulated=True)
    return score_experiment(study, answers)
