"""Every answer that a study holds, in its database and in imported tables, whether or not it is analysed."""

import pandas as pd

from howfar.analysis.io.messages import UserError
from howfar.analysis.io.progress import working
from howfar.analysis.people.answers import imported_files, read_stored
from howfar.analysis.people.trial_columns import COLLECTED_HERE
from howfar.analysis.people.trials import as_trials
from howfar.analysis.study import Study
from howfar.analysis.study.stimuli import TREATMENT
from howfar.analysis.study.visual_angle import share_of_width
from howfar.app.collection.answers import current_visits


@working("Reading every trial")
def all_trials(study: Study, simulated: bool) -> pd.DataFrame:
    """The rows of real people, or of simulated ones, in the stored columns of trials.csv."""
    sources = [collected_trials(study, simulated), *map(read_stored, imported_files(study))]
    sources = [rows for rows in sources if len(rows) and (rows["source"] == "simulated").any() == simulated]
    if not sources:
        raise UserError(f"{study.folder} has no answers yet.")
    return pd.concat([as_trials(rows, study) for rows in sources], ignore_index=True)


def collected_trials(study: Study, simulated: bool) -> pd.DataFrame:
    """Those of them that are in the database."""
    with current_visits(study) as connection:
        if connection is None:
            return pd.DataFrame()
        from howfar.app.store.collected import stored_trials

        collected = stored_trials(connection, "simulated" if simulated else "real")
    return _at_their_own_angles(collected, study).assign(**{COLLECTED_HERE: "True"})


def _at_their_own_angles(rows: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A display is calibrated for the widest treatment, and the others' pictures are drawn narrower."""
    angles = {name: study.under(name).visual_angle_deg for name in study.settings.treatment_names}
    if len(set(angles.values())) == 1 or rows.empty:
        return rows
    shares = {name: share_of_width(angle, max(angles.values())) for name, angle in angles.items()}
    own, narrower = (rows[TREATMENT].map(each).astype(float) for each in (angles, shares))
    return rows.assign(visual_angle_deg=own, picture_width_px=rows["picture_width_px"] * narrower)
