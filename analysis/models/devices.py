"""Choosing torch's devices, and making them compute in full float32 precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from howfar.analysis.io.messages import UserError


def choose_devices(names: str | None) -> list[torch.device]:
    """The devices in a list such as "cuda:0,cuda:1". By default: every CUDA device, or else MPS, or else the CPU."""
    best = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    best = best or ["mps" if torch.backends.mps.is_available() else "cpu"]
    try:
        return [torch.zeros(1, device=name.strip()).device for name in (names.split(",") if names else best)]
    except (RuntimeError, AssertionError):
        raise UserError(f"torch cannot use the device '{names}' here. It can use {', '.join(best)}.") from None


@contextmanager
def exact_float32() -> Iterator[None]:
    """Make float32 exact in all threads while the block runs. CUDA may otherwise use a 10-bit mantissa.

    torch has an old and a new set of flags for this. Both are set, because torch raises an error if a model reads an
    old flag that disagrees with the new ones.
    """
    backends: Any = torch.backends
    operations = (backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn)
    before = [operation.fp32_precision for operation in operations]

    def use(*precisions: str) -> None:
        torch.set_float32_matmul_precision("high" if precisions[0] == "tf32" else "highest")
        backends.cudnn.allow_tf32 = precisions[1] == "tf32"
        for operation, precision in zip(operations, precisions, strict=True):
            operation.fp32_precision = precision

    try:
        use("ieee", "ieee", "ieee")
        yield
    finally:
        use(*before)
