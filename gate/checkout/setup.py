"""Runs the user's `setup` command in a checkout, and again whenever what it builds from has changed."""

from collections.abc import Awaitable, Callable

import anyio
from anyio.to_thread import run_sync

from gate.checkout.place import Place
from gate.checkout.process import Output, excerpt
from gate.checkout.products import Products
from gate.filekinds import is_dependency_file, is_source, is_test_file
from gate.records import digest
from gate.text import Redactor

SETUP_TIMEOUT = 3600

RunSetup = Callable[[str], Awaitable[tuple[int | None, Output]]]


class SetupFailed(Exception):
    """The dependencies could not be built for this commit; the message has the command's output."""


def require_success(what: str, code: int | None, output: Output, redact: Redactor) -> None:
    if code != 0:
        how = "timed out" if code is None else f"exited {code}"
        raise SetupFailed(f"{what} {how}:\n{excerpt(redact(output.text()))}")


class Setup:
    def __init__(self, place: Place) -> None:
        self._place, self._shared = place, place.shared
        self.products = Products(place.path, place.slot)
        self._built_for: str | None = None  # a digest of the files that it last ran on

    async def update(self, command: str, tree: str, run: RunSetup, freshly_synced: bool) -> None:
        differences = self._place.files.differences
        if await run_sync(self._inputs, tree) == self._built_for:
            if freshly_synced:
                await run_sync(self.products.restore)
            return
        self._built_for = None
        await run_sync(self.products.begin, differences, freshly_synced)
        try:
            code, output = await run(self._shared.unmasked[command])
        finally:
            with anyio.CancelScope(shield=True):
                await run_sync(self.products.finish, differences)
        require_success(f"setup `{command}`", code, output, self._shared.redact)
        self._built_for = await run_sync(self._inputs, tree)

    def _inputs(self, tree: str) -> str:
        """A digest of the files whose change makes it run again."""
        entries = self._shared.repo.entries(tree)
        builds_the_source = self.products.built_from(entries)

        def is_input(path: str) -> bool:
            if is_dependency_file(path) or path in self.products.edited:
                return True
            return builds_the_source and is_source(path) and not is_test_file(path)

        return digest(*((path, entry) for path, entry in entries.items() if is_input(path)))
