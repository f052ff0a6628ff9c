"""Writing to results/, and clearing it of all that howfar wrote."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from howfar.analysis.io.csv import write_csv
from howfar.analysis.io.files import write_json
from howfar.analysis.io.progress import working
from howfar.analysis.study import Study
from howfar.analysis.study.parts import PARTS
from howfar.analysis.study.stimuli import TREATMENTS

REPORT, LATEX, FIGURES, POWER = "report.html", "ranking.tex", "figures", "power"
CODEBOOK_FILE, PREREGISTRATION = "codebook.md", "preregistration.md"
REPORT_FILES = (REPORT, LATEX, f"{FIGURES}/howfar-*")
TABLES = (
    *("participants", "reference", "scores", "components", "tradeoff_tests", "noise_floor", "paired_tests"),
    *("sensitivity", "sensitivity_by_model", "reliability", "error_space", "error_correlations", "moderators"),
    *("demographics", "treatments", "effects", "treatment_fences", "trials"),
)
RECORDS = ("screening", "scoring", "tradeoff", "hypothesis")
RESULT_FILES = (
    *REPORT_FILES,
    *(f"{name}.csv" for name in TABLES),
    *(f"{name}.json" for name in RECORDS),
    CODEBOOK_FILE,
    "compare-*/",
    f"{POWER}/",
)


@working("Writing")
def save_results(folder: Path, tables: Mapping[str, pd.DataFrame | None], records: Mapping[str, object]) -> list[Path]:
    """Write tables as NAME.csv and records as NAME.json in a folder of results, and return their paths.

    None, or a table without rows, is not written. Its file from an earlier run is removed, so that none is stale.
    """
    written = []
    for contents, suffix, write in ((tables, "csv", write_csv), (records, "json", write_json)):
        for name, content in contents.items():
            path = folder / f"{name}.{suffix}"
            if content is None or (isinstance(content, pd.DataFrame) and content.empty):
                path.unlink(missing_ok=True)
            else:
                write(path, content)  # type: ignore[arg-type]
                written.append(path)
    return written


def remove_report(folder: Path) -> bool:
    """Remove the report, its figures and the LaTeX table. Returns whether there were any."""
    return _remove(folder, *REPORT_FILES)


def remove_results(study: Study) -> bool:
    """Remove all that howfar wrote in results/, and none of the researcher's own. Returns whether there was any."""
    folders = [f"{part}{own}" for part in ("", *(f"{part}/" for part in PARTS)) for own in ("", f"{TREATMENTS}/*/")]
    return _remove(study.results_folder, *(f"{folder}{pattern}" for folder in folders for pattern in RESULT_FILES))


def remove_plans(study: Study) -> None:
    """Remove the tables and figures that `howfar power` wrote."""
    names = ("designs.csv", "references.csv", "treatments.csv", "budget.csv", "howfar-*")
    _remove(study.results_folder / POWER, *names)


def remove_treatment_results(folder: Path) -> None:
    """Remove the results of every treatment but the control, including treatments that the study no longer has."""
    _remove(folder, *(f"{TREATMENTS}/*/{pattern}" for pattern in RESULT_FILES))


def _remove(folder: Path, *patterns: str) -> bool:
    paths = [path for pattern in patterns for path in folder.glob(pattern)]
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return bool(paths)
