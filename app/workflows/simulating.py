"""Sending simulated people through a study: what `howfar simulate` does."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from typing import NamedTuple

from howfar.analysis.simulation.effects import Effect
from howfar.analysis.simulation.observers import CARELESS_SHARE, NO_EFFECTS
from howfar.analysis.study import Study
from howfar.app.collection.results import leaving_no_stale_results
from howfar.app.server.application import create_app
from howfar.app.server.wsgi import serving_in_background
from howfar.app.simulation.participants import Simulation, require_plantable
from howfar.app.store.database import database
from howfar.app.store.enrolment import release_simulated


class Simulated(NamedTuple):
    """What became of the simulated people."""

    outcomes: Counter[str]
    """How many "finished" or "dropped out", and how many found the study "full" or "paused"."""
    acknowledged: int
    """How many answers the server said that it had stored, checks and practice included."""
    discarded_visits: int
    """How many previews and simulated visits were made under an earlier design, and so were deleted."""
    replaced: int
    """How many earlier simulated people had other effects or another seed, and so were deleted."""


@leaving_no_stale_results
def simulate(
    study: Study,
    participants: int,
    *,
    url: str | None = None,
    concurrency: int = 4,
    dropout: float = 0,
    careless: float = CARELESS_SHARE,
    effects: Mapping[str, Effect] = NO_EFFECTS,
) -> Simulated:
    """Send simulated people to the server at `url`, or else to one that is started for them.

    `dropout` is the share who leave midway, and `careless` the share who answer without looking. `effects` are
    planted in their answers, by the treatment's name. Earlier simulated people stay only if they had the same effects.
    """
    study, discarded = study.afresh(), 0
    require_plantable(study, effects)
    with ExitStack() as stack:
        if url is None:
            engine = stack.enter_context(database(study))
            discarded = (app := create_app(study, engine)).extensions["task"].discarded_visits
            url = stack.enter_context(serving_in_background(app))
            release_simulated(engine)
        simulation = Simulation(study, url, dropout, careless, effects)
        outcomes = simulation.run(participants, concurrency)
        return Simulated(outcomes, len(simulation.acknowledged), discarded, simulation.replaced)
