"""Marigold, through diffusers. It is stochastic, so every picture starts from the same seed."""

from typing import Any

import diffusers
import torch

from howfar.analysis.io.files import sha256
from howfar.analysis.models.adapters.base import MapModel, plain_input, weights_digest
from howfar.analysis.models.adapters.maps import MapSampler
from howfar.analysis.models.catalogue import Model
from howfar.analysis.models.predictor import Hardware, declared_kind


def load(model: Model, hardware: Hardware) -> MapSampler:
    """Load a Marigold pipeline from a folder or the hub. The model's `config` gives its seed and its arguments."""
    library: Any = diffusers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    pipeline = library.MarigoldDepthPipeline.from_pretrained(
        model.source.removeprefix("marigold:"), dtype=torch.float32
    )
    pipeline.set_progress_bar_config(disable=True)
    options = {"seed": 0, "ensemble_size": 1} | model.config
    parts = (pipeline, pipeline.scheduler, pipeline.unet, pipeline.vae)
    settings = [sorted(item for item in part.config.items() if item[0][0] != "_") for part in parts]
    identity = {
        "weights": weights_digest(pipeline.unet, pipeline.vae, pipeline.text_encoder),
        "settings": sha256(repr(settings)),
        "architecture": "marigold",
        "diffusers": library.__version__,
        **options,
    }
    kind = declared_kind(model, "disparity" if pipeline.config.prediction_type == "disparity" else "depth")
    pipeline.to(hardware.device)
    seed = options.pop("seed")

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        generator = torch.Generator().manual_seed(seed)  # on the CPU, so that every device draws the same noise
        output = pipeline(pixels, generator=generator, match_input_resolution=False, output_type="pt", **options)
        maps: torch.Tensor = output.prediction[:, 0]
        return maps

    loaded = MapModel(plain_input(None, None), forward, kind, identity, "Marigold", batches=False)
    return MapSampler(loaded, hardware)
