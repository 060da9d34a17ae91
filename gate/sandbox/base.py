"""Describes what a command may touch, as a `Confinement`, and what a back end must do to enforce that."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

MARKER = "SUPERVISOR_AGENT"  # in every process that a run starts: "<the driver's token>/<checkout>"
# Where Linux and macOS keep installed software and its settings. Every command can read these.
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/etc/resolv.conf", "/opt", "/sys"),
    *("/nix", "/gnu", "/snap", "/run/current-system", "/var/lib/snapd/snap", "/var/lib/alternatives"),
    *("/var/lib/dpkg", "/var/lib/gems", "/var/lib/ca-certificates", "/var/lib/texmf", "/var/cache/fontconfig"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Applications", "/Library/Apple"),
    *("/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Ruby", "/Library/Perl", "/Library/Fonts"),
    *("/Library/Preferences", "/var/select", "/var/db/timezone", "/var/db/dyld", "/var/db/xcode_select_link"),
)


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    # An overlay takes writes and throws them away. So does a copy, which is made anew for each command.
    # A link is a symbolic link at `target`, whose text is `source`.
    mode: Literal["write", "read", "overlay", "copy", "link"]


@dataclass(frozen=True)
class Confinement:
    marker: str
    tmp: Path  # shown as /tmp, where the back end mounts
    mounts: Sequence[Mount] = ()  # all that a command sees of the machine
    hidden: Sequence[Path] = ()  # parts of those that it must not see
    inherited: Mapping[str, str] = field(default_factory=dict)  # the user's, for this machine's toolchains
    variables: Mapping[str, str] = field(default_factory=dict)  # ours, and those that the project needs
    network: bool = True  # it shares the machine's network, or a container network; otherwise it has only a loopback
    closed_ports: Sequence[int] = ()  # where that loopback can only be the machine's own
    first_words: Sequence[str] = ()  # a program that runs in the sandbox, and then becomes the command
    reads_input: bool = False

    @property
    def env(self) -> dict[str, str]:
        return {**self.inherited, **self.variables, MARKER: self.marker}


class Sandbox(Protocol):
    name: str
    confines: bool  # a command can read and write only where it is allowed to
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
    """Runs a trial command, and returns the warnings that it printed. Raises `Unavailable` if it fails."""
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
    except FileNotFoundError:
        raise Unavailable(f"{argv[0]} is not installed") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"{argv[0]} did not start: {error}") from None
    if done.returncode:
        raise Unavailable(f"{argv[0]} did not start: {done.stderr.decode(errors='replace').strip()[-400:]}")
    return done.stderr
