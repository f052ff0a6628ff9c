"""How often the moderators find something where there is nothing: `python -m howfar.experiments.moderators_by_chance`.

It gives a study's people a random unit and a random order of trials, many times over, and changes no answer.
"""

from collections.abc import Mapping
from pathlib import Path

import click
import numpy as np
import pandas as pd

from howfar.analysis.analyses.moderators import moderator_table
from howfar.analysis.people.answers import Answers
from howfar.analysis.people.screened import People, everyone, screen_treatments
from howfar.analysis.stats.reversal import ALPHA
from howfar.analysis.study import Study
from howfar.app.collection.answers import all_answers


def shuffled(answers: Answers, screened: Mapping[str, People], in_feet: int, rng: np.random.Generator) -> pd.DataFrame:
    """moderators.csv, once `in_feet` of the kept people are said to have used feet, and the trials are renumbered."""
    chosen = rng.choice(everyone(screened).query("kept")["participant"], in_feet, replace=False)
    units = np.where(answers.rows["participant"].isin(chosen), "ft", "m")
    return moderator_table(Answers(answers.rows.assign(typed_unit=units, trial=rng.permutation(len(units)))), screened)


@click.command()
@click.argument("folder", metavar="STUDY", type=click.Path(path_type=Path))
@click.option("--in-feet", default=30, show_default=True, help="How many people are said to have used feet.")
@click.option("--draws", default=200, show_default=True)
def main(folder: Path, in_feet: int, draws: int) -> None:
    """Print the share of tests with p < 0.05, and the share of draws in which any q is under 0.05."""
    answers, rng = all_answers(study := Study.open(folder)), np.random.default_rng(0)
    screened = screen_treatments(study, answers)
    tests = pd.concat(shuffled(answers, screened, in_feet, rng).assign(draw=draw) for draw in range(draws))
    tests = tests.dropna(subset="p")
    click.echo((tests["p"] < ALPHA).groupby([tests["moderator"], tests["measure"]]).mean().round(3).to_string())
    click.echo(f"Draws with any finding: {(tests['q'] < ALPHA).groupby(tests['draw']).any().mean():.1%}")


if __name__ == "__main__":
    main()
