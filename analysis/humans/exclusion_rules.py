"""The rules by which a person is excluded. docs/statistics.md explains them."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import pandas as pd

from howfar.analysis.humans.individuals import MIN_ANSWERS

ROUNDING_GAP = 1e-9


class Thresholds(NamedTuple):
    """What the rules compare people with. A rule's reason may quote any of these."""

    cut_off_m: float
    threshold: float
    lowest_scale: float
    highest_scale: float


class Rule(NamedTuple):
    """One cause of exclusion."""

    basis: Literal["own answers", "overlap", "fence"]
    """Only a person's own answers can exclude them before enough others have judged their images."""
    reason: str
    applies: "Callable[[pd.DataFrame, Thresholds], pd.Series[bool]]"
    """Flags whom it excludes, in the table of people that `screening.describe_people` makes."""


# A person is given the reason of the first that applies.
RULES = [
    Rule("own answers", "failed two attention checks", lambda people, _: people["inattentive"]),
    Rule(
        "own answers",
        "most answers were 0 or less, or over {cut_off_m:.4g} m",
        lambda people, _: 2 * people["on_scale"] < people["given"],
    ),
    Rule("own answers", f"fewer than {MIN_ANSWERS} usable answers", lambda people, _: ~(people["size"] >= MIN_ANSWERS)),
    Rule(
        "own answers", "the same answer at every point", lambda people, _: people["max"] - people["min"] < ROUNDING_GAP
    ),
    Rule(
        "overlap",
        f"fewer than {MIN_ANSWERS} answers at points that others judged",
        lambda people, _: ~(people["compared"] >= MIN_ANSWERS),
    ),
    Rule(
        "overlap",
        "their answers, or the others', do not vary at the points they share",
        lambda people, _: people["agreement"].isna(),
    ),
    Rule(
        "fence",
        "agreement below {threshold:.3f}",
        lambda people, limits: people["agreement"] < limits.threshold - ROUNDING_GAP,
    ),
    Rule(
        "fence",
        "answers over {highest_scale:.2f} times the others', as if in another unit",
        lambda people, limits: people["scale"] > limits.highest_scale + ROUNDING_GAP,
    ),
    Rule(
        "fence",
        "answers under {lowest_scale:.2f} times the others', as if in another unit",
        lambda people, limits: people["scale"] < limits.lowest_scale - ROUNDING_GAP,
    ),
]


def first_broken(people: pd.DataFrame, thresholds: Thresholds, rules: list[Rule] = RULES) -> pd.DataFrame:
    """For each person, the `basis` and `reason` of the first rule that applies. Both are empty if none does."""
    broken = pd.DataFrame("", people.index, ["basis", "reason"])
    for rule in reversed(rules):
        broken.loc[rule.applies(people, thresholds)] = [rule.basis, rule.reason.format_map(thresholds._asdict())]
    return broken
