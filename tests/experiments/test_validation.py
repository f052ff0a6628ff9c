"""A quick run of experiments/validation.py. Its bounds widen by the sampling error of so few studies."""

import pytest

from howfar.analysis.seeds import generator
from howfar.experiments.validation import CHECKS

STUDIES = {"inverse_u": 100, "intervals_over_points": 30, "floors": 12}


@pytest.mark.parametrize("check", CHECKS)
def test_the_statistics_find_what_was_planted(check):
    studies = STUDIES.get(check.__name__, 60)
    slack = 2.5 * (0.05 * 0.95 / studies) ** 0.5
    findings = list(check(studies, generator(0, check.__name__)))
    assert len(findings) >= 2
    assert [each for each in findings if not each.low - slack <= each.value <= each.high + slack] == []
