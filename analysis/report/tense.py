"""One wording for what was done, in the methods, and for what will be done, in a preregistration."""

from enum import Enum, auto


class Tense(Enum):
    """Called with a verb's past and plain forms, as in `tense("saw", "see")`, it gives "saw" or "will see"."""

    PAST = auto()
    FUTURE = auto()

    def __call__(self, past: str, plain: str) -> str:
        """The verb in this tense."""
        return past if self is Tense.PAST else f"will {plain}"

    @property
    def was(self) -> str:
        """The singular of "to be"."""
        return self("was", "be")

    @property
    def were(self) -> str:
        """The plural of "to be"."""
        return self("were", "be")
