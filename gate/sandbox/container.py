"""A throwaway docker or podman container for each command. It sees only what is mounted."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from gate.sandbox.base import MARKER, Confinement, Unavailable, attempt
from gate.sandbox.reaper import remove_containers

_PULL_TIMEOUT = 600
# Inside another container or a small VM, podman's default runtime and limits are often refused.
_MODEST = ("--runtime", "runc", "--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024")
_ENGINES = (("docker", ("--pids-limit=2048",)), ("podman", ()), ("podman", _MODEST))  # podman has that limit by itself


class Container:
    confines = True
    mounts = True
    overlays = False
    host_tools = False

    def __init__(self, engine: str, options: Sequence[str], image: str, network: str | None) -> None:
        self.name, self._image, self._network = engine, image, network
        self.sweeper: Sequence[str] = (shutil.which(engine) or engine,)
        user = _as_the_user(self.sweeper[0])
        self._run = [*self.sweeper, "run", "--rm", *options, *user, "--read-only", "--cap-drop=ALL"]
        self._run += ["--security-opt=no-new-privileges", "--security-opt=label=disable", "--entrypoint="]

    @classmethod
    def probe(cls, image: str, network: str | None, memory: int | None) -> Self:
        reasons = {}
        for engine, options in _ENGINES:
            container = cls(engine, options, image, network)
            try:
                container._try()
            except Unavailable as why:
                reasons[engine] = str(why)
                continue
            # An engine with no control over memory, as a rootless one may be, refuses the limit or complains each time.
            with suppress(Unavailable):
                limits = [f"--memory={memory}", f"--memory-swap={memory}"]
                if memory and b"limit" not in container._try(*limits).lower():
                    container._run += limits
            return container
        raise Unavailable("; ".join(reasons.values()))

    def _try(self, *options: str) -> bytes:
        return attempt([*self._run, *options, *self._joins(True), self._image, "bash", "-c", "true"], _PULL_TIMEOUT)

    def wrap(self, box: Confinement) -> list[str]:
        labels = [f"--label={MARKER}={box.marker.partition('/')[0]}", f"--label={MARKER}_CHECKOUT={box.marker}"]
        words = [*self._run, *labels, *self._joins(box.network), f"--volume={box.tmp}:/tmp", "--env=HOME=/tmp"]
        words += [f"--env={name}" for name in (*box.variables, MARKER)]  # by name: values stay out of `ps`
        if box.reads_input:
            words.append("--interactive")
        for mount in box.mounts:
            words.append(f"--volume={mount.source}:{mount.target}:{'rw' if mount.mode == 'write' else 'ro'}")
        return [*words, self._image]

    def can_overlay(self, folder: Path) -> bool:
        return False

    def release(self, marker: str) -> None:
        end_containers(self.sweeper[0], marker)

    def _joins(self, network: bool) -> list[str]:
        name = self._network if network else "none"
        return [f"--network={name}"] if name else []


def _as_the_user(engine: str) -> list[str]:
    """The options under which a container's files belong to the user."""
    if os.getuid() == 0:
        return []
    if Path(engine).name == "podman":
        return ["--userns=keep-id"]
    with suppress(OSError, subprocess.SubprocessError):
        info = subprocess.run([engine, "info"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        if re.search(rb"^\s*rootless(: true)?$", info.stdout, re.MULTILINE):
            return []  # its root is the user, and any other id could not write the checkout
    return ["--user", f"{os.getuid()}:{os.getgid()}"]


def end_containers(engine: str, marker: str) -> None:
    remove_containers(engine, f"{MARKER}_CHECKOUT={marker}")
