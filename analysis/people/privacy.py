"""Replacing people's names by numbers, in what is written out for others."""

import pandas as pd

PSEUDONYM = r"p\d+"


def pseudonyms(participants: "pd.Series[str]") -> "pd.Series[str]":
    """Replace people's names by p1, p2 and so on, padded with zeros so that they sort as the names did.

    The order matters because the random splits of people into halves depend on it.
    """
    number, names = pd.factorize(participants, sort=True)
    return "p" + pd.Series(number + 1, participants.index).astype("str").str.zfill(len(str(len(names))))
