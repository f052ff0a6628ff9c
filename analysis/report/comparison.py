"""The report that sets two studies side by side."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from matplotlib.figure import Figure

from howfar.analysis.analyses.comparison import Comparison
from howfar.analysis.analyses.results import Results
from howfar.analysis.io.files import write_file
from howfar.analysis.io.messages import first_few
from howfar.analysis.measures.similarities import SIMILARITY, STRICTER
from howfar.analysis.report.cautions import cautions as study_cautions
from howfar.analysis.report.figures import style, tradeoff
from howfar.analysis.report.figures.labels import CROWDED
from howfar.analysis.report.figures.scatter import Marks
from howfar.analysis.report.findings import NOT_SHOWN, Finding, about_likeness, about_tradeoff
from howfar.analysis.report.formatting import measure_name, number, probability, with_interval
from howfar.analysis.report.page import Drawn, drawn, template, write_figures
from howfar.analysis.report.paper import Paper, paper_figures
from howfar.analysis.report.particulars import Particulars
from howfar.analysis.stats.reversal import ALPHA
from howfar.analysis.study.results_folder import FIGURES, REPORT

LARGELY = 0.7
NAMED_PAIRS = 15  # all the pairs of six models


@dataclass(frozen=True)
class Account:
    """All that the report says and shows of one study alone. With it, the study's results can be let go."""

    particulars: Particulars
    figures: Drawn
    numbers: dict[str, float]
    """Its row in the table of the studies."""
    likeness: Finding
    tradeoff: Finding
    cautions: list[str]

    @classmethod
    def of(cls, results: Results, name: str, place: str) -> Self:
        """Word and draw a study's results. Its `place` in the comparison is "first" or "second"."""
        particulars, people = Particulars.of(results), results.people.summary()
        accuracy = partial(tradeoff.accuracy_against_similarity, results, "aligned", STRICTER[0])
        numbers = {"kept": people["kept"], "images": people["images"], "scenes": results.scenes}
        numbers |= {"agreement": results.aligned.agreement, "ceiling": results.aligned.ceiling}
        return cls(
            particulars,
            drawn({place: accuracy, **paper_figures(results, place)}),
            numbers | {"rmse_m": results.human_scores("aligned")["rmse_m"]},
            about_likeness(results),
            about_tradeoff(results),
            _cautions_about(results, name),
        )


def findings(comparison: Comparison, accounts: Sequence[Account]) -> dict[str, Finding]:
    """The questions that open the comparison, by topic, each with a plain answer."""
    orders = {each.name: each.label for each in (*STRICTER, SIMILARITY)} | {"accuracy": "accuracy"}
    readings = {key: _reading(*comparison.preserved[key].values()) for key in orders}
    r, p = comparison.preserved["error_space"].values()
    alike = "Yes." if p < ALPHA and r > 0 else NOT_SHOWN if np.isfinite(p) else "These studies cannot say."
    mantel = (
        f"Over the pairs of models, the two studies correlate at r = {number(r, 2)} (Mantel test, {probability(p)})."
    )
    if (families := comparison.models["family"].str.casefold())[families != ""].duplicated().any():
        mantel += " This test counts related models separately, so it may show only that they stay alike."
    tradeoffs = dict(zip(comparison.names, (each.tradeoff for each in accounts), strict=True))
    return {
        "order": Finding(
            "Are the same models most like people in both studies?",
            readings[STRICTER[0].name][0],
            " ".join(f"Their order by {words} {readings[key][1]}." for key, words in orders.items()),
        ),
        "pairs": Finding("Do the same models err alike in both?", alike, mantel if np.isfinite(p) else ""),
        "inverse-u": Finding(
            "Are more accurate models more like people?",
            "",
            "\n".join(f"In “{name}”: {each.in_short} {each.answer}" for name, each in tradeoffs.items()),
        ),
    }


def _reading(r: float, low: float, high: float) -> tuple[str, str]:
    """Whether an order of the models carries over between the studies: in a few words, and as the end of a sentence."""
    if np.isnan(r):
        return "These studies cannot say.", "cannot be compared"
    if np.isnan(low):
        return "These studies cannot say.", f"correlates at {number(r, 2)}, with too few model families for a test"
    evidence = f"with a rank correlation of {with_interval(r, low, high)}"
    if low > 0:
        extent = "partly" if r < LARGELY else "largely"
        return f"{extent.capitalize()}.", f"{extent} carries over, {evidence}"
    return ("No.", f"is reversed, {evidence}") if high < 0 else (NOT_SHOWN, f"is not shown to carry over, {evidence}")


