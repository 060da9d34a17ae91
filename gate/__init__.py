"""Everything deterministic. Only the names below are public; the modules are not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gate.guard import Guard
    from gate.ledger import IncompleteInspection, parse_ledger

__all__ = ["Guard", "IncompleteInspection", "parse_ledger"]

_HOMES = {"Guard": "gate.guard", "IncompleteInspection": "gate.ledger", "parse_ledger": "gate.ledger"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gate' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
