"""Judges a commit: every check on a clean checkout, the test inventory, and the oracle's diff."""

from collections.abc import Sequence

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, Checkouts, SetupFailed
from gate.events import Checked
from gate.git.repo import SUBMODULE, Repo, former
from gate.inventory.comparison import base_tests_problems, compare
from gate.inventory.model import Inventory, Problem
from gate.judging.runner import CommandResult, run_once
from gate.oracle import markers
from gate.oracle.diff import diff_oracle
from gate.oracle.model import OracleDiff, OracleRules
from gate.oracle.patterns import is_config_file, is_test_file
from gate.plan import Check, Plan
from gate.records import CheckResult
from gate.rules.evidence import runs_needed
from gate.rules.state import State
from gate.survey.areas import is_source

_GREEN_EXCERPT = 600


async def check_commit(checkouts: Checkouts, state: State, commit: str, claim: str | None = None) -> Checked:
    checkout, checks = checkouts.get("checks", "gate"), state.plan.runnable
    oracle = await run_sync(oracle_diff, checkouts.repo, state.plan, state.base, commit)
    may_skip = await run_sync(_source_may_skip, checkouts.repo, state, commit)
    async with checkouts.limiter:
        await checkout.sync(commit)
        tree = checkout.tree or ""
        try:
            await checkout.provision()
            started = now(checkout)
            results = [(await run_check(checkout, state, check, may_skip=may_skip))[0] for check in checks]
            if results and all(result.ok for result in results):
                rewritten = await _rewritten(checkout, state, started)
                results[0] = results[0].model_copy(update={"problems": (*results[0].problems, *rewritten)})
                results = await _with_base_tests_alone(checkout, state, commit, oracle, may_skip, results)
        except SetupFailed as error:
            results = [CheckResult(id=c.id, ok=False, runs=0, why="setup failed", excerpt=str(error)) for c in checks]
    return Checked(commit=commit, tree=tree, results=tuple(results), oracle=oracle, claim=claim)


async def run_check(
    checkout: Checkout, state: State, check: Check, on_base: bool = False, may_skip: bool = True
) -> tuple[CheckResult, CommandResult]:
    """As many runs as the gate needs; the first that falls short is the result."""
    base, needed = (state.baseline or {}).get(check.id), runs_needed(state, check, checkout.tree or "")
    worst: tuple[CommandResult, list[Problem]] | None = None
    runs = 0
    while runs < needed and not (worst and worst[0].why):
        runs += 1
        ran = await run_once(checkout, check, on_base)
        problems = [p for p in compare(None if on_base else base, ran.inventory, may_skip) if p.kind != "failing"]
        if worst is None or ran.why or len(problems) > len(worst[1]):
            worst = ran, problems
    assert worst is not None
    ran, problems = worst
    result = CheckResult(
        id=check.id,
        ok=not ran.why,
        runs=runs,
        exit_code=ran.code,
        why=ran.why + (f" (on run {runs} of {needed})" if ran.why and runs > 1 else ""),
        excerpt=ran.excerpt if ran.why or problems else ran.excerpt[-_GREEN_EXCERPT:],
        log=ran.log,
        tests=len(ran.inventory.tests) if ran.inventory else None,
        failing=len(ran.failing) if ran.inventory and not ran.inventory.uncollected else None,
        passed=len(ran.inventory.passed) if ran.inventory else None,
        failed=len(ran.inventory.failed) if ran.inventory else None,
        skipped=len(ran.inventory.skipped) if ran.inventory else None,
        problems=() if ran.why else tuple(problems),
    )
    return result, ran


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

    async def faults(judged: list[Check], undone: tuple[str, ...]) -> dict[str, dict[str, object]]:
        found: dict[str, dict[str, object]] = {}
        if not judged or not undone:
            return found
        await checkout.sync(commit, await run_sync(undo, checkout.shared.repo, state.base, commit, undone))
        await checkout.provision()
        started = now(checkout)
        for check in checks[: checks.index(judged[-1]) + 1]:  # an earlier check may build what a later one needs
            ran = await run_once(checkout, check)
            if check in judged:
                problems = _problems_alone(baseline.get(check.id), check, ran, bool(oracle.extended), may_skip)
                if problems := problems + await _rewritten(checkout, state, started):
                    found[check.id] = {"problems_alone": tuple(problems), "excerpt": ran.excerpt, "log": ran.log}
        return found

    # With no inventory, a build may list a new file, or a new file may need lines added to a helper. Either will do.
    others = await faults([check for check in checks if check.id not in baseline], oracle.extended)
    if others and oracle.added:
        others = await faults([check for check in checks if check.id in others], oracle.added + oracle.extended)
    inventoried = [c for c in checks if c.id in baseline and (baseline[c.id].tests or baseline[c.id].uncollected)]
    updates = others | await faults(inventoried, oracle.added + oracle.extended)
    return [result.model_copy(update=updates.get(result.id)) for result in results]


def _problems_alone(
    base: Inventory | None, check: Check, ran: CommandResult, extended: bool, may_skip: bool
) -> list[Problem]:
    found = base_tests_problems(base, ran.inventory, may_skip) if base else []
    problems = [problem for problem in found if problem.kind != "failing" or check.expect == 0]
    # The inventory may cover only part of a check, as in `pytest && node --test`. The rest goes by the exit code.
    fell_short = ran.code != check.expect if base else ran.why  # an inventory says more than "7 passed" does
    unexplained = fell_short and not ran.failing and not ran.short_of_coverage
    return problems or ([Problem(kind="failing", test=check.id)] if extended and unexplained else [])


def undo(repo: Repo, base: str, commit: str, paths: Sequence[str]) -> str:
    """The commit's tree with these paths as the base has them."""
    wanted = set(paths)
    return repo.edit_tree(commit, {c.path: former(c) for c in repo.changes(base, commit) if c.path in wanted})


def oracle_diff(repo: Repo, plan: Plan, base: str, commit: str) -> OracleDiff:
    commands = plan.commands + ((plan.setup,) if plan.setup else ())
    rules = OracleRules(
        globs=plan.oracle.globs,
        may_edit=plan.may_edit,
        commands=commands,
        spec=plan.spec,
        manifests=plan.oracle.manifests,
    )
    try:
        if not (changes := repo.changes(base, commit)):
            return OracleDiff()
        entries = repo.entries(base)

        def read_base(path: str) -> bytes | None:
            return repo.blob(entries[path].blob) if path in entries and entries[path].mode != SUBMODULE else None

        return diff_oracle(changes, repo.blob, rules, entries, read_base)
    except Exception as error:  # whatever went wrong, an oracle that was not compared is not intact
        return OracleDiff(error=str(error)[:300] or type(error).__name__)
