"""Judges a commit: every check on a clean checkout, the test inventory, and the oracle's diff."""

from collections.abc import Sequence
from functools import partial

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, Checkouts
from gate.checkout.setup import SetupFailed
from gate.events import Checked
from gate.git.repo import Repo
from gate.inventory.comparison import compare
from gate.inventory.model import Inventory, Problem
from gate.judging.attempts import SETUP_FAILED, Attempts, attempts_on
from gate.judging.causes import why_it_failed
from gate.judging.controls import product_source
from gate.judging.diagnosis import what_it_lacks
from gate.judging.originals import oracle_diff
from gate.judging.repeating import made_flaky
from gate.judging.reruns import CheckStanding, Reruns, failures
from gate.judging.rewrites import Rewrites
from gate.judging.runner import CommandResult
from gate.judging.second_run import try_originals, without_additions
from gate.judging.stale_builds import stale_builds
from gate.oracle import markers
from gate.plan import Check
from gate.records import CheckResult
from gate.rules.evidence import failure_further_back
from gate.rules.flakes import builders, expectations, newly_flaky
from gate.rules.repair import was_red_on_base
from gate.rules.state import State
from gate.text import listed

_GREEN_EXCERPT = 600
_MOST_GAINED = 500
_SECONDS_FOR_A_FLAKE = 180  # or as long as its check takes, if that is longer


async def check_commit(
    checkouts: Checkouts, state: State, commit: str, claim: str | None = None, cold: bool = True
) -> Checked:
    """Runs every check on the commit, and compares its tests with the base's.

    Only a `cold` run, with no cache or build output of an earlier one, can end a run or allow a delivery.
    """
    checks = state.plan.runnable
    stale: tuple[str, ...] = ()
    oracle = await run_sync(oracle_diff, checkouts.repo, state.plan, state.base, commit, state.on_base.inventories)
    may_skip = await run_sync(_source_may_skip, checkouts.repo, state, commit)
    tree = await run_sync(checkouts.repo.tree_of, commit)
    async with checkouts.reserve("checks", cold) as checkout:
        try:
            await checkout.load(commit)
            rewrites = Rewrites(checkout)
            results = [await run_check(checkout, state, check, may_skip) for check in checks]
            if all_pass(results):
                results[0] = await run_sync(rewrites.added_to, results[0], state)
                results = await without_additions(checkout, state, oracle, may_skip, results)
                results = [await _blame_flakes(checkout, state, *each) for each in zip(checks, results, strict=True)]
            if all_pass(results):
                oracle = await try_originals(checkout, state, oracle, results)
                stale = await stale_builds(checkout, state.base, commit, results) if cold else ()
        except SetupFailed as error:
            results = [CheckResult(id=c.id, ok=False, runs=0, why=SETUP_FAILED, excerpt=str(error)) for c in checks]
    return Checked(
        commit=commit, tree=tree, results=tuple(results), oracle=oracle, claim=claim, cold=cold, stale_builds=stale
    )


def all_pass(results: Sequence[CheckResult]) -> bool:
    """Whether there are checks, and none fails in a way that the base does not."""
    return bool(results) and all(result.ok or result.inherited for result in results)


async def run_check(checkout: Checkout, state: State, check: Check, may_skip: bool = True) -> CheckResult:
    """Runs the check as often as the gate needs, and compares its tests with the base's."""
    attempts, base = Attempts(checkout, check), (state.on_base.inventories or {}).get(check.id)
    if red := failure_further_back(state, checkout.commit, check):  # its failing tests alone are quick, and may do
        ran = await attempts.counted(red.red)
        if (result := result_of(checkout, check, CheckStanding(ran, ran, set(red.red)))).why == red.why:
            return result
    standing = await Reruns(attempts, expectations(state, check, checkout.tree or "")).settle()
    runs = [] if standing.failure else [standing.whole, *standing.repeats]
    found = dict.fromkeys(problem for ran in runs for problem in compare(base, ran.inventory, may_skip))
    result = result_of(checkout, check, standing, [problem for problem in found if _is_new(problem, check, standing)])
    result = result.model_copy(update={"gained": _gained(base, standing.whole.inventory or Inventory())})
    was_red = not state.on_base.stays_red and was_red_on_base(state, result)
    # A new kind of failure may be a fault of the environment that the base's own failure hid from preflight.
    if standing.failure and was_red and result.why != state.on_base.failures[check.id].why:
        return result.model_copy(update={"lacks": await what_it_lacks(checkout, check, standing.failure)})
    return result


