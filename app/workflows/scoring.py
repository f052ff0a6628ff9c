"""Scoring models against people: what `howfar score`, `howfar compare` and `howfar export` do.

Each function imports the statistics and the figures when it needs them, since that takes about a second.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from howfar.analysis.io.cores import in_the_background
from howfar.analysis.study import Study, all_locked, require_vacant, with_lock
from howfar.analysis.study.publication import Publication
from howfar.analysis.study.results_folder import remove_report
from howfar.app.collection.answers import all_answers, answers_to_report

if TYPE_CHECKING:
    from howfar.analysis.analyses.comparison import Comparison
    from howfar.analysis.analyses.experiment import Experiment


class Scored(NamedTuple):
    """What `score` found, and the files that it wrote."""

    experiments: "list[Experiment]"
    """The results over all images and then over each part that was due, or else over the one part asked for."""
    written: list[Path]
    """A report comes last."""


class Compared(NamedTuple):
    """What `compare` found, and the files that it wrote, with the report last."""

    comparison: "Comparison"
    written: list[Path]


class Exported(NamedTuple):
    """The results that `export` published, and the benchmark's record of them."""

    experiment: "Experiment"
    publication: Publication


@with_lock("score")
def score(study: Study, *, report: bool = True, part: str | None = None) -> Scored:
    """Screen the people, score every model against them, and write the tables and the report to results/.

    `part` is "train" or "test", to score only that part of the images.
    """
    # The answers are read while the statistics are imported, which takes about as long.
    with in_the_background([partial(answers_to_report, study)]) as (reading,):
        from howfar.analysis.analyses.experiment import score_experiment

        answers = reading.result()
    whole = score_experiment(study, answers)
    experiments = [whole.in_part(part)] if part else [whole, *map(whole.in_part, whole.parts_due)]
    written = []
    for experiment in experiments:
        for results in experiment.by_treatment.values():
            results.work_out()
        remove_report(experiment.control.people.view.results_folder)  # it would no longer match the tables
        written += experiment.save()
        if report:
            from howfar.analysis.report.page import write_reports

            written += write_reports(experiment)
    return Scored(experiments, written)


def compare(first: Study, second: Study, folder: Path | None = None) -> Compared:
    """Score two studies afresh, and set them side by side. By default, the report goes in the first's results/."""
    from howfar.analysis.analyses import comparison
    from howfar.analysis.analyses.results import score_study
    from howfar.analysis.report.comparison import write_comparison

    folder = folder or first.results_folder / f"compare-{second.folder.resolve().name}"
    with all_locked([first, second], "compare") as both:
        compared = comparison.compare(*(score_study(study, all_answers(study)) for study in both))
        return Compared(compared, compared.save(folder) + write_comparison(compared, folder))


@with_lock("export")
def export(study: Study, folder: Path, *, photographs: bool = False) -> Exported:
    """Score the study and write it as a benchmark, to a new folder or a .zip. Photographs go with it only if asked."""
    from howfar.analysis.analyses.experiment import score_experiment
    from howfar.analysis.benchmark import export as exporting

    require_vacant(folder)
    experiment = score_experiment(study, answers_to_report(study))
    return Exported(experiment, exporting.export(experiment, folder, photographs))
