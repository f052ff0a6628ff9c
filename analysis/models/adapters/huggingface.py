"""Depth checkpoints in the transformers format."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import transformers
from PIL import Image

from howfar.analysis.datasets.frames import Region, whole_frame
from howfar.analysis.files import sha256
from howfar.analysis.messages import UserError, some
from howfar.analysis.models.adapters.base import Adapter, as_tensor, declared_kind, weights_digest
from howfar.analysis.models.catalogue import Model
from howfar.analysis.models.predictions import Kind

# The architectures whose resizing and padding are known here. Another one's map could be misplaced unnoticed.
FAMILIES = {
    "depth_anything": "Depth Anything",
    "dpt": "DPT",
    "glpn": "GLPN",
    "zoedepth": "ZoeDepth",
    "depth_pro": "Depth Pro",
}
UNUSED_WEIGHTS = "layers.0.residual_layer1"  # a branch of the first fusion layer that never runs, and is not shipped


def load(model: Model, device: torch.device) -> Adapter:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = _pretrained(transformers.AutoConfig, model)
    if unknown := [key for key in model.config if not hasattr(config, key)]:
        raise UserError(f"its configuration has no {some(unknown)} to correct. Check the spelling in models.toml.")
    config.update(model.config)
    architecture = config.model_type
    if architecture not in FAMILIES:
        raise UserError(f"it is a {architecture} model, and howfar knows {', '.join(FAMILIES)}. Wrap it in a function.")
    kind = declared_kind(model, _kind_in(config))
    network, loading = _pretrained(
        transformers.AutoModelForDepthEstimation, model, config=config, dtype=torch.float32, output_loading_info=True
    )
    if missing := sorted(key for key in loading["missing_keys"] if UNUSED_WEIGHTS not in key):
        raise UserError(f"it has no weights for {some(missing, 2)}. Is it a checkpoint for depth?")
    for key in loading["missing_keys"]:
        network.state_dict()[key].zero_()  # or their random values would change the weights' checksum every time

    if architecture == "depth_pro":
        settings = transformers.ImageProcessingMixin.get_image_processor_dict(model.source)[0]
        prepare, forward = partial(_depth_pro_input, settings), partial(_depth_pro_inverse, network)
    else:
        options = {"ensure_multiple_of": 32} if architecture == "zoedepth" else {}
        processor = _pretrained(transformers.AutoImageProcessor, model, backend="pil", **options)
        settings = processor.to_json_string()
        prepare, forward = partial(_input, architecture, processor), partial(_maps, network)
    identity = {
        "weights": weights_digest(network),
        "settings": sha256(f"{config.to_json_string()}{settings}"),
        "architecture": architecture,
        "transformers": transformers.__version__,
    }
    network.to(device).eval()
    # ZoeDepth with two heads picks one by a vote over the batch.
    votes = len(getattr(config, "bin_configurations", ())) > 1
    in_metres = _kind_in(config) == "metric" and architecture != "glpn"  # GLPN's KITTI file has NYU's max_depth
    adapter = Adapter(
        prepare,
        forward,
        kind,
        identity,
        FAMILIES[architecture],
        batches=not votes,
        depth_scale=1 if in_metres else None,
    )
    if architecture == "depth_pro" and config.use_fov_model:
        return replace(adapter, finish=lambda inverse: 1 / inverse.clip(1e-4, 1e4))
    return adapter


def _kind_in(config: Any) -> Kind | None:
    """DPT's configuration does not tell MiDaS's disparity from DINOv2's metres."""
    if config.model_type == "depth_anything":
        return "metric" if config.depth_estimation_type == "metric" else "disparity"
    if config.model_type == "depth_pro" and not config.use_fov_model:
        return "disparity"
    return None if config.model_type == "dpt" else "metric"


def _maps(network: Any, pixels: torch.Tensor) -> torch.Tensor:
    maps: torch.Tensor = network(pixel_values=pixels).predicted_depth
    return maps


def _input(architecture: str, processor: Any, picture: Image.Image) -> tuple[torch.Tensor, Region]:
    """Resizing keeps the frame. Padding makes the map cover more than the picture."""
    pixels, height, width = (
        processor(images=picture, return_tensors="pt")["pixel_values"][0],
        picture.height,
        picture.width,
    )
    if not getattr(processor, "do_pad", False) or architecture == "glpn":
        return pixels, whole_frame(height, width)
    if architecture == "zoedepth":
        rows, columns = (int(3 * math.sqrt(side / 2)) for side in (height, width))
        return pixels, Region(-rows, height + rows, -columns, width + columns)
    # DPT resizes first, and then pads around the centre.
    resized = processor(images=picture, do_pad=False, return_tensors="np")["pixel_values"].shape[-2:]
    edges = []
    for side, shown, padded in zip((height, width), resized, pixels.shape[-2:], strict=True):
        before = (padded - shown) // 2
        edges += [-before * side / shown, (padded - before) * side / shown]
    return pixels, Region(*edges)


def _depth_pro_input(settings: dict[str, Any], picture: Image.Image) -> tuple[torch.Tensor, Region]:
    """As its own processor does, which cannot be loaded without torchvision."""
    mean, sd = (torch.tensor(settings.get(name, [0.5] * 3))[:, None, None] for name in ("image_mean", "image_std"))
    size = [settings.get("size", {}).get(side, 1536) for side in ("height", "width")]
    pixels = torch.nn.functional.interpolate(((as_tensor(picture) - mean) / sd)[None], size, mode="bilinear")
    return pixels[0], whole_frame(picture.height, picture.width)


def _depth_pro_inverse(network: Any, pixels: torch.Tensor) -> torch.Tensor:
    """Its output is inverse depth for a canonical camera, which the field of view that it estimates makes metric."""
    output = network(pixel_values=pixels)
    inverse: torch.Tensor = output.predicted_depth.float()
    if output.field_of_view is None:
        return inverse
    width_per_focal = 2 * torch.tan(torch.deg2rad(output.field_of_view.float()) / 2)
    return inverse * width_per_focal[:, None, None]


def _pretrained(auto_class: Any, model: Model, **options: Any) -> Any:
    try:
        return auto_class.from_pretrained(model.source, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(f"it could not be loaded as a local folder or from the Hugging Face hub: {cause}") from None
