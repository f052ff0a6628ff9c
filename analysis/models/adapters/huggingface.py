"""Depth checkpoints in the transformers format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from howfar.analysis.io.files import sha256
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.models.adapters.architectures import FAMILIES
from howfar.analysis.models.adapters.base import MapModel, weights_digest
from howfar.analysis.models.adapters.maps import MapSampler
from howfar.analysis.models.catalogue import Model
from howfar.analysis.models.predictor import Hardware, declared_kind
from howfar.analysis.models.standalone.weights import read_weights, unprefixed

UNUSED_WEIGHTS = "layers.0.residual_layer1"  # a branch of the first fusion layer that never runs, and is not shipped


def load(model: Model, hardware: Hardware) -> MapSampler:
    """Load a checkpoint from a folder or the Hugging Face hub. Any code that comes with it is not run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = _config(model)
    if not (family := FAMILIES.get(config.model_type)):
        raise UserError(
            f"it is a {config.model_type} model, and howfar knows {', '.join(FAMILIES)}. Wrap it in a function."
        )
    kind, network = declared_kind(model, family.kind(config)), _network(model, config)
    with loading():
        prepare, settings = family.preprocessing(model.source)
    identity = {
        "weights": weights_digest(network),
        "settings": sha256(f"{config.to_json_string()}{settings}"),
        "architecture": config.model_type,
        "transformers": transformers.__version__,
    }
    loaded = MapModel(
        prepare,
        partial(_in_whole_patches, config, partial(family.forward, network.to(hardware.device).eval())),
        kind,
        identity,
        family.name,
        batches=family.batches(config),
        finish=family.finish(config),
        depth_scale=1 if family.kind(config) == "metric" and family.states_its_unit else None,
    )
    return MapSampler(loaded, hardware)


def _in_whole_patches(
    config: Any, forward: Callable[[torch.Tensor], torch.Tensor], pixels: torch.Tensor
) -> torch.Tensor:
    """Run the network, unless it would drop pixels that do not fill a patch, and so cover less than its input."""
    patch = getattr(getattr(config, "backbone_config", None), "patch_size", None)
    if isinstance(patch, int) and any(side % patch for side in pixels.shape[2:]):
        raise UserError(
            f"its processor gives it {pixels.shape[3]} × {pixels.shape[2]} pixels, which its patches of {patch} × "
            f"{patch} do not fill. Set ensure_multiple_of to {patch} in its preprocessor_config.json."
        )
    return forward(pixels)


def _config(model: Model) -> Any:
    with loading():
        config = transformers.AutoConfig.from_pretrained(model.source, trust_remote_code=False)
    if unknown := [key for key in model.config if not hasattr(config, key)]:
        raise UserError(f"its configuration has no {first_few(unknown)} to correct. Check the spelling in models.toml.")
    config.update(model.config)
    return config


def _network(model: Model, config: Any) -> Any:
    with loading():
        network, report = transformers.AutoModelForDepthEstimation.from_pretrained(
            model.source, trust_remote_code=False, config=config, dtype=torch.float32, output_loading_info=True
        )
    if model.weights:  # through transformers, which renames weights as it saves and loads them
        state = unprefixed(read_weights(Path(model.weights[0])), network.state_dict())
        network, report = type(network).from_pretrained(
            None,
            config=config,
            state_dict=state,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
        if unfit := sorted({*report["unexpected_keys"], *(each[0] for each in report["mismatched_keys"])}):
            raise UserError(f"{model.weights[0]} has weights that the network has no place for, such as {unfit[0]}.")
    if missing := sorted(key for key in report["missing_keys"] if UNUSED_WEIGHTS not in key):
        raise UserError(f"it has no weights for {first_few(missing, 2)}. Is it a checkpoint for depth?")
    for key in report["missing_keys"]:
        network.state_dict()[key].zero_()  # or their random values would change the weights' checksum every time
    return network


@contextmanager
def loading() -> Iterator[None]:
    """Turn a failure to find or read a checkpoint in this block into a UserError."""
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(
            f"it could not be loaded as a local folder or from the Hugging Face hub: {cause.rstrip('.')}. If this "
            "computer cannot reach the hub, download the model elsewhere and give its folder."
        ) from None
