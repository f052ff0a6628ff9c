"""A stand-in for Prolific on this machine, to rehearse on. No money moves, and it forgets everything when it stops.

python -m howfar.experiments.prolific_stand_in
"""

import math
import secrets
import threading
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NoReturn

import click
import waitress
from flask import Flask, Response, abort, jsonify, redirect, render_template_string, request, url_for
from flask.typing import ResponseReturnValue

from howfar.app.server import address, listen

TOKEN = "stand-in-token"
FEE = 1 / 3
DEFAULT_PAGE_SIZE = 20
TRANSITIONS = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("PAUSED", "START"): "ACTIVE",
    ("ACTIVE", "STOP"): "COMPLETED",
    ("PAUSED", "STOP"): "COMPLETED",
}
PAGE = """<!doctype html><html lang="en"><title>Prolific stand-in</title><h1>A stand-in for Prolific</h1>
{% for study in studies.values() %}
<h2>{{ study.name }}: {{ study.status }}, {{ study.total_available_places }} places</h2>
<form method="post" action="/take-part/{{ study.id }}"><button>Take part</button></form>
<ul>{% for each in submissions.values() if each.study_id == study.id %}
<li>{{ each.participant }}: {{ each.status }}; bonuses in cents: {{ each.bonus_payments }}{% endfor %}</ul>
{% else %}<p>No study has been launched.{% endfor %}"""

Record = dict[str, Any]


