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
    """participant, agreement, kept, reason, answers (usable ones), unusable"""
    usable: pd.DataFrame
    """Everyone's usable answers, with a person's repeats at a point averaged."""
    threshold: float
    at_near_end: int
    at_far_end: int

    @property
    def kept(self) -> pd.DataFrame:
        kept = self.participants.loc[self.participants["kept"], "participant"]
        return self.usable[self.usable["participant"].isin(kept)]


def screen(answers: pd.DataFrame, limits: Limits, fence: Fence) -> Screening:
    """Exclude people whose agreement is undefined, or more than 1.5 IQR below the median (or the lower quartile)."""
    is_usable = (answers["distance_m"] > 0) & (answers["distance_m"] <= limits.max_m)
    distances = answers.loc[is_usable, "distance_m"]
    usable = answers[is_usable].groupby(KEY, as_index=False)[["distance_m"]].mean()
    counts = is_usable.groupby(answers["participant"]).agg(["sum", "size"])
    people = _agreement(usable).reindex(counts.index)

    threshold = threshold_for(people["agreement"], fence)
    causes = {
        f"fewer than {MIN_COMPARED_ANSWERS} usable answers at points that others judged": ~(
            people["compared"] >= MIN_COMPARED_ANSWERS
        ),
        "the same answer at every point": people["constant"].eq(True),
        "the others' answers do not vary at these points": people["agreement"].isna(),
        f"agreement below {threshold:.3f}": people["agreement"] < threshold,
    }
    reason = np.select(list(causes.values()), list(causes), default="")
    participants = people[["agreement"]].assign(
        kept=reason == "", reason=reason, answers=counts["sum"], unusable=counts["size"] - counts["sum"]
    )
    return Screening(
        participants.reset_index(),
        usable,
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
    """Per person: the Pearson r with the median of the others, how many answers it rests on, and if they vary."""
    own = usable["distance_m"].to_numpy()
    others = median_of_others(usable.groupby(POINT).ngroup().to_numpy(), own)
    pairs = pd.DataFrame({"own": own, "others": others}, index=usable["participant"]).dropna()
    by_person = pairs.groupby("participant")
    centred = pairs - by_person.transform("mean")
    spread = (centred**2).groupby("participant").sum()
    varies = spread > ROUNDING**2 * (pairs**2).groupby("participant").sum()
    covariance = (centred["own"] * centred["others"]).groupby("participant").sum()
    defined = varies.all(axis=1) & (by_person.size() >= MIN_COMPARED_ANSWERS)
    agreement = covariance / (spread["own"] * spread["others"]).where(defined) ** 0.5
    return pd.DataFrame({"agreement": agreement, "compared": by_person.size(), "constant": ~varies["own"]})
