"""stimuli/preview.html: every picture with its points, for the researcher to look over."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from howfar.analysis.io.files import write_file
from howfar.analysis.study.stimuli import Stimuli

# In pixels of the page: where a label may go, in order of preference, and the room that it needs.
LABEL_OFFSETS = np.array([(0, -16), (0, 16), (25, 0), (-25, 0)])
LABEL_SIZE = np.array([34, 15])


def write_preview(stimuli: Stimuli, title: str, skipped: list[str]) -> None:
    """Write preview.html into the stimuli's folder. `skipped` names the frames that had too few points."""
    templates = Environment(loader=PackageLoader("howfar.analysis.datasets"), autoescape=True)
    templates.globals.update(zip=zip, label_offsets=_label_offsets)
    images = {image: points.to_dict("records") for image, points in stimuli.points.groupby("image")}
    page = templates.get_template("preview.html").render(
        title=title, images=images, manifest=stimuli.manifest, truth=stimuli.points["truth_m"], skipped=skipped
    )
    write_file(stimuli.folder / "preview.html", page)


def _label_offsets(points: list[dict[str, Any]], pixel: float) -> list[list[float]]:
    """For each point, the first offset at which its label covers no other ring or label, or else the roomiest."""
    rings = np.array([(point["x"], point["y"]) for point in points]) / pixel
    taken, offsets = rings.copy(), []
    for index, ring in enumerate(rings):
        gaps = np.abs((ring + LABEL_OFFSETS)[:, None] - np.delete(taken, index, axis=0)) / LABEL_SIZE
        offset = LABEL_OFFSETS[gaps.max(axis=2).min(axis=1, initial=1).argmax()]
        taken = np.vstack([taken, ring + offset])
        offsets.append((offset * pixel).tolist())
    return offsets
