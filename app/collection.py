"""Where a study folder meets its database, for commands that run outside the server."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from sqlalchemy import Engine

from howfar.analysis.files import sha256
from howfar.analysis.humans.answers import Answers, gather
from howfar.analysis.stimuli import Stimuli
from howfar.analysis.study import Study
from howfar.app.participant.texts import question
from howfar.app.store import design
from howfar.app.store.collected import completion_codes, stored_answers
from howfar.app.store.database import close_database, has_database, open_database


def design_of(study: Study, stimuli: Stimuli) -> design.Design:
    """All that would make two people's answers incomparable if it changed between them."""
    settings, limits = study.settings, study.limits_for(stimuli)
    return {
        "the points": stimuli.fingerprint(),
        "the question": sha256(question(study)),
        "design.distance": settings.design.distance,
        "design.visual_angle_deg": settings.design.visual_angle_deg,
        "scale.min_m": limits.min_m,
        "scale.max_m": limits.max_m,
        "scale.spacing": settings.scale.spacing,
    }


@contextmanager
def database(study: Study) -> Iterator[Engine]:
    engine = open_database(study)
    try:
        yield engine
    finally:
        close_database(engine)


def adopt_stimuli(study: Study, stimuli: Stimuli) -> int:
    """Refuse new stimuli if real people have answered. Otherwise discard the visits made so far, and count them."""
    if not has_database(study):
        return 0
    with database(study) as engine:
        return design.adopt(engine, design_of(study, stimuli))


def all_answers(study: Study) -> Answers:
    collected = []
    if has_database(study) and study.is_prepared:
        with database(study) as engine, engine.connect() as connection:
            if design.is_current(connection, design_of(study, study.stimuli)):
                collected = [stored_answers(connection, "real"), stored_answers(connection, "simulated")]
    return gather(study, collected)


def completion_codes_of(study: Study) -> list[dict[str, Any]]:
    if not has_database(study):
        return []
    with database(study) as engine, engine.connect() as connection:
        return completion_codes(connection)


def progress_of(study: Study) -> dict[str, Any]:
    answers = all_answers(study)
    images = study.stimuli.points["image"].unique() if study.is_prepared else []
    raters: pd.Series[int] = answers.finished.groupby("image")["participant"].nunique().reindex(images, fill_value=0)
    return {
        "participants_finished": answers.finished["participant"].nunique(),
        "answers": len(answers),
        "raters_per_image": {"min": int(min(raters, default=0)), "max": int(max(raters, default=0))},
        "raters_wanted": study.settings.design.raters_per_image,
        "images": len(images),
        "simulated": answers.simulated,
    }
