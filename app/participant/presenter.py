"""Everything that is sent to a participant's browser. Only `_feedback` sends true distances, and only in the demo."""

from pathlib import Path
from typing import Any

from howfar.analysis.study import Study, View
from howfar.analysis.study.practice import kinds_in
from howfar.analysis.study.texts import texts_of
from howfar.analysis.study.timing import tolerance_ms
from howfar.analysis.study.visual_angle import share_of_width
from howfar.app.participant.scale import ScaleBar
from howfar.app.participant.schemas import Measurement
from howfar.app.participant.viewing import FARTHEST_CM, NEAREST_CM
from howfar.app.recruitment.platforms.base import Recruiter
from howfar.app.store.collected import participant_name
from howfar.app.store.tables import Cell, Trial, Visit
from howfar.app.store.visits import Checked, Visits


class Presenter:
    """Builds what the page is sent: its texts and settings, the pictures' names, and a visit's state."""

    def __init__(self, study: Study, scale: ScaleBar, visits: Visits, recruiter: Recruiter) -> None:
        stimuli, design = study.stimuli, study.settings.design
        self._scale, self._visits, self._demo = scale, visits, study.settings.study.demo
        self._points: dict[tuple[str, str, str], dict[Any, Any]] = {}
        self._frames: dict[Cell, dict[str, Any]] = {}
        self.pictures: dict[str, Path] = {}
        self._treatments = {each.name: each for each in study.settings.all_treatments}
        for name in study.settings.treatment_names:
            self._learn(study.under(name))
        self.texts = texts_of(study)
        self.page_settings = {
            "texts": self.texts,
            "study": study.settings.study.id,
            "demo": self._demo,
            "tells_of_signs": study.settings.records_signs,
            "parameters": recruiter.parameters,
            "asks_for_id": recruiter.asks_for_id,
            "scale": {"ends": scale.ends, "spacing": study.settings.scale.spacing},
            "viewing": {
                "angle_deg": study.widest_angle_deg,
                "nearest_cm": NEAREST_CM,
                "farthest_cm": FARTHEST_CM,
                "height_per_width": float((stimuli.points["height"] / stimuli.points["width"]).max()),
                "points_per_screen": design.points_per_screen,
                "blind_spot": study.settings.checks.blind_spot,
            },
        }

    def state(self, token: str) -> dict[str, Any]:
        """What the page needs in order to carry on. It holds none of the person's answers."""
        visit, unit, calibration, attempts, looks = self._visits.get(token)
        state = {
            "token": token,
            "participant": participant_name(visit.kind, visit.id),
            "kind": visit.kind,
            "screens": [self._shown(trial) for trial in visit.plan],
            "screens_saved": visit.screens_saved,
            "unit": visit.unit or unit,
            "treatment_kinds": sorted(kinds_in(self._treatments[name] for name in _treatments_in(visit))),
            "looks": {look.screen: {"key": look.key, "exposure": look.exposure} for look in looks},
            "calibration": None,
            "records_signs": visit.records_signs,
            **standing(Checked(visit.understood, attempts, visit.released)),
        }
        if calibration:
            state["calibration"] = {name: getattr(calibration, name) for name in ("key", *Measurement.model_fields)}
        if visit.finished_at:
            state["completion_code"] = visit.completion_code
            if self._demo and visit.kind == "preview" and not state["ended"]:
                state["feedback"] = self._feedback(visit)
        return state

    def _learn(self, view: View) -> None:
        """Store one treatment's points and pictures, and how they are shown."""
        for row in view.stimuli.points.to_dict("records"):
            self._points[row["image"], view.treatment.name, row["point"]] = row
        for image, frame in frames_of(view).items():
            self.pictures[frame["picture"]] = view.stimuli.picture_path(image).resolve()
            self._frames[image, view.treatment.name] = frame

    def _shown(self, trial: Trial) -> dict[str, Any]:
        cell = trial["image"], trial.get("treatment", "")
        points = [self._points[*cell, point] for point in trial["points"]]
        shown = {
            **self._frames[cell],
            "practice": trial["phase"] == "practice",
            "points": [{"x": point["x"], "y": point["y"]} for point in points],
        }
        if "target" in trial:
            shown["target"] = {unit: self._scale.round_number(trial["target"], unit) for unit in self._scale.ends}
        return shown

    def _feedback(self, visit: Visit) -> list[dict[str, Any]]:
        return [
            {
                "screen": answer.screen,
                "label": answer.label,
                "distance_m": answer.distance_m,
                "truth_m": self._points[answer.image, answer.treatment, answer.point]["truth_m"],
            }
            for answer in self._visits.answers(visit)
            if answer.phase == "test" and answer.distance_m is not None
        ]


def standing(checked: Checked) -> dict[str, Any]:
    """What the page is told of the comprehension check, and of whether the visit has ended early."""
    ended = checked.released if checked.released in ("withdrawn", "failed comprehension") else None
    return {"understood": checked.understood, "attempts": checked.attempts, "ended": ended}


def _treatments_in(visit: Visit) -> set[str]:
    return {trial.get("treatment", "") for trial in visit.plan}


def frames_of(view: View) -> dict[str, dict[str, Any]]:
    """By image, what the page is told of its picture under one treatment. It is never told the treatment's name."""
    stimuli, exposure_ms, widest_deg = view.stimuli, view.treatment.exposure_ms, view.study.widest_angle_deg
    viewing: dict[str, float] = (
        {"exposure_ms": exposure_ms, "tolerance_ms": tolerance_ms(exposure_ms)} if exposure_ms else {}
    )
    if (angle := view.visual_angle_deg) != widest_deg:
        viewing["share_of_width"] = share_of_width(angle, widest_deg)
    frames = {}
    for row in stimuli.points.drop_duplicates("image").to_dict("records"):
        # A picture's address is its checksum, which cannot be guessed and tells nothing about the data set.
        checksum = stimuli.manifest.pictures[row["image"]].sha256
        size = {"width": int(row["width"]), "height": int(row["height"])}
        frames[row["image"]] = {"picture": checksum, **size, **viewing}
    return frames
