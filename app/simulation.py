"""`howfar simulate`: simulated observers take the study through the same HTTP interface as the page."""

import math
import re
import secrets
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from typing import Any, Literal

import httpx
import numpy as np

from howfar.analysis.humans.observers import Observer, shared_bias, typical_distance
from howfar.analysis.messages import UserError
from howfar.analysis.progress import progress
from howfar.analysis.seeds import generator
from howfar.analysis.study import Study
from howfar.app.keys import key_for
from howfar.app.participant.scale import scale_ends

Outcome = Literal["finished", "dropped out", "found it full"]
PX_PER_MM, DISTANCE_CM = 3.6, 55
TIMEOUT_S = 60


class Simulation:
    def __init__(self, study: Study, url: str, dropout: float, careless: float) -> None:
        self._study, self._url, self._dropout, self._careless = study, url, dropout, careless
        self._key, self._ends = key_for(study, "simulated"), scale_ends(study)["m"]
        self._full = threading.Event()
        points, pictures = study.stimuli.points, study.stimuli.manifest.pictures
        self._anchor_m = typical_distance(points)
        # The server tells nobody a true distance, so the observers look theirs up in the study folder.
        places = zip((pictures[image].sha256 for image in points["image"]), points["x"], points["y"], strict=True)
        seen = zip(points["truth_m"], shared_bias(points, study.settings.analysis.seed), strict=True)
        self._truth_and_bias = dict(zip(places, seen, strict=True))

    def run(self, participants: int, concurrency: int) -> Counter[Outcome]:
        if not re.fullmatch(r"https?://(\[[\da-f:]+\]|[\w.-]+)(:\d+)?(/\S*)?", self._url):
            raise UserError(f"--url is '{self._url}'. Give the server's address, such as http://127.0.0.1:8000.")
        # A proxy named in the environment cannot reach this machine's loopback address.
        local = httpx.URL(self._url).host in ("127.0.0.1", "::1", "localhost")
        limits = httpx.Limits(max_connections=concurrency, max_keepalive_connections=concurrency, keepalive_expiry=1)
        with (
            httpx.Client(base_url=self._url, timeout=TIMEOUT_S, limits=limits, trust_env=not local) as client,
            ThreadPoolExecutor(concurrency) as pool,
        ):
            outcomes = pool.map(self._visit, [client] * participants)
            return Counter(progress(outcomes, "Simulated people are answering", participants))

    def _visit(self, client: httpx.Client) -> Outcome:
        entry = {"browser": secrets.token_urlsafe(16), "key": self._key}
        visit = None if self._full.is_set() else self._send(client, "POST", "api/visits", entry).get("visit")
        if visit is None:
            self._full.set()
            return "found it full"
        rng = generator(self._study.settings.analysis.seed, "observer", visit["participant"])
        observer = Observer.draw(self._anchor_m, self._study.limits, self._careless, rng)
        screens = visit["screens"]
        answered = int(rng.integers(len(screens))) if rng.random() < self._dropout else len(screens)

        token, calibration = visit["token"], secrets.token_urlsafe(16)
        self._send(client, "PUT", f"api/calibrations/{calibration}", self._measurement(), token)
        for number, screen in enumerate(screens[:answered]):
            body = self._answers(screen, observer) | {"calibration": calibration}
            self._send(client, "PUT", f"api/screens/{number}", body, token)
        return "finished" if answered == len(screens) else "dropped out"

    def _measurement(self) -> dict[str, Any]:
        half_angle = math.radians(self._study.settings.design.visual_angle_deg / 2)
        return {
            "px_per_mm": PX_PER_MM,
            "viewing_distance_cm": DISTANCE_CM,
            "picture_width_px": 2 * 10 * DISTANCE_CM * math.tan(half_angle) * PX_PER_MM,
            "layout": "beside",
            "pixel_ratio": 1,
            **{f"{part}_width_px": 1920 for part in ("screen", "window")},
            **{f"{part}_height_px": 1080 for part in ("screen", "window")},
        }

    def _answers(self, screen: dict[str, Any], observer: Observer) -> dict[str, Any]:
        picture = PurePosixPath(screen["picture"]).stem
        try:
            truth, bias = np.transpose([self._truth_and_bias[picture, at["x"], at["y"]] for at in screen["points"]])
        except KeyError:
            raise UserError(f"{self._url} serves other points than those in {self._study.folder}.") from None
        distances = np.clip(observer.judge(truth, bias), *self._ends)
        times = np.cumsum(observer.rng.lognormal(math.log(3000), 0.4, len(truth))).astype(int).tolist()
        answers = [
            {
                "typed": np.format_float_positional(distance, 3, fractional=False, trim="-"),
                "method": "drag",
                "response_ms": ms,
            }
            for distance, ms in zip(distances, times, strict=True)
        ]
        return {"unit": "m", "screen_ms": times[-1] + 800, "answers": answers}

    def _send(self, client: httpx.Client, method: str, path: str, body: object, token: str = "") -> dict[str, Any]:
        try:
            response = client.request(method, path, json=body, headers={"X-Visit-Token": token})
            reply: dict[str, Any] = response.json()
        except (httpx.HTTPError, ValueError) as error:
            raise UserError(f"No howfar server answers at {self._url} ({error}). Is `howfar serve` running?") from None
        if reply.get("error") == "wrong_key":
            raise UserError(f"{self._url} is not serving {self._study.folder}, or does not have the same secret.")
        if response.is_error and reply.get("error") != "full":
            raise UserError(f"{self._url} refused a simulated visit: {reply.get('message', response.status_code)}")
        return reply
