"""Scores with their sampling error: how much they would vary with new scenes and new raters.

Both errors come from the jackknife, which leaves out each scene in turn, and each group of raters in turn. Intervals
also allow for the fence, the threshold at which screening excludes people: see `other_fences`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from howfar.analysis.measures.accuracies import Accuracy
from howfar.analysis.measures.conditions import OTHERS, PEOPLE, Condition
from howfar.analysis.measures.other_fences import AtOtherFences, fence_shifts
from howfar.analysis.measures.similarities import Similarity
from howfar.analysis.measures.split_half import STEADY_SPLITS, SplitHalves, in_condition
from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.grid import Flags, Floats, Grid, divide, mean_defined
from howfar.analysis.stats.halves import Halves, pattern_of
from howfar.analysis.stats.intervals import RaterEffects, Resampled
from howfar.analysis.stats.jackknife import jackknifed


def similarity(
    split_half: SplitHalves, at_other_fences: AtOtherFences, measure: Similarity, units: Floats, condition: Condition
) -> Resampled:
    """The agreement between two halves of the people, and then the similarity of each model and baseline.

    `units` holds the models' and baselines' residuals after the measure's controls, from `Controls.unit_residuals`.
    """
    resampled = _similarity(split_half, measure, units)
    agreement = resampled.value[PEOPLE]
    if not agreement > resampled.margin[PEOPLE]:
        return resampled  # the fence matters because careless people dilute agreement, but here none is shown
    shifts = _from_carelessness(fence_shifts(at_other_fences, f"{condition} {measure.name}", agreement))
    of_ceiling = np.sqrt(np.maximum(1 + shifts / agreement, 0)) - 1  # similarity is proportional to √agreement
    return replace(resampled, fence_shifts=np.hstack([shifts, of_ceiling * resampled.value[OTHERS]]))


def _similarity(split_half: SplitHalves, measure: Similarity, units: Floats) -> Resampled:
    per_image = split_half.pattern(measure).similarities(units)[:, 0]
    without_raters = split_half.pattern(measure, without_raters=True).similarities(units)
    if not split_half.arrangement.pooled:
        return split_half.jackknife.mean(per_image, without_raters)
    controls = split_half.controls[measure].regression
    halves = split_half.halves("absolute", STEADY_SPLITS)

    def at(kept: Flags) -> Floats:
        regression = controls.at(kept)
        pattern = pattern_of(regression, Halves(halves[:, None][..., kept]))
        return pattern.similarities(unit_residual(regression, units[..., kept])).ravel()

    sets = np.split(without_raters[0], without_raters.shape[1] // split_half.rater_groups)
    return replace(split_half.jackknife.pooled(per_image[0], at), raters=pooled_rater_effects(sets))


def accuracy(
    split_half: SplitHalves, at_other_fences: AtOtherFences, measure: Accuracy, values: Floats, condition: Condition
) -> Resampled:
    """Each estimator's accuracy, averaged over images.

    People's average answer must come first in `values`. Only its accuracy depends on who the raters were.
    """
    grid, formula = split_half.grid, measure.per_image
    per_image = formula(grid, values)
    if split_half.arrangement.pooled:
        resampled = split_half.jackknife.pooled(
            per_image[0], lambda kept: formula(Grid(grid.truth[..., kept]), values[..., kept]).ravel()
        )
    else:
        resampled = split_half.jackknife.mean(per_image)
    raters = effects_on_reference(split_half, partial(formula, grid), condition)
    only_people = np.eye(1, values.shape[1], PEOPLE)
    resampled = replace(resampled, raters=raters.combined(lambda effects: effects @ only_people))
    fewer = mean_defined(formula(grid, in_condition(grid, split_half.references_without_raters, condition)))
    other_samples = raters.together[:, 0] * np.sqrt(len(raters.together))
    shifts = fence_shifts(at_other_fences, f"{condition} {measure.key}", resampled.value[PEOPLE])
    if condition == "aligned" and measure.form == "error":
        shifts = -_from_carelessness(-shifts)
    return replace(
        resampled,
        lean=lean(fewer, other_samples, resampled.standard_error[PEOPLE] ** 2) * only_people[0],
        fence_shifts=shifts * only_people,
    )


def effects_on_reference(
    split_half: SplitHalves, per_image: Callable[[Floats], Floats], condition: Condition
) -> RaterEffects:
    """How much the choice of raters moves a statistic of the reference, which is people's average answer.

    `per_image` computes the statistic for any number of references at once: it maps (images, references, points) to
    (images, references). The effects returned are those on its mean over images.
    """
    sets = [
        per_image(in_condition(split_half.grid, others, condition))[..., None] for others in split_half.other_references
    ]
    if split_half.arrangement.pooled:
        effects = pooled_rater_effects([each[0] for each in sets])
    else:
        effects = split_half.jackknife.rater_effects(divide(sets[0], np.isfinite(sets[0]).sum(0)))
    # Unlike a jackknife's samples, each of these references differs from the real one by a whole standard error. So the
    # squared effects are averaged, not summed.
    return effects.combined(lambda each: each / np.sqrt(sets[0].shape[1] - 1))._replace(groups=split_half.rater_groups)


def _from_carelessness(shifts: Floats) -> Floats:
    """Keep only the shifts that careless people could cause, in a score where higher is better, and zero the rest.

    A lax fence lets careless people in, which lowers the score, and a strict fence raises it. A shift in the other
    direction comes only from the number of people kept.
    """
    lax, strict = shifts
    return np.array([np.minimum(lax, 0), np.maximum(strict, 0)])


def pooled_rater_effects(sets: list[Floats]) -> RaterEffects:
    """How much the choice of raters moves a pooled study's estimates, from arrays shaped (samples, estimators).

    The first array in `sets` comes from the real groups of raters. In the others, the groups are shuffled at each
    point.
    """
    together, *apart = map(jackknifed, sets)
    return RaterEffects(together, np.concatenate(apart) / np.sqrt(len(apart)), len(together))


def lean(without_each_group: Floats, other_samples: Floats, variance: float) -> float:
    """How much farther a skewed estimate's interval must reach upwards, or if negative downwards.

    Such an estimate looks surest just when it falls short. Skew comes from a few extreme raters, seen by leaving each
    group out, and from the statistic's own curvature, seen in its spread over other samples of raters. The weights are
    those of the Cornish–Fisher terms at 95% (Hall, 1992).
    """
    from_raters = (jackknifed(-without_each_group) ** 3).sum()
    from_curvature = mean_defined((other_samples - mean_defined(other_samples)) ** 3)
    return float(np.nan_to_num(divide(1.45 * from_raters + 0.64 * from_curvature, variance)))
