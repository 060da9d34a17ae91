"""The seam between what a command may touch and the back end that enforces it."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

MARKER = "SUPERVISOR_AGENT"  # in every process that a run starts: "<the driver's token>/<checkout>"


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    # An overlay takes writes and throws them away. So does a copy, which is made anew for each command.
    mode: Literal["write", "read", "overlay", "copy"]


@dataclass(frozen=True)
class Confinement:
    marker: str
    tmp: Path  # shown as /tmp, where the back end mounts
    mounts: Sequence[Mount] = ()
    hidden: Sequence[Path] = ()
    inherited: Mapping[str, str] = field(default_factory=dict)  # the user's variables, less the secret ones
    variables: Mapping[str, str] = field(default_factory=dict)  # ours, and those that the user passes on purpose
    network: bool = True  # it shares the machine's network, or a container network; otherwise it has only a loopback
    closed_ports: Sequence[int] = ()  # where that loopback can only be the machine's own
    first_words: Sequence[str] = ()  # a program that runs in the sandbox, and then becomes the command
    reads_input: bool = False

    @property
    def env(self) -> dict[str, str]:
        return {**self.inherited, **self.variables, MARKER: self.marker}


class Sandbox(Protocol):
    name: str
    confines: bool  # a command can write only where it is allowed to, and cannot read what is hidden
    mounts: bool  # it can show a folder at another path
    overlays: bool
    host_tools: bool  # this machine's programs are visible inside
    sweeper: Sequence[str]  # the engine whose containers must be removed if the supervisor dies

    def wrap(self, box: Confinement) -> list[str]:
        """The words to put before a command, which is then started with `box.env`."""

    def can_overlay(self, folder: Path) -> bool:
        """Whether an overlay works on this very folder."""

    def release(self, marker: str) -> None:
        """Ends whatever was started under this marker and is still alive."""


class Unavailable(Exception):
    """A back end does not start here: why, and what would cure that."""

    def __init__(self, why: str, advice: str = "") -> None:
        super().__init__(why)
        self.advice = advice


def attempt(argv: Sequence[str], timeout: float = 30) -> bytes:
    """A back end counts as present only once it has run something. Returns the warnings that it printed."""
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
    except FileNotFoundError:
        raise Unavailable(f"{argv[0]} is not installed") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"{argv[0]} did not start: {error}") from None
    if done.returncode:
        raise Unavailable(f"{argv[0]} did not start: {done.stderr.decode(errors='replace').strip()[-400:]}")
    return done.stderr
