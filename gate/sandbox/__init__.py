"""Chooses a back end. To add one, implement `Sandbox` in a module here and name it in `_probe`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from gate.errors import SupervisorError
from gate.plan import SandboxMode
from gate.sandbox.base import MARKER, Confinement, Mount, Sandbox, Unavailable
from gate.sandbox.bubblewrap import Bubblewrap
from gate.sandbox.container import Container
from gate.sandbox.unconfined import Unconfined

__all__ = ["MARKER", "SDK_SANDBOX", "Confinement", "Mount", "Sandbox", "choose"]

SDK_SANDBOX = "sdk"  # on macOS the binary confines agents' commands, and nothing confines checks


def choose(
    mode: SandboxMode, image: str | None = None, network: str | None = None, lent: Sequence[Path] = ()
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
        fix = "Use --container" if sys.platform == "darwin" else "Install bubblewrap, or use --container"
        if mode == "required":
            raise SupervisorError(f"A sandbox is required, but {why}. {fix}.") from None
        if sys.platform == "darwin":
            return Unconfined(SDK_SANDBOX), f"Checks run with no sandbox; agents use the SDK's own (untested). {fix}."
        return Unconfined(), f"No sandbox: {why}. Commands can write wherever you can. {fix}."


def _probe(image: str | None, network: str | None, lent: Sequence[Path]) -> Sandbox:
    return Container.probe(image, network) if image else Bubblewrap.probe(lent)
