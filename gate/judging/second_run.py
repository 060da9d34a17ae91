"""The second run of the checks, on the base's test files alone."""

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.inventory.comparison import base_tests_problems
from gate.inventory.model import Inventory, Problem
from gate.judging.attempts import Attempts
from gate.judging.originals import undo
from gate.judging.repeating import repeated
from gate.judging.reruns import failures
from gate.judging.rewrites import Rewrites
from gate.judging.runner import CommandResult
from gate.oracle.model import OracleDiff
from gate.plan import Check
from gate.records import CheckResult
from gate.rules.flakes import expectations
from gate.rules.state import State


async def with_base_tests_alone(
    checkout: Checkout, state: State, commit: str, oracle: OracleDiff, may_skip: bool, results: list[CheckResult]
) -> list[CheckResult]:
    """Runs the checks again without what the commit added to the tests, and adds any problem to their results.

    A new test file can patch the code under test, so the base's tests must pass without it.
    """
    checks, baseline = state.plan.runnable, state.on_base.inventories or {}
    extended = oracle.extended + oracle.extended_inline
    flaky = {result.id: list(result.flaky) for result in results}

    async def faults(judged: list[Check], undone: tuple[str, ...]) -> dict[str, dict[str, object]]:
        found: dict[str, dict[str, object]] = {}
        if not judged or not undone:
            return found
        tree = await run_sync(undo, checkout.shared.repo, state.base, commit, undone, oracle.inline)
        await checkout.load(commit, tree)
        rewrites = Rewrites(checkout)
        for check in checks[: checks.index(judged[-1]) + 1]:  # an earlier check may build what a later one needs
            if check not in judged:
                await Attempts(checkout, check).run()
                continue
            ran, problems = await _run_alone(checkout, state, check, bool(extended), may_skip, flaky[check.id])
            if problems := problems + await run_sync(rewrites.of_old_tests, state):
                log = {"log": ran.log, "log_path": str(checkout.shared.folder.logs / ran.log)}
                found[check.id] = {"problems_alone": tuple(problems), "excerpt": ran.excerpt, **log}
        return found

    # With no inventory, a build may list a new file, or a new file may need lines added to a helper. Either will do.
    others = await faults([check for check in checks if check.id not in baseline], extended)
    if others and oracle.added:
        others = await faults([check for check in checks if check.id in others], oracle.added + extended)
    inventoried = [c for c in checks if c.id in baseline and (baseline[c.id].tests or baseline[c.id].uncollected)]
    updates = others | await faults(inventoried, oracle.added + extended)
    return [r.model_copy(update={"flaky": tuple(flaky[r.id]), **updates.get(r.id, {})}) for r in results]


async def _run_alone(
    checkout: Checkout, state: State, check: Check, extended: bool, may_skip: bool, flaky: list[str]
) -> tuple[CommandResult, list[Problem]]:
    """One check on the base's test files alone. What fails and then passes twice is added to `flaky`."""
    expected, base = expectations(state, check, checkout.tree or ""), (state.on_base.inventories or {}).get(check.id)
    attempts = Attempts(checkout, check)

    def problems_of(ran: CommandResult) -> list[Problem]:
        tolerated = failures(check, ran) & expected.tolerated
        if check.id in tolerated and ran.inventory is None:
            return []
        return [p for p in _problems_alone(base, check, ran, extended, may_skip) if p.test not in tolerated]

    first = await attempts.counted(is_failure=lambda ran: bool(problems_of(ran)))
    problems = problems_of(first)
    failed = {problem.test for problem in problems if problem.kind == "failing"}
    if not failed or not all(map(expected.may_flake, failed)):
        return first, problems
    async with attempts.quiet():
        again = await repeated(attempts.run, lambda ran: not problems_of(ran))
    if not (problems := problems_of(again)):
        flaky += sorted(failed.difference(flaky))
    return again, problems


def _problems_alone(
    base: Inventory | None, check: Check, ran: CommandResult, extended: bool, may_skip: bool
) -> list[Problem]:
    found = base_tests_problems(base, ran.inventory, may_skip) if base else []
    problems = [problem for problem in found if problem.kind != "failing" or check.expect == 0]
    # The inventory may cover only part of a check, as in `pytest && node --test`. The rest goes by the exit code.
    fell_short = ran.code != check.expect if base else ran.why  # an inventory says more than "7 passed" does
    unexplained = fell_short and not ran.failing and not ran.short_of_coverage
    return problems or ([Problem(kind="failing", test=check.id)] if extended and unexplained else [])
