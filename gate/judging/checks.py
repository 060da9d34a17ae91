"""Judges a commit: every check on a clean checkout, the test inventory, and the oracle's diff."""

from collections.abc import Sequence

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, Checkouts, SetupFailed
from gate.events import Checked
from gate.filekinds import is_config_file, is_source, is_test_file
from gate.git.repo import Repo
from gate.inventory.comparison import base_tests_problems, compare
from gate.inventory.model import Inventory, Problem
from gate.judging.attempts import Attempts
from gate.judging.causes import why_it_failed
from gate.judging.original_run import try_originals
from gate.judging.originals import oracle_diff, undo
from gate.judging.reruns import Reruns, Standing, failures
from gate.judging.runner import CommandResult, run_once
from gate.oracle import markers
from gate.oracle.model import OracleDiff
from gate.plan import Check
from gate.records import CheckResult
from gate.rules.flakes import expectations
from gate.rules.state import State

_GREEN_EXCERPT = 600


async def check_commit(checkouts: Checkouts, state: State, commit: str, claim: str | None = None) -> Checked:
    checkout, checks = checkouts.get("checks", "gate"), state.plan.runnable
    oracle = await run_sync(oracle_diff, checkouts.repo, state.plan, state.base, commit, state.baseline)
    may_skip = await run_sync(_source_may_skip, checkouts.repo, state, commit)
    async with checkouts.limiter:
        await checkout.sync(commit)
        tree = checkout.tree or ""
        try:
            await checkout.provision()
            started = now(checkout)
            results = [await run_check(checkout, state, check, may_skip) for check in checks]
            if results and all(result.ok or result.inherited for result in results):
                rewritten = await _rewritten(checkout, state, started)
                results[0] = results[0].model_copy(update={"problems": (*results[0].problems, *rewritten)})
                results = await _with_base_tests_alone(checkout, state, commit, oracle, may_skip, results)
                oracle = await try_originals(checkout, state, commit, oracle, results)
        except SetupFailed as error:
            results = [CheckResult(id=c.id, ok=False, runs=0, why="setup failed", excerpt=str(error)) for c in checks]
    return Checked(commit=commit, tree=tree, results=tuple(results), oracle=oracle, claim=claim)


async def run_check(checkout: Checkout, state: State, check: Check, may_skip: bool = True) -> CheckResult:
    """Runs the check as often as the gate needs, and compares its tests with the base's."""
    expected = expectations(state, check, checkout.tree or "")
    attempts = Attempts(checkout, check, on_base=bool(expected.tolerated))  # so as not to stop at a known failure
    base = (state.baseline or {}).get(check.id)

    def shortfall(standing: Standing) -> list[Problem]:
        runs = [] if standing.failure else [standing.whole, *standing.repeats]
        found = (problem for ran in runs for problem in compare(base, ran.inventory, may_skip))
        return list(dict.fromkeys(p for p in found if p.kind != "failing" and not _is_inherited(p, check, standing)))

    standing = await Reruns(attempts, expected).settle()
    if shortfall(standing) and attempts.was_ever_disturbed:  # a test may skip itself when its port is taken
        async with attempts.quiet():
            standing = await Reruns(attempts, expected).settle()
    return result_of(checkout, check, standing, shortfall(standing))


def _is_inherited(problem: Problem, check: Check, standing: Standing) -> bool:
    """A file that does not load, or a runner that reports nothing, just as on the base."""
    if problem.kind == "no-report":
        return check.id in standing.inherited
    return problem.kind == "uncollected" and problem.test in standing.inherited


def result_of(checkout: Checkout, check: Check, standing: Standing, problems: Sequence[Problem] = ()) -> CheckResult:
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


def now(checkout: Checkout) -> int:
    """By the file system's own clock."""
    (stamp := checkout.slot / "stamp").touch()
    return stamp.stat().st_ctime_ns


def rewritten_oracle(checkout: Checkout, since: int) -> list[str]:
    written = checkout.files.written_since(since)
    return [path for path in written if is_config_file(path) or (is_test_file(path) and is_source(path))]


async def _rewritten(checkout: Checkout, state: State, since: int) -> list[Problem]:
    """Code under test can edit a test before it is collected.

    A formatter in a check does so too, but only to files that it also wrote on the base, or that differ from the base.
    """
    if written := set(await run_sync(rewritten_oracle, checkout, since)) - state.rewritten_on_base:
        changes = await run_sync(checkout.shared.repo.changes, state.base, checkout.tree or "")
        written -= {change.path for change in changes}
    return [Problem(kind="rewritten", test=path) for path in sorted(written)]


def _source_may_skip(repo: Repo, state: State, commit: str) -> bool:
    """It matters only where the base did not list every test, and so may have had skips that nobody saw."""
    if not any(base.gaps for base in (state.baseline or {}).values()):
        return True
    changed = (c for c in repo.changes(state.base, commit) if c.regular and c.new and is_source(c.path))
    source = (change for change in changed if not is_test_file(change.path))
    return any(markers.may_skip(c.path, repo.blob(c.old) if c.old else b"", repo.blob(c.new or "")) for c in source)


async def _with_base_tests_alone(
    checkout: Checkout, state: State, commit: str, oracle: OracleDiff, may_skip: bool, results: list[CheckResult]
) -> list[CheckResult]:
    """The second run. A new test file can patch the code under test, so the base's tests must pass without it."""
    checks, baseline = state.plan.runnable, state.baseline or {}
    extended = oracle.extended + oracle.extended_inline
    flaky = {result.id: list(result.flaky) for result in results}

    async def faults(judged: list[Check], undone: tuple[str, ...]) -> dict[str, dict[str, object]]:
        found: dict[str, dict[str, object]] = {}
        if not judged or not undone:
            return found
        tree = await run_sync(undo, checkout.shared.repo, state.base, commit, undone, oracle.inline)
        await checkout.sync(commit, tree)
        await checkout.provision()
        started = now(checkout)
        for check in checks[: checks.index(judged[-1]) + 1]:  # an earlier check may build what a later one needs
            if check not in judged:
                await run_once(checkout, check)
                continue
            ran, problems = await _run_alone(checkout, state, check, bool(extended), may_skip, flaky[check.id])
            if problems := problems + await _rewritten(checkout, state, started):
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
    expected, base = expectations(state, check, checkout.tree or ""), (state.baseline or {}).get(check.id)
    attempts = Attempts(checkout, check, on_base=bool(expected.tolerated))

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
        for _ in range(2):
            again = await attempts.run()
            if problems_of(again):
                return again, problems_of(again)
    flaky += sorted(failed.difference(flaky))
    return again, []


def _problems_alone(
    base: Inventory | None, check: Check, ran: CommandResult, extended: bool, may_skip: bool
) -> list[Problem]:
    found = base_tests_problems(base, ran.inventory, may_skip) if base else []
    problems = [problem for problem in found if problem.kind != "failing" or check.expect == 0]
    # The inventory may cover only part of a check, as in `pytest && node --test`. The rest goes by the exit code.
    fell_short = ran.code != check.expect if base else ran.why  # an inventory says more than "7 passed" does
    unexplained = fell_short and not ran.failing and not ran.short_of_coverage
    return problems or ([Problem(kind="failing", test=check.id)] if extended and unexplained else [])
