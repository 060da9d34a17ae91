"""Finds the config lines under which the gate passes what the user's own shell passes, by trying them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts, SetupFailed
from gate.judging import withheld
from gate.judging.runner import CommandResult, run_once
from gate.judging.withheld import Withheld
from gate.plan import Check

Passes = set[tuple[str, str]]  # a check's id, with the id of one of its tests or with its own


def passes(results: Mapping[Check, CommandResult]) -> Passes:
    found = {(check.id, check.id) for check, result in results.items() if not result.why}
    for check, result in results.items():
        found.update((check.id, test) for test in (result.inventory.passed if result.inventory else ()))
    return found


def _skips_tests(result: CommandResult) -> bool:
    return bool(result.inventory and result.inventory.skipped)


@dataclass(frozen=True)
class Explanation:
    needed: list[Withheld]
    mended: Passes  # what passes in the sandbox once those are given
    unsteady: Passes  # what passed there on a second try, with nothing given
    without_sandbox: Passes  # what else passes once the sandbox is off


class Differences:
    """`wanted` passes in the user's shell, and did not in the sandbox."""

    def __init__(self, checkouts: Checkouts, wanted: Passes) -> None:
        self._checkouts, self._plan, self._wanted = checkouts, checkouts.plan, wanted

    async def explain(self, output: str) -> Explanation:
        unsteady = await self._passes_with([])
        self._wanted -= unsteady
        candidates, mended = await self._what_helps(output) if self._wanted else ([], set())

        async def is_enough(given: list[Withheld]) -> bool:
            return await self._passes_with(given) >= mended

        needed = await withheld.narrow(candidates, is_enough) if mended else []
        self._wanted -= mended
        may_turn_off = self._wanted and self._checkouts.sandbox.confines and not self._plan.image
        without_sandbox = await self._passes_with(needed, sandbox="off") if may_turn_off else set()
        return Explanation(needed, mended, unsteady, without_sandbox)

    async def _what_helps(self, output: str) -> tuple[list[Withheld], Passes]:
        """Everything that may matter, and what it mends. Credentials that nothing names are tried only if need be."""
        checkouts, checkout = self._checkouts, self._checkouts.get("checks", "gate")
        candidates = withheld.variables(checkouts) + await run_sync(withheld.ignored_files, checkouts)
        candidates += withheld.read_only_folders(checkouts, output)
        in_code = await run_sync(withheld.paths_in_code, checkouts, self._plan.base)
        candidates += await withheld.hidden_paths(checkout, "\n".join([output, *self._plan.commands, in_code]))
        mended = await self._passes_with(candidates) if candidates else set()
        if mended == self._wanted:
            return candidates, mended
        private = await withheld.hidden_paths(checkout, "\n".join(map(str, checkouts.private)))
        more = list(dict.fromkeys(candidates + private))
        mended_by_more = await self._passes_with(more) if more != candidates else set()
        return (more, mended_by_more) if len(mended_by_more) > len(mended) else (candidates, mended)

    async def _passes_with(self, given: Sequence[Withheld], **settings: Any) -> Passes:
        """Which of the wanted pass under the very settings that would be printed."""
        plan = self._plan.amended(withheld.settings_with(self._plan, given) | settings)
        trial = await run_sync(Checkouts, plan, self._checkouts.repo, self._checkouts.folder)
        checkout, differing = trial.get("checks", "gate"), {check for check, _ in self._wanted}
        last = max(number for number, check in enumerate(plan.runnable) if check.id in differing)
        results = {}
        async with trial.reaping():
            await checkout.sync(plan.base)
            try:
                await checkout.provision()
            except SetupFailed:
                return set()
            for check in plan.runnable[: last + 1]:  # an earlier check may build what a later one needs
                results[check] = await run_once(checkout, check, only=self._tests_to_choose(check))
        passed = passes(results)
        # Some tests' ids differ from run to run. They passed if their whole check did, with no test skipped.
        whole = {check.id for check, ran in results.items() if not ran.why and not _skips_tests(ran)}
        return {name for name in self._wanted if name in passed or name[0] in whole}

    def _tests_to_choose(self, check: Check) -> list[str]:
        """The tests of this check to run. None, so that all run, if the check as a whole is to be seen to pass."""
        names = [name for check_id, name in self._wanted if check_id == check.id]
        return [] if check.id in names else names
