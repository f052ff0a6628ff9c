"""The rules by which a person is excluded. docs/statistics.md explains them."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.people.individuals import MIN_ANSWERS
from howfar.analysis.study.settings import Screening

ROUNDING_GAP = 1e-9
BY_NAME = "excluded by the researcher"
FOR_DIFFERING = ["fence", "crowd"]  # the bases of the rules that `screening.fence = "none"` turns off


class Thresholds(NamedTuple):
    """The limits that the rules apply: the largest usable answer, the lowest agreement, and the range of scales.

    A person's agreement is their correlation with the median of the others, and their scale is their median ratio to
    it. A rule's reason may quote any field, as in "agreement below {threshold:.3f}".
    """

    cut_off_m: float
    threshold: float
    lowest_scale: float
    highest_scale: float


class Rule(NamedTuple):
    """One cause of exclusion."""

    basis: Literal["researcher", "own answers", "overlap", "fence", "crowd"]
    """What the rule rests on.

    "researcher" is a rule from study.toml, and "own answers" needs nobody else's answers. "overlap" asks whether the
    person can be compared with others, and "fence" whether they are an outlier among them. "crowd" also compares them
    with the others, but in a way that still works when too many are careless to be outliers. These last three exclude a
    person only once enough others have judged the same images.
    """
    reason: str
    applies: "Callable[[pd.DataFrame, Thresholds], pd.Series[bool]]"
    """A function that flags the people to exclude, in the table that `screening.screen` builds with a row for each."""
    within_pictures: bool = False
    """Whether the rule needs several points in a picture, so that it is left out where each has only one."""

    def worded(self, thresholds: Thresholds) -> str:
        """The rule's reason, with this study's thresholds filled in."""
        return self.reason.format_map(thresholds._asdict())


ONE_NUMBER = Rule(
    "own answers", "one number for all the points of each picture", lambda people, _: people["one_number"], True
)
AT_CHANCE = Rule(
    "crowd", "agreement no better than chance, in a crowd with many such people", lambda people, _: people["at_chance"]
)
AT_CHANCE_WITHIN = Rule(
    "crowd", "agreement within pictures no better than chance", lambda people, _: people["at_chance_within"], True
)
WRONG_UNIT = Rule(
    "crowd",
    "in a separate group of scales, as if feet and metres were confused",
    lambda people, _: people["wrong_unit"],
)

# An excluded person is given the reason of the first rule that applies to them.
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
    ONE_NUMBER,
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
    AT_CHANCE,
    AT_CHANCE_WITHIN,
    WRONG_UNIT,
]


def researchers_rules(settings: Screening, people: pd.DataFrame) -> list[Rule]:
    """The exclusion rules that study.toml adds, which are applied before `RULES`.

    Refuses a rule that needs something recorded for nobody, such as `min_response_ms` without any response times.
    """
    shortest, lowest = settings.min_response_ms or 0, settings.min_retest_r
    declared = {  # each setting's column in the table of people, its reason, and whom it flags
        "min_response_ms": ("response_ms", f"median response time under {shortest:g} ms", lambda own: own < shortest),
        "min_retest_r": ("retest_r", f"test–retest correlation below {lowest}", lambda own: own < lowest),
        "require_card": ("card", "display not measured with a card", lambda own: own != 1),
        "require_blind_spot": ("blind_spot", "viewing distance not measured by the blind spot", lambda own: own != 1),
    }
    rules = [Rule("researcher", BY_NAME, lambda people, _: people["excluded_by_name"] != "")]
    rules = rules if people["excluded_by_name"].ne("").any() else []
    for name in settings.model_dump(include=set(declared), exclude_defaults=True):
        column, reason, flags = declared[name]
        if people[column].isna().all():
            raise UserError(f"screening.{name} is set, but nobody's {column} was recorded. Remove it from study.toml.")
        rules.append(Rule("researcher", reason, _on_column(column, flags)))
    return rules


def _on_column(column: str, flags: Callable[[Any], Any]) -> "Callable[[pd.DataFrame, Thresholds], pd.Series[bool]]":
    return lambda people, _: flags(people[column])


def require_named_people(settings: Screening, participants: "pd.Series[str]") -> None:
    """Refuse a name in `screening.exclude` that matches no participant, since a typo would leave the person in."""
    if settings.exclude and (unknown := sorted(set(settings.exclude) - set(participants.unique()))):
        raise UserError(
            f"screening.exclude names {first_few(unknown)}, but nobody of that name has finished. Names are like "
            f"{participants.iloc[0]}, as in results/participants.csv. Correct study.toml."
        )


def first_broken(people: pd.DataFrame, thresholds: Thresholds, rules: list[Rule] = RULES) -> pd.DataFrame:
    """For each person, the `basis` and `reason` of the first rule that applies. Both are empty if none does."""
    broken = np.full((len(people), 2), "", object)
    for rule in reversed(rules):
        broken[rule.applies(people, thresholds).to_numpy(bool)] = [rule.basis, rule.worded(thresholds)]
    return pd.DataFrame(broken, people.index, ["basis", "reason"], dtype="str")
