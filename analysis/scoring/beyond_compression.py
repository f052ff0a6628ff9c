"""The verdict on each estimator: does it share more with people than the squeezing of far distances?"""

import numpy as np

from howfar.analysis.scoring.estimators import Estimators
from howfar.analysis.stats.grid import Floats
from howfar.analysis.stats.multiplicity import q_values
from howfar.analysis.stats.reversal import ALPHA

YES, NOT_SHOWN, NO, CANNOT_SAY = "yes", "not shown", "no", "cannot say"


def curved_q(estimators: Estimators, rivals_p: Floats | None = None) -> Floats:
    """For `similarity_curved` against 0, corrected over all but people, and over any rivals outside this field."""
    p = estimators.similarity_curved.fisher_z.p
    corrected = q_values(p[1:] if rivals_p is None else np.append(p[1:], rivals_p))
    return np.append(p[0], corrected[: len(p) - 1])


def verdicts(estimators: Estimators, rivals_p: Floats | None = None) -> list[str]:
    """For people, whether their two halves do. An estimate that is nothing but a curve of the truth cannot."""
    r, q = estimators.similarity_curved.value, curved_q(estimators, rivals_p)
    low = estimators.similarity_curved.correlation_interval[0]
    cases = {NO: np.isnan(r) & np.isfinite(r[0]), CANNOT_SAY: np.isnan(q), YES: (q < ALPHA) & (low > 0)}
    return [str(word) for word in np.select(list(cases.values()), list(cases), NOT_SHOWN)]
