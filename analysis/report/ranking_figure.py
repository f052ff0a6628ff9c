"""The ranking as a figure."""

import numpy as np
from matplotlib.figure import Figure

from howfar.analysis.report.scatter import short, similarity_title
from howfar.analysis.report.sentences import label
from howfar.analysis.report.style import GREY, ORANGE, ROLES, VERMILION, WIDTH_IN
from howfar.analysis.scoring.results import Results


def ranking(results: Results, picked: str = "") -> Figure:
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
    for place in scores.index[scores["model"] == picked]:
        for axes in (similarity, error):
            axes.axhspan(place - 0.5, place + 0.5, color=ORANGE, alpha=0.25, lw=0)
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
    similarity.set(xlabel=similarity_title(results.people), ylim=(len(scores) - 0.4, -0.6))
    error.set(xlabel="RMSE, aligned (m)", xlim=(0, None))
    error.tick_params(left=False)
    return figure
