"""The human reference: the average answer at each point, among the people whom the screening kept."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from howfar.analysis.people.individuals import against_others
from howfar.analysis.stats.grid import Floats
from howfar.analysis.study.settings import Averaging
from howfar.analysis.study.stimuli import MIN_POINTS, POINT, is_pooled, row_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_RATERS = 2
COLUMNS = [*POINT, "truth_m", "mean_m", "median_m", "sd_m", "raters", "reference_m"]


class Scaling(NamedTuple):
    """The personal scales by which the method "scaled" divided the answers, with people in the order of their ids.

    A person's scale is the median ratio of their answers to the other people's: 2 if they answer twice as far.
    """

    log_scales: Floats
    judged: "csr_array"
    """A sparse matrix of shape (people, images), with 1 where a person judged an image."""


@dataclass(frozen=True)
class Reference:
    """People's average answer at each point that can be scored, with the answers behind it and what was dropped."""

    points: pd.DataFrame
    """The columns of points.csv and of reference.csv, for the points that can be scored."""
    answers: pd.DataFrame
    """The answers that `reference_m` averages. For the method "scaled", each is divided by its person's scale."""
    method: Averaging
    scaling: Scaling | None
    pooled: bool
    """No image has enough points for a correlation, so the whole set is treated as one image."""
    points_dropped: int
    """How many points had too few raters."""
    images_dropped: int
    """How many images had too few points left."""

    def only(self, images: Collection[str]) -> "Reference":
        """The reference at these images only.

        `answers` stays complete, so that people are split into the same halves as for the whole study.
        """
        return replace(self, points=self.points[self.points["image"].isin(images)].reset_index(drop=True))


def build_reference(
    kept: pd.DataFrame, points: pd.DataFrame, method: Averaging = "mean", described: bool = True
) -> Reference:
    """Average the kept answers at each point. Drops points with too few raters, then images with too few points.

    Each point gets `reference_m` and `raters`. With `described`, which is slower, it also gets the answers' mean,
    median and standard deviation.
    """
    answers, scaling = _scaled(kept) if method == "scaled" and len(kept) else (kept, None)
    row = row_of(points, kept)
    average = "median" if method == "median" else "mean"
    wanted = {"mean_m": "mean", "median_m": "median", "sd_m": "std"} if described else {}
    summary = pd.DataFrame({name: kept["distance_m"].groupby(row).agg(how) for name, how in wanted.items()})
    summary = answers["distance_m"].groupby(row).agg(raters="size", reference_m=average).join(summary)
    rated = points.reset_index(drop=True).join(summary[summary["raters"] >= MIN_RATERS], how="inner")
    pooled = is_pooled(points)
    sizes = pd.Series(len(rated), rated.index) if pooled else rated.groupby("image")["point"].transform("size")
    scored = rated[sizes >= MIN_POINTS].sort_values("image", kind="stable").reset_index(drop=True)
    images_dropped = points["image"].nunique() - scored["image"].nunique()
    return Reference(scored, answers, method, scaling, pooled, len(points) - len(rated), images_dropped)


def _scaled(kept: pd.DataFrame) -> tuple[pd.DataFrame, Scaling]:
    """The answers, each divided by its person's scale, and those scales.

    The screening's scales are not reused: they are worked out again among the kept people alone, so that nobody who
    was excluded sways the reference.
    """
    from scipy.sparse import csr_array  # here, since importing answers or models needs no SciPy

    person, names = pd.factorize(kept["participant"], sort=True)
    scales = against_others(kept)["scale"].reindex(names).fillna(1).to_numpy()
    answered = csr_array((np.ones(len(kept)), (person, pd.factorize(kept["image"])[0])))
    return kept.assign(distance_m=kept["distance_m"] / scales[person]), Scaling(np.log(scales), answered.sign())
