"""A study as the server runs it: what a visit consists of, and what a valid answer is."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from itertools import zip_longest
from string import ascii_uppercase

from sqlalchemy import Engine

from howfar.analysis.io.files import require_unreserved
from howfar.analysis.io.units import METRES_PER
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study import Study
from howfar.analysis.study.results_folder import remove_trials_with
from howfar.analysis.study.texts import consent_form
from howfar.app.design.allocation import plan_visit
from howfar.app.design.coverage import is_full, points_by_image
from howfar.app.design.lock import design_of
from howfar.app.participant.admission import Admission
from howfar.app.participant.presenter import Presenter
from howfar.app.participant.scale import ScaleBar
from howfar.app.participant.schemas import Entry, Signs, TrialResponses
from howfar.app.store import design
from howfar.app.store.copying import require_original
from howfar.app.store.database import census
from howfar.app.store.enrolment import Enrolment
from howfar.app.store.refusals import Refusal
from howfar.app.store.signs import save_signs
from howfar.app.store.tables import AnswerRow, Coverage, Trial
from howfar.app.store.visits import Checked, Saved, Visits

CORRECT_CHOICE = {"depth": "same", "range": "larger"}


class Task:
    """One study on a server. It plans each person's trials, and checks what the page sends before storing it."""

    def __init__(self, study: Study, engine: Engine) -> None:
        self._study, stimuli, self.settings = study, study.stimuli, study.settings
        for each in study.picture_versions:
            each.stimuli.require_pictures()
        self._exposures = {each.name: each.exposure_ms for each in self.settings.all_treatments}
        current = design_of(study, stimuli)
        self.consent, self.scale = consent_form(study), ScaleBar.of(study)
        self._consent_without_signs = study.consent
        self.visual_angle_deg = study.widest_angle_deg
        self.abandon_after = timedelta(minutes=self.settings.design.abandon_after_minutes)
        self._points = points_by_image(study)
        require_original(engine)
        if not census(engine).has_real_people:  # after which no treatment can be renamed
            require_unreserved(self.settings.treatment_names, "a treatment")
        self.discarded_visits = design.adopt(engine, current)
        needed = len(self._points) * len(self._exposures) * self.settings.design.raters_per_image
        has_all_raters = partial(is_full, self._points, settings=self.settings)
        enrolment = Enrolment(engine, current, self.abandon_after, has_all_raters, needed, self._points)
        self.admission, self.visits = Admission(study, enrolment), Visits(engine, current)
        self.presenter = Presenter(study, self.scale, self.visits, self.admission.recruiter)

    def enrol(self, entry: Entry) -> str:
        """Admit someone who has consented, planning their trials if they are new, and return the visit's token."""

        def planner(number: int, coverage: Coverage) -> list[Trial]:
            return plan_visit(
                self._points, coverage, self.settings, generator(self.settings.analysis.seed, "plan", number)
            )

        # A page that was loaded before the study began to record signs of automation has not told of them.
        records_signs = self.settings.records_signs and entry.told_of_signs
        agreed = {
            "consent": self.consent if records_signs else self._consent_without_signs,
            "records_signs": records_signs,
        }
        return self.admission.admit(entry, planner, understood=not self.settings.checks.comprehension, **agreed)

    def withdraw(self, token: str, grace: timedelta) -> None:
        """Erase a person's answers from the database, and remove the table in results/ that has a copy of them."""
        remove_trials_with(self._study, self.visits.withdraw(token, grace))

    def save_signs(self, token: str, key: str, signs: Signs) -> None:
        """Store the signs of automation from one loading of the page, unless the study has stopped recording them."""
        if self.settings.records_signs:
            save_signs(self.visits.engine, token, key, signs.model_dump())

    def check_comprehension(self, token: str, attempt: int, choice: str) -> Checked:
        """Mark an attempt at the comprehension check, and store it."""
        is_correct = choice == CORRECT_CHOICE[self.settings.design.distance]
        return self.visits.save_comprehension(token, attempt, choice, is_correct)

    def save_trial(self, token: str, number: int, body: TrialResponses) -> Saved:
        """Check the responses to a visit's nth trial, and store them."""
        return self.visits.save_trial(token, number, partial(self._answer_rows, body))

    def _answer_rows(self, body: TrialResponses, trial: Trial) -> list[AnswerRow]:
        points = trial["points"] or [""]  # an attention check has one bar, and no point
        treatment, target_m = trial.get("treatment", ""), None
        wanted_ms = self._exposures[treatment] if trial["points"] else None
        exposure = body.exposure if wanted_ms else None
        is_skipped = wanted_ms is not None and not body.answers
        if len(body.answers) != len(points) and not is_skipped:
            raise Refusal.malformed(f"This screen takes {len(points)} answers, not {len(body.answers)}.")
        if "target" in trial:
            target_m = self.scale.round_number(trial["target"], body.unit) * METRES_PER[body.unit]
        return [
            AnswerRow(
                label=label,
                phase=trial["phase"],
                image=trial["image"],
                treatment=treatment,
                point=point,
                distance_m=self.scale.to_metres(response.typed, body.unit) if response else None,
                target_m=target_m,
                typed=response.typed if response else "",
                unit=body.unit,
                method=response.method if response else None,
                response_ms=response.response_ms if response else None,
                screen_ms=body.screen_ms,
                calibration=body.calibration,
                exposure_ms=exposure.shown_ms if exposure else None,
                frame_ms=exposure.frame_ms if exposure else None,
                mistimed=wanted_ms is not None and not (response and exposure and exposure.achieved(wanted_ms)),
            )
            for label, point, response in zip_longest(ascii_uppercase[: len(points)], points, body.answers)
        ]

    def save_replies(self, token: str, replies: Mapping[str, str]) -> None:
        """Check the replies to the closing questions, and store them. Blank and unknown ones are dropped."""
        questions = {question.name: question.choices for question in self.settings.questions}
        given = {name: reply for name, reply in replies.items() if reply.strip() and name in questions}
        if any(questions[name] and reply not in questions[name] for name, reply in given.items()):
            raise Refusal.malformed("A reply is not one of its question's choices.")
        self.visits.save_replies(token, {name: reply.replace("\0", "") for name, reply in given.items()})
