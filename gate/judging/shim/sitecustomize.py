"""Loaded by each Python that a check starts, so it uses nothing new and never raises. PYTEST_DONT_REWRITE

It gives each pytest run a report of its own, whatever options that run was given. On the base it also keeps pytest
from stopping at the first failure, and notes which files were imported, to expose an installed copy.
"""

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_ON_BASE = os.path.exists(os.path.join(_HERE, "imports"))
_PLUGIN = "supervisor_report"
# A pytest that a test starts is that test's business, and may well be meant to fail.
_NESTED = "PYTEST_CURRENT_TEST" in os.environ
_REPORT = "nested/report" if _NESTED else os.urandom(6).hex()


def pytest_configure(config: "Any") -> None:
    try:
        if "PYTEST_CURRENT_TEST" in os.environ:
            return
        if _ON_BASE:
            config.option.maxfail = 0
        if not hasattr(config, "workerinput") and "$SUPERVISOR_REPORT" not in (config.option.xmlpath or ""):
            report = os.path.join(os.path.dirname(_HERE), _REPORT + ".xml")
            config.pluginmanager.register(sys.modules["_pytest.junitxml"].LogXML(report, None))
    except Exception:
        pass


class _WaitsForPytest:
    """Finds no module. Naming the plugin in the environment would break any child that lacks our PYTHONPATH."""

    def find_spec(self, *_: object) -> None:
        config: Any = sys.modules.get("_pytest.config")
        plugins = getattr(config, "default_plugins", None)
        if isinstance(plugins, tuple) and _PLUGIN not in plugins:
            config.default_plugins = (*plugins, _PLUGIN)
            _touch("pytest-started")

    def invalidate_caches(self) -> None:
        pass


def _touch(name: str) -> None:
    try:  # noqa: SIM105
        os.close(os.open(os.path.join(_HERE, name), os.O_CREAT))
    except OSError:
        pass


def _note_imports() -> None:
    try:
        started = os.stat(__file__).st_ctime
        with open(os.path.join(_HERE, "imports"), "a") as notes:
            for name, module in list(sys.modules.items()):
                path = vars(module).get("__file__") if isinstance(module, type(sys)) else None
                # A file made during the check was built from the tree under test.
                if isinstance(path, str) and os.path.isfile(path) and os.stat(path).st_ctime < started:
                    notes.write(name + "\t" + os.path.realpath(path) + "\n")
    except Exception:
        pass


def _chain() -> None:
    """Steps aside for the interpreter's own sitecustomize, if it has one."""
    sys.path[:] = [entry for entry in sys.path if entry != _HERE]
    ours = sys.modules[_PLUGIN] = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


if __name__ == "sitecustomize":
    os.environ["SUPERVISOR_REPORT"] = _REPORT
    if not _NESTED:
        sys.meta_path.insert(0, _WaitsForPytest())
    if _ON_BASE:
        atexit.register(_note_imports)
    _chain()
