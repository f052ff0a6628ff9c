"""A run of checkpoints, as one model for each."""

import os
import re
from collections.abc import Sequence
from glob import glob
from pathlib import Path

from howfar.analysis.io.files import natural_order, visible
from howfar.analysis.io.messages import UserError
from howfar.analysis.models.catalogue import Model

SUFFIXES = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".tar")
NOT_WEIGHTS = r"optimi[sz]er|scheduler|rng_state|random_states|training_args|scaler"  # saved beside them, to resume
WHOLE_NUMBER = r"(?<!\d)(?<!\d\.)\d+(?!\.?\d)"


def one_for_each_checkpoint(model: Model, *, named: bool) -> list[Model]:
    """A model for each checkpoint that its `weights` mean, all of one family, in natural order.

    Each is called NAME/CHECKPOINT. A lone checkpoint keeps the model's name if that was `named` for it.
    """
    if not model.weights:
        return [model]
    found = {Path(os.path.normpath(path.absolute())) for place in model.weights for path in _checkpoints_at(place)}
    paths = sorted(found, key=natural_order)
    if named and len(paths) == 1:
        return [model.model_copy(update={"weights": [str(paths[0])]})]
    steps = _steps(labels := _labels(paths))
    if len(paths) == 1 and model.step is not None:
        steps = [model.step]
    shared = {"family": model.family or model.name, "run": model.name}
    return [
        model.model_copy(update={"name": f"{model.name}/{label}", "weights": [str(path)], "step": at, **shared})
        for path, label, at in zip(paths, labels, steps, strict=True)
    ]


def _checkpoints_at(place: str) -> list[Path]:
    matches = [place] if Path(place).exists() else glob(place)  # noqa: PTH207, as the pattern may be absolute
    paths = [each for match in map(Path, matches) for each in (_within(match) if match.is_dir() else [match])]
    if not paths:
        raise UserError(f"There is no checkpoint at {place}. Its name would end in one of {', '.join(SUFFIXES)}.")
    return paths


def _within(folder: Path) -> list[Path]:
    """A folder's checkpoints, or else its subfolders'. One that `read_weights` takes whole is a checkpoint itself."""
    files = [path for path in visible(folder) if path.suffix in SUFFIXES and path.is_file()]
    files = [path for path in files if not re.match(NOT_WEIGHTS, path.name)]
    names = {path.name for path in files}
    if {"encoder.pth", "depth.pth"} <= names or ("model.safetensors" in names and (folder / "config.json").exists()):
        return [folder]
    return files or [path for inner in visible(folder) if inner.is_dir() for path in _within(inner)]


def _labels(paths: Sequence[Path]) -> list[str]:
    """Each path from the folder that they share, without its suffix unless that tells two apart."""
    shared = os.path.commonpath([path.parent for path in paths])
    whole = [path.relative_to(shared) for path in paths]
    bare = [path.with_suffix("") if path.suffix in SUFFIXES else path for path in whole]
    return [path.as_posix() for path in (bare if len(set(bare)) == len(bare) else whole)]


def _steps(labels: Sequence[str]) -> list[float | None]:
    """The first whole number that tells the numbered checkpoints apart. One such as best.pt has no step."""
    numbers = {label: found for label in labels if (found := [int(each) for each in re.findall(WHOLE_NUMBER, label)])}
    columns = list(zip(*numbers.values(), strict=False))
    if len(numbers) == 1 and len(columns) > 1:
        columns = []
    steps = dict(zip(numbers, next((each for each in columns if len(set(each)) == len(each)), ()), strict=False))
    return [steps.get(label) for label in labels]
