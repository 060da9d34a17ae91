"""What `setup` made in a checkout: kept apart from the maker's work, and put back as it was for each commit.

It is all on disk, so that edits recovered after a kill are told from it too.
"""

import filecmp
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from gate.checkout.lending import DEPENDENCIES
from gate.filekinds import is_litter, is_source
from gate.files import copy, inside, is_direct, remove

_TOO_LARGE_TO_COPY = (*DEPENDENCIES, "vendor", "target", ".tox", ".nox", ".pixi", ".gradle", ".m2")

Differences = Callable[[], tuple[set[str], set[str]]]  # the untracked paths, and the tracked ones that differ


class Products:
    def __init__(self, tree: Path, slot: Path) -> None:
        self._tree, self._copies, self._record = tree, slot / "products", slot / "products.json"
        self._before = slot / "before-setup.json"
        stored = json.loads(self._record.read_text()) if self._record.exists() else {}
        self.in_place: list[str] = stored.get("in_place", [])  # dependencies, which survive a sync where they are
        self.copied: list[str] = stored.get("copied", [])  # anything else that it created
        self.edited: list[str] = stored.get("edited", [])  # tracked files that it changed

    def begin(self, differences: Differences, fresh: bool) -> None:
        """Notes what is there before setup runs. In a workspace in use, the last setup's products are still its."""
        earlier = ([], []) if fresh else (self.copied, self.edited)
        self._discard()
        before = [sorted(now.difference(ours)) for now, ours in zip(differences(), earlier, strict=True)]
        self._before.write_text(json.dumps(before))

    def finish(self, differences: Differences) -> None:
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
        """Onto a freshly synced tree, so that no commit's build is ever another's."""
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

    def _discard(self) -> None:
        for path in self.in_place:
            if is_direct(self._tree, os.path.dirname(path)):
                remove(self._tree / path)
        remove(self._copies)
        self._keep((), ())

    def made(self, path: str) -> bool:
        """A file that the maker put into one of its folders is the maker's."""
        return inside(path, self.in_place) or (inside(path, self.copied) and os.path.lexists(self._copies / path))

    def built_from(self, tracked: Iterable[str]) -> bool:
        """Whether it seems to have built the project, as `npm ci` does: some product is named after a source file."""
        made = (os.path.relpath(file, self._copies) for file in self._copies.rglob("[!._]*.*"))
        stems = {_stem(path) for path in made if path not in self.edited and not is_litter(path)}
        return any(_stem(path) in stems and is_source(path) for path in tracked) if stems else False

    def still_as_edited(self, path: str) -> bool:
        file = self._tree / path
        return path in self.edited and file.is_file() and filecmp.cmp(file, self._copies / path, shallow=False)


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]
