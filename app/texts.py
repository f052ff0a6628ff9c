"""The page's wording: the study's texts.toml, with the preset's for whatever that leaves out."""

import re
import tomllib
from difflib import get_close_matches

from howfar.analysis.messages import UserError, some
from howfar.analysis.settings import PRESETS, read_document
from howfar.analysis.study import Study

Texts = dict[str, dict[str, str]]
BLANK = re.compile(r"\{\w+\}")


def texts_of(study: Study) -> Texts:
    """By section and name. The section `question` is the one for the study's kind of distance."""
    texts: Texts = tomllib.loads((PRESETS / "texts.toml").read_text(encoding="utf-8"))
    path = study.texts_path
    for section, own in read_document(path).unwrap().items() if path.exists() else ():
        for name, text in own.items() if isinstance(own, dict) else [("", own)]:
            if name not in texts.get(section, {}):
                known = [f"{group}.{key}" for group, keys in texts.items() for key in keys]
                close = get_close_matches(f"{section}.{name}".lower(), known, n=1, cutoff=0)
                raise UserError(f"{path}: there is no text {section}.{name}. Did you mean {close[0]}?")
            if not isinstance(text, str) or not text.strip():
                raise UserError(f'{path}: {section}.{name} must be text in "quotes", and not empty.')
            _check_blanks(f"{path}: {section}.{name}", text, texts[section][name])
            texts[section][name] = text
    questions = {distance: texts.pop(f"question_{distance}") for distance in ("depth", "range")}
    return texts | {"question": questions[study.settings.design.distance]}


def question(study: Study) -> str:
    return repr(sorted(texts_of(study)["question"].items()))


def _check_blanks(where: str, text: str, original: str) -> None:
    """A check that lost its {target} could be passed by nobody."""
    offered, used = set(BLANK.findall(original)), set(BLANK.findall(text))
    if unknown := used - offered:
        raise UserError(
            f"{where} has {some(sorted(unknown))}, but the page fills in only: {some(sorted(offered)) or 'nothing'}."
        )
    if "{target}" in offered - used:
        raise UserError(f"{where} must keep {{target}}, the number that it asks for.")
