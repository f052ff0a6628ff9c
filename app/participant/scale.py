"""The scale that people answer on. static/distance.js applies the same rules as they type."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Literal, get_args

from howfar.analysis.humans.units import METRES_PER
from howfar.analysis.study import Study
from howfar.analysis.tables import AMBIGUOUS
from howfar.app.refusals import Refusal

Unit = Literal["m", "ft"]


def scale_ends(study: Study) -> dict[Unit, tuple[float, float]]:
    """The ends in each unit, rounded inwards so that every answer lies within the limits in metres.

    An end that follows from a true distance is rounded coarsely, so as not to give that distance away.
    """
    scale, (near, far) = study.settings.scale, study.limits
    return {
        unit: (
            _rounded(near / METRES_PER[unit], 3 if scale.min_m and unit == "m" else 2, ROUND_CEILING),
            _rounded(far / METRES_PER[unit], 3 if scale.max_m else 2, ROUND_FLOOR),
        )
        for unit in get_args(Unit)
    }


def to_metres(typed: str, unit: Unit, ends: tuple[float, float]) -> float:
    """2,5 and 2.5 are the same. 1,000 could be either of two numbers, so it is refused."""
    text = typed.strip()
    if not re.fullmatch(r"[0-9]+[.,]?[0-9]*|[.,][0-9]+", text) or re.fullmatch(AMBIGUOUS, text):
        raise Refusal.malformed(f"'{typed}' is not a distance such as 2.5.")
    if not ends[0] <= (value := float(text.replace(",", "."))) <= ends[1]:
        raise Refusal.malformed(f"{typed} is outside the scale, which runs from {ends[0]:g} to {ends[1]:g} {unit}.")
    return value * METRES_PER[unit]


def _rounded(value: float, digits: int, rounding: str) -> float:
    return float(Context(digits, rounding).create_decimal(repr(value)))
