"""The recruiter that a study's settings name."""

from howfar.analysis.study import Study
from howfar.app.recruiters.base import Recruiter
from howfar.app.recruiters.link import LinkRecruiter
from howfar.app.recruiters.mturk import MTurk
from howfar.app.recruiters.prolific import Prolific

RECRUITERS: dict[str, type[Recruiter]] = {"link": LinkRecruiter, "prolific": Prolific, "mturk": MTurk}


def recruiter_of(study: Study) -> Recruiter:
    return RECRUITERS[study.settings.recruit.platform](study.settings.recruit)
