"""The people's figures if the screening's fence had fallen elsewhere, as it would among other people.

Leaving out kept raters cannot show this, and in a small study with many careless people it is the largest error.
"""

import numpy as np
import pandas as pd

from howfar.analysis.measures.accuracies import ACCURACIES
from howfar.analysis.measures.conditions import CONDITIONS
from howfar.analysis.measures.similarities import SIMILARITIES
from howfar.analysis.measures.split_half import SplitHalves, in_condition
from howfar.analysis.people.reference import build_reference
from howfar.analysis.people.screening import Screening
from howfar.analysis.stats.grid import Floats, mean_defined
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study.settings import Analysis, Distance

DECIMALS = 6  # a benchmark stores them, since it lacks the people who were excluded
SPLITS_TIMES_IMAGES, MIN_SPLITS, MAX_SPLITS = 1000, 10, 200

AtOtherFences = dict[str, dict[str, float]]
"""For a "lax" and a "strict" fence, people's figures by condition and measure, such as "aligned rmse"."""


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


def carried_over(figures: AtOtherFences, whole: SplitHalves, part: SplitHalves) -> AtOtherFences:
    """A part's figures at other fences. Each is taken to move as far as the whole study's `figures` do."""
    if not figures:
        return {}
    overall, own = _figures(whole), _figures(part)
    return {
        end: {name: own[name] + figure - overall[name] for name, figure in at_end.items() if name in own}
        for end, at_end in figures.items()
    }


def fence_shifts(figures: AtOtherFences, name: str, value: float) -> Floats:
    """How far one of people's figures would move from its `value` at the lax and at the strict fence, as (2, 1)."""
    return np.array([[figures.get(end, {}).get(name, value) - value] for end in ("lax", "strict")])


def _figures(split_half: SplitHalves) -> dict[str, float]:
    figures = {}
    for condition in CONDITIONS:
        values = in_condition(split_half.grid, split_half.values, condition)
        for measure in ACCURACIES:
            figures[f"{condition} {measure.key}"] = measure.per_image(split_half.grid, values)
        for name, similarity in SIMILARITIES.items():
            figures[f"{condition} {name}"] = split_half.pattern(similarity, condition).agreement
    means = {name: mean_defined(per_image).item() for name, per_image in figures.items()}
    return {name: round(mean, DECIMALS) for name, mean in means.items() if np.isfinite(mean)}
