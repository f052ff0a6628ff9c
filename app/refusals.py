"""Requests that the server declines."""

from typing import Self


class Refusal(Exception):  # noqa: N818
    """Sent as JSON: `error` is for the page to act on, and `message` for whoever is debugging."""

    def __init__(self, status: int, error: str, message: str) -> None:
        super().__init__(message)
        self.status, self.error = status, error

    @classmethod
    def unknown_visit(cls) -> Self:
        return cls(401, "unknown_visit", "No visit has this token.")

    @classmethod
    def malformed(cls, message: str) -> Self:
        return cls(422, "malformed", message)
