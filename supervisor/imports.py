"""Imports our modules even where a script's own folder holds a `gate.py` or an `agents/`."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

_BESIDE_US = str(Path(__file__).parent.parent)


def load(module: str) -> ModuleType:
    """Imports a module, after making sure that `gate` and `agents` are our own packages."""
    sys.path.insert(0, _BESIDE_US)
    try:
        packages = [import_module(name) for name in ("gate", "agents")]
    finally:
        sys.path.remove(_BESIDE_US)
    for package in packages:
        if not str(package.__file__).startswith(str(Path(_BESIDE_US, package.__name__))):
            raise ImportError(
                f"supervisor needs its own '{package.__name__}' package, but {package} is already imported"
            )
    return import_module(module)


def own_command(*arguments: str, module: str = "supervisor.__main__") -> list[str]:
    """The arguments that start `supervisor` in a new process.

    They pass on our import path, since a process with another HOME would not find a per-user install.
    """
    start = f"import sys; sys.path[:] = {sys.path!r}; from {module} import main; main()"
    return [sys.executable, "-c", start, *arguments]
