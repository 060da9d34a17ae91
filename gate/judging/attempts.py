"""The one way in which the gate runs a command on a commit.

    async with checkouts.reserve("proofs") as checkout:
        result = await run_on(checkout, check, commit)

Work that runs several commands on the same files calls `checkout.load` once, and makes `Attempts` at each.
"""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, SetupFailed
from gate.filekinds import is_litter
from gate.files import remove
from gate.git.repo import join
from gate.judging.runner import CommandResult, run_once
from gate.plan import Check

SETUP_FAILED = "setup failed"


def has_failed(result: CommandResult) -> bool:
    return bool(result.why)


def proves_nothing(result: CommandResult) -> bool:
    """The `is_failure` of a run whose failure is held against nobody, and so need not be seen again alone."""
    return False


async def run_on(
    checkout: Checkout,
    check: Check,
    commit: str,
    tree: str | None = None,
    only: Collection[str] = (),
    after: Sequence[Check] = (),
    is_failure: Callable[[CommandResult], bool] = has_failed,
) -> CommandResult:
    """Loads the commit, or `tree` in its place, and runs the check there, or `only` those of its tests.

    `after` are earlier checks, which may build what this one needs. `is_failure` says which results are run again
    after a possible collision. If the dependencies or the build fail, the result's `why` is `SETUP_FAILED`.
    """
    try:
        attempts = await attempts_on(checkout, check, commit, tree, after)
    except SetupFailed as error:
        return CommandResult(None, SETUP_FAILED, str(error), log="", inventory=None)
    return await attempts.counted(only, is_failure)


async def attempts_on(
    checkout: Checkout, check: Check, commit: str, tree: str | None = None, after: Sequence[Check] = ()
) -> "Attempts":
    """Prepares what `run_on` would run, for work that repeats it. Raises `SetupFailed`."""
    await checkout.load(commit, tree)
    for earlier in after:
        await Attempts(checkout, earlier).run()
    return Attempts(checkout, check)


class Attempts:
    """Runs of one check in a loaded checkout: each on the same files, and if need be while nothing else runs."""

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
        """Like `run`. A failure beside another command may be a collision, so it is run again alone."""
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
    """Whether an attempt may keep what the one before made here, such as cargo's build, which takes minutes."""
    return is_litter(path) or (checkout.path / path / "CACHEDIR.TAG").exists()
