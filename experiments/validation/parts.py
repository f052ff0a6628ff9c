"""What each part of an interval earns: the coverage of people's figures with it, and with only that part left out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from howfar.analysis.measures.accuracies import ACCURACIES, Accuracy
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.intervals import pooled_rater_effects
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.stats.grid import divide
from howfar.analysis.stats.intervals import RaterEffects, Resampled
from howfar.experiments.validation.common import Rng
from howfar.experiments.validation.hostile import screened
from howfar.experiments.validation.worlds import World

WHERE_PARTS_MATTER = (
    "2% lapses, and 10% guess",
    "personal scales, on a bar that ends at 80 m",
    "one point an image, cut off at 120 m",
)
WHOLE = "nothing"


def coverage_without_parts(world: World, studies: int, rng: Rng) -> pd.DataFrame:
    """The coverage of each figure about people (rows), with each part of its interval left out (columns)."""
    found = pd.concat(_intervals(screened(world, world.draw(True, rng))) for _ in range(studies)).reset_index()
    wanted = found.groupby("figure")["value"].transform("mean")
    found["covers"] = (found["low"] <= wanted) & (wanted <= found["high"])
    return found.pivot_table("covers", "figure", "without", sort=False)


def _intervals(people: Estimators) -> pd.DataFrame:
    absolute = Estimators(people.split_half, people.at_other_fences, people.members, "absolute")
    rows = [
        ("agreement", part, each.value, *each.correlation_interval)
        for part, each in _without_parts(people.similarity, people.similarity.raters).items()
    ]
    for measure in ACCURACIES:
        variants = _without_parts(absolute.accuracy(measure), _plain_jackknife(people.split_half, measure))
        for part, each in variants.items():
            ends = each.positive_interval if measure.form == "error" else each.interval
            rows.append((measure.key, part, each.value, *ends))
    table = [(figure, part, *np.concatenate(numbers)) for figure, part, *numbers in rows]
    return pd.DataFrame(table, columns=["figure", "without", "value", "low", "high"])


def _without_parts(whole: Resampled, unbalanced: RaterEffects | None) -> dict[str, Resampled]:
    return {
        WHOLE: whole,
        "the jackknife over scenes": replace(whole, scenes=0 * whole.scenes),
        "the jackknife over raters": replace(whole, raters=None, lean=0),
        "balanced replicates": replace(whole, raters=unbalanced),
        "the correction for skew": replace(whole, lean=0),
        "the fence's shift": replace(whole, fence_shifts=None),
    }


def _plain_jackknife(split_half: SplitHalves, measure: Accuracy) -> RaterEffects:
    """The raters' effects on people's accuracy from leaving out each group, in place of balanced replicates."""
    grid, fewer = split_half.grid, split_half.references_without_raters
    if split_half.arrangement.pooled:
        samples = split_half.samples(fewer.swapaxes(0, 1))
        return pooled_rater_effects([measure.per_image(grid, each.swapaxes(0, 1)).T for each in samples])
    values = measure.per_image(grid, fewer)[..., None]
    return split_half.jackknife.rater_effects(divide(values, np.isfinite(values).sum(0)))
