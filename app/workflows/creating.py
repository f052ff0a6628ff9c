"""Making a new study: what `howfar init` does."""

import json
from collections.abc import Mapping
from pathlib import Path

from howfar.analysis.people.forgetting import Forgotten
from howfar.analysis.study import Study
from howfar.analysis.study.publication import require_published_models
from howfar.app.recruitment.launching import blocklist_after
from howfar.app.recruitment.platforms.registry import recruiter_named


def init(folder: Path, start: str | Study = "custom", changes: Mapping[str, str] | None = None) -> Study:
    """Make a study from a preset ("custom", "kitti" or "nyu"), or with all of another study but its answers.

    `changes` are settings as they would be typed, such as {"scale.max_m": "50"}. People who were recruited for the
    other study are kept out of the new one, and so are those whom it has forgotten.
    """
    changes = dict(changes or {})
    start = start.afresh() if isinstance(start, Study) else start
    if isinstance(start, Study) and (blocked := blocklist_after(start)):
        changes = {"recruit.blocked": json.dumps(blocked)} | changes
    for view in start.picture_versions if isinstance(start, Study) else ():
        require_published_models(view)
    recruiter_named(changes.get("recruit.platform", "link"))  # refuses an unknown one before anything is written
    forgotten = Forgotten.of(start).for_another_study().text if isinstance(start, Study) else ""
    return Study.create(folder, start, changes, forgotten)
