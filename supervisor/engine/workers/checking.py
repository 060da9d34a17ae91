"""Settles the maker's claims by running things: the checks, and for a fix its reproduction."""

from anyio.to_thread import run_sync

from gate.events import Checked, FindingFixed, FindingReported, FixRefused, HeadMoved, Reproduced
from gate.git.repo import Entry
from gate.judging import proofs
from gate.judging.checks import check_commit, oracle_diff, undo
from gate.oracle.patterns import is_dependency_file
from gate.records import Reproduction, Trial
from gate.rules import evidence
from gate.rules.backlog import Item
from gate.rules.findings import Finding
from gate.text import listed
from supervisor.engine.messages import message
from supervisor.engine.run import Run


async def settle_claim(run: Run, item: Item) -> None:
    settle = _settle_fix if item.kind == "finding" else _settle_claim
    with run.gate.working("gate", "checks", item.draft or run.state.head):
        await settle(run, item, _LandedTests(run))


async def check_head(run: Run, commit: str) -> None:
    with run.gate.working("gate", "checks", commit):
        await _check(run, commit, None)


async def reproduce_again(run: Run, finding: Finding) -> None:
    with run.gate.working("gate", "checks", run.state.head):
        await _run_again(run, finding)


async def _check(run: Run, commit: str, item: Item | None) -> Checked:
    if run.state.plan.setup is None:
        changes = await run_sync(run.repo.changes, run.state.base, commit)
        changed = listed(change.path for change in changes if is_dependency_file(change.path))
        text = f"{changed} changed and there is no `setup`, so the checks used the old dependencies."
        run.warn(text if changed else None, "dependencies")
    return run.journal.append(await check_commit(run.checkouts, run.state, commit, item.id if item else None))


async def _run_again(run: Run, finding: Finding) -> None:
    assert finding.claim.repro is not None
    if finding.stage == "confirmed" and not finding.landed and await run_sync(_displaced, run, finding.claim.repro):
        await _move(run, finding, finding.claim.repro)
        return
    judge = proofs.trial if finding.stage == "fixed" else proofs.mended
    trial = await judge(run.checkouts, run.state.head, finding.claim.repro, finding.red)
    for_free = trial.result == "passed" and finding.stage == "confirmed"
    run.journal.append((FindingFixed if for_free else Reproduced)(finding=finding.id, trial=trial))


async def _move(run: Run, finding: Finding, repro: Reproduction) -> None:
    """Its tests' ids change with its path, so it is proved afresh. If that cannot work, the bug stays open."""
    moved = proofs.renamed(repro, finding.id)
    if (await proofs.prove(run.checkouts, finding.seen_on, moved)).result == "failed":
        claim = finding.claim.with_repro(moved)
        run.journal.append(FindingReported(finding=finding.id, claim=claim, commit=finding.seen_on))
        return
    why = f"Another file has taken {repro.path}, and the reproduction does not work under another name."
    run.journal.append(FixRefused(finding=finding.id, why=why, final=True))
    run.journal.append(Reproduced(finding=finding.id, trial=Trial(commit=run.state.head, result="invalid", why=why)))


def _displaced(run: Run, repro: Reproduction) -> bool:
    """A later commit put another file at its path."""
    head = run.state.head
    return proofs.is_taken(repro.path, run.repo.entries(head)) and run.repo.read(head, repro.path) != repro.content


async def _settle_claim(run: Run, item: Item, tests: "_LandedTests") -> None:
    state = run.state
    if tree := await tests.restored(state.head):
        text = message(run, item.id, "Restore the tests of fixed bugs")
        commit = await run_sync(run.repo.commit, tree, state.head, text)
        await run.move_head(commit, HeadMoved(commit=commit, base=state.base))
    await _check(run, state.head, item)


async def _settle_fix(run: Run, item: Item, tests: "_LandedTests") -> None:
    """One transaction: the fix lands as one commit with its test, or nothing does."""
    state, repo, finding = run.state, run.repo, run.state.findings[item.id]
    head, commit, side_ref, repro = state.head, item.draft or state.head, item.side_ref, finding.claim.repro
    assert repro is not None
    if tree := await tests.restored(commit, finding):
        commit = await run_sync(repo.commit, tree, head, message(run, item.id, item.summary, item.commit_message))
    # The reproduction must pass through the source alone, not through a new conftest.py or an edited helper.
    oracle = await run_sync(oracle_diff, repo, state.plan, head, commit)
    touched = [repro.path, *(change.path for change in oracle.changes), *oracle.added, *oracle.extended]
    source_alone = await run_sync(undo, repo, head, commit, touched)
    if source_alone == await run_sync(repo.tree_of, head):
        run.journal.append(FixRefused(finding=finding.id, why="Nothing changed but tests or their configuration."))
        return
    trial = await proofs.mended(run.checkouts, commit, repro, finding.red, source_alone)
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


class _LandedTests:
    """The maker may reformat a reproduction, but its copy stays only if that too fails where the bug was seen."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._sound = run.proven_tests

    async def restored(self, commit: str, fixing: Finding | None = None) -> str | None:
        """The commit's tree with every lost or gutted test put back, or None if there is none."""
        run, edits = self._run, {}
        findings = [f for f in run.state.findings.values() if f is fixing or (f.landed and f.stage == "fixed")]
        entries = await run_sync(run.repo.entries, commit) if findings else {}
        for finding in findings:
            assert finding.claim.repro is not None
            path = finding.claim.repro.path
            if not await self._is_sound(finding, commit, entries.get(path)):
                edits[path] = self._sound[finding.id]
        return await run_sync(run.repo.edit_tree, commit, edits) if edits else None

    async def _is_sound(self, finding: Finding, commit: str, entry: Entry | None) -> bool:
        run, repro = self._run, finding.claim.repro
        assert repro is not None
        if finding.id not in self._sound:
            self._sound[finding.id] = await run_sync(run.repo.store, repro.content)
        if entry is None or entry == self._sound[finding.id]:
            return entry is not None
        copy = repro.model_copy(update={"content": await run_sync(run.repo.read, commit, repro.path) or ""})
        if (await proofs.trial(run.checkouts, finding.seen_on, copy)).result == "failed":
            self._sound[finding.id] = entry
        return entry == self._sound[finding.id]
