"""Linux: an empty root with only what is mounted, and its own process table, so that nothing outlives a command."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from gate.sandbox import cures
from gate.sandbox.base import Confinement, Mount, Unavailable, attempt

_TMP = Path("/tmp")
_ISOLATION = "--die-with-parent --new-session --unshare-user --unshare-pid --unshare-ipc --cap-drop ALL"
_KERNEL = "--dev /dev --proc /proc"
_TRIAL = f"{_ISOLATION} --ro-bind / / {_KERNEL}"  # for our own `true`, to see that bubblewrap starts
# Takes pairs of folders up to `--`, copies each first into the second, and then runs the rest of its words.
_FILL_COPIES = 'while [ "$1" != -- ]; do cp -pPR "$1/." "$2"; shift 2; done; shift; exec "$@"'


class Bubblewrap:
    name = "bubblewrap"
    confines = True
    mounts = True
    host_tools = True
    sweeper: Sequence[str] = ()

    def __init__(self, program: str, overlays: bool) -> None:
        self._program, self.overlays = program, overlays

    @classmethod
    def probe(cls, overlaid: Sequence[Path]) -> Self:
        program = shutil.which("bwrap")
        if program is None:
            raise Unavailable("bubblewrap is not installed", cures.for_missing_bubblewrap())
        with tempfile.TemporaryDirectory(prefix="supervisor-") as sample:
            if _starts_with_overlays(program, overlaid[:8] or [Path(sample)]):
                return cls(program, overlays=True)
        try:
            attempt([program, *_TRIAL.split(), "true"])
        except Unavailable as why:
            raise Unavailable(str(why), cures.for_failing_bubblewrap(program, str(why))) from None
        return cls(program, overlays=False)

    def can_overlay(self, folder: Path) -> bool:
        return self.overlays and not _holds_a_mount(folder) and _starts_with_overlays(self._program, [folder])

    def wrap(self, box: Confinement) -> list[str]:
        steps = [(path, self._hide(path, box)) for path in box.hidden if path.exists()]
        steps += [(mount.target, self._show(mount, box)) for mount in box.mounts]
        words = [self._program, *_ISOLATION.split(), *_KERNEL.split(), "--bind", str(box.tmp), "/tmp"]
        if not box.network:
            words.append("--unshare-net")
        # Commands can write /tmp, so a mount point made there could be swapped for a link. Pin its first folder.
        for top in sorted({path.parts[2] for path, _ in steps if _TMP in path.parents[1:]}):
            words += ["--tmpfs", f"/tmp/{top}"]
        for _, step in sorted(steps, key=lambda step: len(step[0].parts)):  # outer before inner
            words += step
        words += ["--remount-ro", "/", "--chdir", "/", "--"]
        copies = [str(path) for mount in box.mounts if mount.mode == "copy" for path in (mount.source, mount.target)]
        return [*words, "sh", "-c", _FILL_COPIES, "sh", *copies, "--"] if copies else words

    def release(self, marker: str) -> None:
        """Does nothing: a command's processes end with its process namespace."""

    def _hide(self, path: Path, box: Confinement) -> list[str]:
        if path.is_dir():
            return ["--tmpfs", str(path)]
        blank = box.tmp.with_name("blank")  # tools take an empty file better than the unreadable /dev/null
        blank.touch(mode=0o400)
        return ["--ro-bind", str(blank), str(path)]

    def _show(self, mount: Mount, box: Confinement) -> list[str]:
        source, target = str(mount.source), str(mount.target)
        if mount.mode == "link" and mount.target.parent == _TMP:  # it stays there from one command to the next
            with suppress(FileExistsError):
                (box.tmp / mount.target.name).symlink_to(source)
            return []
        if mount.mode == "link":
            return ["--symlink", source, target]
        if mount.mode == "copy":
            return ["--tmpfs", target]
        if mount.mode == "overlay" and self.overlays:
            return ["--overlay-src", source, "--tmp-overlay", target]
        # A file of the user's may have gone since the run began, and that must not stop every command.
        return ["--bind" if mount.mode == "write" else "--ro-bind-try", source, target]


def _starts_with_overlays(program: str, folders: Sequence[Path]) -> bool:
    """Whether these folders can be overlaid, which depends on bubblewrap, the kernel and their file systems."""
    overlays = [word for folder in map(str, folders) for word in ("--overlay-src", folder, "--tmp-overlay", folder)]
    try:
        attempt([program, *_TRIAL.split(), *overlays, "true"])
    except Unavailable:
        return False
    return True


def _holds_a_mount(folder: Path) -> bool:
    """Whether a file system is mounted inside the folder. An overlay would show it as an empty folder."""
    import psutil

    return any(folder in Path(mounted.mountpoint).parents for mounted in psutil.disk_partitions(all=True))
