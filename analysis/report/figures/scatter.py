"""Scatter plots with a mark for each estimator: a model, a baseline or people.

Related models form a family, which has the same colour and shape in every plot.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from howfar.analysis.measures.similarities import SIMILARITY, Similarity
from howfar.analysis.people.screened import People
from howfar.analysis.report.figures.labels import name_points
from howfar.analysis.report.figures.style import GREEN, INK, ORANGE, PURPLE, ROLES, SKY
from howfar.analysis.report.formatting import label, which_images, who

MAX_NAME_LENGTH = 60
NAME_ALL_UP_TO = 20
COLOURS, SHAPES = (ORANGE, GREEN, PURPLE, SKY, INK), "^vP<>X*ph"
MAX_FAMILIES = 25  # the models of any further, smaller families are drawn like those without a family


def short(name: str) -> str:
    """A name cut to MAX_NAME_LENGTH characters, with an ellipsis in place of its middle."""
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[:20]}…{name[21 - MAX_NAME_LENGTH :]}"


def similarity_title(people: People, similarity: Similarity = SIMILARITY) -> str:
    """The label for an axis of similarity, such as "Curved similarity to people (partial r)"."""
    part = which_images(people.view)
    return f"{similarity.label.capitalize()} to {who(people)} (partial r)" + (part and f",\non {part}")


class Marks:
    """A colour and shape for each family of two or more models in a table of scores.

    Every other estimator is drawn in the style of its role: model, baseline or human.
    """

    def __init__(self, scores: pd.DataFrame) -> None:
        sizes = scores.drop_duplicates("model").query("family != ''").groupby("family").size()
        families = sorted(sizes[sizes > 1].nlargest(MAX_FAMILIES).index)
        self._styles: dict[str, dict[str, Any]] = {
            family: {"color": COLOURS[index % len(COLOURS)], "marker": SHAPES[index % len(SHAPES)]}
            for index, family in enumerate(families)
        }
        self._drawn: dict[str, Line2D] = {}

    def draw(self, axes: Axes, rows: pd.DataFrame, x: str, y: str, size: float = 6) -> None:
        """Plot column y against column x, with bars where the table has the columns y_low and y_high."""
        in_family = rows["family"].isin(self._styles)
        for (known, name), group in rows.groupby([in_family, rows["family"].where(in_family, rows["role"])]):
            style = self._styles[str(name)] if known else ROLES[str(name)]
            if f"{y}_low" in group:
                axes.vlines(group[x], group[f"{y}_low"], group[f"{y}_high"], color=style["color"], lw=1, alpha=0.35)
            self._drawn[str(name)] = axes.plot(group[x], group[y], ls="", ms=size, zorder=3, **style)[0]

    def legend(self, figure: Figure) -> None:
        """Put a key to the marks drawn so far under the figure, if any family has a style of its own."""
        if self._styles:
            names = {"model": "other models"}
            titles = [short(names.get(name, name))[:28] for name in self._drawn]
            figure.legend(list(self._drawn.values()), titles, loc="outside lower center", ncols=6, fontsize=8)


def name_estimators(axes: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    """Name the marks of a scatter plot. Among many, only people, baselines and the most extreme models are named."""
    rows = rows[np.isfinite(rows[x]) & np.isfinite(rows[y])]
    models = rows[rows["role"] == "model"]
    extremes = models.loc[models[[x, y]].rank(method="first").isin([1, len(models)]).any(axis=1), "model"]
    notable = (rows["role"] != "model") | rows["model"].isin(extremes)
    named = pd.concat([rows[notable], rows[~notable]]) if len(models) <= NAME_ALL_UP_TO else rows[notable]
    name_points(axes, named[x].tolist(), named[y].tolist(), [short(label(row)) for _, row in named.iterrows()])
