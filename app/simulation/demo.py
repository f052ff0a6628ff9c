"""The demo study: real photograph and depth, simulated people and models, and nothing downloaded."""

import tempfile
from functools import partial
from pathlib import Path

from howfar.analysis.datasets.demo_frames import write_crops
from howfar.analysis.datasets.prepare import prepare
from howfar.analysis.io.messages import UserError
from howfar.analysis.models.saving import save_all
from howfar.analysis.simulation.models import simulated_estimators
from howfar.analysis.study import Study
from howfar.app.design.lock import adopt_stimuli
from howfar.app.server.application import create_app
from howfar.app.server.wsgi import serving_in_background
from howfar.app.simulation.participants import Simulation
from howfar.app.store.database import database
from howfar.app.store.enrolment import release_simulated
from howfar.app.store.location import uses_postgres

SETTINGS = {
    "study.demo": "true",
    "design.images_per_participant": "2",
    "checks.attention": "1",
    "checks.repeated_screens": "0",
    "scale.min_m": "0.5",
    "scale.max_m": "15",
    "analysis.truth_noise": "0",  # its simulated people and models start from the recorded depth, with no sensor error
}
MOST_PARTICIPANTS = 500  # the study fills long before


def build_demo(folder: Path) -> Study:
    """Make the demo, or complete one that is already there."""
    if uses_postgres():
        raise UserError("The demo keeps its own SQLite file. Unset HOWFAR_DATABASE_URL to run it.")
    study = Study.open(folder) if (folder / "study.toml").exists() else Study.create(folder, changes=SETTINGS)
    if not study.settings.study.demo:
        raise UserError(f"{folder} is a study of yours, not a demo. Choose another folder.")
    with tempfile.TemporaryDirectory() as frames:
        prepare(study, write_crops(Path(frames)), approve=partial(adopt_stimuli, study))
    with database(study) as engine, serving_in_background(create_app(study, engine)) as url:
        release_simulated(engine)
        Simulation(study, url, dropout=0, careless=0.1).run(MOST_PARTICIPANTS, concurrency=2)
    save_all(study.control, simulated_estimators(study.stimuli.points, study.settings.analysis.seed))
    return study
