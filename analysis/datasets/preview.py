"""stimuli/preview.html: every picture with its points, for the researcher to look over."""

from jinja2 import Environment, PackageLoader

from howfar.analysis.files import write_file
from howfar.analysis.stimuli import Stimuli


def write_preview(stimuli: Stimuli, title: str, skipped: list[str]) -> None:
    templates = Environment(loader=PackageLoader("howfar.analysis.datasets"), autoescape=True)
    images = {image: points.to_dict("records") for image, points in stimuli.points.groupby("image")}
    page = templates.get_template("preview.html").render(
        title=title, images=images, manifest=stimuli.manifest, truth=stimuli.points["truth_m"], skipped=skipped
    )
    write_file(stimuli.folder / "preview.html", page)
