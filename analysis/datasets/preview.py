"""stimuli/preview.html: every picture with its points, for the researcher to look over."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from howfar.analysis.io.files import write_file
from howfar.analysis.study.settings import Settings, Treatment
from howfar.analysis.study.stimuli import Stimuli

# In pixels of the page: where a label may go, in order of preference, and the room that it needs.
LABEL_OFFSETS = np.array([(0, -16), (0, 16), (25, 0), (-25, 0)])
LABEL_SIZE = np.array([34, 15])


def write_preview(treated: list[Stimuli], settings: Settings, skipped: list[str]) -> None:
    """Write preview.html. `treated` has the stimuli of each of `settings.edited_treatments`, to show side by side."""
    templates = Environment(loader=PackageLoader("howfar.analysis.datasets"), autoescape=True)
    templates.globals.update(zip=zip, label_offsets=_label_offsets)
    control, images = treated[0], dict[str, list[dict[str, Any]]]()
    for stimuli, owner in zip(treated, settings.edited_treatments, strict=True):
        names = ", ".join(_described(each) for each in settings.treatments if each.edit == owner.edit)
        for image, points in stimuli.points.groupby("image"):
            path = stimuli.picture_path(str(image)).relative_to(control.folder).as_posix()
            images.setdefault(str(image), []).append(
                {"path": path, "names": names, "points": points.to_dict("records")}
            )
    page = templates.get_template("preview.html").render(
        title=settings.study.title,
        images=images,
        manifest=control.manifest,
        truth=control.points["truth_m"],
        skipped=skipped,
    )
    write_file(control.folder / "preview.html", page)


def _described(treatment: Treatment) -> str:
    """Its name, with what a still picture cannot show."""
    viewing = [f"{treatment.exposure_ms} ms"] if treatment.exposure_ms else []
    if treatment.visual_angle_deg:
        viewing.append(f"{treatment.visual_angle_deg:g}°")
    return f"{treatment.name} ({', '.join(viewing)})" if viewing else treatment.name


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
