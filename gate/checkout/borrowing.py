"""Gives one checkout the carried files: as overlays where the sandbox has them, and otherwise as copies."""

import os
from pathlib import Path

from gate.checkout.place import Place
from gate.checkout.relocating import PLUG_N_PLAY_MAPS, move_package_map, moved, relocate
from gate.files import copy, has_room, is_direct, remove
from gate.records import digest


class Borrowed:
    def __init__(self, place: Place) -> None:
        self._place, self._shared = place, place.shared
        self.carried = place.shared.carried
        self.folders: set[str] = set()  # in the tree, and the checkout's own: copied, or made by an install
        self.virtualenvs: dict[Path, Path] = {}  # outside the repository, each with the checkout's copy of it

    @property
    def moves(self) -> dict[Path, Path]:
        """Maps each of the user's paths to where commands find it. Empty if the sandbox can mount it in place."""
        if self._shared.sandbox.mounts:
            return {}
        return {self._shared.repo.root: self._place.path} | self.virtualenvs

    def as_seen(self, users_path: Path) -> Path:
        return Path(moved(str(users_path), self.moves))

    def overlaid(self) -> dict[str, Path]:
        """Maps each carried folder of which the checkout has no copy to the user's own folder."""
        uncopied = (path for path in self.carried.folders if path not in self.folders)
        return {path: (self._shared.repo.root / path).resolve() for path in uncopied}

    def copy_in(self) -> None:
        """Copies into the checkout what the sandbox cannot show as an overlay."""
        for virtualenv in self._shared.editable_virtualenvs:
            self.copy_virtualenv(virtualenv)
        for path in self.carried.files:
            if self._is_free(path):
                copy(self._shared.repo.root / path, self._place.path / path)
                if self.moves and os.path.basename(path) in PLUG_N_PLAY_MAPS:
                    move_package_map(self._place.path / path, self._shared.repo.root / path, self._shared.repo.root)
        if not self._shared.sandbox.overlays:
            for path in filter(self._is_free, self.carried.folders):
                self.copy_folder(path)

    def copy_folder(self, path: str) -> None:
        """Gives the checkout its own copy of a carried folder."""
        place, users = self._place, self._shared.repo.root / path
        if not is_direct(place.path, os.path.dirname(path)) or not has_room(place.path, path):
            return
        copy(users, place.path / path)
        self.folders.add(path)
        behind_a_link = {users.resolve(): place.cwd / path} if users.is_symlink() else {}
        if moves := self.moves | behind_a_link:
            relocate(place.path / path, moves)

    def copy_virtualenv(self, virtualenv: Path) -> None:
        if virtualenv in self.virtualenvs:
            return
        own = self._place.slot / "virtualenvs" / digest(virtualenv)[:8]
        copy(virtualenv, own)
        self.virtualenvs[virtualenv] = own
        if self.moves:
            relocate(own, self.moves)

    def drop_copies(self) -> None:
        """Removes the copied folders and virtualenvs, with whatever was installed into them."""
        for path in self.folders:
            if is_direct(self._place.path, os.path.dirname(path)):
                remove(self._place.path / path)
        remove(self._place.slot / "virtualenvs")
        self.folders, self.virtualenvs = set(), {}

    def take_back(self) -> None:
        """Goes back to carrying only what the run does, after a trial with more."""
        self.folders -= set(self.carried.folders) - set(self._shared.carried.folders)
        self.carried = self._shared.carried

    def _is_free(self, path: str) -> bool:
        """Whether a copy may go to this path: no link leads there, and nothing is there yet."""
        tree = self._place.path
        return is_direct(tree, path) and not os.path.lexists(tree / path) and has_room(tree, path)
