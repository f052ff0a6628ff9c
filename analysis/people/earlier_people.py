"""Who has taken part already, other than at the study's own server. They must not be admitted, or paid, as new."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from howfar.analysis.io.files import read_text
from howfar.analysis.io.messages import UserError
from howfar.analysis.people.forgetting import Forgotten
from howfar.analysis.people.recognising import EVERYWHERE, IDENTIFYING, identities, identity_of
from howfar.analysis.people.sources import imported_files, is_simulated, read_stored
from howfar.analysis.people.trial_columns import COLLECTED_HERE
from howfar.analysis.study import Study


def has_taken_part(study: Study, link_id: str) -> bool:
    """Whether the person with this id in their link was in an earlier wave or an imported table, or was forgotten."""
    return identity_of(link_id) in earlier_people(study) or Forgotten.of(study).has_link(link_id)


def earlier_people(study: Study) -> set[str]:
    """The checksums of the ids of everyone who came to a wave that was merged, and of imported recruiters' ids."""
    path = study.earlier_people_path
    found = set(read_text(path).split() if path.exists() else [])
    for path in imported_files(study):
        with suppress(UserError, FileNotFoundError):  # other commands refuse a damaged file; the server carries on
            found |= _people_in(path, path.stat().st_mtime_ns)
    return found


@lru_cache(maxsize=10_000)
def _people_in(path: Path, _changed_at: int) -> frozenset[str]:
    """An id such as p1 counts only if it came in a link. In another tool's table, it says nothing about a link."""
    rows = read_stored(path, also=IDENTIFYING).drop_duplicates("participant")
    own = identities(rows)
    counts = own.str.startswith(EVERYWHERE) | (rows.get(COLLECTED_HERE, "") == "True")
    return frozenset(() if is_simulated(rows) else own[counts & (own != "")])
