"""The one way in which the gate runs a command on a commit.

async with checkouts.reserve("proofs") as checkout:
    result = await run_on(checkout, check, commit)
"""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.checkout.setup import SetupFailed
from gate.filekinds import is_litter
from gate.files import remove
from gate.git.command import join
from gate.judging.runner import CommandResult, run_once
from gate.plan import Check

SETUP_FAILED = "setup failed"
IsFailure = Callable[[CommandResult], bool]  # says which results are run again alone after a possible collision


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
    is_failure: IsFailure = has_failed,
) -> CommandResult:
    """Loads the commit, or `tree` in its place, and runs the check there, or `only` those of its tests.

    `after` are earlier checks, which may build what this one needs. If the dependencies or the build fail, the
    result's `why` is `SETUP_FAILED`.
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
        self.disturbed = False  # whether another command, an agent's or the gate's, ran during the latest attempt
        self._at_first: tuple[set[Path], set[str]] | None = None  # the extra files, and the edited ones

    async def run(self, only: Collection[str] = (), alone: bool = False) -> CommandResult:
        """One attempt, of the whole check or `only` those tests. With `alone`, no other command runs meanwhile."""
        await run_sync(self._undo_earlier_attempts)
        commands, self.disturbed = self.checkout.shared.quiet, False
        if alone:
            async with commands.hold():
                return await run_once(self.checkout, self.check, self._on_base, only)
        await commands.begin(self, self.check.id)
        others_were_running, begun = commands.commands_running > 1, commands.commands_begun
        try:
            return await run_once(self.checkout, self.check, self._on_base, only)
        finally:
            self.disturbed = others_were_running or commands.commands_begun > begun
            commands.end(self)

    async def counted(self, only: Collection[str] = (), is_failure: IsFailure = has_failed) -> CommandResult:
        """Like `run`. A failure beside another command may be a collision, so it is run again alone."""
        result = await self.run(only)
        return await self.run(only, alone=True) if self.disturbed and is_failure(result) else result

    def _undo_earlier_attempts(self) -> None:
        """What an attempt left could be why the next passes or fails. What an earlier check built must stay.

        So do caches, such as cargo's build, which takes minutes.
        """
        checkout = self.checkout
        untracked, edited = checkout.files.differences()
        extra = {checkout.path / path for path in untracked if not is_litter(path)} | set(checkout.tmp.iterdir())
        extra_at_first, edited_at_first = self._at_first = self._at_first or (extra, edited)
        for path in extra - extra_at_first:
            if not os.path.exists(path / "CACHEDIR.TAG"):
                remove(path)
        if edited := edited - edited_at_first:
            restore = ("checkout-index", "--force", "-z", "--stdin")
            checkout.shared.repo.in_tree(checkout.path, checkout.slot / "index", *restore, stdin=join(edited))
