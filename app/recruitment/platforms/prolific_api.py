"""Requests to Prolific: the token, paging, backing off, and telling a refusal from a lost reply."""

import os
import random
import re
from collections.abc import Iterator
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from howfar.app.access.addresses import http_client
from howfar.app.recruitment.platforms.base import RefusedError, UncertainError

TOKEN_VARIABLE = "HOWFAR_PROLIFIC_TOKEN"
TIMEOUT_S = 30
WAITS_S = (1, 2, 4, 8, 16)
LONGEST_WAIT_S = 60


class ThrottledError(RefusedError):
    """Prolific asks us to slow down."""

    def __init__(self, message: str, retry_after: str) -> None:
        super().__init__(message, 429)
        self.retry_after = retry_after


class ProlificApi:
    """An HTTP client for Prolific's API, with the token from HOWFAR_PROLIFIC_TOKEN."""

    def __init__(self, url: str, patient: bool = True) -> None:
        """Without patience, for use while a participant waits, a request is tried once and briefly."""
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise RefusedError(f"Set {TOKEN_VARIABLE} to an API token from your Prolific workspace, and nothing else.")
        self._waits = WAITS_S if patient else ()
        self._http = http_client(
            f"{url}/api/v1/", timeout=TIMEOUT_S if patient else 5, headers={"Authorization": f"Token {self._token}"}
        )

    def request(self, method: str, path: str, *, repeatable: bool = True, **content: Any) -> httpx.Response:
        """Send a request, trying again after failures that may pass. Raises a RefusedError or an UncertainError.

        A request that is not `repeatable` is sent again only after a 429, which says that it was not acted on.
        """

        def worth_repeating(error: BaseException) -> bool:
            return isinstance(error, ThrottledError) or (repeatable and isinstance(error, UncertainError))

        retrying = Retrying(
            retry=retry_if_exception(worth_repeating),
            stop=stop_after_attempt(len(self._waits) + 1),
            wait=self._wait,
            reraise=True,
        )
        return retrying(self._request_once, method, path, **content)

    def _request_once(self, method: str, path: str, **content: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **content)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise RefusedError(f"Prolific cannot be reached ({self._without_token(error)}).") from None
        except httpx.HTTPError as error:
            raise UncertainError(f"Prolific's reply was lost ({type(error).__name__}).") from None
        if response.is_success:
            return response
        problem = f"Prolific answered {response.status_code} to {method} {path}: {self._reason(response)}"
        if response.status_code == 429:
            raise ThrottledError(problem, response.headers.get("Retry-After", ""))
        if response.is_client_error and response.status_code != 408:
            raise RefusedError(problem, response.status_code)
        raise UncertainError(problem)

    def _wait(self, state: RetryCallState) -> float:
        """Seconds until the next attempt: what Prolific asked for, or else the next of our own waits."""
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, ThrottledError) and error.retry_after.isdigit():
            return min(int(error.retry_after), LONGEST_WAIT_S)
        return (*self._waits, 0)[state.attempt_number - 1] * random.uniform(1, 1.5)

    def json(self, method: str, path: str, **options: Any) -> Any:
        """Send a request as `request` does, and return the reply's JSON."""
        try:
            return self.request(method, path, **options).json()
        except ValueError:
            raise UncertainError(f"Prolific's reply to {method} {path} is not JSON.") from None

    def everything(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Every page's results. Only the query is taken from a link to the next, so the token goes nowhere else."""
        while True:
            page = self.json("GET", path, params=query)
            yield from page["results"]
            if following := ((page.get("_links") or {}).get("next") or {}).get("href"):
                query = dict(httpx.URL(following).params)
            else:
                return

    def _reason(self, response: httpx.Response) -> str:
        if response.status_code == 401:
            return f"it does not accept {TOKEN_VARIABLE}."
        try:
            reply = response.json()
            reason = reply.get("error", reply).get("detail") or reply
        except (ValueError, AttributeError):
            reason = response.reason_phrase
        return self._without_token(reason)[:500]

    def _without_token(self, text: object) -> str:
        return str(text).replace(self._token, "[token]")
