"""People's accuracy and agreement if screening had been somewhat laxer or stricter.

The fence is the threshold of agreement with the others below which a person is excluded. It is worked out from the
participants, so another sample of people would put it elsewhere. Leaving out some of the kept raters cannot show this
source of error, and in a small study with many careless people it is the largest one.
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

DECIMALS = 6  # an exported benchmark stores these figures, as it lacks the excluded people to recompute them
SPLITS_TIMES_IMAGES, MIN_SPLITS, MAX_SPLITS = 1000, 10, 200

AtOtherFences = dict[str, dict[str, float]]
"""People's figures at the "lax" and the "strict" fence, as in `figures["lax"]["aligned rmse"]`."""


def at_other_fences(
    screening: Screening, points: pd.DataFrame, distance: Distance, settings: Analysis
) -> AtOtherFences:
    """People's figures with the fence at each end of its 95% bootstrap interval.

    An end is left out if it keeps the same people as the real fence, or leaves no point that can be scored.
    """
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
    """People's figures at the other fences for a `part` of a study's images, from the `figures` of the `whole`.

    Moving the fence is assumed to change each figure by as much in the part as it does in the whole study.
    """
    if not figures:
        return {}
    overall, own = _figures(whole), _figures(part)
    return {
        end: {name: own[name] + figure - overall[name] for name, figure in at_end.items() if name in own}
        for end, at_end in figures.items()
    }


def fence_shifts(figures: AtOtherFences, name: str, value: float) -> Floats:
    """How far the figure `name` moves from its `value` at the lax and at the strict fence, as an array (2, 1).

    The shift is 0 where `figures` lacks that fence or that figure.
    """
    return np.array([[figures.get(end, {}).get(name, value) - value] for end in ("lax", "strict")])


def _figures(split_half: SplitHalves) -> dict[str, float]:
    figures = {}
    for condition in CONDITIONS:
        values = in_condition(split_half.grid, split_half.values, condition)
        for measure in ACCURACIES:
            figures[f"{condition} {measure.key}"] = measure.per_image(split_half.grid, values)
        for name, similarity in SIMILARITIES.items():
            figures[f"{condition} {name}"] = split_half.pattern(similarity).agreement
    means = {name: mean_defined(per_image).item() for name, per_image in figures.items()}
    return {name: round(mean, DECIMALS) for name, mean in means.items() if np.isfinite(mean)}
