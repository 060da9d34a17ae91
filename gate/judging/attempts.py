"""Runs one command as often as a judgment needs: always on the same files, and if need be while nothing else runs."""

from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.filekinds import is_litter
from gate.files import remove
from gate.git.repo import join
from gate.judging.runner import CommandResult, run_once
from gate.plan import Check


def has_failed(result: CommandResult) -> bool:
    return bool(result.why)


class Attempts:
    def __init__(self, checkout: Checkout, check: Check, on_base: bool = False) -> None:
        self.checkout, self.check, self._on_base = checkout, check, on_base
        self.disturbed = False  # whether another command ran during the latest attempt
        self.was_ever_disturbed = False
        self._is_quiet = False
        self._first_state: _Files | None = None

    async def run(self, only: Collection[str] = ()) -> CommandResult:
        """One attempt. What earlier ones left is undone first, or it could be why this one passes or fails."""
        if self._first_state is None:
            self._first_state = await run_sync(_Files.of, self.checkout)
        else:
            await run_sync(self._first_state.restore, self.checkout)
        async with self._watching():
            return await run_once(self.checkout, self.check, self._on_base, only)

    async def counted(
        self, only: Collection[str] = (), is_failure: Callable[[CommandResult], bool] = has_failed
    ) -> CommandResult:
        """An attempt that counts: one that fails beside another command is replaced by one that runs alone."""
        result = await self.run(only)
        if self.disturbed and is_failure(result):
            async with self.quiet():
                return await self.run(only)
        return result

    @asynccontextmanager
    async def quiet(self) -> AsyncIterator[None]:
        """Within this scope, attempts run while no other command does."""
        if self._is_quiet:
            yield
            return
        async with self.checkout.shared.quiet.hold():
            self._is_quiet = True
            try:
                yield
            finally:
                self._is_quiet = False

    @asynccontextmanager
    async def _watching(self) -> AsyncIterator[None]:
        """Notes whether another command ran meanwhile. With `check_jobs`, that may be one of the gate's own."""
        self.disturbed = False
        if self._is_quiet:
            yield
            return
        commands = self.checkout.shared.quiet
        await commands.begin(self, self.check.id)
        others_were_running, begun = commands.commands_running > 1, commands.commands_begun
        try:
            yield
        finally:
            self.disturbed = others_were_running or commands.commands_begun > begun
            self.was_ever_disturbed |= self.disturbed
            commands.end(self)


@dataclass(frozen=True)
class _Files:
    """How a checkout differs from its commit. An earlier check may have built what this one needs."""

    untracked: set[str]
    edited: set[str]
    temporary: set[str]

    @classmethod
    def of(cls, checkout: Checkout) -> "_Files":
        untracked, edited = checkout.files.differences()
        return cls(untracked, edited, {path.name for path in checkout.tmp.iterdir()})

    def restore(self, checkout: Checkout) -> None:
        now = self.of(checkout)
        for path in now.untracked - self.untracked:
            if not _is_cache(checkout, path):
                remove(checkout.path / path)
        for name in now.temporary - self.temporary:
            remove(checkout.tmp / name)
        if edited := now.edited - self.edited:
            checkout.shared.repo.in_tree(
                checkout.path, checkout.slot / "index", "checkout-index", "--force", "-z", "--stdin", stdin=join(edited)
            )


def _is_cache(checkout: Checkout, path: str) -> bool:
    """Cargo's build folder, for one, is tagged as a cache, and takes minutes to fill."""
    return is_litter(path) or (checkout.path / path / "CACHEDIR.TAG").exists()
