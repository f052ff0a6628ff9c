"""A participant at the HTTP interface, without a browser."""

import math
import secrets

CALIBRATION = "c" * 16
MEASURED = {
    "px_per_mm": 4,
    "viewing_distance_cm": 50,
    "picture_width_px": 4000 * math.tan(math.radians(15)),
    "layout": "below",
    "pixel_ratio": 1,
    "screen_width_px": 1920,
    "screen_height_px": 1080,
    "window_width_px": 1920,
    "window_height_px": 1080,
}


def screen_body(typed=("2,5", "3", "4", "5"), unit="m"):
    answers = [{"typed": text, "method": "typing", "response_ms": 900} for text in typed]
    return {"calibration": CALIBRATION, "unit": unit, "screen_ms": 4000, "answers": answers}


def enrol(http, **entry):
    return http.post("/api/visits", json={"browser": secrets.token_hex(16), **entry})


class Visitor:
    def __init__(self, http, **entry):
        self.http = http
        self.visit = enrol(http, **entry).json()["visit"]
        self.headers = {"X-Visit-Token": self.visit["token"]}
        assert self.put(f"calibrations/{CALIBRATION}", MEASURED).status_code == 200

    def put(self, path, body=None):
        return self.http.put(f"/api/{path}", json=body, headers=self.headers)

    def save(self, number, **body):
        return self.put(f"screens/{number}", screen_body(**body))

    def state(self):
        return self.http.get("/api/visit", headers=self.headers).json()["visit"]

    def finish(self):
        for number in range(len(self.visit["screens"])):
            assert self.save(number).status_code == 200
        return self.state()
