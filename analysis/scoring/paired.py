"""Paired tests: every two estimators against each other, and each against the ceiling."""

import numpy as np
import pandas as pd

from howfar.analysis.models.predictions import CEILING
from howfar.analysis.scoring.field import Field
from howfar.analysis.stats.grid import Indices
from howfar.analysis.stats.intervals import Resampled
from howfar.analysis.stats.multiplicity import q_values, stars

PAIRS_AT_ONCE = 100  # each brings all its resamples into memory


def paired_table(field: Field) -> pd.DataFrame:
    """For similarity the ceiling stands in for people: it, not half against half, is what a model could reach."""
    similarity = field.similarity
    value, draws = similarity.value.copy(), similarity.draws.copy()
    value[0], draws[:, 0] = field.ceiling, np.sqrt(np.maximum(draws[:, 0], 0))
    # Later estimators first, so that a model is set against the ceiling or people, and not the other way round.
    earlier, later = np.triu_indices(len(value), 1)
    first, second = np.where(earlier == 0, later, earlier), np.where(earlier == 0, 0, later)
    tables = [
        _compare(
            "similarity", Resampled(value, draws, similarity.units), np.append(CEILING, field.names[1:]), first, second
        ),
        _compare("rmse_m", field.rmse, field.names, first, second),
    ]
    return pd.concat(tables).assign(condition=field.condition)


def _compare(measure: str, scores: Resampled, names: np.ndarray, first: Indices, second: Indices) -> pd.DataFrame:
    batches = np.array_split(np.arange(len(first)), 1 + len(first) // PAIRS_AT_ONCE)
    differences = (scores.difference(first[batch], second[batch]) for batch in batches)
    value, margin, p = np.hstack([(each.value, each.margin, each.p) for each in differences])
    q = q_values(p)
    return pd.DataFrame(
        {
            "measure": measure,
            "model": names[first],
            "against": names[second],
            "difference": value,
            "low": value - margin,
            "high": value + margin,
            "p": p,
            "q": q,
            "stars": list(map(stars, q)),
        }
    )


def tests_of(paired: pd.DataFrame, model: str) -> pd.DataFrame:
    """One model's tests of aligned similarity, by opponent, with differences in its favour positive."""
    rows = paired[(paired["condition"] == "aligned") & (paired["measure"] == "similarity")]
    as_first = rows[rows["model"] == model].set_index("against")
    as_second = rows[rows["against"] == model].set_index("model").assign(difference=lambda each: -each["difference"])
    return pd.concat([as_first, as_second])[["difference", "q"]]
