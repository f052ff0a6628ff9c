"""`howfar power`: the raters and images that a study needs, projected from its pilot, and what they would cost."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from howfar.analysis.humans.answers import Answers
from howfar.analysis.humans.simulated_observers import simulated_answers
from howfar.analysis.io.csv import write_csv
from howfar.analysis.report.figures.power import write_power_figure
from howfar.analysis.scoring.power import Projection, raters_for, reliability_by_reference
from howfar.analysis.scoring.result_files import POWER
from howfar.analysis.scoring.results import Results, score_study
from howfar.analysis.study import Study
from howfar.analysis.study.settings import Averaging
from howfar.app.collection.answers import all_answers
from howfar.app.recruitment.costs import Terms, people_to_pay

RATER_COUNTS = (4, 10, 20, 40)
SIMULATED_RATERS = 20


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
            people = people_to_pay(images, design, excluded)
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
        folder = self.pilot.people.study.results_folder / POWER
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
            currency=people.study.settings.recruit.paid_in,
            simulated=people.answers.simulated,
        )


def score_pilot(study: Study, simulated: bool) -> Results:
    """Score the answers so far, or simulated observers' if that is asked for or nobody has finished."""
    answers = all_answers(study)
    if simulated or answers.finished.empty:
        design = study.settings.design.model_copy(update={"raters_per_image": SIMULATED_RATERS})
        made_up = simulated_answers(study.stimuli.points, design, study.limits, study.settings.analysis.seed)
        answers = Answers(made_up, simulated=True)
    return score_study(study, answers)
