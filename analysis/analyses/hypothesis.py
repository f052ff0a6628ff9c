"""The verdict on a study's primary test, which `[hypothesis]` in study.toml declares."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from howfar.analysis.measures.own_answers import MEASURES, Measure
from howfar.analysis.stats.clustered import Estimate
from howfar.analysis.stats.reversal import ALPHA
from howfar.analysis.study.settings import Hypothesis

Verdict = Literal["effect", "equivalence", "undecided"]
EQUIVALENCE_LEVEL = 1 - 2 * ALPHA  # this interval lies within the bounds exactly when two one-sided tests both succeed


def as_tested(measure: str, size: float) -> float:
    """The size of an effect on the scale of its test: a share of 0.05 is a ratio of 1.05, which is tested in logs."""
    return math.log1p(size) if MEASURES[measure].is_ratio else size


def as_stated(measure: str, size: float) -> float:
    """The reverse of `as_tested`."""
    return math.expm1(size) if MEASURES[measure].is_ratio else size


@dataclass(frozen=True)
class PrimaryTest:
    """A hypothesis, and the estimate of its treatment's difference from the control."""

    hypothesis: Hypothesis
    estimate: Estimate

    @property
    def measure(self) -> Measure:
        """The measure that it is about."""
        return MEASURES[self.hypothesis.measure]

    @property
    def verdict(self) -> Verdict:
        """ "equivalence" if the difference is shown to be under the smallest effect of interest (Schuirmann, 1987).

        Otherwise it is "effect" if the difference is shown not to be 0, and "undecided" if neither is shown.
        """
        low, high = self.estimate.interval(EQUIVALENCE_LEVEL)
        bound = as_tested(self.hypothesis.measure, self.hypothesis.smallest_effect)
        if -bound < low and high < bound:
            return "equivalence"
        return "effect" if self.estimate.p < ALPHA else "undecided"

    def record(self) -> dict[str, Any]:
        """What hypothesis.json holds."""
        name = "ratio" if self.measure.is_ratio else "difference"
        value, *interval = self.measure.shown(self.estimate)
        return {
            **self.hypothesis.model_dump(),
            "verdict": self.verdict,
            name: value,
            "interval_95": interval,
            "interval_90": self.measure.shown(self.estimate, EQUIVALENCE_LEVEL)[1:],
            "p": self.estimate.p,
            "degrees_of_freedom": self.estimate.degrees_of_freedom,
        }
