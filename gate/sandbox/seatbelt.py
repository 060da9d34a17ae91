"""macOS: `sandbox-exec`, with a profile that is written for each command.

Seatbelt allows and denies, and cannot mount. So the checkout is not shown at the user's path, /tmp is the machine's
own, and nothing is overlaid: `gate.checkout` makes copies instead.

This has not been run on a Mac. That is why `probe` trusts it only after seeing it refuse.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from gate.sandbox.base import MARKER, SYSTEM, Confinement, Mount, Unavailable, attempt
from gate.sandbox.reaper import kill_marked

# Java, xcrun and mktemp write here whatever TMPDIR says.
_SHARED_TEMPORARY = (Path("/private/tmp"), Path("/private/var/folders"))
_PROBE_FOLDER = "/var/tmp"  # writable, and not one of those
_READ = "file-read-data file-read-xattr file-map-executable"
_NOT_NESTED = "Seatbelt cannot start inside another sandbox, such as a coding agent's: run this from a plain terminal."
# Metadata can be read everywhere, since tools that look for config in parent folders must not fail.
_START = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow mach-lookup (global-name-regex #"^com\\.apple\\.system\\.(opendirectoryd|logger|notification_center)"))
(allow mach-lookup (global-name "com.apple.bsd.dirhelper" "com.apple.logd" "com.apple.trustd.agent"))
(allow file-read* file-write* file-ioctl (regex #"^/dev/(null|zero|u?random|ptmx|dtracehelper|std(in|out|err))$"))
(allow file-read* file-write* file-ioctl (regex #"^/dev/(fd(/[0-9]+)?|ttys[0-9]+)$"))
(allow system-socket network-bind network-inbound)"""
_ONLY_LOCAL_PORTS = '(allow network-outbound (remote ip "localhost:*"))'
_WHOLE_NETWORK = """\
(allow network-outbound (remote ip "*:*"))
(allow network-outbound (remote unix-socket (literal "/private/var/run/mDNSResponder")))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.dnssd.service"))"""


class Seatbelt:
    name = "seatbelt"
    confines = True
    mounts = False
    overlays = False
    host_tools = True
    sweeper: Sequence[str] = ()

    def __init__(self, program: str) -> None:
        self._program = program

    @classmethod
    def probe(cls) -> Self:
        """Sees a command write where it may, fail to write outside, and fail to read a file that it was not shown."""
        program = shutil.which("sandbox-exec")
        if program is None:
            raise Unavailable("sandbox-exec is not on PATH", "It is part of macOS: put /usr/bin on your PATH.")
        seatbelt = cls(program)
        with tempfile.TemporaryDirectory(prefix="supervisor-", dir=_PROBE_FOLDER) as name:
            folder = Path(name).resolve()
            own, hidden, outside = folder / "own", folder / "hidden", folder / "outside"
            own.mkdir()
            hidden.write_text("hidden")
            system = [Mount(path, path, "read") for path in (Path(name).resolve() for name in SYSTEM)]
            box = Confinement("probe", own, system, network=False)
            shell = [*seatbelt.wrap(box), "/bin/sh", "-c"]
            try:
                attempt([*shell, 'echo written > "$0" && cat "$0"', str(own / "file")])
            except Unavailable as why:
                raise Unavailable(str(why), _NOT_NESTED) from None
            if not (own / "file").exists():
                raise Unavailable("sandbox-exec did not run its command")
            if _succeeds([*shell, 'echo written > "$0"', str(outside)]) or outside.exists():
                raise Unavailable("sandbox-exec let a command write outside its folders")
            if _succeeds([*shell, 'cat "$0"', str(hidden)]):
                raise Unavailable("sandbox-exec let a command read a hidden file")
        return seatbelt

    def wrap(self, box: Confinement) -> list[str]:
        return [self._program, "-p", profile(box)]

    def can_overlay(self, folder: Path) -> bool:
        return False

    def release(self, marker: str) -> None:
        kill_marked(MARKER, marker)


def _succeeds(argv: list[str]) -> bool:
    try:
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=30).returncode == 0
    except subprocess.TimeoutExpired:
        raise Unavailable("sandbox-exec hung") from None


def profile(box: Confinement) -> str:
    """The Seatbelt profile that enforces a confinement. A mount is allowed at its source, since nothing is mounted.

    The last rule that matches wins, so outer folders come before inner ones.
    """
    shown = [*(Mount(path, path, "write") for path in (*_SHARED_TEMPORARY, box.tmp)), *box.mounts]
    shown = [mount for mount in shown if mount.mode != "link"]  # the machine's own links are followed
    steps = [(path, list(_hide(path))) for path in box.hidden]
    steps += [(mount.source, list(_show(mount))) for mount in shown]
    rules = [_START]
    for _, step in sorted(steps, key=lambda step: len(step[0].parts)):
        rules += step
    # A command may list the folders on the way to its own, as `pwd` and bundlers do.
    on_the_way = {parent for mount in shown if mount.mode == "write" for parent in mount.source.parents}
    rules += [f"(allow {_READ} (literal {_quoted(folder)}))" for folder in sorted(on_the_way)]
    rules.append(_WHOLE_NETWORK if box.network else _ONLY_LOCAL_PORTS)
    if not box.network:
        rules += [f'(deny network-outbound (remote ip "localhost:{port}"))' for port in box.closed_ports]
    return "\n".join(rules)


def _hide(path: Path) -> Iterator[str]:
    within = f"(subpath {_quoted(path)})"
    yield f"(deny {_READ} {within})"
    yield f"(deny file-write* {within})"
    yield f"(deny network-outbound (remote unix-socket {within}))"


def _show(mount: Mount) -> Iterator[str]:
    within = f"(subpath {_quoted(mount.source)})"
    yield f"(allow {_READ} {within})"
    yield f"({'allow' if mount.mode == 'write' else 'deny'} file-write* {within})"
    yield f"(allow network-outbound (remote unix-socket {within}))"


def _quoted(path: Path) -> str:
    escaped = os.fspath(path).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
