from hypothesis import given
from hypothesis import strategies as st

from howfar.analysis.people.answers import ATTENTION_TOLERANCE
from howfar.app.design.allocation import TARGET_POSITIONS
from howfar.app.participant.scale import ScaleBar


@given(st.floats(0.01, 100), st.floats(4, 1000), st.booleans())
def test_attention_targets_can_be_typed_and_no_one_answer_passes_both(near, ratio, logarithmic):
    scale = ScaleBar({"m": (near, near * ratio)}, logarithmic)
    low, high = (scale.to_metres(f"{scale.round_number(place, 'm'):f}".rstrip("0"), "m") for place in TARGET_POSITIONS)
    assert low * (1 + ATTENTION_TOLERANCE) < high * (1 - ATTENTION_TOLERANCE)
