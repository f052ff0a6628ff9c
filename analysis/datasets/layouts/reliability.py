"""Files that lie beside a depth map and say which of its values to trust. Each is heeded or refused, never ignored."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from howfar.analysis.datasets.frames import Dataset, Frame
from howfar.analysis.datasets.maps import MAP_SUFFIXES
from howfar.analysis.io.files import visible
from howfar.analysis.io.messages import UserError

MASK, CONFIDENCE = r"masks?|valid(?:ity)?(?:[_-]?masks?)?", r"conf(?:idence)?s?(?:[_-]?maps?)?"
UNCLEAR = r"uncertaint(?:y|ies)|(?:in_?valid|unreliable)(?:[_-]?masks?)?|reliab(?:le|ility)|variance|std|sigma|quality"
ANY = rf"(?:depth[_.-]?)?(?P<word>{UNCLEAR}|{MASK}|{CONFIDENCE})"


def with_reliability(dataset: Dataset) -> Dataset:
    """The data set, with the masks and confidence maps that its layout did not name.

    They are in a folder beside that of the depth, such as confidence/, or are named like NAME_conf or conf_NAME.
    """

    @cache
    def beside(folder: Path) -> tuple[dict[str, list[tuple[str, Path]]], list[tuple[str, Path]]]:
        """Such files by the name of their frame, and such folders. Each comes with the word that it goes by."""
        files = defaultdict(list)
        for path in visible(folder):
            forms = (rf"(?P<name>.+?)[_.-]{ANY}", rf"{ANY}[_.-](?P<name>.+)")
            found = next(filter(None, (re.fullmatch(form, path.stem, re.I) for form in forms)), None)
            if found and path.suffix.lower() in MAP_SUFFIXES:
                files[found["name"]].append((found["word"], path))
        siblings = visible(folder.parent, "*/") if "depth" in folder.name.lower() else []
        folders = [(found["word"], path) for path in siblings if (found := re.fullmatch(ANY, path.name, re.I))]
        for word, each in folders:
            for path in visible(each):
                files[_frame_name(re.sub(rf"(?i)[_.-]{ANY}$", "", path.stem))].append((word, path))
        return files, folders

    def completed(frame: Frame) -> Frame:
        if not frame.depth:
            return frame
        files, folders = beside(frame.depth.parent)
        own = files.get(_frame_name(frame.depth.stem), [])
        # A file that such a folder lacks is reported as missing, when the frame is used.
        lacking = [(word, each / frame.depth.name) for word, each in folders if all(p.parent != each for _, p in own)]
        for word, path in own + lacking:
            role = "mask" if re.fullmatch(MASK, word, re.I) else "confidence"
            if path in (frame.mask, frame.confidence, frame.depth) or (getattr(frame, role) and not path.exists()):
                continue
            if re.fullmatch(UNCLEAR, word, re.I) or getattr(frame, role):
                raise UserError(
                    f"{path} seems to say which depths are unreliable, but howfar cannot apply it. Make one mask "
                    "of it in a folder mask/, with 0 where depth is not to be used, and move it out of the source."
                )
            frame = replace(frame, mask=path) if role == "mask" else replace(frame, confidence=path)
        return frame

    return replace(dataset, frames=list(map(completed, dataset.frames)))


def _frame_name(stem: str) -> str:
    return re.sub(r"(?i)^depths?[_.-]|[_.-]depths?$", "", stem)
