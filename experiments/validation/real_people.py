"""The coverage of intervals on real people. Participants are split into groups, and each group is analysed alone."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from howfar.analysis.people.answers import Answers
from howfar.analysis.people.screened import screen_study
from howfar.analysis.study import Study
from howfar.experiments.validation.common import Finding, Rng, intervals_of_people, screened_people

SPLITS = 200


def separate_groups(study: Study, answers: Answers, groups: int, rounds: int, rng: Rng) -> Iterator[Finding]:
    """Check the coverage of each figure about people. Each round splits everyone into new random groups.

    A group's interval should cover the mean of all the groups. The groups share their images, so coverage above 95% is
    no fault. A smaller group is less accurate and agrees less, so it does not estimate quite the same figure as the
    whole sample. How often that figure is covered is reported too, without bounds.
    """

    def figures(finished: pd.DataFrame) -> dict[str, tuple[float, ...]]:
        screening = screen_study(study, Answers(finished)).screening
        settings = study.settings.analysis.model_copy(update={"splits": SPLITS})
        return intervals_of_people(screened_people(screening, study.stimuli.points, settings))

    person, names = pd.factorize(answers.finished["participant"])
    dealt = (rng.permutation(len(names))[person] % groups for _ in range(rounds))
    found = [figures(part) for group in dealt for _, part in answers.finished.groupby(group)]
    for what, (everyone, *_) in figures(answers.finished).items():
        value, low, high = np.transpose([each[what] for each in found])
        typical = np.nanmean(value)
        yield Finding(f"{what}: covers the groups' mean", np.mean((low <= typical) & (typical <= high)), 0.92, 1)
        if "agreement" not in what:
            yield Finding(f"{what}: covers everyone's", np.mean((low <= everyone) & (everyone <= high)))
