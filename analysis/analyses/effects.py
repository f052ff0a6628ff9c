"""effects.csv: whether a treatment fools a model as it fools people. docs/treatments.md defines its columns.

A treatment is an experimental manipulation, such as turning the pictures upside down. Its effect at a point is the
estimated distance under the treatment minus that under the control, after each is aligned to the truth.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from howfar.analysis.measures.conditions import OTHERS, PEOPLE, Estimator, model_estimator
from howfar.analysis.measures.split_half import SplitHalves, in_condition
from howfar.analysis.models.predictions import HUMAN, Prediction
from howfar.analysis.people.reference import Reference
from howfar.analysis.people.screened import People
from howfar.analysis.stats.compression import MIN_POINTS, gentle_curves
from howfar.analysis.stats.controls import or_zero, with_declined_filled
from howfar.analysis.stats.correlation import ceiling, unit
from howfar.analysis.stats.grid import Flags, Floats, Regression, dot, mean_defined
from howfar.analysis.stats.halves import pair
from howfar.analysis.stats.intervals import Resampled
from howfar.analysis.study.stimuli import POINT

SPLITS = 50
COLUMNS = ["treatment", "model", "effect_similarity", "effect_similarity_low", "effect_similarity_high"]
COLUMNS += ["ceiling", "effect_size", "coverage", "p"]

Runs = Sequence[tuple[Prediction, Prediction]]
"""A pair for each model: its prediction under a treatment, and its prediction under the control."""


def effect_table(treated: People, control: People, runs: Runs) -> pd.DataFrame:
    """The rows of effects.csv for one treatment, or an empty table if no image can be compared.

    The first row correlates the effect on one half of the people with the effect on the other half. Each further row
    correlates the effect on a model with the effect on half of the people.
    """
    points = treated.reference.points[POINT].merge(control.reference.points[POINT])
    if not treated.reference.pooled:
        points = points[points.groupby("image")["point"].transform("size") >= MIN_POINTS]
    if len(points) < MIN_POINTS:
        return pd.DataFrame(columns=COLUMNS)
    after, before = (_split(people, points) for people in (treated, control))
    grid, max_m = before.grid, control.view.study.limits.max_m
    halves, halves_before = (each.halves("aligned", SPLITS) for each in (after, before))
    whole, whole_before = (
        np.concatenate(
            [
                in_condition(grid, split.values, "aligned"),
                *(_where_upright(model_estimator(split.arrangement, run[side], max_m)) for run in runs),
            ],
            axis=1,
        )
        for side, split in enumerate((after, before))
    )

    def per_image(controls: Regression, kept: Flags | slice = slice(None)) -> Floats:
        # `unit` compares each change with the size of the estimates, so that rounding error does not count as an
        # effect.
        people = unit(controls.residual((halves - halves_before)[..., kept]), halves_before[..., kept])
        effects = with_declined_filled(controls, (whole - whole_before)[:, OTHERS][..., kept], MIN_POINTS)
        models = or_zero(unit(controls.residual(effects), np.nan_to_num(whole_before[:, OTHERS][..., kept])))
        agreement = mean_defined(dot(*pair(people)), axis=1)
        return np.column_stack([agreement, mean_defined(people @ models.swapaxes(1, 2), axis=1)])

    controls = Regression(*gentle_curves(grid))
    similarity: Resampled
    if before.arrangement.pooled:
        similarity = before.jackknife.pooled(per_image(controls)[0], lambda kept: per_image(controls.at(kept), kept)[0])
    else:
        similarity = before.jackknife.mean(per_image(controls))
    change = np.where(grid.ones > 0, (whole - whole_before) / grid.safe_truth, np.nan)
    size, coverage = mean_defined(np.sqrt(mean_defined(change**2, -1))), np.isfinite(change).sum((0, 2)) / len(points)
    names, best = [HUMAN, *(run[0].model for run in runs)], ceiling(similarity.value[PEOPLE])
    values = (treated.view.treatment.name, names, similarity.value, *similarity.correlation_interval, best, size)
    return pd.DataFrame(dict(zip(COLUMNS, (*values, coverage, similarity.fisher_z.p), strict=True)))


def _where_upright(model: Estimator) -> Floats:
    """Its aligned values, but NaN in a flat or reversed image, where any "effect" is only that its pattern is gone."""
    return np.where(model.upright, model.distances["aligned"].shape, np.nan)


def _split(people: People, points: pd.DataFrame) -> SplitHalves:
    reference: Reference = replace(people.reference, points=points.merge(people.reference.points))
    settings = people.view.study.settings
    return SplitHalves(reference, settings.design.distance, settings.analysis)
