"""Runs the checks on the head, and so settles the maker's claims. A fix goes by the train: see `train.py`."""

from anyio.to_thread import run_sync

from gate.events import Checked, HeadMoved
from gate.judging.checks import check_commit
from gate.judging.unrun import unrun_tests
from gate.records import RegressionTest, WorkKind
from gate.rules.backlog import Item
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.survey import change
from gate.text import listed
from supervisor.engine.messages import message, subject_for_tests
from supervisor.engine.run import Run


async def settle_claim(run: Run, item: Item) -> None:
    with run.gate.working(WorkKind.CHECKS, run.state.head):
        await _restore_landed_tests(run, item)
        await check(run, run.state.head, item.id)


async def check_head(run: Run, commit: str) -> None:
    with run.gate.working(WorkKind.CHECKS, commit):
        await check(run, commit, None)


async def check(run: Run, commit: str, claim: str | None, cold: bool = True) -> None:
    checked = await check_commit(run.checkouts, run.state, commit, claim, cold)
    run.warn(run.checkouts.dependency_notes.get(checked.tree) or None, "dependencies")
    await _name_changes_outside(run, commit)
    await _name_unrun_tests(run, checked)
    run.journal.append(checked)


async def _name_unrun_tests(run: Run, checked: Checked) -> None:
    if all(result.ok or result.inherited for result in checked.results):  # a red check may have stopped early
        files = await run_sync(unrun_tests, run.repo, checked, run.state.on_base.inventories or {})
        text = f"No check was seen to run the new tests in {listed(files, 20)}. Add them to a check."
        run.warn(text if files else None, "unrun-tests")


async def _name_changes_outside(run: Run, commit: str) -> None:
    package = run.state.plan.dir
    outside = await run_sync(change.outside, run.repo, run.state.base, commit, package)
    text = f"These changes lie outside {package}, so the checks may not cover them: {listed(outside)}."
    run.warn(text if outside else None, "outside")


def landed_tests(state: State) -> list[tuple[Finding, RegressionTest | None]]:
    """Each fixed finding whose test is on the branch, with that test."""
    fixed = (finding for finding in state.findings.values() if finding.stage == "fixed")
    return [(finding, finding.test) for finding in fixed if finding.landed or finding.test]


async def _restore_landed_tests(run: Run, item: Item) -> None:
    """Adds a commit that puts back any test of a fixed bug that the maker's work has removed or changed."""
    state, tests = run.state, landed_tests(run.state)
    edits = await run.kept_tests.restorations(state.head, tests) if tests else {}
    if not edits:
        return
    restored = [finding.id for finding, _ in tests if finding.repro.path in edits]
    text = message(run, item.id, subject_for_tests(run, "Restore the tests of fixed bugs"), repairs=restored)
    tree = await run_sync(run.repo.edit_tree, state.head, edits)
    commit = await run_sync(run.repo.commit, tree, state.head, text)
    await run.move_head(commit, HeadMoved(commit=commit, base=state.base))
