"""Signing in to the dashboard, and keeping other sites from acting on it."""

import hmac
import time
from collections import Counter
from ipaddress import ip_address

from flask import Flask, Request, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask_wtf.csrf import validate_csrf
from sqlalchemy import Engine
from wtforms import ValidationError

from howfar.analysis.io.files import sha256
from howfar.analysis.study import Study
from howfar.app.access.keys import dashboard_password, key_for
from howfar.app.store import sessions

MAX_WRONG_GUESSES_PER_MINUTE = 30  # from one address, in each process
CLIENTS_PER_PEER = 10
UNGUESSABLE_LENGTH = 20  # that of the password which howfar makes


class Sessions(SecureCookieSessionInterface):
    """Keeps a session in a signed cookie, for the dashboard alone."""

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        """Read the cookie on the dashboard's pages. Participants' requests have no session."""
        return super().open_session(app, request) if request.path.startswith("/dashboard") else None

    def get_cookie_secure(self, app: Flask) -> bool:
        """Whether to mark the cookie as secure: when the request came by HTTPS, directly or through a proxy."""
        return request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"


class Access:
    """Guards the dashboard: checks the password, limits wrong guesses, and signs people in and out."""

    def __init__(self, app: Flask, study: Study, engine: Engine) -> None:
        self._password, self._engine = dashboard_password(study), engine
        self._minute, self._wrong_guesses = 0, Counter[str]()
        # A new password ends every session. Studies on one host each have a cookie of their own.
        app.secret_key = sha256(key_for(study, "session") + self._password)
        app.session_interface = Sessions()
        app.config.update(
            SESSION_COOKIE_NAME=f"howfar-{sha256(study.settings.study.id)[:8]}",
            SESSION_COOKIE_SAMESITE="Lax",
            PERMANENT_SESSION_LIFETIME=sessions.LENGTH,
            WTF_CSRF_TIME_LIMIT=None,  # as long as the session
        )

    def check(self, password: str) -> tuple[str, int] | None:
        """Check a password. Returns None if it is accepted, and otherwise a message and its HTTP status.

        A long password is never locked out.
        """
        right = hmac.compare_digest(password.encode(), self._password.encode())
        if right and len(password) >= UNGUESSABLE_LENGTH:
            return None
        if (minute := int(time.time() // 60)) != self._minute:
            self._minute, self._wrong_guesses = minute, Counter()
        # A peer that only poses as a proxy can name any client, so it has a limit of its own.
        limits = {_client_address(): 1, f"through {request.remote_addr}": CLIENTS_PER_PEER}
        if any(self._wrong_guesses[who] >= times * MAX_WRONG_GUESSES_PER_MINUTE for who, times in limits.items()):
            return "Too many attempts. Try again in a minute.", 429
        if not right:
            self._wrong_guesses.update(limits.keys())
            return "That is not the password.", 401
        return None

    def sign_in(self, password: str) -> tuple[str, int] | None:
        """Begin a session if the password is accepted. Returns what `check` does."""
        if not (failure := self.check(password)):
            session.clear()
            session["name"] = sessions.begin(self._engine)
        return failure

    def is_signed_in(self) -> bool:
        """Whether this request's cookie names a session that is still open."""
        return "name" in session and sessions.is_open(self._engine, session["name"])

    def sign_out(self) -> None:
        """End this request's session, in the database as well as in its cookie."""
        sessions.end(self._engine, session["name"])
        session.clear()


def _client_address() -> str:
    """The visitor's IP address.

    A peer on this machine or its private network is taken for a proxy, which names its client last.
    """
    peer = request.remote_addr or "127.0.0.1"
    if ip_address(peer).is_global or not request.access_route:
        return peer
    return request.access_route[-1][:64]


def has_csrf_token() -> bool:
    """Whether the form came from one of this session's own pages."""
    try:
        validate_csrf(request.form.get("csrf"))
    except ValidationError:
        return False
    return True
