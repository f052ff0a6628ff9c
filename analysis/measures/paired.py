"""Paired tests of the difference in score between every two estimators (people, models and baselines).

In tests of similarity, people are replaced by the ceiling: the score of a noiseless copy of their errors.
"""

import numpy as np
import pandas as pd

from howfar.analysis.measures.conditions import OTHERS, PEOPLE
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.similarities import SIMILARITIES
from howfar.analysis.models.predictions import CEILING
from howfar.analysis.stats.correlation import ceiling
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.stats.multiplicity import q_values, stars

PAIRS_AT_ONCE = 100  # limits memory, as each pair holds a value for every scene


def paired_table(estimators: Estimators) -> pd.DataFrame:
    """paired_tests.csv for one condition: a test of every pair of estimators, on each similarity and on RMSE.

    `q` is the p-value after the Benjamini–Hochberg correction within each measure.
    """
    # People go second in their pairs, so that the difference is a model's score minus people's or the ceiling.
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

    A disparity model is aligned to 1/z, and any other model to the true distance z. That alone can give two copies of
    one model different scores. So a difference between a disparity model and another kind must also hold when both are
    aligned by the same method. The interval then spans both results, and p is the larger of the two.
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
    """The tests of one model's aligned similarity in the table `paired`, indexed by what it is compared with.

    A positive difference means that this model scores higher.
    """
    rows = paired[(paired["condition"] == "aligned") & (paired["measure"] == "similarity")]
    as_first = rows[rows["model"] == model].set_index("against")
    as_second = rows[rows["against"] == model].set_index("model").assign(difference=lambda each: -each["difference"])
    return pd.concat([as_first, as_second])[["difference", "q"]]


def _tested(estimators: Estimators, measure: str, first: Indices, second: Indices) -> Floats:
    """An array (4, pairs), whose rows are the difference, the low and high ends of its interval, and p.

    For a similarity, the ceiling replaces people's score. A model could reach the ceiling, which is higher than the
    agreement between two halves of the people.
    """
    scores = estimators.measure(measure)
    if measure in SIMILARITIES:
        top, others = ceiling(scores.value[PEOPLE]), scores.value[OTHERS]
        scores = scores.scaled(np.append(top, others), np.append(1 / (2 * top), np.ones(len(others))))
    batches = np.array_split(np.arange(len(first)), 1 + len(first) // PAIRS_AT_ONCE)
    gaps = (scores.difference(first[batch], second[batch]) for batch in batches)
    # Rounded, so that the interval between two copies of one model holds 0.
    return np.hstack([(*np.round([each.value, *each.interval], 12), each.p) for each in gaps])
