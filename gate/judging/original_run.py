"""Runs the checks with the base's tests put back, so that a person can judge an oracle change at a glance."""

from collections.abc import Sequence

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, SetupFailed
from gate.judging.attempts import Attempts
from gate.judging.blame import OriginalRun, with_originals
from gate.judging.originals import source_alone
from gate.oracle.model import OracleDiff
from gate.records import CheckResult
from gate.rules.state import State


async def try_originals(
    checkout: Checkout, state: State, commit: str, oracle: OracleDiff, results: Sequence[CheckResult]
) -> OracleDiff:
    """The same diff, saying how each original fared, and which of the results' problems the changes account for."""
    if all((change.path, change.digest) in state.approvals.changes for change in oracle.changes):
        return oracle
    try:
        await checkout.load(commit, await run_sync(source_alone, checkout.shared.repo, state.base, commit, oracle))
        can_run = True
    except SetupFailed:  # the base's manifest or config does not fit the new code, which is no fault of the commit's
        can_run = False
    runs = []
    for check, result in zip(state.plan.runnable, results, strict=True):
        # As on the base, so that the runner does not stop at the first failure.
        ran = await Attempts(checkout, check, on_base=True).counted() if can_run else None
        run = OriginalRun(
            check=check.id,
            passed=ran is not None and not ran.why,
            inventory=ran.inventory if ran else None,
            base=(state.on_base.inventories or {}).get(check.id),
            problems=(*result.problems, *result.problems_alone),
            known_failures=result.inherited,
        )
        runs.append(run)
    return with_originals(oracle, runs)
