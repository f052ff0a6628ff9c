"""What `howfar score` prints: a few lines, and the top of the ranking."""

from typing import NamedTuple

from howfar.analysis.analyses.experiment import Experiment
from howfar.analysis.analyses.moderators import UNIT
from howfar.analysis.analyses.results import Results
from howfar.analysis.measures.similarities import STRICTER
from howfar.analysis.report.cautions import cautions
from howfar.analysis.report.findings import findings
from howfar.analysis.report.formatting import about_trained, label_with_gaps, number, which_images
from howfar.analysis.report.moderators import moderator_findings
from howfar.analysis.report.screening import about_kept
from howfar.analysis.report.treatments import about_treatments, warnings_under_treatments

TOP_MODELS = 8


class TextTable(NamedTuple):
    """A table's headings and its rows of text, and a note to print beneath them."""

    headings: list[str]
    rows: list[list[str]]
    note: str


def summary(experiment: Experiment) -> list[str]:
    """The lines above the ranking: who was kept, any warnings, and the answers to the report's opening questions."""
    results = experiment.control
    view = results.people.view
    lines = [f"On {which_images(view)}:"] if view.part else []
    if view.study.settings.treatments:
        lines += [*about_treatments(experiment), *warnings_under_treatments(experiment)]
        lines += ["", f"Under the control, {view.treatment.name}:"]
    # Of the exploratory findings, only the one on units changes how the scores should be read.
    on_units = moderator_findings(experiment, only=UNIT)
    lines += [" ".join(about_kept(results.people)), *cautions(results), *on_units]
    if len(moderator_findings(experiment)) > len(on_units):
        lines.append("The report and moderators.csv have more exploratory findings about who answered, and how.")
    lines += [about_trained(results.for_test_part)] if results.for_test_part else []
    return [*lines, "", *map(str, findings(results).values())]


def top_of_ranking(results: Results) -> TextTable:
    """People and the first few models, by the paper's similarity.

    Alignment hides a wrong scale, so a model that answers in metres also shows how many times the truth it gives.
    """
    ranking = results.ranking("aligned").query("role != 'baseline'")
    scales = results.ranking("absolute").set_index("model")["scale"].reindex(ranking["model"])
    headings = ["", "paper's similarity", *(f"beyond {each.beyond}" for each in STRICTER)]
    rows = [
        [
            label_with_gaps(row),
            number(row["similarity"]),
            *(f"{number(row[each.name]):>6} {row[each.verdict]}" for each in STRICTER),
            number(row["rmse_common_m"]),
            number(scales[row["model"]], 2),
        ]
        for _, row in ranking.head(1 + TOP_MODELS).iterrows()
    ]
    rest = len(ranking) - len(rows)
    note = f"scores.csv has the other {rest:,}." if rest else ""
    return TextTable([*headings, "aligned RMSE (m)", "times the truth"], rows, note)
