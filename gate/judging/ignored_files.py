"""Finds out whether a red base only lacks files that git ignores, by lending them for a trial."""

from collections.abc import Sequence

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.errors import SupervisorError
from gate.judging import withheld
from gate.judging.runner import CommandResult, run_once
from gate.judging.withheld import Withheld, config_file
from gate.plan import Check
from gate.text import listed


async def require_no_ignored_help(checkout: Checkout, base: str, runs: dict[Check, CommandResult]) -> None:
    """Refuses to start if the checks need a file that git ignores, and names it.

    A base that is red only for want of an ignored file would send the maker after a fault that is not there.
    """
    shared = checkout.shared
    if not any(result.why and result.code is not None for result in runs.values()):
        return
    files = await run_sync(withheld.ignored_files, shared)
    if not (candidates := [file for file in files if not shared.denylist.covers(file.name)]):
        return  # secrets are never lent on a guess

    async def scores(files: Sequence[Withheld]) -> list[tuple[bool, int]]:
        checkout.lending = shared.lending.plus(shared.repo.root, [file.name for file in files])
        try:
            await checkout.sync(base)
            await checkout.provision()
            return [_score(await run_once(checkout, check)) for check in runs]
        finally:
            checkout.take_back()

    async def is_enough(files: list[Withheld]) -> bool:
        return await scores(files) >= best

    without, best = [_score(result) for result in runs.values()], await scores(candidates)
    if best <= without or await is_enough([]):  # the second try tells a flaky check from a needed file
        return
    needed = await withheld.narrow(candidates, is_enough)
    raise SupervisorError(
        f"The checks need files that git ignores, which a clean checkout lacks: {listed(f.name for f in needed)}. "
        f"Add this line to {config_file(shared.plan)}:\n\n    {withheld.config_lines(shared.plan, needed)[0]}"
    )


def _score(result: CommandResult) -> tuple[bool, int]:
    """Higher is better: whether the check passed, and then how many tests loaded and passed."""
    inventory = result.inventory
    if inventory is None:
        return not result.why, 0
    loaded = 0 if inventory.uncollected else len(inventory.tests)
    return not result.why, loaded + len(inventory.passed)
