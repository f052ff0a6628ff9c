"""The people's figures if the screening's fence had fallen elsewhere, as it would among other people.

Leaving out kept raters cannot show this, and in a small study with many careless people it is the largest error.
"""

import numpy as np
import pandas as pd

from howfar.analysis.measures.conditions import CONDITIONS
from howfar.analysis.measures.split_half import AtOtherFences, SplitHalves, in_condition
from howfar.analysis.people.reference import build_reference
from howfar.analysis.people.screening import Screening
from howfar.analysis.stats import accuracy
from howfar.analysis.stats.grid import mean_defined
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study.settings import Analysis, Distance

DECIMALS = 6  # a benchmark stores them, since it lacks the people who were excluded
SPLITS_TIMES_IMAGES, MIN_SPLITS, MAX_SPLITS = 1000, 10, 200


def at_other_fences(
    screening: Screening, points: pd.DataFrame, distance: Distance, settings: Analysis
) -> AtOtherFences:
    """People's figures at the laxest and the strictest plausible fence, unless that keeps the same people."""
    found: AtOtherFences = {}
    for end, fences in screening.plausible_fences(generator(settings.seed, "fences")).items():
        kept = screening.kept_within(fences)
        if len(kept) == len(screening.kept):
            continue
        reference = build_reference(kept, points, settings.reference, described=False)
        if len(reference.points):
            images = 1 if reference.pooled else reference.points["image"].nunique()
            splits = int(np.clip(SPLITS_TIMES_IMAGES // images, MIN_SPLITS, MAX_SPLITS))
            found[end] = _figures(SplitHalves(reference, distance, settings.model_copy(update={"splits": splits})))
    return found


def carried_over(whole: SplitHalves, part: SplitHalves) -> AtOtherFences:
    """A part's figures at other fences, taking each to move as far as it does over all images."""
    if not whole.at_other_fences:
        return {}
    overall, own = _figures(whole), _figures(part)
    return {
        end: {name: own[name] + figure - overall[name] for name, figure in figures.items() if name in own}
        for end, figures in whole.at_other_fences.items()
    }


def _figures(split_half: SplitHalves) -> dict[str, float]:
    figures = {}
    for condition in CONDITIONS:
        values = in_condition(split_half.grid, split_half.values, condition)
        for measure in (accuracy.rmse, accuracy.abs_rel, accuracy.log_scale, accuracy.compression):
            figures[f"{condition} {measure.__name__}"] = measure(split_half.grid, values)
        for name, curved in (("similarity", False), ("similarity_curved", True)):
            figures[f"{condition} {name}"] = split_half.summary.pattern(condition == "aligned", curved).agreement
    means = {name: mean_defined(per_image).item() for name, per_image in figures.items()}
    return {name: round(mean, DECIMALS) for name, mean in means.items() if np.isfinite(mean)}
