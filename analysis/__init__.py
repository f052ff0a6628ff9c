"""Everything that needs no server: study folders, stimuli, answers, models, statistics and reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from howfar.analysis.io.messages import UserError

if TYPE_CHECKING:
    from howfar.analysis.benchmark.api import Benchmark
    from howfar.analysis.benchmark.score import Score

__all__ = ["Benchmark", "Score", "UserError"]
MODULES = {"Benchmark": "api", "Score": "score"}


def __getattr__(name: str) -> Any:
    """Import `Benchmark` and `Score` on first use, so that the command line starts without NumPy."""
    if name not in MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"howfar.analysis.benchmark.{MODULES[name]}"), name)
