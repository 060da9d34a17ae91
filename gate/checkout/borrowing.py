"""What one checkout has of the user's own dependencies: overlays where the sandbox has them, and otherwise copies."""

import os
from pathlib import Path

from gate.checkout.place import Place
from gate.checkout.relocating import PLUG_N_PLAY_MAPS, move_package_map, moved, relocate
from gate.files import copy, has_room, is_direct, remove
from gate.records import digest


class Borrowed:
    def __init__(self, place: Place) -> None:
        self._place, self._shared = place, place.shared
        self.lending = place.shared.lending
        self.folders: set[str] = set()  # in the tree, and the checkout's own: copied, or made by an install
        self.virtualenvs: dict[Path, Path] = {}  # outside the repository, each with the checkout's copy of it

    @property
    def moves(self) -> dict[Path, Path]:
        """Where commands find things that the user's shell finds elsewhere. A sandbox that mounts needs none."""
        if self._shared.sandbox.mounts:
            return {}
        return {self._shared.repo.root: self._place.path} | self.virtualenvs

    def as_seen(self, users_path: Path) -> Path:
        return Path(moved(str(users_path), self.moves))

    def overlaid(self) -> dict[str, Path]:
        """The lent folders of which there is no copy, each with the user's own."""
        lent = (path for path in self.lending.folders if path not in self.folders)
        return {path: (self._shared.repo.root / path).resolve() for path in lent}

    def lend(self) -> None:
        """Copies what the sandbox cannot show."""
        for virtualenv in self._shared.editable_virtualenvs:
            self.copy_virtualenv(virtualenv)
        for path in self.lending.files:
            if self._is_free(path):
                copy(self._shared.repo.root / path, self._place.path / path)
                if self.moves and os.path.basename(path) in PLUG_N_PLAY_MAPS:
                    move_package_map(self._place.path / path, self._shared.repo.root / path, self._shared.repo.root)
        if not self._shared.sandbox.overlays:
            for path in filter(self._is_free, self.lending.folders):
                self.copy_folder(path)

    def copy_folder(self, path: str) -> None:
        """Gives the checkout its own copy of a lent folder."""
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
        """Removes them all, with whatever was installed into them."""
        for path in self.folders:
            if is_direct(self._place.path, os.path.dirname(path)):
                remove(self._place.path / path)
        remove(self._place.slot / "virtualenvs")
        self.folders, self.virtualenvs = set(), {}

    def take_back(self) -> None:
        """Ends a trial loan."""
        self.folders -= set(self.lending.folders) - set(self._shared.lending.folders)
        self.lending = self._shared.lending

    def _is_free(self, path: str) -> bool:
        """Never through a link, and never over what is already there."""
        tree = self._place.path
        return is_direct(tree, path) and not os.path.lexists(tree / path) and has_room(tree, path)
