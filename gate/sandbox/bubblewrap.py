"""Linux: the machine read-only, with its own process table, so that nothing outlives a command."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from gate.sandbox.base import Confinement, Mount, Unavailable, attempt

_TMP = Path("/tmp")
_ISOLATION = (
    "--die-with-parent --new-session --unshare-pid --unshare-ipc --cap-drop ALL --ro-bind / / --dev /dev --proc /proc"
)


class Bubblewrap:
    name = "bubblewrap"
    confines = True
    host_tools = True
    sweeper: Sequence[str] = ()

    def __init__(self, program: str, overlays: bool) -> None:
        self._program, self.overlays = program, overlays

    @classmethod
    def probe(cls, lent: Sequence[Path]) -> Self:
        program = shutil.which("bwrap")
        if program is None:
            raise Unavailable("bubblewrap is not installed")
        bare = [program, *_ISOLATION.split()]
        with tempfile.TemporaryDirectory(prefix="supervisor-") as sample:
            # Overlays depend on bubblewrap's version, the kernel and the lent folder's file system.
            folders = [str(folder) for folder in lent[:8]] or [sample]
            try:
                attempt([*bare, *(w for f in folders for w in ("--overlay-src", f, "--tmp-overlay", f)), "true"])
            except Unavailable:
                attempt([*bare, "true"])
                return cls(program, overlays=False)
        return cls(program, overlays=True)

    def wrap(self, box: Confinement) -> list[str]:
        steps = [(path, self._hide(path, box)) for path in box.hidden if path.exists()]
        steps += [(mount.target, self._show(mount)) for mount in box.mounts]
        words = [self._program, *_ISOLATION.split(), "--bind", str(box.tmp), "/tmp"]
        if not box.network:
            words.append("--unshare-net")
        # Commands can write /tmp, so a mount point made there could be swapped for a link. Pin its first folder.
        for top in sorted({path.parts[2] for path, _ in steps if _TMP in path.parents[1:]}):
            words += ["--tmpfs", f"/tmp/{top}"]
        for _, step in sorted(steps, key=lambda step: len(step[0].parts)):  # outer before inner
            words += step
        return [*words, "--chdir", "/", "--"]

    def release(self, marker: str) -> None:
        """The process namespace has seen to it."""

    def _hide(self, path: Path, box: Confinement) -> list[str]:
        if path.is_dir():
            return ["--tmpfs", str(path)]
        blank = box.tmp.with_name("blank")  # tools take an empty file better than the unreadable /dev/null
        blank.touch(mode=0o400)
        return ["--ro-bind", str(blank), str(path)]

    def _show(self, mount: Mount) -> list[str]:
        source, target = str(mount.source), str(mount.target)
        if mount.mode == "overlay" and self.overlays:
            return ["--overlay-src", source, "--tmp-overlay", target]
        return ["--bind" if mount.mode == "write" else "--ro-bind", source, target]
