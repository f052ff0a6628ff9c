"""Deciding whose answers count, by how well each person agrees with the others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from howfar.analysis.humans.answers import KEY
from howfar.analysis.settings import Fence
from howfar.analysis.stats.correlation import ROUNDING
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.stimuli import POINT
from howfar.analysis.study import Limits

MIN_COMPARED_ANSWERS = 5
END_OF_SCALE = 0.01  # an answer within this share of an end is at that end


@dataclass(frozen=True)
class Screening:
    participants: pd.DataFrame
    """participant, agreement, kept, reason, answers (usable ones), unusable, retest_r"""
    usable: pd.DataFrame
    """Everyone's usable answers, with a person's repeats at a point averaged."""
    fence: Fence | None
    threshold: float
    at_near_end: int
    at_far_end: int

    @property
    def kept(self) -> pd.DataFrame:
        kept = self.participants.loc[self.participants["kept"], "participant"]
        return self.usable[self.usable["participant"].isin(kept)]


def screen(
    answers: pd.DataFrame, limits: Limits, fence: Fence | None, inattentive: frozenset[str] = frozenset()
) -> Screening:
    """Exclude the inattentive, then those whose agreement is undefined, or over 1.5 IQR below the fence's start.

    With no fence, the answers have been screened before, and everyone is kept.
    """
    is_usable = (answers["distance_m"] > 0) & (answers["distance_m"] <= limits.max_m)
    distances = answers.loc[is_usable, "distance_m"]
    usable = answers[is_usable].groupby(KEY, as_index=False)[["distance_m"]].mean()
    counts = is_usable.groupby(answers["participant"]).agg(["sum", "size"])
    people = _agreement(usable[~usable["participant"].isin(inattentive)]).reindex(counts.index)

    threshold = threshold_for(people["agreement"], fence) if fence else np.nan
    causes = {
        "failed two attention checks": people.index.to_series().isin(inattentive),
        f"fewer than {MIN_COMPARED_ANSWERS} usable answers at points that others judged": ~(
            people["compared"] >= MIN_COMPARED_ANSWERS
        ),
        "the same answer at every point": people["constant"].eq(True),
        "the others' answers do not vary at these points": people["agreement"].isna(),
        f"agreement below {threshold:.3f}": people["agreement"] < threshold,
    }
    reason = np.select(list(causes.values()), list(causes), default="") if fence else np.full(len(people), "")
    participants = people[["agreement"]].assign(
        kept=reason == "",
        reason=reason,
        answers=counts["sum"],
        unusable=counts["size"] - counts["sum"],
        retest_r=_retest_r(answers[is_usable]),
    )
    return Screening(
        participants.reset_index(),
        usable,
        fence,
        threshold,
        at_near_end=int((distances <= limits.min_m * (1 + END_OF_SCALE)).sum()),
        at_far_end=int((distances >= limits.max_m * (1 - END_OF_SCALE)).sum()),
    )


def threshold_for(agreement: "pd.Series[float]", fence: Fence) -> float:
    q1, median, q3 = agreement.astype(float).quantile([0.25, 0.5, 0.75])
    return float((median if fence == "median" else q1) - 1.5 * (q3 - q1))


def median_of_others(group: Indices, values: Floats) -> Floats:
    """For each value, the median of the rest of its group; NaN where it is alone."""
    order = np.lexsort((values, group))
    ordered, sizes = np.append(values[order], np.nan), np.bincount(group)
    start, others = (np.cumsum(sizes) - sizes)[group], sizes[group] - 1
    rank = np.argsort(order) - start
    # The two middle places among the others, stepping over the value's own place.
    low, high = (ordered[start + middle + (middle >= rank)] for middle in ((others - 1) // 2, others // 2))
    return np.where(others > 0, (low + high) / 2, np.nan)


def _agreement(usable: pd.DataFrame) -> pd.DataFrame:
    """With the median of the others."""
    own = usable["distance_m"].to_numpy()
    others = median_of_others(usable.groupby(POINT).ngroup().to_numpy(), own)
    return _r_per_person(pd.DataFrame({"own": own, "others": others}, index=usable["participant"]).dropna())


def _retest_r(answers: pd.DataFrame) -> "pd.Series[float]":
    """A person's first answers against their last, at the points that they judged more than once."""
    repeated = answers[answers.duplicated(KEY, keep=False)].groupby(KEY)["distance_m"]
    pairs = pd.DataFrame({"own": repeated.first(), "others": repeated.last()}).reset_index(POINT, drop=True)
    return _r_per_person(pairs)["agreement"]


def _r_per_person(pairs: pd.DataFrame) -> pd.DataFrame:
    """The Pearson r of the columns own and others, how many answers it rests on, and whether `own` is constant."""
    by_person = pairs.groupby("participant")
    centred = pairs - by_person.transform("mean")
    spread = (centred**2).groupby("participant").sum()
    varies = spread > ROUNDING**2 * (pairs**2).groupby("participant").sum()
    covariance = (centred["own"] * centred["others"]).groupby("participant").sum()
    defined = varies.all(axis=1) & (by_person.size() >= MIN_COMPARED_ANSWERS)
    agreement = covariance / (spread["own"] * spread["others"]).where(defined) ** 0.5
    return pd.DataFrame({"agreement": agreement, "compared": by_person.size(), "constant": ~varies["own"]})
