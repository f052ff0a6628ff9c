"""Any panel that sends people by a link, and takes them back by another."""

import re
from urllib.parse import quote

from howfar.analysis.io.messages import UserError
from howfar.analysis.study.settings import Recruit
from howfar.app.recruitment.platforms.base import Link, Outcome, Recruiter, Redirect
from howfar.app.store.listing import Listing
from howfar.app.store.refusals import Reason

ID_PARAMETERS = {"connect": "participantId", "sona": "id"}


class LinkRecruiter(Recruiter):
    """A panel that howfar does not contact: SONA, Connect, a lab, or anyone who is given the link."""

    name = "your panel"

    def __init__(self, settings: Recruit) -> None:
        super().__init__(settings)
        self.parameters = {"participant": settings.id_parameter or ID_PARAMETERS.get(settings.panel, "participant")}
        self.asks_for_id = settings.panel == "lab"
        # SONA hands out its address with XXXX where the person's code goes.
        self._finished_url = re.sub(r"(?i)(survey_code=)x+\b", r"\1{id}", settings.return_url)
        if settings.panel == "sona" and "{id}" not in self._finished_url:
            raise UserError(
                "SONA grants credit through recruit.return_url. Set it to the study's client-side completion URL, "
                "which ends in survey_code=XXXX."
            )

    def entry_url(self) -> str:
        """The address to give the panel, with a placeholder for any id. Connect adds its parameters itself."""
        if self.settings.panel == "sona":
            return f"{self.settings.public_url}?{self.parameters['participant']}=%SURVEY_CODE%"
        if self.settings.panel == "any" and self._needs_id:
            return f"{self.settings.public_url}?{self.parameters['participant']}=ID"
        return self.settings.public_url

    def objection(self, link: Link) -> Reason | None:
        """Refuse a link that has no id, where the panel needs one."""
        return "link" if self._needs_id and not link.participant else None

    def redirect_for(self, link: Link, outcome: Outcome, code: str, listing: Listing | None) -> Redirect | None:
        """The return address in the settings, with its {id}, {code} and {outcome} filled in."""
        url = self._finished_url if outcome == "finished" else self.settings.early_return_url
        for blank, value in {"{id}": link.participant or "", "{code}": code, "{outcome}": outcome}.items():
            url = url.replace(blank, quote(value, safe=""))
        return Redirect(url) if url else None

    @property
    def _needs_id(self) -> bool:
        """Whether links must carry an id, because someone without one could not be credited."""
        return self.settings.panel != "any" or bool(self.settings.id_parameter) or "{id}" in self._finished_url
