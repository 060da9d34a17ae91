"""Decides by running a check again whether it is green, flaky or red.

    On the base   Now     Rule
    red           green   it must pass three times running, on whichever commit is judged
    green         red     it runs twice more: two passes make it flaky, and anything else is red
    red           red     red, unless the run tolerates what the base fails

"It" is a test where the runner names tests, and otherwise the whole check, which then goes by the check's own id.
"""

from dataclasses import dataclass, field

from gate.judging.attempts import Attempts
from gate.judging.causes import without_numbers
from gate.judging.runner import CommandResult
from gate.plan import Check
from gate.rules.flakes import RUNS_AFTER_RED, Expectations

_FLAKY_ROUNDS = 3  # each rerun of a whole suite may trip over another flaky test


@dataclass
class CheckStanding:
    """How a check stands after its reruns."""

    whole: CommandResult  # the run of the whole check that the counts come from
    failure: CommandResult | None = None  # the run that makes it red
    red: set[str] = field(default_factory=set)
    flaky: set[str] = field(default_factory=set)
    inherited: set[str] = field(default_factory=set)  # what failed and is tolerated
    runs: int = 1
    needed: int = 1
    repeats: list[CommandResult] = field(default_factory=list)  # later whole runs, in which a test could vanish too


def failures(check: Check, result: CommandResult) -> set[str]:
    """The ids of what failed in a run."""
    if not result.why:
        return set()
    return set(result.failing) if result.failing and check.expect == 0 else {check.id}


class Reruns:
    def __init__(self, attempts: Attempts, expected: Expectations) -> None:
        self._attempts, self._check, self._expected = attempts, attempts.check, expected

    async def settle(self) -> CheckStanding:
        standing = CheckStanding(await self._attempts.counted(is_failure=self._may_have_collided))
        if self._cannot_be_flaky(standing.whole):
            self._make_red(standing, standing.whole)
        elif self._new_failures(standing.whole):
            await self._try_as_flaky(standing)
        if standing.failure is None:
            standing.inherited = failures(self._check, standing.whole)
            await self._require_straight_passes(standing)
        excuses_tests = standing.failure is None and standing.whole.why and self._check.id not in standing.inherited
        if excuses_tests and not standing.whole.only_tests_failed:  # a later module or a linter failed, or never ran
            if self._check.id in self._expected.tolerated:
                standing.inherited.add(self._check.id)
            else:
                standing.failure, standing.red = standing.whole, {self._check.id}
        return standing

    def _new_failures(self, result: CommandResult) -> set[str]:
        """What failed and is not tolerated. A check that names no test must at least fail as it did on the base."""
        failed = failures(self._check, result)
        fails_otherwise = self._check.id in failed and result.code != self._expected.exit_code_on_base
        return failed if fails_otherwise else failed - self._expected.tolerated

    def _cannot_be_flaky(self, result: CommandResult) -> bool:
        """Whether something failed that has to pass every time."""
        return not all(self._expected.may_flake(name) for name in self._new_failures(result))

    def _may_have_collided(self, result: CommandResult) -> bool:
        """Whether the run would count against the commit. A test may skip itself when its port is taken."""
        ran = {*result.inventory.passed, *result.inventory.failed} if result.inventory else set()
        return self._cannot_be_flaky(result) or not self._expected.passed_on_base <= ran

    def _make_red(self, standing: CheckStanding, failure: CommandResult) -> None:
        standing.failure, standing.red = failure, self._new_failures(failure)

    async def _try_as_flaky(self, standing: CheckStanding) -> None:
        """Calls what failed flaky if it now passes twice: by itself, which is quick, and then in the whole check.

        A test that always fails after some other test would pass by itself, and is not flaky.
        """
        for _ in range(_FLAKY_ROUNDS):
            failed = self._new_failures(standing.whole)
            again = await self._attempts.run(_choose(failed, standing.whole), alone=True)
            if self._still_fails(failed, again) and not _fails_alike(failed, standing.whole, again):
                again = await self._attempts.run(alone=True)  # it may only have missed a test that it depends on
            if self._still_fails(failed, again):
                self._make_red(standing, again)
                return
            standing.whole = await self._attempts.run(alone=True)
            if self._still_fails(failed, standing.whole) or self._cannot_be_flaky(standing.whole):
                break
            standing.flaky |= failed
            if not self._new_failures(standing.whole):
                return
        self._make_red(standing, standing.whole)

    def _still_fails(self, ids: set[str], result: CommandResult) -> bool:
        """Whether any of these failed in the run. If it crashed and names no test, any failure counts."""
        failed = self._new_failures(result)
        return bool(failed if self._check.id in ids or result.inventory is None else ids & failed)

    async def _require_straight_passes(self, standing: CheckStanding) -> None:
        turned_green = set(self._expected.suspects) - standing.inherited
        if standing.inherited:
            turned_green.discard(self._check.id)
        standing.needed = max(self._check.repeat, RUNS_AFTER_RED if turned_green else 1)
        chosen = _choose(turned_green, standing.whole)
        while standing.runs < standing.needed and standing.failure is None:
            if not chosen or standing.runs < self._check.repeat:
                await self._repeat_whole(standing)
            elif not await self._repeat_chosen(standing, chosen):
                chosen = set()

    async def _repeat_whole(self, standing: CheckStanding) -> None:
        def is_failure(result: CommandResult) -> bool:
            return self._cannot_be_flaky(result) or bool(self._new_failures(result) & standing.flaky)

        result = await self._attempts.counted(is_failure=lambda ran: is_failure(ran) or self._may_have_collided(ran))
        standing.runs += 1
        standing.inherited |= failures(self._check, result) & self._expected.tolerated
        if is_failure(result):
            self._make_red(standing, result)
        elif flaked := self._new_failures(result):
            standing.flaky |= flaked
            standing.runs -= 1  # that run may have stopped early, so it is not one of the straight passes
        else:
            standing.repeats.append(result)

    async def _repeat_chosen(self, standing: CheckStanding, chosen: set[str]) -> bool:
        """Runs just these tests once more. Returns false if they never pass without the rest of the suite."""

        def is_failure(result: CommandResult) -> bool:
            passed = set(result.inventory.passed) if result.inventory else set()
            tolerated = failures(self._check, result) & self._expected.tolerated
            return not chosen <= passed | tolerated

        result = await self._attempts.counted(chosen, is_failure)
        if is_failure(result):
            if is_failure(await self._attempts.counted(chosen, is_failure)):
                return False
            self._make_red(standing, result)
        standing.runs += 1
        standing.inherited |= failures(self._check, result) & chosen & self._expected.tolerated
        return True


def _fails_alike(ids: set[str], whole: CommandResult, alone: CommandResult) -> bool:
    """Whether one of these fails by itself for the reason that it gave in the whole check."""
    if whole.inventory is None or alone.inventory is None or len(alone.inventory.tests) >= len(whole.inventory.tests):
        return True
    before, now = whole.inventory.reasons, alone.inventory.reasons
    failing_again = ids.intersection(alone.failing)
    return any(without_numbers(before.get(test, "")) == without_numbers(now.get(test, "")) for test in failing_again)


def _choose(ids: set[str], whole: CommandResult) -> set[str]:
    """These tests, or none if only a run of the whole check can tell, as for a file that did not load."""
    named = whole.inventory.tests.keys() if whole.inventory else set()
    return ids if ids <= named else set()
