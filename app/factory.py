"""The Flask application for one study."""

from importlib.resources import files

from flask import Flask, Response, jsonify
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from sqlalchemy import Engine, select
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException

from howfar.analysis.study import Study
from howfar.app.dashboard import routes as dashboard
from howfar.app.participant import routes
from howfar.app.participant.task import Task
from howfar.app.refusals import Refusal
from howfar.app.store.tables import StudyRow

MAX_BODY_BYTES = 256_000
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob: data:; base-uri 'none'; form-action 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(study: Study, engine: Engine) -> Flask:
    app = Flask(__name__, static_folder=str(files("howfar.static")), static_url_path="/static")
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.extensions["task"] = Task(study, engine)
    app.register_blueprint(routes.blueprint)
    dashboard.install(app, study, engine)

    @app.get("/healthz")
    def healthz() -> ResponseReturnValue:
        with engine.connect() as connection:
            connection.execute(select(StudyRow.id)).one()
        return {"status": "ok"}

    @app.after_request
    def secure(response: Response) -> Response:
        for name, value in SECURITY_HEADERS.items():
            response.headers.add(name, value)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(Refusal)
    def refuse(refusal: Refusal) -> ResponseReturnValue:
        return jsonify(error=refusal.error, message=str(refusal)), refusal.status

    @app.errorhandler(ValidationError)
    def refuse_body(error: ValidationError) -> ResponseReturnValue:
        problem = error.errors()[0]
        return refuse(Refusal.malformed(f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}"))

    @app.errorhandler(OperationalError)
    def database_failed(error: OperationalError) -> ResponseReturnValue:
        app.logger.error("The database failed, and the page will retry: %s", str(error.orig).splitlines()[0])
        return refuse(Refusal(503, "unavailable", "The database is unavailable. Try again."))

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> ResponseReturnValue:
        return refuse(Refusal(error.code or 500, error.name.lower().replace(" ", "_"), error.description or ""))

    return app
