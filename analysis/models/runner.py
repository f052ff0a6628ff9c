"""`howfar predict`: run a model over a study's pictures, and keep its values at the points."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from howfar.analysis.datasets.frames import Region
from howfar.analysis.datasets.images import read_picture
from howfar.analysis.messages import UserError
from howfar.analysis.models.predictions import Kind, Prediction, check_name
from howfar.analysis.models.sampling import sample
from howfar.analysis.progress import progress
from howfar.analysis.stats.grid import Floats
from howfar.analysis.stimuli import Stimuli


def default_name(source: str) -> str:
    return Path(source).resolve().name if Path(source).is_dir() else source


def predict(
    stimuli: Stimuli,
    source: str,
    name: str,
    *,
    kind: Kind | None = None,
    family: str | None = None,
    device: str | None = None,
) -> Prediction:
    """Run a checkpoint, given as a Hugging Face id or a local folder."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise UserError("Running models needs torch and transformers. In howfar's folder, run: pip install '.[models]'")
    from howfar.analysis.models.huggingface import Checkpoint

    check_name(name)
    stimuli.require_pictures()
    checkpoint = Checkpoint(source, kind, device)
    values = values_at_points(stimuli, checkpoint, name)
    return Prediction.at(
        stimuli.points,
        values,
        name,
        checkpoint.kind,
        checkpoint.provenance(),
        family=family or checkpoint.config.model_type,
    )


def values_at_points(stimuli: Stimuli, model: Callable[[Image.Image], tuple[Floats, Region]], name: str) -> Floats:
    values = np.empty(len(stimuli.points))
    images = stimuli.points.groupby("image").indices
    for image, rows in progress(images.items(), "Running the model", len(images)):
        output, covers = model(read_picture(stimuli.picture_path(str(image))))
        points = stimuli.points.iloc[rows]
        values[rows] = sample(output, covers, points["x"].to_numpy(), points["y"].to_numpy())
        if not np.isfinite(output).all() or np.ptp(output) == 0:
            raise UserError(f"{name} gave a constant or non-finite map for image {image}, so nothing of it was kept.")
    return values
