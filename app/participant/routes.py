"""The page and its HTTP interface. A visit's token travels in a header, never in an address or a cookie."""

from datetime import timedelta

from flask import Blueprint, abort, current_app, redirect, render_template, request, send_file
from flask.typing import ResponseReturnValue
from markdown_it import MarkdownIt
from markupsafe import Markup
from pydantic import TypeAdapter

from howfar.app.participant.schemas import MAX_REPLY_LENGTH, Choice, Entry, Key, Measurement, Replies, TrialResponses
from howfar.app.participant.task import Task
from howfar.app.recruitment.platforms.base import Outcome
from howfar.app.store.refusals import Refusal

ANGLE_TOLERANCE = 0.1  # the page falls short by up to 8% for someone measured just beyond what fits
WITHDRAWAL_GRACE = timedelta(hours=1)  # after finishing. Later, whoever learns the link cannot erase paid work
PICTURE_CACHE_S = 86_400
KEY, OUTCOME = TypeAdapter[str](Key), TypeAdapter[Outcome](Outcome)

blueprint = Blueprint("participant", __name__, template_folder="templates")


@blueprint.app_template_filter()
def markdown(text: str) -> Markup:
    """Markdown without raw HTML. Links open in a new tab, so that the study stays open."""
    html = MarkdownIt("js-default").render(text)
    return Markup(html.replace("<a href=", '<a target="_blank" rel="noreferrer" href='))


@blueprint.get("/")
def page() -> ResponseReturnValue:
    task = _task()
    presenter = task.presenter
    wording = {"texts": presenter.texts, "consent": task.consent, "max_reply_length": MAX_REPLY_LENGTH}
    return render_template("page.html", settings=task.settings, page_settings=presenter.page_settings, **wording)


@blueprint.get("/pictures/<checksum>.png")
def picture(checksum: str) -> ResponseReturnValue:
    path = _task().presenter.pictures.get(checksum) or abort(404)
    if (bucket := current_app.extensions["pictures"]) and "direct" not in request.args:
        return redirect(bucket.address_of(checksum))
    return send_file(path, download_name="picture.png", etag=checksum, max_age=PICTURE_CACHE_S)


@blueprint.post("/api/resume")
def resume() -> ResponseReturnValue:
    token = _task().admission.recognise(Entry.model_validate_json(request.get_data()))
    return {"visit": token and _task().presenter.state(token)}


@blueprint.post("/api/visits")
def enrol() -> ResponseReturnValue:
    return {"visit": _task().presenter.state(_task().enrol(Entry.model_validate_json(request.get_data())))}


@blueprint.post("/api/ways-back/<outcome>")
def redirect_for(outcome: str) -> ResponseReturnValue:
    """How to return to the recruiter. The way that earns pay is told only to a visit that has its code."""
    code = _task().presenter.state(_token()).get("completion_code") if outcome == "finished" else ""
    entry = Entry.model_validate_json(request.get_data())
    way = None if code is None else _task().admission.redirect_for(entry, OUTCOME.validate_python(outcome), code)
    return {"way": way and way._asdict()}


@blueprint.get("/api/visit")
def visit() -> ResponseReturnValue:
    return {"visit": _task().presenter.state(_token())}


@blueprint.put("/api/calibrations/<key>")
def save_calibration(key: str) -> ResponseReturnValue:
    measured, wanted = Measurement.model_validate_json(request.get_data()), _task().visual_angle_deg
    angle = measured.visual_angle_deg
    if abs(angle / wanted - 1) > ANGLE_TOLERANCE:
        raise Refusal.malformed(f"The picture would span {angle:.1f}°, not {wanted:g}°.")
    row = measured.model_dump() | {"visual_angle_deg": angle}
    _task().visits.save_calibration(_token(), KEY.validate_python(key), row)
    return {"saved": True}


@blueprint.put("/api/turned-away")
def turn_away() -> ResponseReturnValue:
    _task().visits.turn_away(_token())
    return {"saved": True}


@blueprint.put("/api/comprehension/<int(max=100):attempt>")
def check_comprehension(attempt: int) -> ResponseReturnValue:
    _task().check_comprehension(_token(), attempt, Choice.model_validate_json(request.get_data()).choice)
    return visit()


@blueprint.put("/api/screens/<int(max=1000000):number>")
def save_trial(number: int) -> ResponseReturnValue:
    saved = _task().save_trial(_token(), number, TrialResponses.model_validate_json(request.get_data()))
    return {"screens_saved": saved.trials} | ({"superseded": True} if saved.superseded else {})


@blueprint.put("/api/replies")
def save_replies() -> ResponseReturnValue:
    _task().save_replies(_token(), Replies.model_validate_json(request.get_data()).replies)
    return {"saved": True}


@blueprint.put("/api/withdrawal")
def withdraw() -> ResponseReturnValue:
    _task().visits.withdraw(_token(), WITHDRAWAL_GRACE)
    return visit()


def _task() -> Task:
    task: Task = current_app.extensions["task"]
    return task


def _token() -> str:
    return request.headers.get("X-Visit-Token", "")
