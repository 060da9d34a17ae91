"""Runs the checks again on the new source with the base's tests, when the commit has changed or added to those."""

from collections.abc import Sequence
from dataclasses import replace

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.checkout.setup import SetupFailed
from gate.inventory.comparison import base_tests_problems
from gate.inventory.model import Problem
from gate.judging.attempts import Attempts
from gate.judging.blame import OriginalRun, with_originals
from gate.judging.originals import source_alone, undo
from gate.judging.reruns import Reruns, failures
from gate.judging.rewrites import Rewrites
from gate.oracle.model import OracleDiff
from gate.plan import Check
from gate.records import CheckResult
from gate.rules.flakes import expectations
from gate.rules.state import State


async def without_additions(
    checkout: Checkout, state: State, oracle: OracleDiff, may_skip: bool, results: list[CheckResult]
) -> list[CheckResult]:
    """The results, with any problem that shows once the commit's additions to the tests are taken out.

    A new test file can patch the code under test, so the base's tests must pass without it.
    """
    checks, baseline = state.plan.runnable, state.on_base.inventories or {}
    extended = oracle.extended + oracle.extended_inline
    latest = {result.id: result for result in results}

    async def run_without(undone: tuple[str, ...], judged: list[Check]) -> None:
        if not judged or not undone:
            return
        tree = await run_sync(undo, checkout.shared.repo, state.base, checkout.commit, undone, oracle.inline)
        await checkout.load(checkout.commit, tree)
        rewrites = Rewrites(checkout)
        for check in checks[: checks.index(judged[-1]) + 1]:
            if check in judged:
                latest[check.id] = await run(check, results[checks.index(check)], rewrites)
            else:  # it may build what a later one needs
                await Attempts(checkout, check).run()

    async def run(check: Check, result: CheckResult, rewrites: Rewrites) -> CheckResult:
        expected = replace(expectations(state, check, checkout.tree or ""), suspects=frozenset())  # one pass will do
        base = baseline.get(check.id)
        standing = await Reruns(Attempts(checkout, check.model_copy(update={"repeat": 1})), expected).settle()
        ran, tolerated = standing.whole, failures(check, standing.whole) & expected.tolerated
        found = base_tests_problems(base, ran.inventory, may_skip) if base else []
        found = [problem for problem in found if problem.kind != "failing" or check.expect == 0]
        # The inventory may cover only part of a check, as in `pytest && node --test`. The rest goes by the exit code.
        fell_short = ran.code != check.expect if base else ran.why  # an inventory says more than "7 passed" does
        if extended and fell_short and not (found or ran.failing or ran.short_of_coverage):
            found = [Problem(kind="failing", test=check.id)]
        found = [p for p in found if p.test not in tolerated and (ran.inventory or check.id not in tolerated)]
        found += await run_sync(rewrites.of_old_tests, state)
        shown = {"excerpt": ran.excerpt, "log": ran.log, "log_path": str(checkout.shared.folder.logs / ran.log)}
        result = result.model_copy(update={"flaky": tuple(sorted({*result.flaky, *standing.flaky}))})
        return result.model_copy(update={"problems_alone": tuple(found), **shown}) if found else result

    # With no inventory, a build may list a new file, or a new file may need lines added to a helper. Either will do.
    await run_without(extended, [check for check in checks if check.id not in baseline])
    again = [check for check in checks if oracle.added and latest[check.id].problems_alone]
    inventoried = [c for c in checks if c.id in baseline and (baseline[c.id].tests or baseline[c.id].uncollected)]
    await run_without(oracle.added + extended, [check for check in checks if check in again + inventoried])
    return list(latest.values())


async def try_originals(
    checkout: Checkout, state: State, oracle: OracleDiff, results: Sequence[CheckResult]
) -> OracleDiff:
    """The same diff, saying how each changed test's original fares, so that a person can judge it at a glance."""
    if all((change.path, change.digest) in state.approvals.changes for change in oracle.changes):
        return oracle
    tree = await run_sync(source_alone, checkout.shared.repo, state.base, checkout.commit, oracle)
    baseline, checks = state.on_base.inventories or {}, state.plan.runnable
    try:
        await checkout.load(checkout.commit, tree)
        # As on the base, so that the runner does not stop at the first failure.
        ran = [await Attempts(checkout, check, on_base=True).counted() for check in checks]
        outcomes = [(not each.why, each.inventory) for each in ran]
    except SetupFailed:  # the base's manifest or config does not fit the new code, which is no fault of the commit's
        outcomes = [(False, None) for _ in checks]
    runs = [
        OriginalRun(r.id, passed, inventory, baseline.get(r.id), (*r.problems, *r.problems_alone), r.inherited)
        for r, (passed, inventory) in zip(results, outcomes, strict=True)
    ]
    return with_originals(oracle, runs)
