"""Keeping one model's code apart from the next's."""

import sys
import sysconfig
from pathlib import Path

from howfar.analysis.io.files import sha256

LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


class Imports:
    """Tracks the user's modules that a model imports, so that each model imports its own afresh.

    Two repositories may each have a model.py, and a worker may outlive an edit.
    """

    def __init__(self) -> None:
        self._folder: str | None = None
        self._before: set[str] | None = None

    def begin(self, folder: Path | None) -> None:
        """Forget the last model's modules and folder, and put this model's folder, if any, first on `sys.path`."""
        for name in self._own():
            del sys.modules[name]
        if self._folder in sys.path:
            sys.path.remove(self._folder)
        self._folder, self._before = str(folder) if folder else None, set(sys.modules)
        if self._folder:
            sys.path.insert(0, self._folder)

    def digest(self, *others: Path) -> str:
        """A checksum of the user's files that were imported since `begin`, and of any others that are given."""
        paths = [Path(file) for file in self._own().values() if file.endswith(".py")]
        return sha256("".join(sorted(map(sha256, [*paths, *others]))))

    def _own(self) -> dict[str, str]:
        new = sys.modules.keys() - self._before if self._before else ()
        known = {name: getattr(sys.modules[name], "__dict__", {}) for name in new if not name.startswith("howfar")}
        paths = {name: own.get("__file__") or "".join(own.get("__path__", ())) for name, own in known.items()}
        return {
            name: path
            for name, path in paths.items()
            if Path(path).is_absolute() and Path(path).exists() and not path.startswith(LIBRARIES)
        }


imports = Imports()
