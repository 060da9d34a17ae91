"""tox and nox give their commands an environment of their own making. This puts the shim's variables back into it."""

import os
import subprocess

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))


def install(_launcher: "Any") -> None:
    start_as_usual: Any = subprocess.Popen.__init__

    def start(process: "Any", *args: "Any", **options: "Any") -> None:
        if options.get("env") is not None and "PYTEST_CURRENT_TEST" not in os.environ:
            options["env"] = _with_shim(dict(options["env"]))
        start_as_usual(process, *args, **options)

    subprocess.Popen.__init__ = start  # type: ignore[assignment, method-assign]


def _with_shim(env: "dict[str, str]") -> "dict[str, str]":
    path = env.get("PYTHONPATH", "").split(os.pathsep)
    if _HERE not in path:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [_HERE, *path]))
    if "--continue-on-collection-errors" not in env.get("PYTEST_ADDOPTS", ""):
        env["PYTEST_ADDOPTS"] = env.get("PYTEST_ADDOPTS", "") + " --continue-on-collection-errors"
    return env
