"""Where a study folder meets its database, for commands that run outside the server."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from howfar.analysis.files import sha256
from howfar.analysis.humans.answers import Answers, gather
from howfar.analysis.messages import UserError, count
from howfar.analysis.stimuli import Stimuli
from howfar.analysis.study import Study
from howfar.analysis.visual_angle import visual_angle_of
from howfar.app.allocation import people_needed, people_still_needed
from howfar.app.store import design
from howfar.app.store.collected import completion_codes, stored_answers, visit_id_of
from howfar.app.store.database import database, has_database, snapshot, uses_postgres
from howfar.app.store.places import release_excluded
from howfar.app.store.tables import VisitKind
from howfar.app.store.upkeep import is_fetched_copy
from howfar.app.texts import question, texts_of

if TYPE_CHECKING:
    from howfar.analysis.scoring.people import People

MIN_FINISHERS_TO_REPLACE = 30


def design_of(study: Study, stimuli: Stimuli) -> design.LockedDesign:
    """All that would make two people's answers incomparable if it changed between them."""
    settings, limits = study.settings, study.limits_for(stimuli)
    return {
        "the points": stimuli.fingerprint(),
        "the question": sha256(question(study)),
        "design.distance": settings.design.distance,
        "design.visual_angle_deg": visual_angle_of(settings.design, stimuli.points),
        "scale.min_m": limits.min_m,
        "scale.max_m": limits.max_m,
        "scale.spacing": settings.scale.spacing,
    }


def setup_of(study: Study) -> str:
    """Differs between a study folder and a server that was started before it changed, where participants could tell."""
    settings = study.settings.model_dump(include={"design", "checks", "questions", "study"})
    door = study.settings.recruit.model_dump(
        include={"platform", "panel", "id_parameter", "return_url", "early_return_url"}
    )
    return sha256(repr([design_of(study, study.stimuli), settings, door, study.consent, texts_of(study)]))


def adopt_stimuli(study: Study, stimuli: Stimuli) -> int:
    """Refuse new stimuli if real people have answered. Otherwise discard the visits made so far, and count them."""
    if not has_database(study):
        return 0
    with database(study) as engine:
        return design.adopt(engine, design_of(study, stimuli))


def all_answers(study: Study) -> Answers:
    collected = []
    if has_database(study) and study.is_prepared:
        with database(study) as engine, snapshot(engine) as connection:
            if design.is_current(connection, design_of(study, study.stimuli)):
                collected = [stored_answers(connection, "real"), stored_answers(connection, "simulated")]
    return gather(study, collected)


def completion_codes_of(study: Study) -> list[dict[Any, Any]]:
    if not has_database(study):
        return []
    with database(study) as engine, engine.connect() as connection:
        if is_fetched_copy(engine):
            raise UserError("`howfar fetch` leaves out ids and codes. Run this on the server, or download codes.csv.")
        return completion_codes(connection).to_dict("records")


def replace_excluded(people: "People") -> str:
    """Give the excluded people's places to newcomers, as far as the study allows. Returns what was done.

    Whoever is no longer excluded takes their place back.
    """
    study, finishers = people.study, len(people.screening.participants)
    if not has_database(study):
        return ""
    kind: VisitKind = "simulated" if people.answers.simulated else "real"
    worst_first = people.screening.excluded.sort_values("agreement", na_position="first")["participant"]
    visits = [visit for name in worst_first if (visit := visit_id_of(kind, name)) is not None]
    images, design = study.stimuli.points["image"].unique(), study.settings.design
    needed = people_needed(len(images), design)
    steady = finishers >= MIN_FINISHERS_TO_REPLACE
    cap = int(study.settings.screening.replace_up_to * needed) if steady else 0

    def spare(finished: int, raters: Mapping[str, int]) -> int:
        return needed + cap - finished - people_still_needed(images, raters, design)

    with database(study) as engine:
        if is_fetched_copy(engine):
            return ""
        freed, waiting, restored = release_excluded(engine, kind, visits, cap, spare)
    sentences = []
    if restored:
        sentences.append(f"Gave back the places of {count(restored, 'person', 'people')} no longer excluded.")
    if visits and not steady:
        sentences.append(
            f"No places were freed: the fence is too unsteady until {MIN_FINISHERS_TO_REPLACE} people have finished."
        )
    elif visits:
        sentences.append(f"Freed the places of {count(freed, 'more excluded person', 'more excluded people')}.")
        if waiting:
            sentences.append(f"{waiting} more would pass the cap of {cap}, which screening.replace_up_to sets.")
    return " ".join(sentences)


def progress_of(study: Study) -> dict[str, Any]:
    answers = all_answers(study)
    images = study.stimuli.points["image"].unique() if study.is_prepared else []
    raters = answers.raters_per_image(images)
    return {
        "participants_finished": answers.finished["participant"].nunique(),
        "participants_replaced": len(answers.replaced),
        "answers": len(answers),
        "raters_per_image": {"min": int(min(raters, default=0)), "max": int(max(raters, default=0))},
        "raters_wanted": study.settings.design.raters_per_image,
        "images": len(images),
        "database": "postgresql" if uses_postgres() else "sqlite",
        "simulated": answers.simulated,
    }
