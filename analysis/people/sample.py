"""Who took part in a study, over all of its treatments, as a paper's methods report it."""

from collections import Counter
from collections.abc import Mapping
from typing import Self

import pandas as pd
from pydantic import BaseModel

from howfar.analysis.people.answers import Answers
from howfar.analysis.people.circumstances import HABITS, MIN_PEOPLE, circumstances
from howfar.analysis.people.screened import People, everyone
from howfar.analysis.people.sources import imported_files
from howfar.analysis.people.trial_columns import COLLECTED_HERE
from howfar.analysis.study.publication import Publication


class Measured(BaseModel):
    """For how many kept people something was measured, and its quartiles if they are not too few."""

    people: int
    quartiles: list[float]

    @classmethod
    def of(cls, values: "pd.Series[float]") -> Self:
        """Summarise a value for each person, to whole numbers. Those who were not measured have NaN."""
        known = values.dropna()
        quartiles = known.quantile([0.25, 0.5, 0.75]).round().tolist() if len(known) >= MIN_PEOPLE else []
        return cls(people=len(known), quartiles=quartiles)


class Sample(BaseModel):
    """Counts and summaries only, so that a benchmark can carry them without identifying anyone."""

    finished: int | None
    """It is None if an older benchmark's record does not tell."""
    kept: int
    used_the_page: int
    """How many finishers answered on howfar's own page. The others' answers were imported."""
    within_people: bool
    """Whether most people had several treatments."""
    left_early: dict[str, int] = {}
    """How many others began, by the reason why they are not finishers, which is "" if none is known."""
    counts_every_visit: bool = False
    """Whether `left_early` is complete. A table of answers does not show those who left without giving any."""
    mistimed: int = 0
    question: str = ""
    """The words that the page showed above each trial."""
    viewing_distance_cm: Measured | None = None
    screen_in: Measured | None = None


def sample_of(answers: Answers, by_treatment: Mapping[str, People]) -> Sample:
    """Describe the people who gave these answers, given their screening under each treatment."""
    study = next(iter(by_treatment.values())).view.study
    if study.is_benchmark and (recorded := Publication.of(study).sample):
        return Sample.model_validate(recorded)
    kept = everyone(by_treatment).query("kept")["participant"]
    treatments_each = pd.concat(each.screening.participants for each in by_treatment.values())["participant"]
    within_people = bool((treatments_each.value_counts() > 1).mean() > 0.5)
    if study.is_benchmark:
        counts = [each.summary()["participants"] for each in by_treatment.values()]
        finished = None if within_people else sum(counts)
        on_page = (finished or max(counts)) if answers.collected_here else 0
        return Sample(finished=finished, kept=len(kept), used_the_page=on_page, within_people=within_people)

    people = answers.rows.drop_duplicates("participant").set_index("participant")
    has_finished = people.index.isin(answers.finished["participant"].unique())
    on_page = int(people.reindex(columns=[COLLECTED_HERE])[has_finished].eq("True").to_numpy().sum())
    left_early = dict.fromkeys(people.index[~has_finished], "") | dict(answers.left_early or {})
    displays = circumstances(answers.rows.drop(columns=HABITS, errors="ignore"), study.settings).reindex(kept)
    return Sample(
        finished=int(has_finished.sum()),
        kept=len(kept),
        used_the_page=on_page,
        within_people=within_people,
        left_early=dict(sorted(Counter(left_early.values()).items())),
        counts_every_visit=answers.left_early is not None and not imported_files(study),
        mistimed=answers.mistimed,
        question=study.question if on_page else "",
        viewing_distance_cm=Measured.of(displays["viewing_distance_cm"]),
        screen_in=Measured.of(displays["screen_in"]),
    )
