"""The tables that `howfar score` prints, each as its headings and its rows of text."""

from typing import Any

import pandas as pd

from howfar.analysis.analyses.results import Results
from howfar.analysis.measures.similarities import STRICTER
from howfar.analysis.report.formatting import interval, label, number, percent

TextTable = tuple[list[str], list[list[str]]]


def ranking_rows(results: Results) -> TextTable:
    """Every estimator's aligned scores. "reversed" counts the images with near and far swapped."""
    headings = ["aligned", "RMSE (m)", "AbsRel", "similarity", "95% interval", "of ceiling"]
    headings += [heading for each in STRICTER for heading in (each.qualifier, f"beyond {each.beyond}")]
    return [*headings, "coverage", "reversed"], [
        [
            label(row),
            *(number(row[name]) for name in ("rmse_common_m", "abs_rel", "similarity")),
            interval(row["similarity_low"], row["similarity_high"]),
            number(row["similarity_normalised"], 2),
            *(cell for each in STRICTER for cell in (number(row[each.name]), row[each.verdict])),
            *_gaps(row),
        ]
        for _, row in results.ranking("aligned").iterrows()
    ]


def absolute_rows(results: Results) -> TextTable:
    """The accuracy of people and of metric models in metres as they were given, which alignment hides."""
    return ["absolute", "RMSE (m)", "AbsRel", "delta1", "times the truth", "coverage", "reversed"], [
        [
            label(row),
            *(number(row[name]) for name in ("rmse_m", "abs_rel", "delta1")),
            number(row["scale"], 2),
            *_gaps(row),
        ]
        for _, row in results.ranking("absolute").iterrows()
    ]


def _gaps(row: "pd.Series[Any]") -> list[str]:
    return [percent(row["coverage"]), str(row["images_reversed"])]
