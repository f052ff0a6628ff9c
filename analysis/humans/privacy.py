"""Telling which parts of an imported table could identify a person."""

import pandas as pd

# Prolific's and Connect's ids, MTurk's worker and assignment ids, and email addresses.
RECRUITERS_ID = r"[0-9a-f]{24}|[0-9a-fA-F]{32}|A[0-9A-Z]{11,20}|3[0-9A-Z]{29}|[^@\s]+@[^@\s]+\.\w+"
IP_ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}"
IDENTIFYING_HEADING = (
    r"prolific|worker|assignment|submission|sona|recipient|external|e_?mail|latitude|longitude|completion|surname"
    r"|(^|_)(ip|pid|url)(_|$|address)|(hit|session|study|public|student|participant|subject)_?id|(first|last|full)_?name"
)


def are_recruiters_ids(texts: "pd.Series[str]") -> "pd.Series[bool]":
    """Whether each has the form of an id that is the same person's in any study."""
    return texts.str.fullmatch(f"(?:{RECRUITERS_ID})")


def may_identify(column: "pd.Series[str]", heading: str) -> bool:
    """Whether a column's heading, or any of its cells, looks like a recruiter's id or an address."""
    cells = pd.Series(column.unique(), dtype="str")
    by_heading = pd.Series([heading], dtype="object").str.match(f".*(?:{IDENTIFYING_HEADING})").any()
    return bool(by_heading or cells.str.contains(rf"\b(?:{RECRUITERS_ID}|{IP_ADDRESS})\b").any())
