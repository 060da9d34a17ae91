"""Loaded by each Python that a check starts. That may be an old one, so this uses no recent syntax. It never raises.

It waits for a test framework to be imported, and then hands over to that framework's shim. On the base it also notes
which files were imported, so that the gate can tell if the tests use an installed copy in place of the checkout.
"""

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_SHIMS = {
    "_pytest.config": "supervisor_pytest",
    "unittest": "supervisor_unittest",
    "tox": "supervisor_launchers",
    "nox": "supervisor_launchers",
}


class _WaitsForFrameworks:
    """An import hook that installs a framework's shim once the framework has loaded.

    PYTEST_PLUGINS would be simpler, but would break any child process that inherits it without our PYTHONPATH.
    """

    def find_spec(self, name: str, *where: "Any") -> "Any":
        if name not in _SHIMS:
            return None
        for finder in sys.meta_path:
            spec = finder.find_spec(name, *where) if finder is not self and hasattr(finder, "find_spec") else None
            if spec is not None:
                _install_after_loading(spec)
                return spec
        return None

    def invalidate_caches(self) -> None:
        pass


def _install_after_loading(spec: "Any") -> None:
    def exec_module(module: "Any") -> None:
        load(module)
        if module.__name__ == spec.name:
            _install(_SHIMS[spec.name], module)

    try:
        load = spec.loader.exec_module
        spec.loader.exec_module = exec_module
    except Exception:
        pass


def _install(name: str, framework: "Any") -> None:
    try:
        if name not in sys.modules:
            shim: Any = type(sys)(name)
            shim.__file__ = os.path.join(_HERE, name + ".py")
            with open(shim.__file__, "rb") as source:
                exec(compile(source.read(), shim.__file__, "exec"), vars(shim))
            sys.modules[name] = shim
        sys.modules[name].install(framework)
    except Exception:
        pass


def _note_imports() -> None:
    try:
        if "supervisor_launchers" in sys.modules and "supervisor_pytest" not in sys.modules:
            return  # tox's own imports are not the tests'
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
    ours = sys.modules["supervisor_site"] = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


if __name__ == "sitecustomize":
    # A framework that a test starts is that test's business, and may well be meant to fail.
    if "PYTEST_CURRENT_TEST" in os.environ or "SUPERVISOR_IN_TEST" in os.environ:
        os.environ["SUPERVISOR_REPORT"] = "nested/report"
    else:
        os.environ["SUPERVISOR_REPORT"] = os.urandom(6).hex()
        sys.meta_path.insert(0, _WaitsForFrameworks())
    if os.path.exists(os.path.join(_HERE, "imports")):
        atexit.register(_note_imports)
    _chain()
