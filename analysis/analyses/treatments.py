"""treatments.csv: how each treatment (experimental manipulation) changes people's answers.

docs/treatments.md defines its measures.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from howfar.analysis.analyses.hypothesis import PrimaryTest
from howfar.analysis.io.cores import once, side_by_side
from howfar.analysis.measures.conditions import PEOPLE, human_estimator
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.fence_error import fence_variances
from howfar.analysis.measures.own_answers import MEASURES, in_logs
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.people.reference import build_reference
from howfar.analysis.people.screened import People
from howfar.analysis.stats.clustered import Estimate
from howfar.analysis.stats.multiplicity import q_values
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study.settings import Fence

SPLITS = 200
LEVEL = ["value", "low", "high"]
DIFFERENCE = ["difference", "difference_low", "difference_high"]
RATIO = ["ratio", "ratio_low", "ratio_high"]
COLUMNS = ["treatment", "measure", *LEVEL, *DIFFERENCE, "q", *RATIO, "p", "primary", "people"]

Test = tuple[str, str]
"""A treatment and a measure."""


class Contrasts:
    """The kept people's own answers under each treatment, compared with those under the first, the control.

    With a `fence`, the people are those whom it would keep, in place of the study's own fence.
    """

    def __init__(self, by_treatment: Mapping[str, People], fence: Fence | None = None) -> None:
        self.control, *self.others = by_treatment
        self.kept = {name: people.screening.kept_by(fence) for name, people in by_treatment.items()}
        self.answers = {name: in_logs(self.kept[name], each.view.stimuli.points) for name, each in by_treatment.items()}
        self._from_fences = {name: fence_variances(people, fence) for name, people in by_treatment.items()}
        view = by_treatment[self.control].view
        # There is one primary test, on all the images. A part of them would give a second verdict to choose from.
        self._hypothesis = hypothesis = None if view.part else view.study.settings.hypothesis
        self._primary = (hypothesis.treatment, hypothesis.measure) if hypothesis else ("", "")

    def estimate(self, treatment: str, measure: str) -> Estimate:
        """One treatment's difference from the control. For scale and noise, it is the logarithm of a ratio."""
        estimate = MEASURES[measure].contrast(self.answers[treatment], self.answers[self.control])
        return estimate.less_sure(sum(self._from_fences[name].get(measure, 0) for name in (treatment, self.control)))

    def level(self, treatment: str, measure: str) -> Estimate:
        """A measure under one treatment. For scale and noise, it is a logarithm."""
        return MEASURES[measure].level(self.answers[treatment]).less_sure(self._from_fences[treatment].get(measure, 0))

    @once
    def estimates(self) -> dict[Test, Estimate]:
        """Every treatment's difference from the control, in every measure."""
        tests = [(treatment, measure) for treatment in self.others for measure in MEASURES]
        found = side_by_side([partial(self.estimate, *test) for test in tests], "Comparing treatments")
        return dict(zip(tests, found, strict=True))

    @property
    def primary_test(self) -> PrimaryTest | None:
        """The test of the study's hypothesis, if it declares one. It is undecided until its treatment has answers."""
        if self._hypothesis is None:
            return None
        return PrimaryTest(self._hypothesis, self.estimates.get(self._primary, Estimate()))

    @once
    def table(self) -> pd.DataFrame:
        """A row for each treatment and measure. The tests are corrected together, except for the primary one."""
        rows = []
        for measure, method in MEASURES.items():
            levels = {name: method.shown(self.level(name, measure)) for name in self.answers}
            for name, level in levels.items():
                estimate = self.estimates.get((name, measure), Estimate())
                row = {"treatment": name, "measure": measure, "people": self.kept[name]["participant"].nunique()}
                change = np.array(method.shown(estimate))
                if method.is_ratio:
                    row |= dict(zip(RATIO, change, strict=True))
                    change = levels[self.control][0] * (change - 1)
                row |= dict(zip([*LEVEL, *DIFFERENCE], [*level, *change], strict=True))
                rows.append(row | {"p": estimate.p, "primary": (name, measure) == self._primary})
        table = pd.DataFrame(rows).reindex(columns=COLUMNS)
        return table.assign(
            q=table["p"].where(table["primary"], q_values(table["p"].mask(table["primary"]).to_numpy()))
        )


def treatment_table(by_treatment: Mapping[str, People], contrasts: Contrasts) -> pd.DataFrame:
    """treatments.csv: the tests, and then the descriptions, of each treatment in turn."""
    table = pd.concat([contrasts.table, _descriptions(by_treatment)]).reindex(columns=COLUMNS)
    order = np.argsort(pd.Index(list(by_treatment)).get_indexer(pd.Index(table["treatment"])), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _descriptions(by_treatment: Mapping[str, People]) -> pd.DataFrame:
    """The aligned RMSE and split-half agreement of the crowd's average answer, which are not tested.

    Both improve with more raters, so every treatment has equal numbers here.
    """
    rows = []
    for name, kept in with_equal_raters(by_treatment).items():
        view = by_treatment[name].view
        analysis = view.study.settings.analysis
        reference = build_reference(kept, view.stimuli.points, analysis.reference, described=False)
        figures = np.full((2, 3), np.nan)
        if len(reference.points):
            fewer = analysis.model_copy(update={"splits": min(analysis.splits, SPLITS)})
            halves = SplitHalves(reference, view.study.settings.design.distance, fewer)
            crowd = Estimators(halves, {}, [human_estimator(halves.arrangement, simulated=False)], "aligned")
            rmse, agreement = crowd.rmse, crowd.similarity
            both = [[rmse.value, *rmse.positive_interval], [agreement.value, *agreement.correlation_interval]]
            figures = np.array(both)[..., PEOPLE]
        people = kept["participant"].nunique()
        rows += [(name, measure, *own, people) for measure, own in zip(("rmse_m", "agreement"), figures, strict=True)]
    table = pd.DataFrame(rows, columns=["treatment", "measure", *LEVEL, "people"])
    control = table["treatment"] == table["treatment"].iloc[0]
    base = table["measure"].map(table[control].set_index("measure")["value"])
    return table.assign(difference=(table["value"] - base).mask(control), primary=False)


def with_equal_raters(by_treatment: Mapping[str, People]) -> dict[str, pd.DataFrame]:
    """The kept answers, less random raters, so that an image has as many under each treatment that showed it."""
    kept = {name: people.screening.kept for name, people in by_treatment.items()}
    seats = pd.concat(rows[["image", "participant"]].drop_duplicates().assign(of=name) for name, rows in kept.items())
    person, names = pd.factorize(seats["participant"], sort=True)
    # People keep one place in the queue for all images, so that those who stay give all their answers where they can.
    seed = next(iter(by_treatment.values())).view.study.settings.analysis.seed
    seats = seats.iloc[np.argsort(generator(seed, "equal raters").permutation(len(names))[person], kind="stable")]
    fewest = seats.groupby(["image", "of"]).size().groupby("image").min()
    seats = seats[seats.groupby(["image", "of"]).cumcount().to_numpy() < seats["image"].map(fewest).to_numpy()]
    return {name: rows.merge(seats.loc[seats["of"] == name, ["image", "participant"]]) for name, rows in kept.items()}
