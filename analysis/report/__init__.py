"""The HTML report and its figures. They show what `scoring` worked out, and test nothing themselves."""

from howfar.analysis.study import Study

REPORT = "report.html"
LATEX = "ranking.tex"
FIGURES = "figures"


def remove_report(study: Study) -> None:
    folder = study.results_folder
    for path in (folder / REPORT, folder / LATEX, *folder.glob(f"{FIGURES}/howfar-*")):
        path.unlink(missing_ok=True)
