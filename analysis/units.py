"""The units of length in a user's table."""

from collections.abc import Mapping

from howfar.analysis.messages import UserError
from howfar.analysis.tables import Table, heading

_SPELLINGS = {
    1.0: "m meter meters metre metres",
    0.01: "cm centimeter centimeters centimetre centimetres",
    0.001: "mm millimeter millimeters millimetre millimetres",
    0.3048: "ft foot feet",
    0.0254: "in inch inches",
    0.9144: "yd yard yards",
}
METRES_PER = {unit: metres for metres, spellings in _SPELLINGS.items() for unit in spellings.split()}


def metres_in_heading(name: str) -> float | None:
    """By the unit that a heading names, as 'Distance (ft)' and 'estimate_in_feet_1' do."""
    *words, last = heading(name).split("_")
    named = {METRES_PER[word] for word in [*(word for word in words if word != "in"), last] if word in METRES_PER}
    if len(named) > 1:
        raise UserError(f"The heading '{name}' names two units. Rename it, so that it names one.")
    return named.pop() if named else None


def convert_truth(table: Table, renamed: Mapping[str, str]) -> None:
    """Put truth_m in metres. A column such as 'Truth (cm)' is never just passed over."""
    if "truth_m" in table.rows:
        table.rows["truth_m"] *= metres_in_heading(renamed.get("truth_m", "")) or 1
    elif like := [name for name in table.unread if name.split("_")[0] == "truth"]:
        raise UserError(
            f"{table.path} has a column {like[0]}. If it holds true distances, add --column truth_m={like[0]}. "
            "If not, remove it."
        )
