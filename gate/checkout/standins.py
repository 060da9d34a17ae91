"""A writable stand-in for one of the user's folders, for sandboxes that cannot overlay it.

Toolchain managers write locks, settings and shims near the top of folders that are too large to copy. So a stand-in
has copies of the folder's small parts, and shows the large ones read-only. A command's writes go to the copies.
"""

import os
import shutil
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from gate.files import copy, private_folder

# Each copied file, and each part that is shown, slows the start of every command.
_COPIED_FILES = 1000
_COPIED_BYTES = 10 << 20
_SMALL_FILES = 400  # in a folder that is copied whole
_SMALL_BYTES = 2 << 20
_SHOWN_PARTS = 30  # beyond the folder's own entries
_DEPTH = 2  # how far down large folders are opened


@dataclass(frozen=True)
class StandIn:
    folder: Path
    seed: Path  # the copies, from which each command or commit starts afresh
    shown: tuple[Path, ...]  # the parts that were not copied

    def link_into(self, target: Path, other_stand_ins: Mapping[Path, Path]) -> None:
        """Makes the stand-in at another path, with links to the parts that are shown, where nothing can be mounted."""
        copy(self.seed, target)
        for part in self.shown:
            (target / part.relative_to(self.folder)).symlink_to(other_stand_ins.get(part, part))


def make_stand_in(folder: Path, seed: Path, hidden: Collection[Path], covered: Collection[Path]) -> StandIn:
    """Makes the folder's stand-in at `seed`.

    `hidden` paths are left out. `covered` ones get a mount of their own, so they are never copied.
    """
    return _StandInBuilder(folder, seed, hidden, covered).build()


class _StandInBuilder:
    def __init__(self, folder: Path, seed: Path, hidden: Collection[Path], covered: Collection[Path]) -> None:
        self._folder, self._seed, self._hidden, self._covered = folder, seed, hidden, covered
        self._files_left, self._bytes_left = _COPIED_FILES, _COPIED_BYTES
        self._waiting: deque[Path] = deque()
        self._shown: list[Path] = []

    def build(self) -> StandIn:
        self._open(self._folder)
        most_parts = len(self._waiting) + len(self._shown) + _SHOWN_PARTS
        while self._waiting:  # breadth first, since that is where tools write
            folder = self._waiting.popleft()
            if self._is_small(folder):
                self._copy_whole(folder)
            elif self._may_open(folder, most_parts - len(self._waiting) - len(self._shown)):
                self._open(folder)
            else:
                self._shown.append(folder)
        return StandIn(self._folder, self._seed, tuple(self._shown))

    def _open(self, folder: Path) -> None:
        self._waiting += self._copy_files(folder)

    def _copy_whole(self, folder: Path) -> None:
        for inner in self._copy_files(folder):
            self._copy_whole(inner)

    def _copy_files(self, folder: Path) -> list[Path]:
        """Copies or shows what lies directly in the folder, and returns its folders. Sockets are left out."""
        private_folder(self._in_seed(folder))
        folders = []
        for path in _entries(folder):
            if path in self._hidden:
                continue
            if path in self._covered:
                self._shown.append(path)
            elif os.path.islink(path):
                self._in_seed(path).symlink_to(self._link_target(path))
            elif os.path.isdir(path):
                folders.append(path)
            elif os.path.isfile(path) and not self._copy_file(path):
                self._shown.append(path)
        return folders

    def _copy_file(self, path: Path) -> bool:
        try:
            size = path.stat().st_size
            if self._files_left <= 0 or size > min(_SMALL_BYTES, self._bytes_left):
                return False
            shutil.copy2(path, self._in_seed(path))
        except OSError:
            self._in_seed(path).unlink(missing_ok=True)
            return False
        self._files_left -= 1
        self._bytes_left -= size
        return True

    def _link_target(self, link: Path) -> Path:
        """Where a stand-in's copy of this link should lead.

        A relative link that leaves the folder would lead nowhere from a stand-in at another path.
        """
        target = Path(os.path.normpath(link.parent / link.readlink()))
        return link.readlink() if target.is_relative_to(self._folder) else target

    def _is_small(self, folder: Path) -> bool:
        files_left, bytes_left = min(_SMALL_FILES, self._files_left), min(_SMALL_BYTES, self._bytes_left)
        waiting = [folder]
        while waiting:
            for path in _entries(waiting.pop()):
                if path in self._hidden or path in self._covered:
                    continue
                files_left -= 1
                if os.path.isdir(path) and not os.path.islink(path):
                    waiting.append(path)
                else:
                    bytes_left -= _size(path)
                if files_left < 0 or bytes_left < 0:
                    return False
        return True

    def _may_open(self, folder: Path, room: int) -> bool:
        return len(folder.relative_to(self._folder).parts) <= _DEPTH and len(_entries(folder)) <= room

    def _in_seed(self, path: Path) -> Path:
        return self._seed / path.relative_to(self._folder)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0
