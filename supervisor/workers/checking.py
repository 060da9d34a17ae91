"""Settles the maker's claims by running things: the checks, and for a fix its reproduction."""

from anyio.to_thread import run_sync

from gate import agenda, evidence, proofs
from gate.backlog import Item
from gate.checks import check_commit, oracle_diff, undo
from gate.events import Checked, FindingFixed, FixRefused, Reproduced
from gate.findings import Finding
from gate.git import former
from gate.oracle.patterns import is_dependency_file
from gate.records import Reproduction
from gate.state import State
from gate.text import listed
from supervisor.run import Run
from supervisor.workers.making import message


async def check(run: Run) -> None:
    state = run.state
    while True:
        await run.gate.until(_wanted)
        item, head = state.backlog.claimed, state.head
        with run.gate.working("gate", "checks", (item and item.draft) or head):
            if item and item.kind == "finding":
                await _settle_fix(run, item, state.findings[item.id])
            elif item or agenda.head_check(state):
                await _check(run, head, item)
            elif (finding := agenda.next_recheck(state)) and finding.claim.repro:
                trial = await proofs.trial(run.checkouts, head, finding.claim.repro, finding.red)
                run.journal.append(Reproduced(finding=finding.id, trial=trial))


def _wanted(state: State) -> object:
    return state.backlog.claimed or agenda.head_check(state) or agenda.next_recheck(state)


async def _check(run: Run, commit: str, item: Item | None) -> Checked:
    if run.state.plan.setup is None:
        changes = await run_sync(run.repo.changes, run.state.base, commit)
        if changed := [change.path for change in changes if is_dependency_file(change.path)]:
            run.warn(f"{listed(changed)} changed and there is no `setup`, so the checks used the old dependencies.")
    return run.journal.append(await check_commit(run.checkouts, run.state, commit, item.id if item else None))


async def _settle_fix(run: Run, item: Item, finding: Finding) -> None:
    """One transaction: the fix lands as one commit with its test, or nothing does."""
    state, repro = run.state, finding.claim.repro
    assert repro is not None
    head, side_ref = state.head, item.side_ref
    commit = await _with_its_test(run, item, repro)
    # The reproduction must pass through the source alone, not through a new conftest.py or an edited helper.
    oracle = await run_sync(oracle_diff, run.repo, state.plan, head, commit)
    touched = [*(change.path for change in oracle.changes), *oracle.added, *oracle.extended]
    source_alone = await run_sync(undo, run.repo, head, commit, touched)
    trial = await proofs.trial(run.checkouts, commit, repro, finding.red, source_alone)
    if trial.result != "passed":
        why = f"The original reproduction still does not pass: {trial.why}\n{trial.excerpt}"
    else:
        why = evidence.feedback(state, await _check(run, commit, item))
    if why:
        run.journal.append(FixRefused(finding=finding.id, why=why))
    elif item.id in state.backlog.items:  # unless a person dismissed it meanwhile
        await run.move_head(commit, FindingFixed(finding=finding.id, trial=trial, lands=True))
        if side_ref:
            await run_sync(run.branch.drop, side_ref)


async def _with_its_test(run: Run, item: Item, repro: Reproduction) -> str:
    """The maker's copy of the reproduction stays only if it still fails without the fix; earlier ones stay too."""
    repo, head = run.repo, run.state.head
    draft = item.draft or head
    landed = {f.claim.repro.path for f in run.state.findings.values() if f.landed and f.claim.repro}
    changes = await run_sync(repo.changes, head, draft)
    edits = {change.path: former(change) for change in changes if change.path in landed and change.new is None}
    copy = await run_sync(repo.read, draft, repro.path)
    if copy != repro.content:
        trial = copy and await proofs.trial(run.checkouts, head, repro.model_copy(update={"content": copy}))
        if not trial or trial.result != "failed":
            edits[repro.path] = await run_sync(repo.store, repro.content)
    if not edits:
        return draft
    tree = await run_sync(repo.edit_tree, draft, edits)
    return await run_sync(repo.commit, tree, head, message(run, item.id, item.summary))
