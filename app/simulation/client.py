"""A client for the participants' interface that retries as the page does."""

import re
import threading
from typing import Any, Self

import httpx
from tenacity import (
    Retrying,
    retry_if_exception,
    sleep_using_event,
    stop_after_delay,
    stop_when_event_set,
    wait_random_exponential,
)

from howfar.analysis.io.messages import UserError
from howfar.app.access.addresses import http_client

TIMEOUT_S = 20
FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 8
PATIENCE_S = 300  # the page never gives up, but a command has to


class UnavailableError(UserError):
    """The server failed in a way that may pass."""


class Client:
    """Sends simulated participants' requests to a server. Threads can share one, and `with` closes it."""

    def __init__(self, url: str, connections: int) -> None:
        if not re.fullmatch(r"https?://(\[[\da-f:]+\]|[\w.-]+)(:\d+)?(/\S*)?", url):
            raise UserError(f"--url is '{url}'. Give the server's address, such as http://127.0.0.1:8000.")
        limits = httpx.Limits(max_connections=connections, max_keepalive_connections=connections, keepalive_expiry=1)
        self._http = http_client(url, timeout=TIMEOUT_S, limits=limits)
        self._url, self._reached, self._closed = url, False, threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._http.close()

    def send(
        self, method: str, path: str, body: object, token: str = "", expected: tuple[str, ...] = ()
    ) -> dict[str, Any]:
        """Send a request to api/`path`, and return the reply. An error that is `expected` is returned, not raised.

        A server that has answered before is waited for. One that never has is probably a wrong address.
        """
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, UnavailableError) and self._reached),
            stop=stop_after_delay(PATIENCE_S) | stop_when_event_set(self._closed),
            wait=wait_random_exponential(FIRST_WAIT_S, LONGEST_WAIT_S, min=FIRST_WAIT_S / 2),
            sleep=sleep_using_event(self._closed),
            reraise=True,
        )
        return retrying(self._send_once, method, path, body, token, expected)

    def _send_once(self, method: str, path: str, body: object, token: str, expected: tuple[str, ...]) -> dict[str, Any]:
        try:
            response = self._http.request(method, f"api/{path}", json=body, headers={"X-Visit-Token": token})
            reply: dict[str, Any] = response.json()
        except (httpx.HTTPError, ValueError) as error:
            problem = f"No howfar server answers at {self._url} ({error}). Is `howfar serve` running?"
            raise UnavailableError(problem) from None
        self._reached = True
        if response.is_success or reply.get("error") in expected:
            return reply
        problem = f"{self._url} refused a simulated visit: {reply.get('message', response.status_code)}"
        if (response.is_client_error and response.status_code != 429) or reply.get("error") == "design_changed":
            raise UserError(problem)
        raise UnavailableError(problem)
