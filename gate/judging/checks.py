"""Judges a commit: every check on a clean checkout, the test inventory, and the oracle's diff."""

from collections.abc import Sequence

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, Checkouts, SetupFailed
from gate.events import Checked
from gate.filekinds import is_source
from gate.git.repo import Repo
from gate.inventory.comparison import compare
from gate.inventory.model import Inventory, Problem
from gate.judging.attempts import SETUP_FAILED, Attempts
from gate.judging.causes import why_it_failed
from gate.judging.diagnosis import what_it_lacks
from gate.judging.original_run import try_originals
from gate.judging.originals import oracle_diff
from gate.judging.reruns import CheckStanding, Reruns
from gate.judging.rewrites import now, rewritten_tests
from gate.judging.second_run import with_base_tests_alone
from gate.oracle import markers
from gate.plan import Check
from gate.records import CheckResult
from gate.rules.flakes import expectations
from gate.rules.repair import was_red_on_base
from gate.rules.state import State
from gate.survey.roles import roles_of

_GREEN_EXCERPT = 600
_MOST_GAINED = 500


async def check_commit(
    checkouts: Checkouts, state: State, commit: str, claim: str | None = None, cold: bool = True
) -> Checked:
    """Only a `cold` run, with no cache or build output of an earlier one, can end a run or allow a delivery."""
    checks = state.plan.runnable
    oracle = await run_sync(oracle_diff, checkouts.repo, state.plan, state.base, commit, state.on_base.inventories)
    may_skip = await run_sync(_source_may_skip, checkouts.repo, state, commit)
    tree = await run_sync(checkouts.repo.tree_of, commit)
    async with checkouts.reserve("checks", cold) as checkout:
        try:
            await checkout.load(commit)
            started = now(checkout)
            results = [await run_check(checkout, state, check, may_skip) for check in checks]
            if results and all(result.ok or result.inherited for result in results):
                rewritten = await rewritten_tests(checkout, state, started)
                results[0] = results[0].model_copy(update={"problems": (*results[0].problems, *rewritten)})
                results = await with_base_tests_alone(checkout, state, commit, oracle, may_skip, results)
                oracle = await try_originals(checkout, state, commit, oracle, results)
        except SetupFailed as error:
            results = [CheckResult(id=c.id, ok=False, runs=0, why=SETUP_FAILED, excerpt=str(error)) for c in checks]
    return Checked(commit=commit, tree=tree, results=tuple(results), oracle=oracle, claim=claim, cold=cold)


async def run_check(checkout: Checkout, state: State, check: Check, may_skip: bool = True) -> CheckResult:
    """Runs the check as often as the gate needs, and compares its tests with the base's."""
    expected = expectations(state, check, checkout.tree or "")
    attempts = Attempts(checkout, check)
    base = (state.on_base.inventories or {}).get(check.id)

    def shortfall(standing: CheckStanding) -> list[Problem]:
        runs = [] if standing.failure else [standing.whole, *standing.repeats]
        found = (problem for ran in runs for problem in compare(base, ran.inventory, may_skip))
        return list(dict.fromkeys(p for p in found if p.kind != "failing" and not _is_inherited(p, check, standing)))

    standing = await Reruns(attempts, expected).settle()
    if shortfall(standing) and attempts.was_ever_disturbed:  # a test may skip itself when its port is taken
        async with attempts.quiet():
            standing = await Reruns(attempts, expected).settle()
    result = result_of(checkout, check, standing, shortfall(standing))
    result = result.model_copy(update={"gained": _gained(base, standing.whole.inventory)})
    if standing.failure and _fails_in_a_new_way(state, result):
        return result.model_copy(update={"lacks": await what_it_lacks(checkout, check, standing.failure)})
    return result


def _gained(base: Inventory | None, now: Inventory | None) -> dict[str, str]:
    """The tests that the change added or turned green, each with its file if that is known."""
    if now is None:
        return {}
    gained = [test for test in now.passed if base is None or base.tests.get(test) != "passed"]
    return {test: now.files.get(test, "") for test in gained[:_MOST_GAINED]}


def _fails_in_a_new_way(state: State, result: CheckResult) -> bool:
    """Mending the code can uncover a fault of the environment that the base's failure hid from preflight."""
    if state.on_base.stays_red or not was_red_on_base(state, result):
        return False
    return result.why != state.on_base.failures[result.id].why


def _is_inherited(problem: Problem, check: Check, standing: CheckStanding) -> bool:
    """A file that does not load, or a runner that reports nothing, just as on the base."""
    if problem.kind == "no-report":
        return check.id in standing.inherited
    return problem.kind == "uncollected" and problem.test in standing.inherited


def result_of(
    checkout: Checkout, check: Check, standing: CheckStanding, problems: Sequence[Problem] = ()
) -> CheckResult:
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
    changed = (c for c in repo.changes(state.base, commit) if c.regular and c.new and is_source(c.path))
    source = (change for change in changed if not roles_of(repo, state.plan, state.base).is_test(change.path))
    return any(markers.may_skip(c.path, repo.blob(c.old) if c.old else b"", repo.blob(c.new or "")) for c in source)
