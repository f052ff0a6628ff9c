"""Models that are code: a torch module, a function, or a torch.hub entry point."""

import inspect
import io
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.models.adapters.base import (
    MapModel,
    as_it_is,
    as_maps,
    plain_input,
    require_normalisation,
    weights_digest,
)
from howfar.analysis.models.adapters.import_isolation import imports
from howfar.analysis.models.adapters.maps import MapSampler
from howfar.analysis.models.adapters.outputs import chosen
from howfar.analysis.models.adapters.points import PointFunction, takes_points
from howfar.analysis.models.catalogue import Model
from howfar.analysis.models.predictor import Hardware, Predictor, declared_kind
from howfar.analysis.models.standalone.weights import load_weights


def load(model: Model, hardware: Hardware) -> Predictor:
    """Run the code that a source names, as FILE.py:NAME, MODULE:NAME or hub:REPOSITORY:ENTRY, and adapt its model."""
    declared_kind(model)
    where, _, name = model.source.removeprefix("hub:").rpartition(":")
    if model.route == "hub":
        code, digest = _from_hub(model, where, name), imports.digest()
    else:
        found, file = _from_code(where, name)
        code, digest = found() if _is_builder(found) else found, imports.digest(file)
    if model.weights:
        if not isinstance(code, torch.nn.Module):
            raise UserError("--weights needs a torch module, or a class or function that builds one.")
        load_weights(code, Path(model.weights[0]))
    return adapt(code, model, hardware, digest)


def adapt(code: Callable[..., Any], model: Model, hardware: Hardware, files_digest: str = "") -> Predictor:
    """Adapt a torch module, a function from a picture to its map, or a function that answers at the points."""
    if not callable(code):
        raise UserError(f"it is a {type(code).__name__}, not a torch module or a function.")
    identity = {"code": files_digest} if files_digest else {}
    if takes_points(code):
        return PointFunction(code, model, identity)
    code = code.to(hardware.device).eval() if isinstance(code, torch.nn.Module) else code
    return MapSampler(_map_model(code, model, identity), hardware)


def _map_model(code: Callable[..., Any], model: Model, identity: dict[str, Any]) -> MapModel:
    """Wrap code as a `MapModel`. A torch module will be given a batch of tensors, and a function one PIL image."""
    identity |= model.model_dump(include={"output"}, exclude_none=True)
    own = partial(
        MapModel, kind=declared_kind(model), identity_is_certain=False, framing_is_known=False, covers=model.covers
    )
    if isinstance(code, torch.nn.Module):
        identity |= model.model_dump(include={"input_size", "normalise"}) | {"weights": weights_digest(code)}
        prepare = plain_input(model.input_size, model.normalise)
        return own(prepare, lambda pixels: as_maps(chosen(code(pixels), model.output), len(pixels)), identity=identity)
    if model.input_size or model.normalise:
        raise UserError("a function is given the picture as it is, so --input-size and --normalise cannot apply.")

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        return as_maps(chosen(code(Image.fromarray(pixels[0].permute(1, 2, 0).cpu().numpy())), model.output), 1)

    return own(as_it_is, forward, identity=identity, batches=False)


def _from_hub(model: Model, repository: str, entry: str) -> Any:
    if not model.trust_code:
        raise UserError(
            f"it would run code from {first_few([repository, *model.also_runs])}. If you trust that, give --trust-code."
        )
    require_normalisation(model)
    hub: Any = torch.hub
    source = "local" if Path(repository).is_dir() else "github"
    if source == "github" and (repository.startswith(".") or Path(repository).is_absolute()):
        raise UserError(f"there is no folder {repository}.")
    imports.begin(Path(repository).resolve() if source == "local" else None)
    for other in model.also_runs:
        hub.list(other, trust_repo=True, verbose=False)
    keyboard, sys.stdin = sys.stdin, io.StringIO()  # or torch would wait to ask about trusting another repository
    try:
        return hub.load(repository, entry, source=source, trust_repo=True, verbose=False, **model.config)
    except EOFError:
        raise UserError(
            "it asks a question, as torch.hub does before it runs another repository's code. "
            'If you trust that one, list it in models.toml: also_runs = ["OWNER/REPOSITORY"].'
        ) from None
    finally:
        sys.stdin = keyboard


def _from_code(where: str, name: str) -> tuple[Any, Path]:
    is_file = where.endswith(".py")
    imports.begin(Path(where).resolve().parent if is_file else Path.cwd())
    names = runpy.run_path(where) if is_file else runpy.run_module(where)
    if name not in names:
        raise UserError(f"{where} defines no {name}.")
    return names[name], Path(names["__file__"])


def _is_builder(found: object) -> bool:
    """Whether this builds a model, and is not one itself: a class, or a function that needs no arguments."""
    if not inspect.isfunction(found):
        return inspect.isclass(found)
    return all(
        each.default is not each.empty or each.kind is each.VAR_KEYWORD
        for each in inspect.signature(found).parameters.values()
    )


@contextmanager
def left_as_it_was(model: object) -> Iterator[None]:
    """After the block, restore a torch module's device and its train or eval mode. It may be in mid-training."""
    modes = {part: part.training for part in model.modules()} if isinstance(model, torch.nn.Module) else {}
    home = next((parameter.device for part in modes for parameter in part.parameters()), None)
    try:
        yield
    finally:
        for part, training in modes.items():
            part.to(home).training = training
