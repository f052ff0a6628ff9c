"""A study as the server runs it: what a visit consists of, and what a valid answer is."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from string import ascii_uppercase
from typing import Any

from sqlalchemy import Engine

from howfar.analysis.seeds import generator
from howfar.analysis.study import Study
from howfar.analysis.units import METRES_PER
from howfar.app.allocation import is_full, plan_visit
from howfar.app.collection import design_of
from howfar.app.participant.bodies import Entry, ScreenAnswers
from howfar.app.participant.door import Door
from howfar.app.participant.presenter import Presenter
from howfar.app.participant.scale import ScaleBar
from howfar.app.refusals import Refusal
from howfar.app.store import design
from howfar.app.store.places import Places
from howfar.app.store.tables import Screen
from howfar.app.store.upkeep import require_original
from howfar.app.store.visits import Saved, Visits

CORRECT_CHOICE = {"depth": "same", "range": "larger"}


class Task:
    def __init__(self, study: Study, engine: Engine) -> None:
        stimuli, self.settings = study.stimuli, study.settings
        stimuli.require_pictures()
        current = design_of(study, stimuli)
        self.consent, self.scale = study.consent, ScaleBar.of(study)
        self.visual_angle_deg = study.visual_angle_deg
        self.abandon_after = timedelta(minutes=self.settings.design.abandon_after_minutes)
        self._points = {str(image): list(points) for image, points in stimuli.points.groupby("image")["point"]}
        require_original(engine)
        self.discarded_visits = design.adopt(engine, current)
        places = Places(
            engine, current, self.abandon_after, partial(is_full, self._points, design=self.settings.design)
        )
        self.door, self.visits = Door(study, places), Visits(engine, current)
        self.presenter = Presenter(study, self.scale, self.visits, self.door.recruiter)

    def enrol(self, entry: Entry) -> str:
        def planner(number: int, coverage: Mapping[str, int]) -> list[Screen]:
            return plan_visit(
                self._points, coverage, self.settings, generator(self.settings.analysis.seed, "plan", number)
            )

        return self.door.admit(entry, planner, consent=self.consent, understood=not self.settings.checks.comprehension)

    def check_comprehension(self, token: str, attempt: int, choice: str) -> None:
        self.visits.save_comprehension(token, attempt, choice, choice == CORRECT_CHOICE[self.settings.design.distance])

    def save_screen(self, token: str, number: int, body: ScreenAnswers) -> Saved:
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
