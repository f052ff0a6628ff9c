"""The figure for planning a study."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from howfar.analysis.analyses.results import Results
from howfar.analysis.report.figures import style
from howfar.analysis.report.figures.style import BLUE, GREEN, GREY, ORANGE, VERMILION
from howfar.analysis.report.formatting import who
from howfar.app.planning.projection import POWER, Projection


def write_power_figure(
    results: Results, projection: Projection, designs: pd.DataFrame, target: float, folder: Path
) -> None:
    """Draw reliability, power and cost, and save the figure in the folder. `target` is the reliability wanted.

    `designs` has a row for each number of raters, with its images, cost and currency.
    """
    needed, measured = projection.raters_for(target), results.reliability
    with rc_context(style.SETTINGS):
        figure = Figure((style.WIDTH_IN, 3.4))
        reliability, power, cost = figure.subplots(1, 3)
        raters = np.linspace(1, designs["raters"].max(), 200)
        reliability.plot(raters, projection.reliability(raters), color=BLUE, label="projected")
        reliability.plot(measured["raters"], measured["reliability"], "o", color=BLUE, ms=3, label=who(results.people))
        reliability.axhline(target, color=VERMILION, ls="--", lw=1, label=f"target: {needed:,} raters")
        reliability.set(title="Reliability", xlabel="Kept raters per image", ylabel="Partial r", ylim=(0, 1))
        reliability.legend(loc="lower right")

        images = np.linspace(2, 1.3 * designs["images"].max(), 200)
        shown = sorted({int(designs["raters"].min()), needed, int(designs["raters"].max())})
        for number, colour, dashes in zip(shown, (ORANGE, BLUE, GREEN), (":", "-", "-."), strict=False):
            power.plot(images, projection.power(images, number), color=colour, ls=dashes, label=f"{number:,} raters")
        power.axhline(POWER, color=GREY, ls="--", lw=1)
        power.set(title=f"Finding a gap of {projection.difference:.2g}", xlabel="Images", ylabel="Power", ylim=(0, 1))
        power.yaxis.set_major_formatter(PercentFormatter(1))
        power.legend(loc="lower right")

        cost.plot(designs["raters"], designs["cost"], "o-", color=BLUE, ms=4)
        cost.set(title=f"Its cost at {POWER:.0%} power", xlabel="Kept raters per image", ylim=(0, None))
        cost.set_ylabel(designs["currency"].iloc[0])
        cost.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        for axes in (reliability, power, cost):
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        style.save(style.rendered(figure), folder, "power")
