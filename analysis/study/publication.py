"""benchmark.json: an exported study's record of how it was screened and scored.

An export holds only the people who passed the screening, so figures that need the excluded people are saved here.
"""

from typing import Any, Self

from pydantic import BaseModel

from howfar.analysis.io.files import read_versioned_json, sha256
from howfar.analysis.io.messages import UserError
from howfar.analysis.study import Study
from howfar.analysis.study.settings import Analysis
from howfar.analysis.study.stimuli import DEPTHS

FORMAT = 3
# Values for the keys that format 1 lacks. Its screening left nobody pending, voided no answers, and excluded nobody
# for answering too large or too small.
NOT_IN_FORMAT_1 = {"pending": 0, "answers_voided": 0, "lowest_scale": None, "highest_scale": None}
POINTS, ANSWERS = "stimuli/points.csv", "responses/answers.csv"
CHECKSUMS = "SHA256SUMS"


class Publication(BaseModel):
    """The content of benchmark.json: how the study was screened and scored, and checksums of its data."""

    format: int = FORMAT
    name: str
    version: str
    howfar: str
    people: dict[str, Any]
    """The summary of the original screening. A benchmark's people are not screened again."""
    at_other_fences: dict[str, dict[str, float]] = {}
    """People's scores with a laxer and a stricter exclusion threshold, which widen the intervals. Not in format 1."""
    fence_variances: dict[str, float] = {}
    """What the screening adds to the variance of each measure that treatments are compared on."""
    treatments: dict[str, dict[str, Any]] = {}
    """For each treatment but the control, its own `people`, `at_other_fences`, `fence_variances` and `models`."""
    sample: dict[str, Any] = {}
    """Who took part, over all treatments: the fields of `people.sample.Sample`. An older benchmark has none."""
    collected_here: bool
    ceiling: dict[str, float | None]
    scale: dict[str, float]
    analysis: Analysis
    models: list[str]
    sha256: dict[str, str]
    """The checksum of each of the `published_files` that it has, by its path."""

    @classmethod
    def of(cls, study: Study, treatment: str = "") -> Self:
        """Read a benchmark's record of a treatment, by default the control. Refuses a benchmark that was changed."""
        publication = cls.model_validate(read_versioned_json(study.publication_path, FORMAT))
        if publication.format == 1:
            publication.people |= NOT_IN_FORMAT_1
        for name in published_files(study):
            path = study.folder / name
            if (sha256(path) if path.exists() else None) != publication.sha256.get(name):
                raise UserError(f"{study.folder / name} has changed since it was exported. Get a fresh copy.")
        if (study.limits._asdict(), study.settings.analysis) != (publication.scale, publication.analysis):
            raise UserError(
                f"{study.folder / 'study.toml'}: [scale] or [analysis] has changed since it was exported. Restore it."
            )
        return publication.model_copy(update=publication.treatments.get(treatment))


def published_files(study: Study) -> list[str]:
    """The paths, within a benchmark, of the files that its scores depend on: points, depths, answers and split.csv.

    Only a pooled study can have depths, and a benchmark of format 1 has no split.csv.
    """
    folders = [each.stimuli_folder.relative_to(study.folder).as_posix() for each in study.picture_versions]
    return [
        *(POINTS, ANSWERS, study.split_path.name),
        *(f"{folder}/points.csv" for folder in folders[1:]),
        *(f"{folder}/{DEPTHS}" for folder in folders),
    ]
