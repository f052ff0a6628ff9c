"""Matching the column `treatment` of an imported table to the study's own treatments."""

import re

from howfar.analysis.io.files import natural_order
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.io.user_tables import Table
from howfar.analysis.people.sources import imported_files
from howfar.analysis.study import Study
from howfar.analysis.study.settings import MAX_TREATMENTS, TREATMENT_NAME
from howfar.analysis.study.stimuli import TREATMENT


def treatments_to_add(table: Table, study: Study, has_visitors: bool) -> list[str]:
    """The table's treatments that the study lacks, in natural order ("50" before "100").

    The table's column is also respelt in place, to match the study's names. New treatments are refused if real
    participants have visited the study (`has_visitors`), if any of its treatments has more settings than a name, or if
    it has imported answers without treatments.
    """
    rows, known = table.rows, study.settings.treatments
    if TREATMENT not in rows:
        if known:
            raise UserError(f"{study.folder} has treatments, so {table.path} needs a column treatment. Add or map it.")
        return []
    spelt = {each.name.casefold(): each.name for each in known}
    for name in rows[TREATMENT].unique():
        spelt.setdefault(_plain(name).casefold(), _plain(name))
    rows[TREATMENT] = rows[TREATMENT].map({name: spelt[_plain(name).casefold()] for name in rows[TREATMENT].unique()})
    table.refuse(
        ~rows[TREATMENT].map(lambda name: bool(re.fullmatch(TREATMENT_NAME, name))),
        "the treatment '{treatment}' should be a name of up to 40 letters, digits, spaces, points and hyphens.",
    )
    new = sorted(set(rows[TREATMENT]) - set(study.settings.treatment_names), key=natural_order)
    designed = any(each.model_dump(exclude={"name"}, exclude_defaults=True) for each in known)
    if new and (has_visitors or designed or (imported_files(study) and not known)):
        has = f"has the treatments {', '.join(study.settings.treatment_names)}" if known else "has answers without any"
        raise UserError(
            f"{table.path} has the treatment {first_few(new)}, but {study.folder} {has}. Correct the column, or "
            "import it into a study of its own."
        )
    if len(known) + len(new) > MAX_TREATMENTS:
        raise UserError(f"{table.path} has more than the limit of {MAX_TREATMENTS} treatments: {first_few(new)}.")
    return new


def _plain(name: str) -> str:
    """Drop the ".0" that a column of floats adds to a whole number, so that "250.0" becomes "250"."""
    return re.sub(r"^(\d+)\.0$", r"\1", name)
