"""A quick run of experiments/validation. The bounds of its rates widen by the sampling error of so few studies."""

import numpy as np
import pytest

from howfar.analysis.stats.seeds import generator
from howfar.analysis.study import Study
from howfar.app.collection.answers import all_answers
from howfar.experiments.validation import hostile, parts, planted
from howfar.experiments.validation.common import Finding
from howfar.experiments.validation.real_people import separate_groups
from howfar.experiments.validation.worlds import WORLDS
from support import howfar

pytestmark = pytest.mark.slow

STUDIES = {"inverse_u": 100, "intervals_over_points": 30, "floors": 12}
QUICK_WORLDS = [
    "tanh",
    "flat beyond 25 m",
    "a knee at each image's median",
    "personal scales, cut off at 120 m",
    "favourite numbers",
    "8% give feet",
    "2% lapses, and 10% guess",
    "uneven overlap",
    "everyone judges every image",
    "8 images",
    "scaled reference",
    "6 scenes of 2 to 12 frames",
    "a truth with 5% noise, declared",
    "40% careless in all three ways",
]
# These findings are averages, not rates. A few studies give them closely, so their bounds stay as they are.
AVERAGES = ("A noiseless copy", "Shared amplitude", "Recovered floor /", "Reliability of")


def missed(findings, studies):
    slack = 2.5 * (0.05 * 0.95 / studies) ** 0.5
    return [
        each
        for each in findings
        if not (each.holds if each.what.startswith(AVERAGES) else each.low - slack <= each.value <= each.high + slack)
    ]


def too_wide(findings, with_seed):
    """The intervals that never miss, which a widened bound above 1 would let through.

    A sound interval may cover in all of a few studies, so any that does gets up to four more runs.
    """

    def always_covering(run):
        return {each.what for each in run if each.high < each.value == 1}

    names = always_covering(findings)
    for seed in range(1, 5):
        names = names and names & always_covering(with_seed(seed))
    return names


@pytest.mark.parametrize("check", planted.CHECKS)
def test_the_statistics_find_what_was_planted(check):
    studies = STUDIES.get(check.__name__, 60)

    def with_seed(seed):
        return list(check(studies, generator(seed, check.__name__)))

    findings = with_seed(0)
    assert len(findings) >= 2
    assert missed(findings, studies) == []
    assert too_wide(findings, with_seed) == set()


@pytest.mark.parametrize("shared", [False, True])
def test_the_hostile_worlds_taken_together(shared):
    """A few studies of each world make enough for the rates over all of them."""
    studies = 8

    def with_seed(seed):
        found = [hostile.check_world(WORLDS[name], shared, studies, generator(seed, name)) for name in QUICK_WORLDS]
        return [
            Finding(same[0].what, np.mean([each.value for each in same]), same[0].low, same[0].high)
            for same in zip(*found, strict=True)
        ]

    together = with_seed(0)
    assert {each.what.partition(":")[0] for each in together} >= {"false", "coverage"}
    assert missed(together, studies * len(QUICK_WORLDS)) == []
    assert too_wide(together, with_seed) == set()


@pytest.mark.parametrize("check", [hostile.unbiased_raters, hostile.people_in_feet])
def test_neither_the_cut_off_nor_scaling_nor_feet_bend_the_reference(check):
    findings = list(check(40, generator(0, check.__name__)))
    assert findings and all(each.holds for each in findings), findings


def test_intervals_fail_without_the_jackknife_over_scenes_or_over_raters():
    found = parts.coverage_without_parts(WORLDS["personal scales, cut off at 120 m"], 60, generator(0, "parts"))
    assert (found[parts.WHOLE] > 0.85).all()
    assert found.loc["compression", "the jackknife over scenes"] < 0.7
    assert found.loc["log_scale", "the jackknife over raters"] < 0.8


def test_separate_groups_of_real_people_cover_everyones_accuracy(shared, tmp_path):
    howfar("init", tmp_path / "photos")
    columns = [f"--column={pair}" for pair in ("image=stimulus", "truth_m=actual_depth_m", "distance_m=estimate_m")]
    howfar("import", "responses", tmp_path / "photos", shared / "human/photos_mturk.csv", *columns)
    study = Study.open(tmp_path / "photos")
    findings = list(separate_groups(study, all_answers(study), 9, 4, generator(0, "groups")))
    assert missed(findings, 36) == []
    assert {each.what: each.value for each in findings}["people's RMSE, absolute: covers everyone's"] > 0.85
