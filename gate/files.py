"""Makes, copies and removes files safely, also in folders where a sandboxed command may have left links."""

import contextlib
import fcntl
import os
import secrets
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from gate.errors import SupervisorError


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def private_file(path: Path) -> Path:
    private_folder(path.parent)
    path.touch(mode=0o600)
    return path


def write_script(path: Path, text: str) -> Path:
    """Puts an executable script in place, whole, and returns once it can be run.

    If another thread starts a process meanwhile, that holds the file open for a moment, and running it would fail
    with "Text file busy". It holds our lock just as long, so we wait for the lock.
    """
    draft = path.with_name(f"{path.name}-{secrets.token_hex(4)}")
    with draft.open("xb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(os.fsencode(text))
    with draft.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
    draft.chmod(0o755)
    return draft.replace(path)


def remove(path: Path) -> None:
    """Removes a file, link or folder, even one that a command made read-only. Follows no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(stat.S_IRWXU)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


class LimitedFolder:
    """Keeps a folder under `limit` bytes, by deleting its oldest files."""

    def __init__(self, path: Path, limit: int) -> None:
        self._path, self._limit = path, limit
        self._room = 0  # bytes; not known until the folder is first listed

    def make_room(self, size: int) -> None:
        """Call it for each new file. The folder is listed only when it may be full, since that slows a long night."""
        self._room -= size
        if self._room >= 0:
            return
        files = []
        for entry in os.scandir(self._path):
            with contextlib.suppress(FileNotFoundError):
                files.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
        reserve = self._limit // 10
        spare = self._limit - reserve
        for _, taken, path in sorted(files, reverse=True):
            spare -= taken
            if spare < 0:
                Path(path).unlink(missing_ok=True)
        self._room = max(spare, 0) + reserve - size


def inside(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def is_direct(root: Path, relative: str) -> bool:
    """Whether the path is reached through no link. Only such a path may be mounted or written."""
    path = root / relative
    return os.path.realpath(path) == str(path)


def has_room(root: Path, relative: str) -> bool:
    """Whether a folder can be made at this path: no file stands in its place, or in that of a folder above it."""
    return not any((root / path).is_file() for path in (Path(relative), *Path(relative).parents))


def copy(source: Path, target: Path, follow: bool = True) -> None:
    """Replaces `target` with a copy. Links inside a folder stay links. A `source` that is one does unless `follow`."""
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    cheaply = ["--reflink=auto"] if sys.platform == "linux" else []
    done = subprocess.run(["cp", "-pPR", *cheaply, source.resolve() if follow else source, target], capture_output=True)
    if done.returncode:
        raise SupervisorError(f"Cannot copy {source}: {done.stderr.decode(errors='replace').strip()[-400:]}")
