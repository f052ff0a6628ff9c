"""Keeping a user's words from being read as Markdown."""

import re


def as_text(text: str) -> str:
    """Escape text onto one line, so that Markdown shows it as it was typed."""
    return re.sub(r"([\\`*_\[\]<>|#&!~$])", r"\\\1", " ".join(text.split()))
