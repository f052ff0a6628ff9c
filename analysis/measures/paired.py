"""Paired tests: every two estimators against each other, and each against the ceiling."""

import numpy as np
import pandas as pd

from howfar.analysis.measures.conditions import OTHERS, PEOPLE
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.similarities import SIMILARITIES
from howfar.analysis.models.predictions import CEILING
from howfar.analysis.stats.correlation import ceiling
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.stats.multiplicity import q_values, stars

PAIRS_AT_ONCE = 100  # each brings all its resamples into memory


def paired_table(estimators: Estimators) -> pd.DataFrame:
    """paired_tests.csv for one condition: every pair on each similarity and on RMSE, corrected within a measure."""
    # Later estimators first, so that a model is set against the ceiling or people, and not the other way round.
    earlier, later = np.triu_indices(len(estimators.names), 1)
    first, second = np.where(earlier == PEOPLE, later, earlier), np.where(earlier == PEOPLE, PEOPLE, later)
    tables = []
    for measure in (*SIMILARITIES, "rmse_common_m" if estimators.condition == "aligned" else "rmse_m"):
        names = np.append(CEILING, estimators.names[OTHERS]) if measure in SIMILARITIES else estimators.names
        tests = differences(estimators, measure, first, second)
        pairs = pd.DataFrame({"measure": measure, "model": names[first], "against": names[second]})
        q = q_values(tests["p"].to_numpy())
        tables.append(pairs.join(tests).assign(q=q, stars=list(map(stars, q))))
    return pd.concat(tables).assign(condition=estimators.condition)


def differences(estimators: Estimators, measure: str, first: Indices, second: Indices) -> pd.DataFrame:
    """Paired tests of the estimators at the indices `first` against those at `second`: difference, low, high and p.

    A disparity model is aligned in 1/z and any other in z, which alone can part two copies of one model. So between
    the two, a difference must also hold when both are aligned alike: the interval spans both, and p is the larger.
    """
    value, low, high, p = _tested(estimators, measure, first, second)
    is_model, is_disparity = estimators.is_model, estimators.is_disparity
    mixed = is_model[first] & is_model[second] & (is_disparity[first] != is_disparity[second])
    if mixed.any():
        alike = _tested(estimators.whatever_the_kind, measure, first[mixed], second[mixed])
        low[mixed], high[mixed] = np.fmin(low[mixed], alike[1]), np.fmax(high[mixed], alike[2])
        p[mixed] = np.maximum(p[mixed], np.where(value[mixed] * alike[0] > 0, alike[3], 1))
    return pd.DataFrame({"difference": value, "low": low, "high": high, "p": p})


def tests_of(paired: pd.DataFrame, model: str) -> pd.DataFrame:
    """One model's tests of aligned similarity, by opponent, with differences in its favour positive."""
    rows = paired[(paired["condition"] == "aligned") & (paired["measure"] == "similarity")]
    as_first = rows[rows["model"] == model].set_index("against")
    as_second = rows[rows["against"] == model].set_index("model").assign(difference=lambda each: -each["difference"])
    return pd.concat([as_first, as_second])[["difference", "q"]]


def _tested(estimators: Estimators, measure: str, first: Indices, second: Indices) -> Floats:
    """The rows difference, low, high and p, with a column for each pair.

    For a similarity the ceiling stands in for people: it, not half against half, is what a model could reach.
    """
    scores = estimators.measure(measure)
    if measure in SIMILARITIES:
        top, others = ceiling(scores.value[PEOPLE]), scores.value[OTHERS]
        scores = scores.scaled(np.append(top, others), np.append(1 / (2 * top), np.ones(len(others))))
    batches = np.array_split(np.arange(len(first)), 1 + len(first) // PAIRS_AT_ONCE)
    gaps = (scores.difference(first[batch], second[batch]) for batch in batches)
    # Rounded, so that the interval between two copies of one model holds 0.
    return np.hstack([(*np.round([each.value, *each.interval], 12), each.p) for each in gaps])
