"""The guard judges every tool call of every agent before it runs."""

from gate.guard.guard import Guard
from gate.guard.verdict import Verdict

__all__ = ["Guard", "Verdict"]
