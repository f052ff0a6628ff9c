"""Correcting for the number of tests."""

import numpy as np
from scipy.stats import false_discovery_control

from howfar.analysis.stats.grid import Floats

STAR_LEVELS = (0.05, 0.01, 0.001)


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's adjusted p. Undefined tests stay undefined, and are not counted."""
    q, defined = np.full(len(p), np.nan), np.isfinite(p)
    q[defined] = false_discovery_control(p[defined])
    return q


def stars(q: float) -> str:
    """One, two or three asterisks for a q under 0.05, 0.01 or 0.001, and otherwise none."""
    return "*" * sum(q < level for level in STAR_LEVELS)
