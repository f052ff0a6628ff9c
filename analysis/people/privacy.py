"""Telling which parts of an imported table could identify a person, and knowing a person again without their id."""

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
    """A checksum of an id, however it is spelt. It starts with `EVERYWHERE` if that is one person's in any study."""
    if found := RECRUITERS_ID.search(name):
        return EVERYWHERE + sha256(found[0].casefold())
    return name and sha256(re.sub(LEADING_ZEROS, "", name))


def may_identify(column: "pd.Series[str]", heading: str) -> bool:
    """Whether a column's heading, or any of its cells, looks like a recruiter's id or an address."""
    cells = "\n".join(column.unique())
    return bool(IDENTIFYING_HEADING.search(heading) or RECRUITERS_ID.search(cells) or IP_ADDRESS.search(cells))


def pseudonyms(participants: "pd.Series[str]") -> "pd.Series[str]":
    """People numbered in the order that the splits use, and padded so that they sort in it."""
    number, names = pd.factorize(participants, sort=True)
    return "p" + pd.Series(number + 1, participants.index).astype("str").str.zfill(len(str(len(names))))
