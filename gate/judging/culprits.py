"""Finds the commit that turned a suite red by running only the tests that failed, which is quick on a slow suite."""

from dataclasses import dataclass

from gate.checkout.checkouts import Checkouts, SetupFailed
from gate.events import Checked
from gate.judging.attempts import run_on
from gate.judging.runner import CommandResult
from gate.plan import Check
from gate.text import listed


@dataclass(frozen=True)
class Culprit:
    commit: str
    why: str


async def find_culprit(checkouts: Checkouts, red: Checked, green: str, commits: list[str]) -> Culprit | None:
    """The first of these commits on which the red tests fail. They lead from `green` to the red commit.

    None where that cannot be told cheaply: no test is named, the runner cannot choose tests, or the tests behave
    differently by themselves. Whole runs of the checks must then find it.
    """
    result = next((result for result in red.results if result.red and result.id not in result.red), None)
    if result is None:
        return None
    check = next(check for check in checkouts.plan.runnable if check.id == result.id)
    probe = _Probe(checkouts, check, set(result.red))
    try:
        failure = await probe.failure_on(commits[-1])
        if failure is None or _tests_run(failure) >= (result.tests or 0) or await probe.failure_on(green):
            return None
        first, last = 0, len(commits) - 1
        while first < last:
            middle = (first + last) // 2
            if found := await probe.failure_on(commits[middle]):
                last, failure = middle, found
            else:
                first = middle + 1
    except SetupFailed:
        return None
    broken = listed(probe.tests.intersection(failure.failing), 30)
    return Culprit(commits[last], f"Check `{check.cmd}` fails with this fix. Failing: {broken}\n{failure.excerpt}")


def _tests_run(result: CommandResult) -> int:
    return len(result.inventory.tests) if result.inventory else 0


@dataclass(frozen=True)
class _Probe:
    checkouts: Checkouts
    check: Check
    tests: set[str]

    async def failure_on(self, commit: str) -> CommandResult | None:
        async with self.checkouts.reserve("checks") as checkout:
            result = await run_on(checkout, self.check, commit, only=self.tests, is_failure=self._fails)
        return result if self._fails(result) else None

    def _fails(self, result: CommandResult) -> bool:
        return not self.tests.isdisjoint(result.failing)
