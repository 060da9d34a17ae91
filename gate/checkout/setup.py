"""Runs the user's `setup` command in a checkout, and again for each commit that it may build."""

from collections.abc import Awaitable, Callable

import anyio
from anyio.to_thread import run_sync

from gate.checkout.place import Place
from gate.checkout.process import Output, excerpt
from gate.checkout.products import Products
from gate.filekinds import is_dependency_file
from gate.records import digest
from gate.redaction import Redactor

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
        self._built: str | None = None  # the tree on which it last ran, if it succeeded
        self._manifests: str | None = None  # a digest of the dependency files when it last ran
        self._only_installs = False  # it was seen to make nothing but third-party dependencies
        self._can_reuse = False  # it was seen to succeed with those dependencies already in place

    async def update(self, command: str, tree: str, run: RunSetup, freshly_synced: bool) -> None:
        """Runs the command, unless what it made last time holds for this tree too. Raises `SetupFailed`."""
        manifests = await run_sync(self._digest_of_manifests, tree)
        if manifests != self._manifests:
            self._only_installs = self._can_reuse = False
        if tree == self._built or self._only_installs:
            if freshly_synced:
                await run_sync(self.products.restore)
            return
        reuses = manifests == self._manifests and bool(self.products.in_place)
        self._built, self._manifests = None, manifests
        code, output = await self._run(command, run, freshly_synced, keeps_dependencies=reuses)
        if reuses and code == 0:
            self._can_reuse = True
        elif reuses and not self._can_reuse:  # the command may refuse a folder that is already there
            code, output = await self._run(command, run, fresh=False, keeps_dependencies=False)
        require_success(f"setup `{command}`", code, output, self._shared.redact)
        self._built, self._only_installs = tree, await run_sync(self.products.are_only_dependencies)

    async def _run(
        self, command: str, run: RunSetup, fresh: bool, keeps_dependencies: bool
    ) -> tuple[int | None, Output]:
        differences = self._place.files.differences
        await run_sync(self.products.begin, differences, fresh, keeps_dependencies)
        try:
            return await run(self._shared.unmasked[command])
        finally:
            with anyio.CancelScope(shield=True):
                await run_sync(self.products.finish, differences)

    def _digest_of_manifests(self, tree: str) -> str:
        entries = self._shared.repo.entries(tree)
        return digest(*((path, entry) for path, entry in entries.items() if is_dependency_file(path)))
