"""The transformers architectures whose resizing and padding are known. Another's map could be misplaced."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import transformers
from PIL import Image

from howfar.analysis.datasets.frames import Region, whole_frame
from howfar.analysis.models.adapters.base import Prepare, as_tensor
from howfar.analysis.models.predictions import Kind
from howfar.analysis.stats.grid import Floats

Padding = Callable[[Any, Image.Image, torch.Tensor], Region]
"""From a processor that pads, a picture and its input, to the region that the map covers."""
Preprocessing = Callable[[str], tuple[Prepare, object]]
"""From a checkpoint's source, to how its input is made, and the settings that decide that."""


def _centred_padding(processor: Any, picture: Image.Image, pixels: torch.Tensor) -> Region:
    """The region that DPT's map covers. Its processor resizes first, and then pads around the centre."""
    resized = processor(images=picture, do_pad=False, return_tensors="np")["pixel_values"].shape[-2:]
    edges = []
    for side, shown, padded in zip((picture.height, picture.width), resized, pixels.shape[-2:], strict=True):
        before = (padded - shown) // 2
        edges += [-before * side / shown, (padded - before) * side / shown]
    return Region(*edges)


def _reflected_padding(_: Any, picture: Image.Image, __: torch.Tensor) -> Region:
    """The region that ZoeDepth's map covers. Its processor pads first, by an amount set by the picture's size."""
    rows, columns = (int(3 * math.sqrt(side / 2)) for side in (picture.height, picture.width))
    return Region(-rows, picture.height + rows, -columns, picture.width + columns)


def _own_processor(source: str, padding: Padding | None = _centred_padding, **options: Any) -> tuple[Prepare, object]:
    """The checkpoint's own preprocessing. Resizing keeps the frame; padding makes the map cover more than it."""
    auto: Any = transformers.AutoImageProcessor
    processor = auto.from_pretrained(source, trust_remote_code=False, backend="pil", **options)

    def prepare(picture: Image.Image) -> tuple[torch.Tensor, Region]:
        pixels = processor(images=picture, return_tensors="pt")["pixel_values"][0]
        if padding and getattr(processor, "do_pad", False):
            return pixels, padding(processor, picture, pixels)
        return pixels, whole_frame(picture.height, picture.width)

    return prepare, processor.to_json_string()


def _depth_pro_preprocessing(source: str) -> tuple[Prepare, object]:
    settings = transformers.ImageProcessingMixin.get_image_processor_dict(source)[0]
    return partial(_depth_pro_input, settings), settings


def _depth_pro_input(settings: dict[str, Any], picture: Image.Image) -> tuple[torch.Tensor, Region]:
    """Depth Pro's input as its own processor makes it. That cannot be loaded without torchvision."""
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


def _predicted_depth(network: Any, pixels: torch.Tensor) -> torch.Tensor:
    maps: torch.Tensor = network(pixel_values=pixels).predicted_depth
    return maps


@dataclass(frozen=True)
class Family:
    """All that sets one architecture apart. Functions of one argument take the checkpoint's configuration."""

    name: str
    kind: Callable[[Any], Kind | None]
    """None where the configuration does not say."""
    preprocessing: Preprocessing = _own_processor
    forward: Callable[[Any, torch.Tensor], torch.Tensor] = _predicted_depth
    finish: Callable[[Any], Callable[[Floats], Floats] | None] = lambda _: None
    """What the model does to its map only after resizing it."""
    batches: Callable[[Any], bool] = lambda _: True
    states_its_unit: bool = True
    """If its kind is metric, its values are surely metres."""


# By the configuration's model_type.
FAMILIES = {
    "depth_anything": Family(
        "Depth Anything", lambda config: "metric" if config.depth_estimation_type == "metric" else "disparity"
    ),
    # Its configuration does not tell MiDaS's disparity from DINOv2's metres.
    "dpt": Family("DPT", lambda _: None),
    # Its KITTI checkpoint has NYU's max_depth.
    "glpn": Family("GLPN", lambda _: "metric", partial(_own_processor, padding=None), states_its_unit=False),
    # With two heads, it picks one by a vote over the batch.
    "zoedepth": Family(
        "ZoeDepth",
        lambda _: "metric",
        partial(_own_processor, padding=_reflected_padding, ensure_multiple_of=32),
        batches=lambda config: len(config.bin_configurations) <= 1,
    ),
    "depth_pro": Family(
        "Depth Pro",
        lambda config: "metric" if config.use_fov_model else "disparity",
        _depth_pro_preprocessing,
        _depth_pro_inverse,
        finish=lambda config: (lambda inverse: 1 / inverse.clip(1e-4, 1e4)) if config.use_fov_model else None,
    ),
}
