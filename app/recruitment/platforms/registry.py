"""The recruiter that a study's settings name."""

from howfar.analysis.io.messages import UserError
from howfar.analysis.study import Study
from howfar.app.recruitment.platforms.base import Recruiter
from howfar.app.recruitment.platforms.link import LinkRecruiter
from howfar.app.recruitment.platforms.mturk import MTurk
from howfar.app.recruitment.platforms.prolific import Prolific

RECRUITERS: dict[str, type[Recruiter]] = {"link": LinkRecruiter, "prolific": Prolific, "mturk": MTurk}


def recruiter_named(platform: str) -> type[Recruiter]:
    """The class for a value of recruit.platform."""
    if platform not in RECRUITERS:
        raise UserError(f"recruit.platform is '{platform}', but it should be one of {', '.join(RECRUITERS)}.")
    return RECRUITERS[platform]


def recruiter_of(study: Study) -> Recruiter:
    """The study's recruiter, with its settings."""
    return recruiter_named(study.settings.recruit.platform)(study.settings.recruit)