async def _blame_flakes(checkout: Checkout, state: State, check: Check, result: CheckResult) -> CheckResult:
    """Makes the result red if a test that has started to be flaky is so only with the change."""
    if not (tests := newly_flaky(state, result)) or checkout.commit == state.base:
        return result
    seen, after = list[CommandResult](), builders(state, check)

    async def failing(attempts: Attempts, failed_runs: list[CommandResult]) -> set[str]:
        ran = await attempts.run(() if check.id in tests else tests, alone=True)
        named = failures(check, ran)
        if failed := tests if named and check.id in tests | named else tests & named:
            failed_runs.append(ran)
        return failed

    async with checkout.shared.reserve("base") as other:
        on_change = partial(failing, await attempts_on(checkout, check, checkout.commit, after=after), seen)
        on_base = partial(failing, await attempts_on(other, check, state.base, after=after), [])
        blamed = await made_flaky(tests, on_change, on_base, max(_SECONDS_FOR_A_FLAKE, result.seconds))
    if not blamed:
        return result
    red = result_of(checkout, check, CheckStanding(seen[-1], seen[-1], blamed, set(result.flaky) - blamed))
    why = f"{listed(sorted(blamed))} failed now and then with this change, and never on the base: {red.why}"
    return red.model_copy(update={"why": why, "flickering": red.red, "seconds": result.seconds})


def _gained(base: Inventory | None, now: Inventory) -> dict[str, str]:
    """The tests that the change added or turned green, each with its file if that is known."""
    gained = [test for test in now.passed if base is None or base.tests.get(test) != "passed"]
    return {test: now.files.get(test, "") for test in gained[:_MOST_GAINED]}


def _is_new(problem: Problem, check: Check, standing: CheckStanding) -> bool:
    """Whether a problem is more than what the reruns have settled: a failing test, or a fault that the base has too."""
    name = {"no-report": check.id, "uncollected": problem.test}.get(problem.kind)
    return problem.kind != "failing" and name not in standing.inherited


def result_of(
    checkout: Checkout, check: Check, standing: CheckStanding, problems: Sequence[Problem] = ()
) -> CheckResult:
    """A check's standing, as the journal records it."""
    shown, inventory = standing.failure or standing.whole, standing.whole.inventory
    failed = standing.red or standing.inherited
    ok = standing.failure is None and not standing.inherited
    why = "" if ok else why_it_failed(check, shown, failed)
    if standing.failure and standing.runs > 1:
        why += f" (on run {standing.runs} of {standing.needed})"
    return CheckResult(
        id=check.id,
        ok=ok,
        runs=standing.runs,
        exit_code=shown.code,
        why=why,
        excerpt=shown.excerpt if why or problems else shown.excerpt[-_GREEN_EXCERPT:],
        log=shown.log,
        seconds=round(standing.whole.seconds, 1),
        log_path=str(checkout.shared.folder.logs / shown.log),
        tests=len(inventory.tests) if inventory else None,
        failing=len(inventory.failing) if inventory and not inventory.uncollected else None,
        passed=len(inventory.passed) if inventory else None,
        failed=len(inventory.failed) if inventory else None,
        skipped=len(inventory.skipped) if inventory else None,
        problems=tuple(problems),
        red=tuple(sorted(standing.red)),
        flaky=tuple(sorted(standing.flaky)),
        inherited=() if standing.failure else tuple(sorted(standing.inherited)),
    )


def _source_may_skip(repo: Repo, state: State, commit: str) -> bool:
    """Whether the changed source could make a test skip.

    It matters only where the base did not list every test, and so may have had skips that nobody saw.
    """
    if not any(base.gaps for base in (state.on_base.inventories or {}).values()):
        return True
    changed = {c.path: c for c in repo.changes(state.base, commit) if c.regular and c.new}
    source = (changed[path] for path in product_source(repo, state.plan, state.base, changed))
    return any(markers.may_skip(c.path, repo.blob(c.old) if c.old else b"", repo.blob(c.new or "")) for c in source)
