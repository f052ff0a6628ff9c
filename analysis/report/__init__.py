"""The HTML report and its figures. Nothing is computed here that the tables in results/ do not hold."""

from howfar.analysis.study import Study

REPORT = "report.html"
FIGURES = "figures"


def remove_report(study: Study) -> None:
    for path in (study.results_folder / REPORT, *study.results_folder.glob(f"{FIGURES}/howfar-*")):
        path.unlink(missing_ok=True)
