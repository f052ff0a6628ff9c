"""Depth checkpoints in the transformers format. Importing this module loads torch."""

import math
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image

from howfar.analysis.datasets.frames import Region, whole_frame
from howfar.analysis.files import sha256, visible
from howfar.analysis.messages import UserError, some
from howfar.analysis.models.predictions import Kind
from howfar.analysis.stats.grid import Floats

# The architectures whose resizing and padding are known here. Another one's map could be misplaced unnoticed.
ARCHITECTURES = ("depth_anything", "dpt", "glpn", "zoedepth")


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


class Checkpoint:
    """A model with its image processor, run in float32, one picture at a time."""

    def __init__(self, source: str, kind: Kind | None, device: str | None) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.source = source
        self.device = _usable_device(device or best_device())
        self.config = _load(transformers.AutoConfig, source)
        if self.config.model_type not in ARCHITECTURES:
            raise UserError(
                f"{source} is a {self.config.model_type} model, and howfar runs {', '.join(ARCHITECTURES)}. "
                "Run it yourself, and bring its maps in with `howfar import predictions`."
            )
        self.kind = kind or self._declared_kind()
        if source == "vinvino02/glpn-kitti":
            self.config.max_depth = 80  # as it was trained; its conversion to this format kept NYU's 10
        options = {"ensure_multiple_of": 32} if self.config.model_type == "zoedepth" else {}
        self.processor = _load(transformers.AutoImageProcessor, source, backend="pil", **options)
        model, loading = _load(
            transformers.AutoModelForDepthEstimation,
            source,
            config=self.config,
            dtype=torch.float32,
            output_loading_info=True,
        )
        # DPT's first fusion layer has a branch that never runs, and that its checkpoints leave out.
        if missing := sorted(key for key in loading["missing_keys"] if "layers.0.residual_layer1" not in key):
            raise UserError(f"{source} has no weights for {some(missing, 2)}. Is it a checkpoint for depth?")
        self.model = model.to(self.device).eval()

    def __call__(self, picture: Image.Image) -> tuple[Floats, Region]:
        """The model's map at its own resolution, and the region of the picture that it covers."""
        pixels = self.processor(images=picture, return_tensors="pt")["pixel_values"].to(self.device)
        # cuDNN would otherwise run float32 convolutions with a 10-bit mantissa.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            output = self.model(pixel_values=pixels).predicted_depth
        return output[0].cpu().double().numpy(), self._covers(picture)

    def provenance(self) -> dict[str, Any]:
        folder = Path(self.source)
        files = [path for path in visible(folder) if path.is_file()] if folder.is_dir() else []
        return {
            "checkpoint": folder.resolve().name if files else self.source,
            "revision": sha256("".join(map(sha256, files))) if files else getattr(self.config, "_commit_hash", None),
            "architecture": self.config.model_type,
            "processor": type(self.processor).__name__,
            "device": str(self.device),
            "dtype": "float32",
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
        }

    def _declared_kind(self) -> Kind:
        if self.config.model_type == "depth_anything":
            return "metric" if self.config.depth_estimation_type == "metric" else "disparity"
        if self.config.model_type in ("glpn", "zoedepth"):
            return "metric"
        raise UserError(
            f"{self.source} does not say what it predicts. Give --kind disparity for the MiDaS models (Intel/dpt-…), "
            "--kind metric for those trained on metres (facebook/dpt-dinov2-…), or --kind depth."
        )

    def _covers(self, picture: Image.Image) -> Region:
        """Resizing keeps the frame. Padding makes the map cover more than the picture."""
        height, width = picture.height, picture.width
        if not getattr(self.processor, "do_pad", False) or self.config.model_type == "glpn":
            return whole_frame(height, width)
        if self.config.model_type == "zoedepth":
            rows, columns = (int(3 * math.sqrt(side / 2)) for side in (height, width))
            return Region(-rows, height + rows, -columns, width + columns)
        # DPT resizes first, and then pads around the centre up to a multiple of size_divisor.
        multiple = getattr(self.processor, "size_divisor", None) or 1
        resized = self.processor(images=picture, do_pad=False, return_tensors="np")["pixel_values"].shape[-2:]
        edges = []
        for side, shown in zip((height, width), resized, strict=True):
            padding = -shown % multiple
            edges += [-(padding // 2) * side / shown, side + (padding - padding // 2) * side / shown]
        return Region(*edges)


def _usable_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError):
        raise UserError(
            f"torch cannot use the device '{name}' here. The best that it can use is {best_device()}."
        ) from None


def _load(auto_class: Any, source: str, **options: Any) -> Any:
    try:
        return auto_class.from_pretrained(source, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(
            f"{source} could not be loaded as a local folder or from the Hugging Face hub: {cause}"
        ) from None
