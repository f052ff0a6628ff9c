"""Units that people answer in."""

from howfar.analysis.tables import heading

_SPELLINGS = {
    1.0: "m meter meters metre metres",
    0.01: "cm centimeter centimeters centimetre centimetres",
    0.001: "mm millimeter millimeters millimetre millimetres",
    0.3048: "ft foot feet",
    0.0254: "in inch inches",
    0.9144: "yd yard yards",
}
METRES_PER = {unit: metres for metres, spellings in _SPELLINGS.items() for unit in spellings.split()}


def metres_in_heading(name: str) -> float:
    """By the unit that ends a heading, as in 'Distance (ft)'. 1 if none does."""
    return METRES_PER.get(heading(name).split("_")[-1], 1)
