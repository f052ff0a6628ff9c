"""results/report.html: one file that needs nothing else."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context

from howfar.analysis.files import write_file
from howfar.analysis.report import FIGURES, REPORT, model_figures, people_figures, sentences, style
from howfar.analysis.scoring.results import Results


def write_report(results: Results) -> list[Path]:
    """Returns the folder of figures, and the report."""
    people, folder = results.people, results.people.study.results_folder
    conditions = [condition for condition in results.fields if (results.ranking(condition)["role"] != "human").any()]
    with rc_context(style.SETTINGS):
        figures = {
            "ranking": model_figures.ranking(results),
            **{f"accuracy-{each}": model_figures.accuracy_against_similarity(results, each) for each in conditions},
            "distances": people_figures.distances(people),
            "screening": people_figures.agreement(people),
        }
        embedded = {name: style.save(figure, folder / FIGURES, name) for name, figure in figures.items()}

    templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    templates.filters["number"] = sentences.number
    participants = people.screening.participants
    page = templates.get_template("report.html").render(
        results=results,
        study=people.study,
        record=people.record(),
        conditions=conditions,
        figures=embedded,
        excluded=participants[~participants["kept"]].sort_values("agreement"),
        sentences=sentences,
    )
    write_file(folder / REPORT, page)
    return [folder / FIGURES, folder / REPORT]
