"""Gives a checkout its dependencies.

A `setup` command builds them. With none they are carried from the user's checkout, and what a commit adds to them is
installed on top.
"""

from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from gate.checkout.borrowing import Borrowed
from gate.checkout.installing import Installed
from gate.checkout.place import Place
from gate.checkout.setup import RunSetup, Setup
from gate.files import has_room, inside, is_direct


class Dependencies:
    def __init__(self, place: Place) -> None:
        self._place, self._shared = place, place.shared
        self._lock = anyio.Lock()
        self._provided = False
        self._freshly_synced = False
        self.borrowed = Borrowed(place)
        self.forget()

    def forget(self) -> None:
        """Starts again, for when the checkout's folders have been removed."""
        self.borrowed.folders, self.borrowed.virtualenvs = set(), {}
        self.installed = Installed(self._place, self.borrowed)
        self._setup = Setup(self._place)
        self.products = self._setup.products

    @property
    def kept(self) -> list[str]:
        """The folders that stay in place when the checkout moves to another commit."""
        return [*self.borrowed.folders, *self.products.in_place]

    def holds(self, path: str) -> bool:
        """Whether this file was carried, installed or built, and so is nobody's work."""
        return inside(path, [*self.borrowed.carried.paths, *self.borrowed.folders]) or self.products.made(path)

    def note_sync(self) -> None:
        self._provided, self._freshly_synced = False, True

    def note_edits(self) -> None:
        self._provided = False  # a lock file may have changed

    def overlays(self, for_setup: bool) -> dict[str, Path]:
        """The folders whose changes are thrown away after each command: their place in the tree, and their source."""
        place = self._place
        if not self._shared.sandbox.overlays:
            return {}
        found = self.borrowed.overlaid()
        if place.use == "gate" and not for_setup:  # so that one commit's code cannot doctor the next one's dependencies
            found |= {path: place.path / path for path in self.kept if path != "target"}
        return {
            path: source
            for path, source in found.items()
            if source.is_dir() and is_direct(place.path, path) and has_room(place.path, path)
        }

    async def provide(self, tree: str, run: RunSetup) -> None:
        async with self._lock:
            is_due, setup = not self._provided, self._shared.plan.setup
            if is_due:
                await run_sync(self.borrowed.copy_in)
            fresh, self._freshly_synced, self._provided = self._freshly_synced, False, True
            if setup and is_due:
                await self._setup.update(setup, tree, run, fresh)
            elif not setup and (is_due or self._place.is_makers):
                await self.installed.update(tree, run, retry=is_due)
