"""The Flask application for one study."""

import mimetypes
from importlib.resources import files
from typing import Any

from flask import Flask, Response, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Engine

from howfar.analysis.study import Study
from howfar.app.dashboard import routes as dashboard
from howfar.app.design.lock import setup_of
from howfar.app.operations.s3 import PictureBucket
from howfar.app.participant import routes
from howfar.app.participant.task import Task
from howfar.app.server.errors import install_error_handlers
from howfar.app.store import enrolment, listing

MAX_BODY_BYTES = 256_000
STATIC_TYPES = {".js": "text/javascript", ".css": "text/css"}  # Windows' registry may say otherwise


class Application(Flask):
    """A Flask application whose links are relative."""

    def url_for(self, /, endpoint: str, **values: Any) -> str:
        """An endpoint's address relative to the page, so that it holds behind any proxy, and under any path prefix."""
        path = super().url_for(endpoint, **values).removeprefix(request.script_root + "/")
        return ("../" * (request.path.count("/") - 1) or "./") + path


def create_app(study: Study, engine: Engine, pictures: PictureBucket | None = None) -> Flask:
    """Build the application: the task, the dashboard and the checks on the server. `pictures` may be in a bucket."""
    for suffix, content_type in STATIC_TYPES.items():
        mimetypes.add_type(content_type, suffix)
    app = Application(__name__, static_folder=str(files("howfar.static")), static_url_path="/static")
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    task = Task(study, engine)
    app.extensions.update(task=task, pictures=pictures)
    app.register_blueprint(routes.blueprint)
    dashboard.install(app, study, engine)
    security_headers = {
        "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; base-uri 'none'; "
        f"img-src 'self' blob: data:; connect-src 'self' {pictures.origin if pictures else ''}; "
        f"form-action 'self' {task.admission.recruiter.form_targets}".strip(),
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    own_setup = setup_of(study)

    @app.get("/api/proof/<word>")
    def server_check(word: str) -> ResponseReturnValue:
        """Answer `howfar recruit`, which has just written this word into the database that it takes for ours."""
        if not listing.knows_word(engine, word):
            return {"error": "other_database", "study": study.settings.study.id}, 404
        return {"setup": own_setup, "problem": task.admission.recruiter.admission_problem()}

    @app.get("/healthz")
    def healthz() -> ResponseReturnValue:
        with engine.connect() as connection:
            enrolment.is_paused(connection)  # any read shows that the database answers
        return {"status": "ok"}

    @app.after_request
    def secure(response: Response) -> Response:
        for name, value in security_headers.items():
            response.headers.add(name, value)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    install_error_handlers(app)
    return app
