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


def choose(
    mode: SandboxMode,
    image: str | None = None,
    network: str | None = None,
    lent: Sequence[Path] = (),
    for_review: bool = False,
) -> tuple[Sandbox, str | None]:
    """A back end that was seen to start, and a warning if commands will run unconfined."""
    if mode == "off":
        return Unconfined(), "The sandbox is off: commands can write wherever you can, and read your credentials."
    try:
        return _probe(image, network, lent), None
    except Unavailable as why:
        if image:
            raise SupervisorError(
                f"Cannot start a container from {image}: {why}. Check the engine and image."
            ) from None
        if for_review:
            raise SupervisorError(
                f"A review runs the branch's code, so it needs a sandbox, but {why}. {why.advice} "
                "If you trust the branch as your own, add --sandbox off."
            ) from None
        if mode == "required":
            raise SupervisorError(f"A sandbox is required, but {why}. {why.advice}") from None
        return Unconfined(), f"No sandbox: {why}. Commands can write wherever you can. {why.advice}"


def _probe(image: str | None, network: str | None, lent: Sequence[Path]) -> Sandbox:
    if image:
        return Container.probe(image, network)
    return Seatbelt.probe() if sys.platform == "darwin" else Bubblewrap.probe(lent)
