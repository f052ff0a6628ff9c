"""Figures about the models."""

import numpy as np
from matplotlib.figure import Figure

from howfar.analysis.report.labels import name_points
from howfar.analysis.report.sentences import label
from howfar.analysis.report.style import GREY, ROLES, VERMILION, WIDTH_IN, log_axis
from howfar.analysis.scoring.estimates import Condition
from howfar.analysis.scoring.results import Results

MAX_NAME_LENGTH = 60


def short(name: str) -> str:
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[:20]}…{name[21 - MAX_NAME_LENGTH :]}"


def similarity_title(results: Results) -> str:
    return f"Similarity to {'simulated ' * results.people.answers.simulated}people (partial r)"


def ranking(results: Results) -> Figure:
    scores, ceiling = results.ranking("aligned").reset_index(), results.fields["aligned"].ceiling
    figure = Figure((WIDTH_IN, 1 + len(scores) * (0.28 if len(scores) < 30 else 0.18)))
    similarity, error = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    for role, rows in scores.groupby("role"):
        style = ROLES[str(role)]
        for axes, value, low, high in (
            (similarity, "similarity", "similarity_low", "similarity_high"),
            (error, "rmse_m", "rmse_low_m", "rmse_high_m"),
        ):
            axes.hlines(rows.index, rows[low], rows[high], color=style["color"], lw=1.4)
            axes.plot(rows[value], rows.index, ls="", ms=5, **style)
            axes.grid(axis="y")
            axes.set_axisbelow(True)
    similarity.axvline(0, color=GREY, lw=0.8)
    if np.isfinite(ceiling):
        similarity.axvline(ceiling, color=VERMILION, ls="--", lw=1)
        similarity.annotate(
            f"ceiling {ceiling:.2f}",
            (ceiling, 1),
            (0, 2),
            ("data", "axes fraction"),
            "offset points",
            color=VERMILION,
            ha="center",
        )
    similarity.set_yticks(scores.index, [short(label(row)) for _, row in scores.iterrows()])
    similarity.set(xlabel=similarity_title(results), ylim=(len(scores) - 0.4, -0.6))
    error.set(xlabel="RMSE, aligned (m)", xlim=(0, None))
    error.tick_params(left=False)
    return figure


def accuracy_against_similarity(results: Results, condition: Condition) -> Figure:
    scores, ceiling = results.ranking(condition), results.fields[condition].ceiling
    error = "rmse_common_m" if condition == "aligned" else "rmse_m"
    scores = scores[scores["similarity"].notna() & (scores[error] > 0)]
    figure = Figure((WIDTH_IN, 4.8))
    axes = figure.subplots()
    for role, rows in scores.groupby("role"):
        style = ROLES[str(role)]
        axes.vlines(rows[error], rows["similarity_low"], rows["similarity_high"], color=style["color"], lw=1, alpha=0.3)
        axes.plot(rows[error], rows["similarity"], ls="", ms=6, **style)
    if np.isfinite(ceiling):
        axes.axhline(ceiling, color=VERMILION, ls="--", lw=1)
        axes.annotate("ceiling", (0, ceiling), (4, 3), ("axes fraction", "data"), "offset points", color=VERMILION)
    axes.set(xlabel=f"RMSE, {condition} (m): more accurate to the left", ylabel=similarity_title(results))
    axes.margins(0.1)
    if len(scores):
        log_axis(axes, "x")
    figure.draw_without_rendering()
    name_points(axes, ((row[error], row["similarity"], short(label(row))) for _, row in scores.iterrows()))
    return figure
