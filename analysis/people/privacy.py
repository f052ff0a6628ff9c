"""Finding the parts of an imported table that could identify a person, and replacing ids by checksums or numbers."""

import re

import pandas as pd

from howfar.analysis.io.files import sha256

# Prolific's and Connect's ids, MTurk's worker and assignment ids, and email addresses, also within a file's name.
RECRUITERS_ID = re.compile(
    r"(?<![0-9A-Za-z])(?:[0-9a-fA-F]{24}|[0-9a-fA-F]{32}|A(?=[A-Z]*\d)[0-9A-Z]{11,20}|3[0-9A-Z]{29}"
    r"|[\w.+-]{1,64}@[\w-]+(?:\.[A-Za-z0-9-]+)+)(?![0-9A-Za-z])"
)
IP_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b")
IDENTIFYING_HEADING = re.compile(
    r"prolific|worker|assignment|submission|recipient|external|e_?mail|latitude|longitude|completion|surname"
    r"|(^|_)(ip|pid|url|sona)(_|$|address)|(hit|session|study|public|student|participant|subject)_?id"
    r"|(first|last|full)_?name"
)
EVERYWHERE = "recruiter:"
LEADING_ZEROS = r"^0+(?=\d+$)"


def identity_of(name: str) -> str:
    """A checksum by which a person can be recognised without storing their id. An empty id gives "".

    A recruiter's id or an email address means the same person in every study, so its checksum starts with `EVERYWHERE`,
    and ignores letter case and any text around it. Any other id only loses the leading zeros of a number.
    """
    if found := RECRUITERS_ID.search(name):
        return EVERYWHERE + sha256(found[0].casefold())
    return name and sha256(re.sub(LEADING_ZEROS, "", name))


def may_identify(column: "pd.Series[str]", heading: str) -> bool:
    """Whether a column's heading, or any of its cells, looks like a recruiter's id or an address."""
    cells = "\n".join(column.unique())
    return bool(IDENTIFYING_HEADING.search(heading) or RECRUITERS_ID.search(cells) or IP_ADDRESS.search(cells))


def pseudonyms(participants: "pd.Series[str]") -> "pd.Series[str]":
    """Replace people's names by p1, p2 and so on, padded with zeros so that they sort as the names did.

    The order matters because the random splits of people into halves depend on it.
    """
    number, names = pd.factorize(participants, sort=True)
    return "p" + pd.Series(number + 1, participants.index).astype("str").str.zfill(len(str(len(names))))
