"""Running several models in turn, so that one's failure does not stop the others."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from howfar.analysis.io.messages import UserError
from howfar.analysis.models import predictions, runner
from howfar.analysis.models.adapters import makers
from howfar.analysis.models.catalogue import Model, Precision
from howfar.analysis.models.engine import choose_devices
from howfar.analysis.models.executors import Cluster, Local, Recipe, connect
from howfar.analysis.study import Study


class Started(NamedTuple):
    """A model is about to run, on these devices or this cluster."""

    model: Model
    number: int
    where: str


class Saved(NamedTuple):
    """A model's values are in this folder. `cached` counts the pictures that came from the cache."""

    prediction: predictions.Prediction
    folder: Path
    replaced: bool
    cached: int


class Failed(NamedTuple):
    """A model failed or was refused, and nothing of it was saved."""

    model: Model
    reason: str


class Skipped(NamedTuple):
    """A model of a group lacks something that it needs, which is no failure."""

    model: Model
    reason: str


def run_each(
    study: Study,
    models: Sequence[Model],
    *,
    device: str | None = None,
    precision: Precision = "float32",
    batch_size: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Started | Saved | Failed | Skipped]:
    """Run each model and save its values in the study, yielding what happens as it does."""
    study.stimuli.require_pictures()
    with ExitStack() as stack:
        client = stack.enter_context(connect(scheduler)) if scheduler else None
        where = scheduler or ", ".join(map(str, choose_devices(device)))
        for number, model in enumerate(models, start=1):
            if reason := reason_to_skip(study, model):
                yield Skipped(model, reason)
                continue
            yield Started(model, number, where)
            yield _outcome(study, Recipe(model, device, precision, batch_size), client)


def reason_to_skip(study: Study, model: Model) -> str:
    """What a model in its makers' code lacks, if it was asked for only by its group. Few people have all they need."""
    try:
        if model.by_group and model.route == "makers":
            makers.require_ready(model)
            _require_cameras(study, model)
    except UserError as error:
        return str(error)
    return ""


def _require_cameras(study: Study, model: Model) -> None:
    if makers.takes_intrinsics(model):
        runner.cameras_of(study.control)


def _outcome(study: Study, recipe: Recipe, client: object) -> Saved | Failed:
    model = recipe.model
    try:
        _require_cameras(study, model)  # before gigabytes are downloaded
        prediction, cached = runner.run(
            study.control, model, Cluster(client, recipe) if client else Local(recipe.engines())
        )
        replaced = predictions.folder_of(study.control, model.name).exists()
        return Saved(prediction, predictions.save(study.control, prediction), replaced, cached)
    except (Exception, SystemExit) as error:  # whatever a model's own code raises
        return Failed(model, str(error) if isinstance(error, UserError | FileNotFoundError) else repr(error))
