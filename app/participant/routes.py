"""The page and its HTTP interface. A visit's token travels in a header, never in an address or a cookie."""

from datetime import timedelta
from functools import lru_cache

from flask import Blueprint, abort, current_app, redirect, render_template, request, send_file
from flask.typing import ResponseReturnValue
from markdown_it import MarkdownIt
from markupsafe import Markup
from pydantic import TypeAdapter

from howfar.app.participant.presenter import standing
from howfar.app.participant.schemas import (
    MAX_REPLY_LENGTH,
    Choice,
    Entry,
    Exposure,
    Key,
    Measurement,
    Replies,
    Signs,
    TrialResponses,
)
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
    """Render Markdown, without raw HTML. Links open in a new tab, so that the study stays open."""
    html = MarkdownIt("js-default").render(text)
    return Markup(html.replace("<a href=", '<a target="_blank" rel="noreferrer" href='))


@blueprint.get("/")
def page() -> ResponseReturnValue:
    """The single page on which participants do the whole task."""
    return _page_of(_task())


@lru_cache(maxsize=1)
def _page_of(task: Task) -> str:
    """The page is the same for everyone, so it is rendered once."""
    presenter = task.presenter
    wording = {"texts": presenter.texts, "consent": task.consent, "max_reply_length": MAX_REPLY_LENGTH}
    return render_template("page.html", settings=task.settings, page_settings=presenter.page_settings, **wording)


@blueprint.get("/pictures/<checksum>.png")
def picture(checksum: str) -> ResponseReturnValue:
    """Send a picture, or redirect to the bucket's copy unless the page asks for it `direct`."""
    if not (path := _task().presenter.pictures.get(checksum)):
        abort(404)
    if (bucket := current_app.extensions["pictures"]) and "direct" not in request.args:
        return redirect(bucket.address_of(checksum))
    return send_file(path, download_name="picture.png", etag=checksum, max_age=PICTURE_CACHE_S)


@blueprint.post("/api/resume")
def resume() -> ResponseReturnValue:
    """The state of the entrant's earlier visit, or null for a newcomer for whom there is room."""
    token = _task().admission.recognise(Entry.model_validate_json(request.get_data()))
    return {"visit": _task().presenter.state(token) if token else None}


@blueprint.post("/api/visits")
def enrol() -> ResponseReturnValue:
    """Begin a visit for someone who has consented, and send its state."""
    return {"visit": _task().presenter.state(_task().enrol(Entry.model_validate_json(request.get_data())))}


@blueprint.put("/api/rehearsals/<name>")
def rehearse(name: str) -> ResponseReturnValue:
    """Make way for simulated people, by deleting those of other rehearsals. It takes the key of `howfar simulate`."""
    entry = Entry.model_validate_json(request.get_data())
    return {"discarded": _task().admission.rehearse(entry, KEY.validate_python(name))}


@blueprint.post("/api/ways-back/<outcome>")
def redirect_for(outcome: str) -> ResponseReturnValue:
    """The redirect to the recruiter after an outcome. The one that earns pay goes only to a visit that has its code."""
    code = _task().presenter.state(_token()).get("completion_code") if outcome == "finished" else ""
    entry = Entry.model_validate_json(request.get_data())
    if code is None:
        return {"way": None}
    to_recruiter = _task().admission.redirect_for(entry, OUTCOME.validate_python(outcome), code)
    return {"way": to_recruiter._asdict() if to_recruiter else None}


@blueprint.get("/api/place")
def place() -> ResponseReturnValue:
    """Whether the visit's submission is known to have been given up. The reply never waits for the recruiter."""
    return _task().admission.returns.place_of(_token())._asdict()


@blueprint.get("/api/visit")
def visit() -> ResponseReturnValue:
    """The state of the visit whose token is in the request."""
    return {"visit": _task().presenter.state(_token())}


@blueprint.put("/api/calibrations/<key>")
def save_calibration(key: str) -> ResponseReturnValue:
    """Store a measurement of the display, if it shows the picture at the study's visual angle."""
    measured, wanted = Measurement.model_validate_json(request.get_data()), _task().visual_angle_deg
    angle = measured.visual_angle_deg
    if abs(angle / wanted - 1) > ANGLE_TOLERANCE:
        raise Refusal.malformed(f"The picture would span {angle:.1f}°, not {wanted:g}°.")
    row = measured.model_dump() | {"visual_angle_deg": angle}
    _task().visits.save_calibration(_token(), KEY.validate_python(key), row)
    return {"saved": True}


@blueprint.put("/api/turned-away")
def turn_away() -> ResponseReturnValue:
    """Note that the person's display is too small, which frees their assignments."""
    _task().visits.turn_away(_token())
    return {"saved": True}


@blueprint.put("/api/unit/<any(m, ft):unit>")
def save_unit(unit: str) -> ResponseReturnValue:
    """Note that the person has changed to this unit."""
    _task().visits.save_unit(_token(), unit)
    return {"saved": True}


@blueprint.put("/api/comprehension/<int(max=100):attempt>")
def check_comprehension(attempt: int) -> ResponseReturnValue:
    """Mark an attempt at the comprehension check, and send the part of the visit's state that it can change."""
    checked = _task().check_comprehension(_token(), attempt, Choice.model_validate_json(request.get_data()).choice)
    return {"visit": standing(checked)}


@blueprint.put("/api/screens/<int(max=1000000):number>")
def save_trial(number: int) -> ResponseReturnValue:
    """Store the responses to one trial, and say how many trials are now saved."""
    saved = _task().save_trial(_token(), number, TrialResponses.model_validate_json(request.get_data()))
    if saved.superseded:
        return {"screens_saved": saved.trials, "superseded": True}
    return {"screens_saved": saved.trials}


@blueprint.put("/api/looks/<int(max=1000000):number>/<key>")
def save_look(number: int, key: str) -> ResponseReturnValue:
    """Grant the one look at a timed picture, which the page shows only once this is acknowledged."""
    _task().visits.save_look(_token(), number, KEY.validate_python(key))
    return {"saved": True}


@blueprint.put("/api/looks/<int(max=1000000):number>/<key>/exposure")
def save_exposure(number: int, key: str) -> ResponseReturnValue:
    """Store how a look went."""
    exposure = Exposure.model_validate_json(request.get_data())
    _task().visits.save_exposure(_token(), number, KEY.validate_python(key), exposure.model_dump())
    return {"saved": True}


@blueprint.put("/api/signs/<key>")
def save_signs(key: str) -> ResponseReturnValue:
    """Store the signs of automation from one loading of the page."""
    _task().save_signs(_token(), KEY.validate_python(key), Signs.model_validate_json(request.get_data()))
    return {"saved": True}


@blueprint.put("/api/replies")
def save_replies() -> ResponseReturnValue:
    """Store the replies to the closing questions."""
    _task().save_replies(_token(), Replies.model_validate_json(request.get_data()).replies)
    return {"saved": True}


@blueprint.put("/api/withdrawal")
def withdraw() -> ResponseReturnValue:
    """Erase what the person gave, at their request, and send the visit's state."""
    _task().withdraw(_token(), WITHDRAWAL_GRACE)
    return visit()


def _task() -> Task:
    task: Task = current_app.extensions["task"]
    return task


def _token() -> str:
    return request.headers.get("X-Visit-Token", "")
