"""What the dashboard shows, worked out from the database."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Engine

from howfar.analysis.io.messages import UserError
from howfar.analysis.people.answers import failed_checks
from howfar.analysis.people.automation import is_automated
from howfar.analysis.people.sources import imported_files, is_simulated, read_stored
from howfar.analysis.study import Study
from howfar.app.collection.headcount import headcount
from howfar.app.dashboard.quality import LiveQuality, Quality
from howfar.app.design.coverage import Raters
from howfar.app.store import collected, enrolment, listing
from howfar.app.store.database import now, snapshot
from howfar.app.store.raters import coverage
from howfar.app.store.tables import Visit, VisitKind


class Overview:
    """Works out the dashboard's figures for one study."""

    def __init__(self, study: Study, engine: Engine) -> None:
        self.study, self.engine = study, engine
        self._abandon_after = timedelta(minutes=study.settings.design.abandon_after_minutes)
        self._quality = LiveQuality(study, engine)

    def kind(self) -> VisitKind:
        """Whether to show real or simulated visits. As in the analysis, one real person hides all simulated ones."""
        with self.engine.connect() as connection:
            kinds = collected.kinds_of_visit(connection)
        with suppress(UserError):  # the page shows it, with the quality
            kinds |= {"simulated" if is_simulated(read_stored(path)) else "real" for path in imported_files(self.study)}
        return "simulated" if "simulated" in kinds and "real" not in kinds else "real"

    def participants(self, kind: VisitKind, wait: bool = False) -> tuple[pd.DataFrame, Quality]:
        """A row for each visit of this kind, with its state and screening, and the quality of the answers.

        In a large study, the screening may be missing at first, unless you `wait` for it.
        """
        with self.engine.connect() as connection:
            visits = collected.visits_table(connection, kind)
            failed = failed_checks(collected.attention_checks(connection, kind))
        attention_failed = failed.reindex(visits["participant"], fill_value=0).to_numpy(int)
        visits.insert(len(visits.columns) - 1, "attention_failed", attention_failed)
        visits["automated"] = is_automated(visits)
        finished = visits["finished_at"].notna()
        states = {"finished": finished, "at work": visits["seen_at"] > now() - self._abandon_after}
        state = pd.Series(np.select(list(states.values()), list(states), "abandoned"), visits.index)
        visits["state"] = visits["released"].where(~visits["released"].isin(["", "excluded"]), state)
        finishers = visits.loc[visits["state"] == "finished", "participant"]
        tables = [f"{path} {path.stat().st_mtime_ns}" for path in imported_files(self.study)]
        quality = self._quality.recent(kind, (*finishers, *tables), wait)
        return visits.join(quality.people, on="participant"), quality

    def summary(self, kind: VisitKind) -> dict[str, Any]:
        """All that overview.html shows about the visits of this kind, by the template's names."""
        visits, quality = self.participants(kind)
        points, recruit = self.study.stimuli.points, self.study.settings.recruit
        with snapshot(self.engine) as connection:
            paused, listed = enrolment.is_paused(connection), listing.stored(connection)
            people, done = headcount(self.study, connection, kind), Visit.finished_at.is_not(None)
            held = [
                coverage(connection, kind, done),
                coverage(connection, kind, enrolment.FINISHED_OR_ACTIVE, since=now() - self._abandon_after),
            ]
        imported = quality.imported.raters(points, self.study.settings.treatment_names)
        finished, expected = (Raters.of(self.study, each).fewest.ravel() for each in held)
        by_image = pd.DataFrame({"finished": imported + finished, "at_work": expected - finished})
        times = visits.loc[visits["released"] != "returned", "minutes"].dropna()  # of the finishers who are paid
        minutes = float(times.median()) if len(times) else np.nan
        reward = listed.reward_cents / 100 if listed else recruit.reward
        return {
            "visits": visits,
            "states": visits["state"].value_counts().to_dict(),
            "quality": quality,
            "imported": quality.imported.finished["participant"].nunique(),
            "unscreened": int((visits["state"].eq("finished") & visits["kept"].isna()).sum()),
            "freed": int((visits["released"] == "excluded").sum()),
            "paused": paused,
            "listing": listed,
            "needed": people.finished + people.still_needed,
            "coverage": by_image.sort_values("finished", kind="stable"),
            "steps": _steps(visits),
            "minutes": minutes,
            "fair_reward": recruit.intended_hourly_rate * minutes / 60,
            "reward": reward,
            "currency": listed.currency if listed else recruit.paid_in,
            "hourly_pay": reward * 60 / minutes if reward and minutes > 0 else None,
        }


def _steps(visits: pd.DataFrame) -> pd.DataFrame:
    """For each step of the task, how many people reached it, and how many left there and are no longer at work."""
    share = visits["screens_saved"] / visits["screens"]
    calibrated = visits["calibrated"].astype(bool) | (share > 0)
    understood = visits["understood"].astype(bool)
    reached = pd.DataFrame(
        {
            "Consent": pd.Series(True, visits.index),
            "Instructions": understood,
            "Screen measured": understood & calibrated,
            "Practice": share > 0,
            "A quarter": share >= 0.25,
            "Half": share >= 0.5,
            "Three quarters": share >= 0.75,
            "Finished": visits["state"] == "finished",  # not those who then withdrew or returned
        }
    )
    counts_as_gone = reached["Finished"] | visits["finished_at"].isna()  # whoever withdrew afterwards left at no step
    gone = reached[(visits["state"] != "at work") & counts_as_gone].sum()
    return pd.DataFrame({"reached": reached.sum(), "left": gone.diff(-1).fillna(0).astype(int)})
