"""Figures of accuracy against similarity to people, and of the checks on that relation.

The question is whether similarity follows an inverse U: whether it rises with accuracy, and then falls among the most
accurate models. docs/tradeoff.md explains the test and the checks.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from howfar.analysis.analyses.noise_floor import NoiseFloor
from howfar.analysis.analyses.results import Results
from howfar.analysis.analyses.tradeoff import Tradeoff
from howfar.analysis.measures.conditions import Condition
from howfar.analysis.measures.similarities import SIMILARITY, STRICTER, Similarity, StricterSimilarity
from howfar.analysis.report.figures.labels import CROWDED
from howfar.analysis.report.figures.scatter import Marks, short, similarity_title
from howfar.analysis.report.figures.style import BLUE, GREY, INK, VERMILION, WIDTH_IN, add_legend, log_axis
from howfar.analysis.report.formatting import who
from howfar.analysis.stats.components import COMPONENTS

TITLES = dict(
    zip(COMPONENTS, ("Scale", "Shear, left to right", "Shear, bottom to top", "Shift", "Residual"), strict=True)
)
VERDICTS = {True: "an inverse U", False: "no inverse U shown", None: "too few models to test for an inverse U"}
NEGLIGIBLE_M = 1e-6


def accuracy_against_similarity(
    results: Results, condition: Condition, similarity: Similarity = SIMILARITY, picked: str = ""
) -> Figure:
    """Plot similarity against RMSE for models, baselines and people, with the fits and the inverse-U verdict.

    `picked` names a model to circle.
    """
    measure, estimators = similarity.name, results.by_condition[condition]
    rows, tradeoff = with_error(results, condition), results.tradeoffs[condition, measure]
    figure, marks = Figure((WIDTH_IN, 6 if len(rows) > CROWDED else 4.6)), Marks(results.scores)
    axes = figure.subplots()
    marks.draw(axes, rows, "error", measure)
    axes.axhline(0, color=GREY, lw=0.8)
    _draw_two_lines(axes, tradeoff)
    if tradeoff.quadratic and tradeoff.segmented and similarity is SIMILARITY:  # these fits are the paper's
        x, (knot, level, left, right) = np.linspace(tradeoff.x.min(), tradeoff.x.max(), 200), tradeoff.segmented
        axes.plot(np.exp(x), np.polyval(tradeoff.quadratic[0], x), color=GREY, ls=":", label="quadratic fit")
        broken = level + np.where(x < knot, left, right) * (x - knot)
        axes.plot(np.exp(x), broken, color=GREY, ls="-.", lw=1, label="segmented fit")
        axes.axvspan(*np.exp(tradeoff.knot_interval), color=GREY, alpha=0.12, lw=0, label="its break, 95%")
    if np.isfinite(ceiling := estimators.likeness[similarity].ceiling):
        axes.axhline(ceiling, color=VERMILION, ls="--", lw=1, label="ceiling")
    if len(own := rows[rows["model"] == picked]):
        axes.plot(own["error"], own[measure], "o", ms=16, mfc="none", mec=INK, mew=1.5, label=short(picked))
    label_error_axis(axes, condition)
    if isinstance(similarity, StricterSimilarity):
        axes.set_title(f"Beyond {similarity.beyond}: {VERDICTS[tradeoff.inverse_u]}")
    else:
        axes.set_title(f"{condition.capitalize()}, {verdicts_in_words(results, condition)}")
    axes.set_ylabel(similarity_title(results.people, similarity))
    add_legend(figure, 6)
    marks.name(figure)
    return figure


def verdicts_in_words(results: Results, condition: Condition) -> str:
    """Every similarity's inverse-U verdict, ending with the paper's: "beyond compression: no inverse U shown; ..."."""
    names = {f"beyond {each.beyond}": each.name for each in STRICTER} | {"by the paper's similarity": SIMILARITY.name}
    verdicts = {words: VERDICTS[results.tradeoffs[condition, name].inverse_u] for words, name in names.items()}
    if len(distinct := set(verdicts.values())) == 1:
        return f"by any similarity: {distinct.pop()}"
    return "; ".join(f"{words}: {verdict}" for words, verdict in verdicts.items())


def components(results: Results, condition: Condition) -> Figure:
    """A panel for each component of the error (scale, shears, shift, residual): its r with people's, against RMSE.

    A dotted line shows the chance level, which is the r of the truth plus independent noise.
    """
    rows = with_error(results, condition).sort_values("error")
    chance = results.components.query("condition == @condition").pivot(
        index="model", columns="component", values="chance_r"
    )
    shape, height = ((3, 2), 10.5) if len(rows) > CROWDED else ((2, 3), 5.8)
    figure, marks = Figure((WIDTH_IN, height)), Marks(results.scores)
    *panels, spare = figure.subplots(*shape, sharey=True).flat
    spare.remove()
    for axes, (name, title) in zip(panels, TITLES.items(), strict=True):
        tradeoff = results.tradeoffs[condition, f"{name}_r"]
        marks.draw(axes, rows, "error", f"{name}_r", size=4.5)
        _draw_two_lines(axes, tradeoff)
        axes.plot(rows["error"], chance.loc[rows["model"], name], color=GREY, ls=":", label="truth plus noise")
        label_error_axis(axes, condition, brief=True)
        axes.set_title(title)
    for axes in panels[:: shape[1]]:
        axes.set_ylabel(f"r with {who(results.people)}")
    add_legend(figure)
    marks.name(figure)
    return figure


def noise_floor(results: Results, floor: NoiseFloor) -> Figure:
    """Two panels on whether noise alone could explain why the most accurate models are less similar to people.

    The noise floor is an amount of noise that every model is assumed to have. The left panel shows the slope of
    similarity on log RMSE among the accurate models, after correcting for each floor. The right panel shows their
    similarities as measured, and as corrected for one floor.
    """
    curve, figure, marks = floor.curve, Figure((WIDTH_IN, 4.2)), Marks(results.scores)
    slopes, corrected = figure.subplots(1, 2, width_ratios=[2, 3])
    slopes.plot(curve.floors, curve.slopes, color=BLUE, lw=2)
    slopes.fill_between(curve.floors, curve.lows, curve.highs, color=BLUE, alpha=0.2, lw=0)
    slopes.axhline(0, color=GREY, lw=0.8)
    if curve.flattening_floor is not None:
        slopes.axvline(curve.flattening_floor, color=VERMILION, ls="--", lw=1, label="no slope is left")
    slopes.locator_params("x", nbins=5)
    slopes.xaxis.set_major_formatter(PercentFormatter(1))
    slopes.set(
        title="The slope, with its 95% band",
        xlabel="Assumed noise, as a share of distance",
        ylabel="Slope of similarity on log RMSE",
    )

    shown = len(curve.floors) * 9 // 10 if curve.flattening_floor is None else int(np.argmax(curve.slopes <= 0))
    rows = results.in_estimator_order("aligned").iloc[floor.models].assign(error=np.exp(floor.x), r=curve.corrected[0])
    corrected.vlines(rows["error"], rows["r"], curve.corrected[shown], color=GREY, lw=0.6)
    marks.draw(corrected, rows, "error", "r", size=4.5)
    with_floor = f"corrected for noise of {curve.floors[shown]:.1%}"
    corrected.plot(rows["error"], curve.corrected[shown], "_", color=INK, ms=6, label=with_floor)
    corrected.set(title="The more accurate models, as measured and corrected", ylabel=similarity_title(results.people))
    label_error_axis(corrected, "aligned", brief=True)
    add_legend(figure)
    marks.name(figure)
    return figure


def amplitude_and_matching(results: Results) -> Figure:
    """Each model's shared amplitude and variance-matched r, against its RMSE.

    Both check whether an accurate model's similarity is low only because its errors are small. Shared amplitude is the
    share of people's error pattern that the model carries. Variance matching adds the errors of half of the people to
    the model's until they are as large, and correlates the sum with the other half's.
    """
    rows = with_error(results, "aligned").query("role == 'model'")
    crowded = len(rows) > CROWDED
    figure, marks = Figure((WIDTH_IN, 8 if crowded else 3.6)), Marks(results.scores)
    amplitude, matching = figure.subplots(*((2, 1) if crowded else (1, 2)))
    marks.draw(amplitude, rows, "error", "shared_amplitude", size=4.5)
    amplitude.axhline(0, color=GREY, lw=0.8)
    amplitude.axhline(1, color=VERMILION, ls="--", lw=1, label="all of the pattern")
    amplitude.set(title="Shared amplitude", ylabel=f"Share of {who(results.people)}'s error pattern")
    matching.vlines(rows["error"], rows["variance_matched"], rows["variance_matched_shuffled"], color=GREY, lw=0.6)
    marks.draw(matching, rows, "error", "variance_matched", size=4.5)
    shuffled = "the same model with its errors shuffled"
    matching.plot(rows["error"], rows["variance_matched_shuffled"], "_", color=INK, ms=6, label=shuffled)
    matching.set(title="Variance matching", ylabel="r after matching")
    for axes in (amplitude, matching):
        label_error_axis(axes, "aligned", brief=True)
    add_legend(figure)
    marks.name(figure)
    return figure


def with_error(results: Results, condition: Condition) -> pd.DataFrame:
    """The rows of scores with a column `error`, leaving out any whose error is negligible.

    `error` is the common RMSE, which is comparable between models that give depth and models that give disparity.
    """
    rows = results.in_estimator_order(condition).assign(error=results.by_condition[condition].rmse_common.value)
    return rows[rows["error"] > NEGLIGIBLE_M]


def label_error_axis(axes: Axes, condition: Condition, brief: bool = False) -> None:
    """Make x a logarithmic axis of `error`. Call it once the data are drawn."""
    axes.set_xlabel(
        ("RMSE, aligned (m)" if condition == "aligned" else "RMSE, absolute (m)")
        + ("" if brief else ": more accurate to the left")
    )
    axes.margins(0.07)
    log_axis(axes, "x")


def _draw_two_lines(axes: Axes, tradeoff: Tradeoff) -> None:
    if tradeoff.reversal is None:
        return
    lines, x, y = tradeoff.reversal.lines, tradeoff.x, tradeoff.y
    sides = x <= lines.break_at, x >= lines.break_at
    for side, slope, trend in zip(sides, (lines.left, lines.right), tradeoff.reversal.trends, strict=True):
        if np.isfinite(slope.estimate):
            ends = np.array([x[side].min(), x[side].max()])
            look: dict[str, Any]
            look = (
                {"lw": 1.5, "label": "a reliable slope"}
                if trend
                else {"ls": "--", "lw": 1, "label": "an unreliable slope"}
            )
            axes.plot(np.exp(ends), y[side].mean() + slope.estimate * (ends - x[side].mean()), color=INK, **look)
