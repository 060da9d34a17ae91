"""Gives a checkout its dependencies: borrowed from the user's checkout, or built by `setup`."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from gate.checkout.lending import retarget_links
from gate.checkout.place import Place
from gate.checkout.process import Output, excerpt
from gate.checkout.products import Products
from gate.filekinds import is_dependency_file, is_source, is_test_file
from gate.files import copy, has_room, inside, is_direct
from gate.records import digest

SETUP_TIMEOUT = 3600

RunSetup = Callable[[str], Awaitable[tuple[int | None, Output]]]


class SetupFailed(Exception):
    """The dependencies could not be built for this commit; the message has the command's output."""


class Dependencies:
    def __init__(self, place: Place) -> None:
        self._place, self._shared = place, place.shared
        self.lending = place.shared.lending
        self.products = Products(place.path, place.slot)
        self._copied: set[str] = set()  # lent folders of which the checkout has a copy
        self._built_for: str | None = None  # a digest of the files that `setup` last ran on
        self._provided = False
        self._freshly_synced = False
        self._lock = anyio.Lock()

    @property
    def kept(self) -> list[str]:
        """The folders that stay in place when the checkout moves to another commit."""
        return [*self._copied, *self.products.in_place]

    def holds(self, path: str) -> bool:
        """Whether this file was lent or built, and so is nobody's work."""
        return inside(path, self.lending.paths) or self.products.made(path)

    def note_sync(self) -> None:
        self._provided, self._freshly_synced = False, True

    def note_edits(self) -> None:
        self._provided = False  # a lock file may have changed

    def forget(self) -> None:
        """For when the checkout's folders have been removed."""
        self._copied, self._built_for = set(), None
        self.products = Products(self._place.path, self._place.slot)

    def take_back(self) -> None:
        self.lending = self._shared.lending
        self._copied &= set(self.lending.folders)

    def overlays(self, for_setup: bool) -> dict[str, Path]:
        """The folders whose changes are thrown away after each command: their place in the tree, and their source."""
        place = self._place
        if not self._shared.sandbox.overlays:
            return {}
        found = {path: (self._shared.repo.root / path).resolve() for path in self.lending.folders}
        if place.use == "gate" and not for_setup:  # so that one commit's code cannot doctor the next one's dependencies
            found |= {path: place.path / path for path in self.products.in_place if path != "target"}
        return {
            path: source
            for path, source in found.items()
            if source.is_dir() and is_direct(place.path, path) and has_room(place.path, path)
        }

    async def provide(self, tree: str, run: RunSetup) -> None:
        async with self._lock:
            if self._provided:
                return
            await run_sync(self._lend_copies)
            self._provided = True
            if self._shared.plan.setup:
                await self._set_up(self._shared.plan.setup, tree, run)

    def _lend_copies(self) -> None:
        root, tree = self._shared.repo.root, self._place.path
        for path in self.lending.files if self._shared.sandbox.overlays else self.lending.paths:
            if self._can_lend(path):
                copy(root / path, tree / path)
                if path in self.lending.folders:
                    self._copied.add(path)
                    if not self._shared.sandbox.confines:
                        retarget_links(tree / path, root, tree)

    def _can_lend(self, path: str) -> bool:
        """Never through a link, and never over what is already there."""
        tree = self._place.path
        return is_direct(tree, path) and not os.path.lexists(tree / path) and has_room(tree, path)

    async def _set_up(self, command: str, tree: str, run: RunSetup) -> None:
        differences = self._place.files.differences
        fresh, self._freshly_synced = self._freshly_synced, False
        if await run_sync(self._setup_inputs, tree) == self._built_for:
            if fresh:
                await run_sync(self.products.restore)
            return
        self._built_for = None
        await run_sync(self.products.begin, differences, fresh)
        try:
            code, output = await run(self._shared.unmasked[command])
        finally:
            with anyio.CancelScope(shield=True):
                await run_sync(self.products.finish, differences)
        self._require_success(f"setup `{command}`", code, output)
        self._built_for = await run_sync(self._setup_inputs, tree)

    def _setup_inputs(self, tree: str) -> str:
        """A digest of the files whose change makes `setup` run again."""
        entries = self._shared.repo.entries(tree)
        builds_the_source = self.products.built_from(entries)

        def is_input(path: str) -> bool:
            if is_dependency_file(path) or path in self.products.edited:
                return True
            return builds_the_source and is_source(path) and not is_test_file(path)

        return digest(*((path, entry) for path, entry in entries.items() if is_input(path)))

    def _require_success(self, what: str, code: int | None, output: Output) -> None:
        if code != 0:
            how = "timed out" if code is None else f"exited {code}"
            raise SetupFailed(f"{what} {how}:\n{excerpt(self._shared.redact(output.text()))}")
