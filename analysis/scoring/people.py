"""`howfar screen`: who was kept and what they say, as an object that saves itself to results/."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from howfar.analysis.humans import reference
from howfar.analysis.humans.answers import Answers
from howfar.analysis.humans.reference import Reference, build_reference
from howfar.analysis.humans.screening import Screening, screen
from howfar.analysis.messages import UserError
from howfar.analysis.scoring.outputs import save_results
from howfar.analysis.stimuli import POINT
from howfar.analysis.study import Study

FORMAT = 1


@dataclass(frozen=True)
class People:
    study: Study
    answers: Answers
    screening: Screening
    reference: Reference

    def summary(self) -> dict[str, Any]:
        participants = self.screening.participants
        return self.answers.screened or {
            "simulated": self.answers.simulated,
            "participants": len(participants),
            "kept": int(participants["kept"].sum()),
            "failed_attention": int(participants["participant"].isin(self.answers.inattentive).sum()),
            "retest_r": participants.loc[participants["kept"], "retest_r"].astype(float).dropna().median(),
            "threshold": self.screening.threshold,
            "answers": len(self.answers.finished),
            "answers_unusable": int(participants["unusable"].sum()),
            "answers_at_near_end": self.screening.at_near_end,
            "answers_at_far_end": self.screening.at_far_end,
            "images": self.reference.points["image"].nunique(),
            "points": len(self.reference.points),
            "points_dropped": self.reference.points_dropped,
            "images_dropped": self.reference.images_dropped,
            "pooled": self.reference.pooled,
        }

    def record(self) -> dict[str, Any]:
        """What a result was computed from."""
        packages = {name: version(name) for name in ("howfar", "numpy", "pandas", "scipy")}
        return {
            "format": FORMAT,
            "people": self.summary(),
            "sha256": {"stimuli": self.study.stimuli.fingerprint(), "answers": self.answers.fingerprint()},
            "settings": self.study.settings.model_dump(exclude={"recruit"}),  # its addresses may hold tokens
            "scale": self.study.limits._asdict(),
            "versions": {"python": platform.python_version(), **packages},
        }

    def save(self) -> list[Path]:
        simulated = self.answers.simulated
        tables = {
            "participants": self.screening.participants.assign(simulated=simulated),
            "reference": self.reference.points[reference.COLUMNS].assign(simulated=simulated),
        }
        return save_results(self.study, tables, {"screening": self.record()})


def screen_study(study: Study, answers: Answers) -> People:
    points = study.stimuli.points
    if answers.finished.empty:
        raise UserError(
            f"Nobody has finished {study.folder} yet. Collect answers with `howfar serve`, "
            "bring them in with `howfar import responses`, or try the study with `howfar simulate`."
        )
    judged = answers.finished[POINT].drop_duplicates().merge(points[POINT], how="left", indicator=True)
    if len(strays := judged[judged["_merge"] == "left_only"]):
        image, point = strays[POINT].iloc[0]
        raise UserError(
            f"There are answers for image {image}, point {point}, which points.csv lacks. Restore that file."
        )
    fence = None if answers.screened else study.settings.screening.fence
    screening = screen(answers.finished, study.limits, fence, answers.inattentive)
    return People(study, answers, screening, build_reference(screening.kept, points))
