"""`howfar status`: how far collection has got."""

from typing import Any

from howfar.analysis.io.messages import UserError
from howfar.analysis.study import Study
from howfar.app.collection.answers import all_answers
from howfar.app.store.collected import completion_codes
from howfar.app.store.copying import is_fetched_copy
from howfar.app.store.database import database, has_database, uses_postgres


def progress_of(study: Study) -> dict[str, Any]:
    """The counts of finishers, answers and raters per image, as `howfar status --json` prints them."""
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


def completion_codes_of(study: Study) -> list[dict[Any, Any]]:
    """Each real finisher's name, link id and completion code. Refuses a fetched copy, which has no codes."""
    if not has_database(study):
        return []
    with database(study) as engine, engine.connect() as connection:
        if is_fetched_copy(engine):
            raise UserError("`howfar fetch` leaves out ids and codes. Run this on the server, or download codes.csv.")
        return completion_codes(connection).to_dict("records")
