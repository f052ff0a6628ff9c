"""The page's wording."""

import tomllib
from importlib.resources import files

from howfar.analysis.study import Study

Texts = dict[str, dict[str, str]]


def texts_of(study: Study) -> Texts:
    """By section and name. The section `question` is the one for the study's kind of distance."""
    texts: Texts = tomllib.loads((files(__package__) / "texts.toml").read_text(encoding="utf-8"))
    questions = {distance: texts.pop(f"question_{distance}") for distance in ("depth", "range")}
    return texts | {"question": questions[study.settings.design.distance]}


def question(study: Study) -> str:
    return repr(sorted(texts_of(study)["question"].items()))
