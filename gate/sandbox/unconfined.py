"""No sandbox. Commands still get a scrubbed environment, and are still ended with their run."""

from collections.abc import Sequence
from pathlib import Path

from gate.sandbox.base import MARKER, Confinement
from gate.sandbox.reaper import kill_marked


class Unconfined:
    name = "none"
    confines = False
    mounts = False
    overlays = False
    host_tools = True
    sweeper: Sequence[str] = ()

    def wrap(self, box: Confinement) -> list[str]:
        return []

    def can_overlay(self, folder: Path) -> bool:
        return False

    def release(self, marker: str) -> None:
        kill_marked(MARKER, marker)
