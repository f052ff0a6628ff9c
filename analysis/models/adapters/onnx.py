"""An ONNX file with one input of shape (batch, 3, height, width), whose first output is the map."""

from pathlib import Path

import onnxruntime
import torch

from howfar.analysis.files import sha256
from howfar.analysis.messages import UserError
from howfar.analysis.models.adapters.base import Adapter, as_maps, declared_kind, plain_input, require_normalisation
from howfar.analysis.models.catalogue import Model


def load(model: Model, device: torch.device) -> Adapter:
    kind, weights = declared_kind(model), sha256(Path(model.source))
    require_normalisation(model)
    on_gpu = device.type == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    gpu = [("CUDAExecutionProvider", {"device_id": device.index or 0, "use_tf32": 0})] if on_gpu else []
    session = onnxruntime.InferenceSession(model.source, providers=[*gpu, "CPUExecutionProvider"])
    first, *others = session.get_inputs()
    if others or len(first.shape) != 4 or first.shape[1] != 3:
        raise UserError(f"its input has the shape {first.shape}, not (batch, 3, height, width). Wrap it in a function.")
    fixed = tuple(first.shape[2:]) if all(isinstance(side, int) for side in first.shape[2:]) else None

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        return as_maps(session.run(None, {first.name: pixels.cpu().numpy()})[0], len(pixels))

    identity = {"weights": weights, "input_size": model.input_size or fixed, "normalise": model.normalise}
    # Opaque, because a large model keeps its weights in files of their own.
    return Adapter(
        plain_input(model.input_size or fixed, model.normalise), forward, kind, identity, batches=False, opaque=True
    )
