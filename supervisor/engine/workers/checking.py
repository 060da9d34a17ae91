"""Runs the checks on the head, and so settles the maker's claims. A fix goes by the train: see `train.py`."""

from anyio.to_thread import run_sync

from gate.events import HeadMoved
from gate.files import inside
from gate.judging.checks import check_commit
from gate.records import RegressionTest
from gate.rules.backlog import Item
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.text import listed
from supervisor.engine.messages import message
from supervisor.engine.run import Run


async def settle_claim(run: Run, item: Item) -> None:
    with run.gate.working("gate", "checks", run.state.head):
        await _restore_landed_tests(run, item)
        await check(run, run.state.head, item.id)


async def check_head(run: Run, commit: str) -> None:
    with run.gate.working("gate", "checks", commit):
        await check(run, commit, None)


async def check(run: Run, commit: str, claim: str | None) -> None:
    checked = await check_commit(run.checkouts, run.state, commit, claim)
    run.warn(run.checkouts.dependency_notes.get(checked.tree) or None, "dependencies")
    if run.state.plan.dir:
        changes = await run_sync(run.repo.changes, run.state.base, commit)
        outside = listed(change.path for change in changes if not inside(change.path, [run.state.plan.dir]))
        text = f"These changes lie outside {run.state.plan.dir}, where the checks may not cover them: {outside}."
        run.warn(text if outside else None, "outside")
    run.journal.append(checked)


def landed_tests(state: State) -> list[tuple[Finding, RegressionTest | None]]:
    fixed = (finding for finding in state.findings.values() if finding.landed and finding.stage == "fixed")
    return [(finding, finding.test) for finding in fixed]


async def _restore_landed_tests(run: Run, item: Item) -> None:
    state, tests = run.state, landed_tests(run.state)
    edits = await run.kept_tests.restorations(state.head, tests) if tests else {}
    if not edits:
        return
    restored = [finding.id for finding, _ in tests if finding.repro.path in edits]
    text = message(run, item.id, "Restore the tests of fixed bugs", repairs=restored)
    tree = await run_sync(run.repo.edit_tree, state.head, edits)
    commit = await run_sync(run.repo.commit, tree, state.head, text)
    await run.move_head(commit, HeadMoved(commit=commit, base=state.base))
