"""The error that a treatment's figures gain because its fences were worked out from its own people.

Where each treatment is screened by itself, one group's fence can by luck be stricter than another's. A strict fence
keeps people with less noise and a higher exponent, so the groups then differ although the treatment did nothing.
"""

import numpy as np

from howfar.analysis.measures.own_answers import MEASURES, in_logs
from howfar.analysis.people.screened import People
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study.publication import Publication
from howfar.analysis.study.settings import Fence


def fence_variances(people: People, fence: Fence | None = None) -> dict[str, float]:
    """For each measure, the variance that the study's fence, or this one, adds. It is from a bootstrap over people.

    It is the measure's variance when the fences are set anew in each resample, less that when they stay where they are.
    A benchmark holds only the people who were kept, so it carries these figures in its record.
    """
    view, screening = people.view, people.screening
    if view.study.is_benchmark:
        return Publication.of(view.study, view.treatment.name).fence_variances
    fence = fence or screening.fence
    if fence in (None, "none") or screening.with_other_treatments or screening.kept.empty:
        return {}
    anew, fixed = screening.kept_in_resamples(fence, generator(view.study.settings.analysis.seed, "fence error"))
    names = screening.participants["participant"]
    answers = in_logs(
        screening.usable[screening.usable["participant"].isin(names.iloc[np.flatnonzero((anew + fixed).sum(0))])],
        view.stimuli.points,
    )
    found = {}
    for name, measure in MEASURES.items():
        more, less = (
            np.var(each[np.isfinite(each)]) if np.isfinite(each).any() else 0
            for each in measure.among(answers, names, np.stack([anew, fixed]))
        )
        found[name] = round(max(float(more - less), 0), 12)
    return found
