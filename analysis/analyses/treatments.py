"""treatments.csv: how each treatment (experimental manipulation) changes people's answers.

docs/treatments.md defines its measures.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from howfar.analysis.analyses.results import Results
from howfar.analysis.measures.accuracies import SCALE
from howfar.analysis.measures.arrangement import scenes_of
from howfar.analysis.measures.conditions import PEOPLE, Condition
from howfar.analysis.stats.clustered import two_way_error
from howfar.analysis.stats.intervals import Resampled
from howfar.analysis.stats.multiplicity import q_values
from howfar.analysis.study.stimuli import POINT

MEASURES = ("scale", "compression", "rmse_m", "agreement")
SCORES_ROW: dict[str, tuple[Condition, str]] = {
    "scale": ("absolute", "scale{}"),
    "rmse_m": ("aligned", "rmse{}_m"),
    "agreement": ("aligned", "similarity{}"),
}


class Figure(NamedTuple):
    """A value or a difference, with its 95% interval and the p-value of a test against 0."""

    value: float
    low: float
    high: float
    p: float = np.nan


def treatment_table(by_treatment: Mapping[str, Results]) -> pd.DataFrame:
    """A row for each treatment and measure. The first treatment is the control, and has no differences."""
    control, rows = next(iter(by_treatment.values())), []
    for name, results in by_treatment.items():
        for measure in MEASURES:
            change = Figure(np.nan, np.nan, np.nan) if results is control else difference(results, control, measure)
            rows.append((name, measure, *_level(results, measure)[:3], *change))
    columns = ["value", "low", "high", "difference", "difference_low", "difference_high", "p"]
    table = pd.DataFrame(rows, columns=["treatment", "measure", *columns])
    return table.drop(columns="p").assign(q=q_values(table["p"].to_numpy()))


def difference(treated: Results, control: Results, measure: str) -> Figure:
    """A measure under a treatment minus that under the control, paired over the images and people that both have."""
    if measure == "compression":
        (own, answers), (base, others) = _compression(treated), _compression(control)
        return _with_interval(own - base, pd.concat([answers, others.assign(influence=-others["influence"])]))
    ours, theirs = (each.aligned.split_half.arrangement.left_out_together.categories for each in (treated, control))
    rows = ours.append(theirs).unique().get_indexer(theirs)
    both = _resampled(treated, measure).beside(_resampled(control, measure), rows)
    change = both.difference(np.array([0]), np.array([1]))
    return Figure(*(float(each[0]) for each in (change.value, *change.interval, change.p)))


def _level(results: Results, measure: str) -> Figure:
    if measure == "compression":
        return _with_interval(*_compression(results))
    condition, column = SCORES_ROW[measure]
    human = results.human_scores(condition)
    return Figure(*(float(human[column.format(end)]) for end in ("", "_low", "_high")))


def _resampled(results: Results, measure: str) -> Resampled:
    only_people = np.array([PEOPLE])
    if measure != "scale":
        return (results.aligned.rmse if measure == "rmse_m" else results.aligned.similarity)[only_people]
    absolute = results.by_condition["absolute"]
    log_scale = absolute.accuracy(SCALE, absolute.reference)
    return log_scale.scaled(np.exp(log_scale.value), np.exp(log_scale.value))


def _compression(results: Results) -> tuple[float, pd.DataFrame]:
    """People's mean compression, and a table from which to work out its standard error.

    A person's compression is the slope of their log answers on the log true distances. The table has a row for each
    answer: its `participant`, its `unit` (the image or scene), and its `influence` (how far it moves the mean).
    """
    people = results.people
    slopes = people.participants.query("kept").set_index("participant")["compression"].dropna()
    rows = people.screening.kept.merge(people.view.stimuli.points[[*POINT, "truth_m", "scene"]])
    rows = rows[rows["participant"].isin(slopes.index)]
    logs = pd.DataFrame({"x": np.log(rows["truth_m"]), "y": np.log(rows["distance_m"])})
    centred, mean = logs - logs.groupby(rows["participant"]).transform("mean"), float(slopes.mean())
    spread = (centred["x"] ** 2).groupby(rows["participant"]).transform("sum")
    influence = centred["x"] * (centred["y"] - mean * centred["x"]) / spread / len(slopes)
    return mean, pd.DataFrame({"participant": rows["participant"], "unit": scenes_of(rows), "influence": influence})


def _with_interval(value: float, answers: pd.DataFrame) -> Figure:
    if answers.empty:
        return Figure(np.nan, np.nan, np.nan)
    person, unit = (pd.factorize(answers[name])[0] for name in ("participant", "unit"))
    error, freedom = two_way_error(answers["influence"].to_numpy(), person, unit)
    margin = float(stdtrit(freedom, 0.975)) * error
    return Figure(value, value - margin, value + margin, 2 * float(stdtr(freedom, -abs(value) / max(error, 1e-9))))
