"""What `setup` made in a checkout: kept apart from the maker's work, and put back as it was after each sync.

The record is on disk, so that after a kill the maker's edits can still be told from these files.
"""

import filecmp
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from gate.checkout.carrying import DEPENDENCIES
from gate.filekinds import is_dependency_file, is_litter
from gate.files import copy, inside, is_direct, remove

THIRD_PARTY = (*DEPENDENCIES, "vendor", ".tox", ".nox", ".pixi", ".m2")
_TOO_LARGE_TO_COPY = (*THIRD_PARTY, "target", ".gradle")

Differences = Callable[[], tuple[set[str], set[str]]]  # the untracked paths, and the tracked ones that differ


class Products:
    def __init__(self, tree: Path, slot: Path) -> None:
        self._tree, self._copies, self._record = tree, slot / "products", slot / "products.json"
        self._before = slot / "before-setup.json"
        stored = json.loads(self._record.read_text()) if self._record.exists() else {}
        self.in_place: list[str] = stored.get("in_place", [])  # dependencies, which survive a sync where they are
        self.copied: list[str] = stored.get("copied", [])  # anything else that it created
        self.edited: list[str] = stored.get("edited", [])  # tracked files that it changed

    def begin(self, differences: Differences, fresh: bool, keeps_dependencies: bool = False) -> None:
        """Clears away the last run's products, and notes what is there before setup runs again.

        `fresh` says that the tree was just synced. With `keeps_dependencies`, the large folders stay, which makes a
        new build quick.
        """
        kept = self.in_place if keeps_dependencies else []
        earlier = (kept, []) if fresh else ([*kept, *self.copied], self.edited)
        for path in () if fresh else self.copied:
            self._take_out(path)
        for path in set(self.in_place).difference(kept):
            if is_direct(self._tree, os.path.dirname(path)):
                remove(self._tree / path)
        remove(self._copies)
        self._keep(kept, ())
        before = [sorted(now.difference(ours)) for now, ours in zip(differences(), earlier, strict=True)]
        self._before.write_text(json.dumps(before))

    def finish(self, differences: Differences) -> None:
        """Records as products whatever has appeared or changed since `begin`."""
        if self._before.exists():
            before = json.loads(self._before.read_text())
            self._keep(*(now.difference(then) for now, then in zip(differences(), before, strict=True)))
            self._before.unlink()

    def _keep(self, created: Iterable[str], edited: Iterable[str]) -> None:
        created = sorted(created)
        self.in_place = [path for path in created if os.path.basename(path) in _TOO_LARGE_TO_COPY]
        self.copied = [path for path in created if path not in self.in_place]
        self.edited = [path for path in edited if is_direct(self._tree, path) and (self._tree / path).is_file()]
        for path in (*self.copied, *self.edited):
            copy(self._tree / path, self._copies / path, follow=False)
        self._record.write_text(json.dumps({"in_place": self.in_place, "copied": self.copied, "edited": self.edited}))

    def restore(self) -> None:
        """Puts the products back into a freshly synced tree, without what any check did to them."""
        for path in self.copied:
            self._fill(path)
        for path in self.edited:
            if is_direct(self._tree, path) and (self._tree / path).is_file():
                copy(self._copies / path, self._tree / path)

    def _fill(self, path: str) -> None:
        source, target = self._copies / path, self._tree / path
        if not is_direct(self._tree, os.path.dirname(path)) or any(parent.is_file() for parent in target.parents):
            return
        if not os.path.lexists(target):
            copy(source, target, follow=False)
        elif source.is_dir() and target.is_dir() and not source.is_symlink():  # the commit has files there too
            for name in os.listdir(source):
                self._fill(f"{path}/{name}")

    def _take_out(self, path: str) -> None:
        """Removes a product from a tree that is in use. A file that the maker put into its folder stays."""
        source, target = self._copies / path, self._tree / path
        if not is_direct(self._tree, os.path.dirname(path)):
            return
        is_folder = source.is_dir() and not source.is_symlink()
        for name in os.listdir(source) if is_folder else ():
            self._take_out(f"{path}/{name}")
        with suppress(OSError):
            target.rmdir() if is_folder else target.unlink()

    def made(self, path: str) -> bool:
        """Whether setup made this file. One that the maker put into a folder of setup's is the maker's."""
        return inside(path, self.in_place) or (inside(path, self.copied) and os.path.lexists(self._copies / path))

    def are_only_dependencies(self) -> bool:
        """Whether setup installed other people's packages, and built nothing from this repository."""
        folders = [self._tree / path for path in self.in_place]
        is_all = all(map(is_litter, self.copied)) and all(map(is_dependency_file, self.edited))
        return is_all and bool(folders) and all(f.name in THIRD_PARTY and not _has_local_build(f) for f in folders)

    def still_as_edited(self, path: str) -> bool:
        file = self._tree / path
        return path in self.edited and file.is_file() and filecmp.cmp(file, self._copies / path, shallow=False)


def _has_local_build(virtualenv: Path) -> bool:
    """Whether a package was copied or compiled into it from a folder. A plain editable install only points there."""
    for origin in virtualenv.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        if (
            origin.is_file()
            and b'"dir_info"' in origin.read_bytes()
            and (record := origin.with_name("RECORD")).is_file()
        ):
            files = (line.partition(",")[0] for line in record.read_text(errors="replace").splitlines())
            if any(file.endswith((".py", ".so")) and "editable" not in file and ".." not in file for file in files):
                return True
    return False
