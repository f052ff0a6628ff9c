"""Errors as HTTP replies: JSON with an `error` for the page to act on, and a `message` for whoever is debugging."""

from flask import Flask
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException

from howfar.app.store.refusals import Reason, Refusal

CONFLICT = 409
# The page tries again after a 429 or a 503. Any reason that is not here is a conflict with the visit's state.
STATUSES: dict[Reason, int] = {
    "unknown_visit": 401,
    "link": 403,
    "not_accepted": 403,
    "wrong_key": 403,
    "unverified": 403,
    "malformed": 422,
    "too_many": 429,
    "unavailable": 503,
    "design_changed": 503,
}


def install_error_handlers(app: Flask) -> None:
    """Have the application answer every error in this form."""

    @app.errorhandler(Refusal)
    def refuse(refusal: Refusal) -> ResponseReturnValue:
        return {"error": refusal.reason, "message": str(refusal)}, STATUSES.get(refusal.reason, CONFLICT)

    @app.errorhandler(ValidationError)
    def refuse_body(error: ValidationError) -> ResponseReturnValue:
        problem = error.errors()[0]
        return refuse(Refusal.malformed(f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}"))

    @app.errorhandler(OperationalError)
    def database_failed(error: OperationalError) -> ResponseReturnValue:
        app.logger.error("The database failed, and the page will retry: %s", str(error.orig).splitlines()[0])
        return refuse(Refusal("unavailable", "The database is unavailable. Try again."))

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> ResponseReturnValue:
        return {"error": error.name.lower().replace(" ", "_"), "message": error.description or ""}, error.code or 500
