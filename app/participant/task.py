"""A study as participants are shown it. Only `_feedback` ever touches a true distance."""

import hmac
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import Engine

from howfar.analysis.seeds import generator
from howfar.analysis.study import Study
from howfar.app.allocation import is_full, plan_visit
from howfar.app.collection import design_of
from howfar.app.keys import key_for
from howfar.app.participant.bodies import FARTHEST_CM, NEAREST_CM, Entry, Measurement
from howfar.app.participant.scale import scale_ends
from howfar.app.participant.texts import texts_of
from howfar.app.refusals import Refusal
from howfar.app.store import design
from howfar.app.store.collected import participant_name
from howfar.app.store.tables import Screen, Visit, VisitKind
from howfar.app.store.visits import Visits


class Task:
    def __init__(self, study: Study, engine: Engine) -> None:
        stimuli, self.settings = study.stimuli, study.settings
        stimuli.require_pictures()
        self.consent, self.texts, self.ends = study.consent, texts_of(study), scale_ends(study)
        self._keys: dict[VisitKind, str] = {kind: key_for(study, kind) for kind in ("preview", "simulated")}
        self._points = {(row["image"], row["point"]): row for row in stimuli.points.to_dict("records")}
        self._points_of = {str(image): list(points) for image, points in stimuli.points.groupby("image")["point"]}
        # Pictures go by checksum: an address that cannot be guessed, and that tells nothing about the data set.
        self._checksums = {image: picture.sha256 for image, picture in stimuli.manifest.pictures.items()}
        self.pictures = {checksum: stimuli.picture_path(image).resolve() for image, checksum in self._checksums.items()}
        self._tallest = float((stimuli.points["height"] / stimuli.points["width"]).max())

        current = design_of(study, stimuli)
        self.discarded_visits = design.adopt(engine, current)
        self.visits = Visits(engine, current, timedelta(minutes=self.settings.design.abandon_after_minutes))

    def page_settings(self) -> dict[str, Any]:
        return {
            "texts": self.texts,
            "demo": self.settings.study.demo,
            "scale": {"ends": self.ends, "spacing": self.settings.scale.spacing},
            "viewing": {
                "angle_deg": self.settings.design.visual_angle_deg,
                "nearest_cm": NEAREST_CM,
                "farthest_cm": FARTHEST_CM,
                "height_per_width": self._tallest,
                "points_per_screen": self.settings.design.points_per_screen,
            },
        }

    def resume(self, entry: Entry) -> str | None:
        """The token of the entrant's visit. A newcomer hears that the study is full before being asked to consent."""
        kind, identity = self._identify(entry)
        token = self.visits.token_of(identity)
        if token is None:
            self._require_room(self.visits.coverage(kind))
        return token

    def enrol(self, entry: Entry) -> str:
        def planner(number: int, coverage: Mapping[str, int]) -> list[Screen]:
            self._require_room(coverage)
            rng = generator(self.settings.analysis.seed, "plan", number)
            return plan_visit(self._points_of, coverage, self.settings.design, rng)

        kind, identity = self._identify(entry)
        return self.visits.enrol(identity, kind, self.consent, planner)

    def state(self, token: str) -> dict[str, Any]:
        """All that the page needs in order to carry on."""
        visit = self.visits.get(token)
        answers, calibration = self.visits.answers(visit), self.visits.latest_calibration(visit)
        measured = ["key", *Measurement.model_fields]
        state = {
            "token": token,
            "participant": participant_name(visit.kind, visit.id),
            "kind": visit.kind,
            "screens": [self._shown(screen) for screen in visit.plan],
            "screens_saved": visit.screens_saved,
            "unit": answers[-1].unit if answers else None,
            "calibration": calibration and {name: getattr(calibration, name) for name in measured},
        }
        if visit.finished_at:
            state["completion_code"] = visit.completion_code
            if self.settings.study.demo and visit.kind == "preview":
                state["feedback"] = self._feedback(visit)
        return state

    def _identify(self, entry: Entry) -> tuple[VisitKind, str]:
        kind: VisitKind = "preview" if self.settings.study.demo else "real"
        if entry.key is not None:
            matching = [
                kind for kind, key in self._keys.items() if hmac.compare_digest(key.encode(), entry.key.encode())
            ]
            if not matching:
                raise Refusal(403, "wrong_key", "This key is not the study's.")
            kind = matching[0]
        return kind, f"{kind}/link/{entry.participant}" if entry.participant else f"{kind}/browser/{entry.browser}"

    def _require_room(self, coverage: Mapping[str, int]) -> None:
        if is_full(self._points_of, coverage, self.settings.design):
            raise Refusal(409, "full", "Every image has all its raters.")

    def _shown(self, screen: Screen) -> dict[str, Any]:
        points = [self._points[screen["image"], point] for point in screen["points"]]
        return {
            "practice": screen["phase"] == "practice",
            "picture": f"pictures/{self._checksums[screen['image']]}.png",
            "width": int(points[0]["width"]),
            "height": int(points[0]["height"]),
            "points": [{"x": point["x"], "y": point["y"]} for point in points],
        }

    def _feedback(self, visit: Visit) -> list[dict[str, Any]]:
        return [
            {
                "screen": answer.screen,
                "label": answer.label,
                "distance_m": answer.distance_m,
                "truth_m": self._points[answer.image, answer.point]["truth_m"],
            }
            for answer in self.visits.answers(visit)
            if answer.phase == "test"
        ]
