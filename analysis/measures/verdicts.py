"""The verdict on each estimator: does it share more with people than the squeezing of far distances?"""

import numpy as np

from howfar.analysis.measures.conditions import OTHERS, PEOPLE
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.stats.grid import Floats
from howfar.analysis.stats.multiplicity import q_values
from howfar.analysis.stats.reversal import ALPHA

YES, NOT_SHOWN, NO, CANNOT_SAY = "yes", "not shown", "no", "cannot say"


def curved_q(estimators: Estimators, rivals_p: Floats | None = None) -> Floats:
    """Each estimator's q for `similarity_curved` against 0. People keep their plain p.

    The correction is over all but people, and over `rivals_p`: the p of any models that are scored apart from these.
    """
    p = estimators.similarity_curved.fisher_z.p
    corrected = q_values(p[OTHERS] if rivals_p is None else np.append(p[OTHERS], rivals_p))
    return np.append(p[PEOPLE], corrected[: len(p) - 1])


def verdicts(estimators: Estimators, rivals_p: Floats | None = None) -> list[str]:
    """Each estimator's `beyond_compression`: YES, NOT_SHOWN, NO or CANNOT_SAY.

    For people, it says whether their two halves share more than compression. NO is for an estimator that is nothing
    but a curve of the truth.
    """
    r, q = estimators.similarity_curved.value, curved_q(estimators, rivals_p)
    low, _ = estimators.similarity_curved.correlation_interval
    cases = {NO: np.isnan(r) & np.isfinite(r[PEOPLE]), CANNOT_SAY: np.isnan(q), YES: (q < ALPHA) & (low > 0)}
    return [str(word) for word in np.select(list(cases.values()), list(cases), NOT_SHOWN)]