def cautions(comparison: Comparison, accounts: Sequence[Account]) -> list[str]:
    """What limits the comparison: simulated people, whatever was left out, and each study's own warnings."""
    found = (
        [f"Left out, as only one study scored them: {first_few(comparison.left_out)}."] if comparison.left_out else []
    )
    return found + [caution for each in accounts for caution in each.cautions]


def _cautions_about(results: Results, name: str) -> list[str]:
    found = []
    if results.people.answers.simulated:
        found.append(f"The people in “{name}” are simulated, so its similarities say nothing of human perception.")
    if control := results.people.view.treatment.name:
        found.append(f"Of the treatments in “{name}”, only the control, “{control}”, is compared.")
    found += [f"Left out of “{name}”: {refusal}" for refusal in results.refused]
    return found + [f"In “{name}”: {each.removeprefix('Warning: ')}" for each in study_cautions(results)]


def write_comparison(comparison: Comparison, accounts: Sequence[Account], folder: Path) -> list[Path]:
    """Write the comparison's report.html, figures and LaTeX to the folder, and return their paths."""
    paper = Paper({name: each.particulars for name, each in zip(comparison.names, accounts, strict=True)})
    drawings = {"preserved": partial(_preserved, comparison), "error-spaces": partial(_error_spaces, comparison)}
    figures = write_figures(drawn(drawings) | accounts[0].figures | accounts[1].figures, folder)
    page = template("comparison.html").render(
        comparison=comparison,
        findings=findings(comparison, accounts),
        cautions=cautions(comparison, accounts),
        accounts=accounts,
        figures=figures,
        named_pairs=NAMED_PAIRS,
        paper=paper,
    )
    files = {**paper.latex(), REPORT: page}
    for name, text in files.items():
        write_file(folder / name, text)
    return [folder / name for name in (FIGURES, *files)]


def _preserved(comparison: Comparison) -> Figure:
    rows = comparison.models.assign(role="model")
    titles = {each.name: measure_name(each) for each in (*STRICTER, SIMILARITY)} | {
        "rmse_common_m": "RMSE, aligned (m)"
    }
    shape = (math.ceil(len(titles) / 2), 2) if len(rows) > CROWDED else (1, len(titles))
    figure, marks = Figure((style.WIDTH_IN, shape[0] * style.WIDTH_IN / shape[1])), Marks(rows)
    for index, (column, title) in enumerate(titles.items(), 1):
        axes = figure.add_subplot(*shape, index)
        marks.draw(axes, rows, f"{column}_a", f"{column}_b", size=5)
        axes.set(title=title, xlabel=comparison.names[0], ylabel=comparison.names[1])
        axes.margins(0.12)
    for which in "xy":
        style.log_axis(figure.axes[-1], which)
    marks.name(figure)
    return figure


def _error_spaces(comparison: Comparison) -> Figure:
    figure, models = Figure((style.WIDTH_IN, 4.6)), comparison.models["model"].to_numpy()
    axes, (one, other) = figure.subplots(), np.triu_indices(len(models), 1)
    first, second = (matrix[one, other] for matrix in comparison.matrices())
    axes.scatter(first, second, 12, style.GREY, alpha=0.7 if len(first) < 200 else 0.25, lw=0, rasterized=True)
    axes.axline((first.mean(),) * 2, slope=1, color=style.INK, ls="--", lw=1, label="the same in both")
    axes.set(
        title="How alike two models' errors are (r): a mark for each pair",
        xlabel=comparison.names[0],
        ylabel=comparison.names[1],
    )
    axes.margins(0.08)
    style.add_legend(figure)
    named = np.argsort(-abs(first - second))[:NAMED_PAIRS]
    pairs = list(zip(models[one[named]], models[other[named]], strict=True))
    Marks(comparison.models.assign(role="model")).name_pairs(figure, first[named], second[named], pairs)
    return figure
