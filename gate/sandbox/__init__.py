"""Chooses a back end. To add one, implement `Sandbox` in a module here and name it in `_probe`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from gate.errors import SupervisorError
from gate.plan import SandboxMode
from gate.sandbox.base import MARKER, Confinement, Mount, Sandbox, Unavailable
from gate.sandbox.bubblewrap import Bubblewrap
from gate.sandbox.container import Container
from gate.sandbox.seatbelt import Seatbelt
from gate.sandbox.unconfined import Unconfined

__all__ = ["MARKER", "Confinement", "Mount", "Sandbox", "choose"]

_OTHER_WAYS = (
    "Or run commands in a container, with --container --image NAME. With --sandbox off they run unconfined, and can "
    "read and change all that you can."
)


def choose(
    mode: SandboxMode,
    image: str | None = None,
    network: str | None = None,
    overlaid: Sequence[Path] = (),
    for_review: bool = False,
    memory: int | None = None,
) -> tuple[Sandbox, str | None]:
    """A back end that was seen to start, and a warning if the user has turned the sandbox off.

    Where none starts, it raises `SupervisorError` with the cure. `memory` is for a container's engine to enforce:
    other commands are held to it by the watcher.
    """
    if mode == "off":
        return Unconfined(), "The sandbox is off: commands can write wherever you can, and read your credentials."
    try:
        return _probe(image, network, overlaid, memory), None
    except Unavailable as why:
        if image:
            raise SupervisorError(
                f"Cannot start a container from {image}: {why}. Check the engine and image."
            ) from None
        other_ways = "If you trust the branch as your own, add --sandbox off." if for_review else _OTHER_WAYS
        cure = f" {why.advice}" if why.advice else ""
        raise SupervisorError(f"A sandbox is required, but {why}.{cure}\n\n{other_ways}") from None


def _probe(image: str | None, network: str | None, overlaid: Sequence[Path], memory: int | None) -> Sandbox:
    if image:
        return Container.probe(image, network, memory)
    return Seatbelt.probe() if sys.platform == "darwin" else Bubblewrap.probe(overlaid)
