"""The report's figures with one model picked out, for a notebook."""

import io

from matplotlib import rc_context
from matplotlib.figure import Figure

from howfar.analysis.report.figures import style
from howfar.analysis.report.figures.ranking import ranking
from howfar.analysis.report.figures.tradeoff import accuracy_against_similarity
from howfar.analysis.scoring.results import Results


def spotlight(results: Results, model: str, what: str) -> Figure:
    """The "accuracy" or the "ranking" figure with this model marked. A notebook shows it without pyplot."""
    if what not in ("accuracy", "ranking"):
        raise ValueError(f'a plot is of "accuracy" or "ranking", not {what!r}')
    with rc_context(style.SETTINGS):
        figure = (
            ranking(results, model) if what == "ranking" else accuracy_against_similarity(results, "aligned", model)
        )

    def as_png() -> bytes:
        with rc_context(style.SETTINGS):
            figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
        return buffer.getvalue()

    vars(figure)["_repr_png_"] = as_png  # a notebook shows it without pyplot
    return figure
