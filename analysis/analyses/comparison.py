"""`howfar compare`: does what one study says of the models hold in another?"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from howfar.analysis.analyses.results import Results
from howfar.analysis.io.cores import side_by_side
from howfar.analysis.io.csv import write_csv
from howfar.analysis.io.files import write_json
from howfar.analysis.io.messages import UserError, count, first_few
from howfar.analysis.io.progress import working
from howfar.analysis.measures.similarities import SIMILARITIES, STRICTER
from howfar.analysis.stats.error_space import mantel, spearman_interval, spearman_r
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study.results_folder import save_results

FORMAT = 3
MIN_SHARED = 3
MIN_FOR_INTERVAL = 5  # model families (groups of related models) needed for a confidence interval
COLUMNS = [
    *("similarity", "similarity_low", "similarity_high"),
    *(column for each in STRICTER for column in (each.name, each.verdict)),
    *("rmse_common_m", "coverage", "images_reversed"),
]
ORDERS = {**{name: name for name in SIMILARITIES}, "accuracy": "rmse_common_m"}
"""The rankings of the models that are compared between the studies, each with the column that it sorts by."""


@dataclass(frozen=True)
class Outline:
    """What a comparison needs of a study's results. It is small, so two large studies need not be in memory at once."""

    folder: Path
    seed: int
    models: pd.DataFrame
    """The aligned scores of the models that have a similarity, indexed by name."""
    correlations: pd.DataFrame | None
    """Between every two estimators' errors. None if too few have an error pattern."""
    tradeoff_sides: pd.DataFrame
    record: dict[str, Any]

    @classmethod
    def of(cls, results: Results) -> Self:
        """Work out what is needed of a scored study. Refuses one with too few models to compare."""
        study, simulated = results.people.view.study, results.people.answers.simulated
        # The checksums come first, since they need much memory for a moment, and the scores hold more as they go on.
        wanted = (results.people, "checksums"), (results.aligned.split_half, "consensus"), (results, "tradeoffs")
        side_by_side([partial(getattr, *each) for each in wanted], "Scoring")
        models = results.ranking("aligned").query("role == 'model'").dropna(subset="similarity").set_index("model")
        if len(models) < MIN_SHARED:
            raise UserError(
                f"{study.folder} has {count(len(models), 'scored model')}, and a comparison needs {MIN_SHARED} that "
                "both studies have. Run or import the same models in each."
            )
        return cls(
            study.folder,
            study.settings.analysis.seed,
            models,
            results.space.matrix if results.space else None,
            results.tradeoff_sides.assign(simulated_people=simulated),
            results.inverse_u_verdicts() | results.people.record(),
        )


@dataclass(frozen=True)
class Comparison:
    """Two studies' scores for the models that they share, and how well the studies agree about those models.

    `preserved` holds Spearman's r between the studies for each ranking in ORDERS, and a Mantel test between their error
    spaces (the correlations between every two models' errors). `left_out` names the models that only one study scored.
    """

    studies: tuple[Outline, Outline]
    names: tuple[str, str]
    models: pd.DataFrame
    """A row for each shared model. The first study's columns end in _a, and the second's in _b."""
    left_out: list[str]
    preserved: dict[str, dict[str, Any]]

    def matrices(self) -> list[np.ndarray]:
        """For each study, the correlations between the shared models' errors, as an array (models, models)."""
        return _matrices(self.studies, self.models)

    def save(self, folder: Path) -> list[Path]:
        """Write models.csv, comparison.json and any tradeoff_sides.csv to the folder, and return their paths."""
        named = dict(zip(self.names, self.studies, strict=True))
        studies = [{"name": name, **study.record} for name, study in named.items()]
        record = {"format": FORMAT, "models": len(self.models), **self.preserved, "left_out": self.left_out}
        write_csv(folder / "models.csv", self.models)
        write_json(folder / "comparison.json", record | {"studies": studies})
        sides = {name: study.tradeoff_sides for name, study in named.items()}
        tables = {"tradeoff_sides": pd.concat(sides, names=["study"]).reset_index("study")}
        return [folder / "models.csv", folder / "comparison.json", *save_results(folder, tables, {})]


@working("Comparing")
def compare(first: Outline, second: Outline) -> Comparison:
    """Match two studies' models by name, and compare their aligned scores. At least MIN_SHARED must match."""
    a, b = first.models, second.models
    models = a[COLUMNS].add_suffix("_a").join(b[COLUMNS].add_suffix("_b"), how="inner")
    if len(models) < MIN_SHARED:
        raise UserError(
            f"The studies have {count(len(models), 'scored model')} in common, and a comparison needs {MIN_SHARED}. "
            f"Models are matched by name: one has [{first_few(a.index)}], and the other [{first_few(b.index)}]."
        )
    models.insert(0, "family", a["family"].where(a["family"] != "", b["family"]))
    models = models.assign(simulated=a["simulated"] | b["simulated"]).reset_index()
    family = pd.factorize(
        ("family " + models["family"].str.casefold()).where(models["family"] != "", "model " + models["model"])
    )[0]

    preserved: dict[str, dict[str, Any]] = {}
    for name, column in ORDERS.items():
        both = models[[f"{column}_a", f"{column}_b"]].dropna()
        (x, y), families = both.to_numpy().T, family[both.index]
        enough = len(np.unique(families)) >= MIN_FOR_INTERVAL
        low, high = spearman_interval(x, y, families) if enough else (np.nan, np.nan)
        preserved[name] = {"spearman_r": spearman_r(x, y), "low": low, "high": high}
    matrix_a, matrix_b = _matrices((first, second), models)
    r, p = mantel(matrix_a, matrix_b, generator(first.seed, "mantel"))
    preserved["error_space"] = {"mantel_r": r, "p": p}
    names = names_of(first.folder, second.folder)
    return Comparison((first, second), names, models, sorted(a.index.symmetric_difference(b.index)), preserved)


def _matrices(studies: tuple[Outline, Outline], models: pd.DataFrame) -> list[np.ndarray]:
    matrices = (study.correlations for study in studies)
    return [matrix.loc[models["model"], models["model"]].to_numpy() for matrix in matrices if matrix is not None]


def names_of(first: Path, second: Path) -> tuple[str, str]:
    """What a comparison calls the studies in these folders."""
    a, b = first.resolve().name, second.resolve().name
    return (a, b) if a != b else (f"{a} (first)", f"{b} (second)")
