"""Loaded by each Python that a check starts, of any version, so it uses nothing new and never raises.

It gives each pytest run its own report, and notes which files were imported, to expose an installed copy.
"""

import atexit
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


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
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


if __name__ == "sitecustomize":
    # A pytest that a test starts is that test's business, and may well be meant to fail.
    _nested = "PYTEST_CURRENT_TEST" in os.environ
    os.environ["SUPERVISOR_REPORT"] = "nested/report" if _nested else os.urandom(6).hex()
    if os.path.exists(os.path.join(_HERE, "imports")):
        atexit.register(_note_imports)
    _chain()
