"""No sandbox. Commands still get a scrubbed environment, and are still ended with their run."""

from collections.abc import Sequence

from gate.sandbox.base import MARKER, Confinement
from gate.sandbox.reaper import kill_marked


class Unconfined:
    confines = False
    overlays = False
    host_tools = True
    sweeper: Sequence[str] = ()

    def __init__(self, name: str = "none") -> None:
        self.name = name

    def wrap(self, box: Confinement) -> list[str]:
        return []

    def release(self, marker: str) -> None:
        kill_marked(MARKER, marker)
