"""A study as the server runs it: who may enter, and what a valid answer is."""

import hmac
from collections.abc import Mapping
from datetime import timedelta
from string import ascii_uppercase
from typing import Any

from sqlalchemy import Engine

from howfar.analysis.humans.units import METRES_PER
from howfar.analysis.seeds import generator
from howfar.analysis.study import Study
from howfar.app.allocation import is_full, plan_visit
from howfar.app.collection import design_of
from howfar.app.keys import key_for
from howfar.app.participant.bodies import Entry, ScreenAnswers
from howfar.app.participant.presenter import Presenter
from howfar.app.participant.scale import Scale
from howfar.app.refusals import Refusal
from howfar.app.store import design
from howfar.app.store.places import Places
from howfar.app.store.tables import Screen, VisitKind
from howfar.app.store.visits import Visits

CORRECT_CHOICE = {"depth": "same", "range": "larger"}


class Task:
    def __init__(self, study: Study, engine: Engine) -> None:
        stimuli, self.settings = study.stimuli, study.settings
        stimuli.require_pictures()
        current = design_of(study, stimuli)
        self.consent, self.scale = study.consent, Scale.of(study)
        self.abandon_after = timedelta(minutes=self.settings.design.abandon_after_minutes)
        self._keys: dict[VisitKind, str] = {kind: key_for(study, kind) for kind in ("preview", "simulated")}
        self._points = {str(image): list(points) for image, points in stimuli.points.groupby("image")["point"]}

        self.discarded_visits = design.adopt(engine, current)
        self.places, self.visits = Places(engine, current, self.abandon_after), Visits(engine, current)
        self.presenter = Presenter(study, self.scale, self.visits)

    def resume(self, entry: Entry) -> str | None:
        """The token of the entrant's visit. A newcomer hears that the study is full before being asked to consent."""
        kind, identity = self._identify(entry)
        token = self.places.token_of(identity)
        if token is None:
            self._require_room(self.places.coverage_for_newcomer(kind))
        return token

    def enrol(self, entry: Entry) -> str:
        def planner(number: int, coverage: Mapping[str, int]) -> list[Screen]:
            self._require_room(coverage)
            return plan_visit(
                self._points, coverage, self.settings, generator(self.settings.analysis.seed, "plan", number)
            )

        kind, identity = self._identify(entry)
        understood = not self.settings.checks.comprehension
        return self.places.enrol(identity, kind, planner, consent=self.consent, understood=understood)

    def check_comprehension(self, token: str, attempt: int, choice: str) -> None:
        self.visits.save_comprehension(token, attempt, choice, choice == CORRECT_CHOICE[self.settings.design.distance])

    def save_screen(self, token: str, number: int, body: ScreenAnswers) -> int:
        shared = {"unit": body.unit, "screen_ms": body.screen_ms, "calibration": body.calibration}
        answers = [
            {**shared, **vars(answer), "distance_m": self.scale.to_metres(answer.typed, body.unit)}
            for answer in body.answers
        ]

        def rows_for(screen: Screen) -> list[dict[str, Any]]:
            points = screen["points"] or [""]  # an attention check has one bar, and no point
            if len(answers) != len(points):
                raise Refusal.malformed(f"This screen takes {len(points)} answers, not {len(answers)}.")
            target = (
                self.scale.round_number(screen["target"], body.unit) * METRES_PER[body.unit]
                if "target" in screen
                else None
            )
            about = {"phase": screen["phase"], "image": screen["image"], "target_m": target}
            return [
                {**about, **answer, "label": label, "point": point}
                for label, point, answer in zip(ascii_uppercase, points, answers, strict=False)
            ]

        return self.visits.save_screen(token, number, rows_for)

    def save_replies(self, token: str, replies: Mapping[str, str]) -> None:
        questions = {question.name: question.choices for question in self.settings.questions}
        given = {name: reply for name, reply in replies.items() if reply.strip() and name in questions}
        if any(questions[name] and reply not in questions[name] for name, reply in given.items()):
            raise Refusal.malformed("A reply is not one of its question's choices.")
        self.visits.save_replies(token, {name: reply.replace("\0", "") for name, reply in given.items()})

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
        if is_full(self._points, coverage, self.settings.design):
            raise Refusal(409, "full", "Every image has all its raters.")
