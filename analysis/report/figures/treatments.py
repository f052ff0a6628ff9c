"""Figures of people's and models' response to each treatment."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from howfar.analysis.analyses.experiment import Experiment
from howfar.analysis.models.predictions import HUMAN
from howfar.analysis.report.figures.scatter import short
from howfar.analysis.report.figures.style import BLUE, GREY, ROLES, VERMILION, WIDTH_IN
from howfar.analysis.report.formatting import who
from howfar.analysis.stats.multiplicity import stars

# For each measure: its panel's title, and the condition and column of scores.csv with the models' values, if any.
PANELS = {
    "scale": ("Scale (× the truth)", "absolute", "scale"),
    "compression": ("Compression exponent", "absolute", "compression"),
    "rmse_m": ("RMSE, aligned (m)", "aligned", "rmse_common_m"),
    "agreement": ("Agreement of halves", "", ""),
}
MAX_MODELS = 25


def responses(experiment: Experiment, table: pd.DataFrame) -> Figure:
    """Each measure under each treatment: people with their intervals, and a thin line for each model."""
    names, figure = list(experiment.by_treatment), Figure((WIDTH_IN, 3.8))
    scores = pd.concat([each.scores.assign(treatment=name) for name, each in experiment.by_treatment.items()])
    key = {}
    for axes, (measure, (title, condition, column)) in zip(figure.subplots(1, 4), PANELS.items(), strict=True):
        models = scores[(scores["role"] == "model") & (scores["condition"] == condition)]
        for _, own in models.groupby("model"):
            (key["a model"],) = axes.plot(
                own["treatment"].map(names.index), own[column], ".-", color=BLUE, lw=0.8, alpha=0.5
            )
        rows, x = table[table["measure"] == measure], np.arange(len(names))
        axes.vlines(x, rows["low"], rows["high"], color=VERMILION, zorder=3)
        (key[who(experiment.control.people)],) = axes.plot(x, rows["value"], lw=2, zorder=3, **ROLES["human"])
        labels = [f"{name} {stars(q)}".strip() for name, q in zip(names, rows["q"], strict=True)]
        axes.set_xticks(x, labels, rotation=35, ha="right", rotation_mode="anchor")
        axes.set(title=title, xlim=(-0.4, len(names) - 0.6))
    figure.legend(list(key.values()), list(key), loc="outside lower center", ncols=2)
    return figure


def effects(table: pd.DataFrame) -> Figure:
    """A panel for each treatment that changes the pictures: how closely its effect on each model matches people's.

    The effect at a point is the aligned estimate under the treatment minus that under the control.
    """
    order = table[table["model"] != HUMAN].groupby("model")["effect_similarity"].mean().sort_values(ascending=False)
    names, treatments = [HUMAN, *order.index[:MAX_MODELS]], table["treatment"].unique()
    columns = min(4, len(treatments))
    lines = -(-len(treatments) // columns)
    figure = Figure((WIDTH_IN, lines * (1.2 + 0.24 * len(names))))
    panels = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes in panels[len(treatments) :]:
        axes.remove()
    for axes, treatment in zip(panels, treatments, strict=False):
        rows = table[table["treatment"] == treatment].set_index("model").reindex(names).reset_index()
        for role, own in (("human", rows[:1]), ("model", rows[1:])):
            axes.hlines(
                own.index, own["effect_similarity_low"], own["effect_similarity_high"], color=ROLES[role]["color"]
            )
            axes.plot(own["effect_similarity"], own.index, ls="", ms=5, **ROLES[role])
        axes.axvline(0, color=GREY, lw=0.8)
        if np.isfinite(ceiling := rows["ceiling"].iloc[0]):
            axes.axvline(ceiling, color=VERMILION, ls="--", lw=1)
        axes.set_yticks(range(len(names)), list(map(short, names)))
        axes.set(title=treatment, xlabel="Effect similarity (dashed: ceiling)", ylim=(len(names) - 0.4, -0.6))
    return figure
