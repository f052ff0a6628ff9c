"""The figure of how a model's accuracy and similarity to people change during training.

A run is a family of models that are checkpoints of one training. Its path joins them in the order of their steps.
"""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from howfar.analysis.analyses.results import Results
from howfar.analysis.measures.similarities import SIMILARITIES
from howfar.analysis.models.predictions import RUN
from howfar.analysis.report.figures.scatter import COLOURS, Marks, short, similarity_title
from howfar.analysis.report.figures.style import BLUE, GREY, VERMILION, WIDTH_IN, add_legend
from howfar.analysis.report.figures.tradeoff import label_error_axis, with_error

MAX_NAMED_STEPS = 5


def runs_in(results: Results) -> dict[str, pd.DataFrame]:
    """The scores of each run that has several checkpoints, in the order of their steps."""
    checkpoints = with_error(results, "aligned").dropna(subset=["step", "similarity"]).sort_values("step")
    named = {each.model: each.provenance.get(RUN) for each in results.predictions}
    runs = checkpoints.groupby(checkpoints["model"].map(named).astype("str").fillna(checkpoints["family"]))
    return {str(run): rows for run, rows in runs if len(rows) > 1}


def paths(results: Results, steps_are: str = "steps") -> Figure:
    """Each run's path among the other models and people, with a panel for each measure of similarity.

    `steps_are` is what the title calls the numbers along a path, such as "epochs".
    """
    runs, estimators, rows = runs_in(results), results.aligned, with_error(results, "aligned")
    rest = rows[~rows["model"].isin(pd.concat(runs.values())["model"])]
    rest = rest[rest["role"] != "baseline"]
    figure, marks = Figure((WIDTH_IN, 4.4)), Marks(results.scores)
    panels = figure.subplots(1, len(SIMILARITIES), sharex=True, sharey=True)
    for axes, (measure, similarity) in zip(panels, SIMILARITIES.items(), strict=True):
        marks.draw(axes, rest.drop(columns=f"{measure}_low"), "error", measure, size=5, color=GREY, marker="o")
        if np.isfinite(ceiling := estimators.likeness[similarity].ceiling):
            axes.axhline(ceiling, color=VERMILION, ls="--", lw=1, label="ceiling")
        for (family, run), colour in zip(runs.items(), cycle((BLUE, *COLOURS)), strict=False):
            _draw_path(axes, run, measure, colour, family)
        label_error_axis(axes, "aligned")
        axes.set_ylabel(similarity_title(results.people, similarity))
        steps = pd.concat(map(_named_steps, runs.values())).dropna(subset=measure)
        marks.also_name(axes, steps["error"], steps[measure], [f"({step:.10g})" for step in steps["step"]])
    bars = "; bars are 95% intervals" if rows["similarity_low"].notna().any() else ""
    panels[0].set_title(f"In brackets are {steps_are}{bars}")
    add_legend(figure)
    marks.name(figure)
    return figure


def _draw_path(axes: Axes, run: pd.DataFrame, measure: str, colour: str, family: str) -> None:
    """Draw a line through a run's checkpoints, with a hollow mark at the first and a larger one at the last."""
    name = short(family) + (" (trained on people)" if run["trained_on_people"].any() else "")
    x, y = run["error"].to_numpy(), run[measure].to_numpy()
    axes.vlines(x, run[f"{measure}_low"], run[f"{measure}_high"], color=colour, lw=1, alpha=0.25)
    axes.plot(x, y, color=colour, lw=1.5, label=name)
    axes.plot(x, y, "o", color=colour, ms=4, zorder=4)  # above the other models, one of which may be where it started
    axes.plot(x[:1], y[:1], "o", color=colour, mfc="white", ms=7, zorder=4)
    axes.plot(x[-1:], y[-1:], "o", color=colour, ms=8, zorder=4)


def _named_steps(run: pd.DataFrame) -> pd.DataFrame:
    """The checkpoints to label with their step: the last, the first, and a few evenly spaced between them."""
    *others, last = np.unique(np.linspace(0, len(run) - 1, MAX_NAMED_STEPS).round().astype(int))
    return run.iloc[[last, *others]]
