"""The figure that ranks the estimators (models, baselines and people) by their similarity to people."""

import numpy as np
from matplotlib.figure import Figure

from howfar.analysis.analyses.results import Results
from howfar.analysis.measures.likeness import YES
from howfar.analysis.measures.similarities import SIMILARITIES, STRICTER
from howfar.analysis.report.figures.scatter import short
from howfar.analysis.report.figures.style import GREY, ORANGE, PALE, ROLES, VERMILION, WIDTH_IN, name_rows
from howfar.analysis.report.formatting import label_with_gaps, which_images, who


def ranking(results: Results, picked: str = "") -> Figure:
    """Each estimator's aligned similarities and RMSE, with intervals. `picked` names an estimator to shade."""
    scores, estimators = results.ranking("aligned").reset_index(), results.aligned
    part = which_images(results.people.view)
    figure = Figure((WIDTH_IN, 1.2 + len(scores) * (0.28 if len(scores) < 30 else 0.18)))
    similarity, *stricter, error = panels = figure.subplots(
        1, len(SIMILARITIES) + 1, width_ratios=[3] * len(SIMILARITIES) + [2]
    )
    verdicts = {axes: each.verdict for axes, each in zip(stricter, STRICTER, strict=True)}
    for axes, name in zip(panels, [*(name + "{}" for name in SIMILARITIES), "rmse_common{}_m"], strict=True):
        for role, rows in scores.groupby("role"):
            style = ROLES[str(role)]
            value, low, high = (rows[name.format(end)] for end in ("", "_low", "_high"))
            axes.hlines(rows.index, low, high, color=style["color"], lw=1.4)
            axes.plot(value, rows.index, ls="", ms=5, **style)
            if axes in verdicts:
                hollow = value[rows[verdicts[axes]] != YES]
                axes.plot(hollow, hollow.index, ls="", ms=5, mfc="white", **style)
        for index in scores.index[scores["model"] == picked]:
            axes.axhspan(index - 0.5, index + 0.5, color=ORANGE, alpha=0.25, lw=0)
        axes.hlines(scores.index, 0, 1, PALE, lw=0.8, transform=axes.get_yaxis_transform(), zorder=0)
        axes.set(yticks=[], ylim=(len(scores) - 0.4, -0.6))
    for axes, likeness in zip(panels, estimators.likeness.values(), strict=False):
        axes.axvline(0, color=GREY, lw=0.8)
        if np.isfinite(ceiling := likeness.ceiling):
            axes.axvline(ceiling, color=VERMILION, ls="--", lw=1)
            where = (ceiling, 1), (0, 2), ("data", "axes fraction"), "offset points"
            axes.annotate(f"ceiling {ceiling:.2f}", *where, color=VERMILION, ha="right")
    name_rows(similarity, [short(label_with_gaps(row)) for _, row in scores.iterrows()])
    similarity.set(xlabel=f"The paper's similarity to\n{who(results.people)}{part and f', on {part}'}")
    for axes, each in zip(stricter, STRICTER, strict=True):
        axes.set(xlabel=f"{each.label.capitalize()} (filled:\nmore than {each.beyond})")
    error.set(xlabel="RMSE,\naligned (m)", xlim=(0, None))
    return figure