class StandIn:
    def __init__(self) -> None:
        self.studies: dict[str, Record] = {}
        self.submissions: dict[str, Record] = {}
        self._bonuses: dict[str, dict[str, int]] = {}
        self._paying = threading.Lock()
        self.app = Flask(__name__)
        self.app.before_request(self._require_token)
        for method, rule, view in [
            ("GET", "users/me/", lambda: {"id": "researcher", "email": "", "currency_code": "GBP"}),
            ("GET", "studies/", lambda: _page(list(self.studies.values()))),
            ("POST", "studies/", self._create),
            ("GET", "studies/<name>/", self._study),
            ("PATCH", "studies/<name>/", self._update),
            ("POST", "studies/<name>/transition/", self._transition),
            ("POST", "studies/<name>/demographic-export/", self._demographics),
            ("POST", "study-cost-calculator/", self._cost),
            ("GET", "submissions/", self._list_submissions),
            ("GET", "submissions/<name>/", self._submission),
            ("POST", "submissions/bulk-approve/", self._approve),
            ("POST", "submissions/bonus-payments/", self._set_up_bonuses),
            ("POST", "bulk-bonus-payments/<name>/pay/", self._pay),
        ]:
            self.app.add_url_rule(f"/api/v1/{rule}", f"{method} {rule}", view, methods=[method])  # type: ignore[arg-type]
        self.app.get("/")(self._home)
        self.app.post("/take-part/<name>")(self._send_to_study)
        self.app.get("/submissions/complete")(self._come_back)

    def take_place(self, study_id: str) -> Record:
        study = self._study(study_id)
        holding = [each for each in self._of(study_id) if each["status"] not in ("RETURNED", "TIMED-OUT", "REJECTED")]
        if study["status"] != "ACTIVE" or len(holding) >= study["total_available_places"]:
            _refuse(409, "The study has no free place.")
        submission: Record = {"id": _new_id(), "participant": _new_id(), "study_id": study_id, "status": "ACTIVE"}
        submission |= {"started_at": _now(), "completed_at": None, "entered_code": None, "bonus_payments": []}
        self.submissions[submission["id"]] = submission
        return submission

    def link_for(self, submission: Record) -> str:
        url: str = self.studies[submission["study_id"]]["external_study_url"]
        for blank, field in {"PROLIFIC_PID": "participant", "STUDY_ID": "study_id", "SESSION_ID": "id"}.items():
            url = url.replace("{{%" + blank + "%}}", submission[field])
        return url

    def hand_in(self, submission: Record, code: str) -> None:
        """People who are asked to return a submission do so at once."""
        actions = {each["code"]: each["actions"] for each in self.studies[submission["study_id"]]["completion_codes"]}
        returns = any(each["action"] == "REQUEST_RETURN" for each in actions.get(code, []))
        if submission["status"] == "ACTIVE":
            submission.update(
                status="RETURNED" if returns else "AWAITING REVIEW", entered_code=code, completed_at=_now()
            )

    def _require_token(self) -> None:
        if request.path.startswith("/api/") and request.headers.get("Authorization") != f"Token {TOKEN}":
            _refuse(401, "Incorrect authentication credentials.")

    def _of(self, study_id: str) -> list[Record]:
        return [each for each in list(self.submissions.values()) if each["study_id"] == study_id]

    def _study(self, name: str) -> Record:
        return self.studies.get(name) or _refuse(404, "Not found.")

    def _submission(self, name: str) -> Record:
        return self.submissions.get(name) or _refuse(404, "Not found.")

    def _create(self) -> ResponseReturnValue:
        study = request.get_json() | {"id": _new_id(), "status": "UNPUBLISHED"}
        self.studies[study["id"]] = study
        return study, 201

    def _update(self, name: str) -> Record:
        study, changes = self._study(name), request.get_json()
        if study["status"] != "UNPUBLISHED":
            if (
                set(changes) != {"total_available_places"}
                or changes["total_available_places"] < study["total_available_places"]
            ):
                _refuse(400, "A published study can only gain places.")
            changes["status"] = "ACTIVE" if study["status"] == "COMPLETED" else study["status"]
        study.update(changes)
        return study

    def _transition(self, name: str) -> Record:
        study = self._study(name)
        study["status"] = TRANSITIONS.get((study["status"], request.get_json()["action"])) or _refuse(400, "Not now.")
        return study

    def _cost(self) -> Record:
        asked = request.get_json()
        return {"total_cost": round(asked["reward"] * asked["total_available_places"] * (1 + FEE))}

    def _list_submissions(self) -> Record:
        """A list names its fields differently from a single submission."""
        return _page(
            [
                {name: each[name] for name in ("id", "status", "started_at", "completed_at")}
                | {"participant_id": each["participant"], "study_code": each["entered_code"], "has_siblings": False}
                for each in self._of(request.args["study"])
            ]
        )

    def _approve(self) -> Response:
        chosen = [self._submission(name) for name in request.get_json()["submission_ids"]]
        if any(each["status"] not in ("AWAITING REVIEW", "TIMED-OUT", "APPROVED") for each in chosen):
            _refuse(400, "A submission has not been handed in.")
        for each in chosen:
            each["status"] = "APPROVED"
        return jsonify("The request to bulk approve has been made successfully.")

    def _set_up_bonuses(self) -> ResponseReturnValue:
        asked = request.get_json()
        rows = (line.split(",") for line in asked["csv_bonuses"].splitlines())
        cents = {name: int(100 * Decimal(amount)) for name, amount in rows}
        if cents.keys() - {each["id"] for each in self._of(asked["study_id"])}:
            _refuse(400, "Someone did not take part in this study.")
        self._bonuses[name := _new_id()] = cents
        amount = sum(cents.values())
        return {"id": name, "amount": amount, "fees": amount * FEE, "vat": 0, "total_amount": amount * (1 + FEE)}, 201

    def _pay(self, name: str) -> ResponseReturnValue:
        """As on Prolific, asking again pays again."""
        with self._paying:
            for submission, cents in self._bonuses[name].items():
                self.submissions[submission]["bonus_payments"].append(cents)
        return jsonify("The bonuses will be paid."), 202

    def _demographics(self, name: str) -> Response:
        rows = (
            f"{each['id']},{each['participant']},{each['status']},DATA_EXPIRED,DATA_EXPIRED" for each in self._of(name)
        )
        return Response("\n".join(["Submission id,Participant id,Status,Age,Sex", *rows]), mimetype="text/csv")

    def _home(self) -> str:
        return render_template_string(PAGE, studies=self.studies, submissions=self.submissions)

    def _send_to_study(self, name: str) -> ResponseReturnValue:
        response = redirect(self.link_for(submission := self.take_place(name)), 303)
        response.set_cookie("submission", submission["id"])
        return response

    def _come_back(self) -> ResponseReturnValue:
        self.hand_in(self._submission(request.cookies.get("submission", "")), request.args["cc"])
        return redirect("/")


def _page(results: list[Record]) -> Record:
    number, size = request.args.get("page", 1, int), request.args.get("page_size", DEFAULT_PAGE_SIZE, int)
    if number > (last := max(1, math.ceil(len(results) / size))):
        _refuse(404, "Invalid page.")
    query: Record = {**request.args, "page": number + 1}
    following = url_for(request.endpoint or "", _external=True, **query) if number < last else None
    return {
        "results": results[(number - 1) * size :][:size],
        "_links": {"next": {"href": following}},
        "meta": {"count": len(results)},
    }


def _refuse(status: int, detail: str) -> NoReturn:
    response = jsonify(error={"status": status, "error_code": status, "title": detail, "detail": detail})
    response.status_code = status
    abort(response)


def _new_id() -> str:
    return secrets.token_hex(12)


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}Z"


@click.command(help=__doc__)
@click.option("--port", default=8100, show_default=True)
def main(port: int) -> None:
    listener = listen("127.0.0.1", port)
    click.echo(f"Take part at {address(listener)}, after setting these for `howfar serve` and `howfar recruit`:")
    click.echo(f"export HOWFAR_PROLIFIC_URL={address(listener)} HOWFAR_PROLIFIC_TOKEN={TOKEN}")
    waitress.serve(StandIn().app, sockets=[listener])


if __name__ == "__main__":
    main()
