"""What the page may send."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from howfar.app.participant.scale import Unit

NEAREST_CM, FARTHEST_CM = 40, 80

Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{16,64}$")]
Milliseconds = Annotated[int, Field(ge=0, lt=2**31)]
Pixels = Annotated[int, Field(ge=0, le=100_000)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Entry(Body):
    browser: Key
    """A random name that the browser gave itself. It identifies people whose link has no id."""
    participant: str | None = Field(None, pattern=r"^[\w.@+-]{1,128}$")
    """The id in the link. The pattern keeps out a placeholder that was never filled in, which all would share."""
    key: str | None = Field(None, max_length=64)
    """Makes the visit a preview, or a simulated one."""


class Measurement(Body):
    px_per_mm: float = Field(ge=0.5, le=50)
    viewing_distance_cm: float = Field(ge=NEAREST_CM, le=FARTHEST_CM)
    picture_width_px: float = Field(gt=0, le=100_000)
    layout: Literal["below", "beside"]
    pixel_ratio: float = Field(gt=0, le=50)
    screen_width_px: Pixels
    screen_height_px: Pixels
    window_width_px: Pixels
    window_height_px: Pixels

    @property
    def visual_angle_deg(self) -> float:
        return math.degrees(2 * math.atan(self.picture_width_px / self.px_per_mm / 2 / (10 * self.viewing_distance_cm)))


class Estimate(Body):
    typed: str = Field(max_length=32)
    method: Literal["drag", "keys", "typing"]
    response_ms: Milliseconds


class ScreenAnswers(Body):
    calibration: Key
    unit: Unit
    screen_ms: Milliseconds
    answers: list[Estimate]
    """In the order of the labels."""
