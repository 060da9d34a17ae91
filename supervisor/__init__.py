"""An overnight agent loop in which only a deterministic gate can say done.

Nothing of ours is imported here: under `python -m supervisor` the user's repository is still first on the path.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gate.errors import SupervisorError
    from supervisor.api import Supervisor
    from supervisor.handle import open_run
    from supervisor.views.summary import Summary

__all__ = ["Summary", "Supervisor", "SupervisorError", "open_run"]

_HOMES = {
    "Summary": "supervisor.views.summary",
    "Supervisor": "supervisor.api",
    "SupervisorError": "gate.errors",
    "open_run": "supervisor.handle",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'supervisor' has no attribute {name!r}")
    from supervisor.imports import load

    return getattr(load(_HOMES[name]), name)
