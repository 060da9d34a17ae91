"""What came from another machine: an imported run's proofs, and the rulings that `sweep --from` took."""

import anyio
from anyio.to_thread import run_sync

from gate.events import FindingRuled, ProvedAgain, Reproduced
from gate.judging import proofs
from gate.judging.attribution import attribute
from gate.records import Trial, WorkKind
from gate.rules.findings import Finding
from supervisor.engine.run import Run


async def prove_again(run: Run) -> None:
    """Sees each imported finding's reproduction fail on this machine, before any agent works from it."""
    waiting = [run.state.findings[name] for name in run.state.to_prove_again]

    async def take_turns() -> None:
        while waiting:
            await _prove_again(run, waiting.pop(0))

    async with anyio.create_task_group() as tasks:
        for _ in range(run.checkouts.check_jobs):
            tasks.start_soon(take_turns)


async def _prove_again(run: Run, finding: Finding) -> None:
    with run.gate.working(WorkKind.PROOF, finding.seen_on, finding.id):
        red = await _proof(run, finding)
        if red.result == "failed" and run.state.plan.review:
            run.journal.append(await attribute(run.checkouts, run.state.base, finding, red))
        elif red.result == "failed" and finding.linked and finding.commit:
            elsewhere = await _on_the_other_branch(run, finding, finding.commit, red)
            run.journal.append(Reproduced(finding=finding.id, trial=elsewhere))
        run.journal.append(ProvedAgain(finding=finding.id, trial=red))


async def _proof(run: Run, finding: Finding) -> Trial:
    commit, repro = finding.seen_on, finding.report.repro
    if repro is None or not await run_sync(run.repo.resolve, commit):
        return Trial(commit=commit, result="invalid", why="the reproduction or its commit is missing")
    if objection := await run_sync(proofs.objection, run.checkouts, commit, repro):
        return Trial(commit=commit, result="invalid", why=objection)
    return await proofs.prove(run.checkouts, commit, repro)


async def _on_the_other_branch(run: Run, finding: Finding, fix: str, red: Trial) -> Trial:
    """Runs the reproduction on `fix`, the commit of another run's branch that is said to mend the bug."""
    if not await run_sync(run.repo.resolve, fix):
        return Trial(commit=fix, result="invalid", why=f"this clone lacks its fix, which was on {finding.linked}")
    return await proofs.trial(run.checkouts, fix, finding.repro, red)


async def earlier_ruling(run: Run, finding: Finding) -> FindingRuled | None:
    """The ruling that came with the finding, unless the code that it cites has changed since."""
    ruling = run.state.gathered.rulings.get(finding.report.key)
    if ruling is None:
        return None
    blob = await run_sync(run.repo.blob_id, finding.seen_on, finding.report.file)
    if ruling.commit != finding.seen_on and (blob is None or blob != ruling.blob):
        return None
    return FindingRuled(finding=finding.id, by="verifier", **ruling.model_dump(exclude={"commit", "blob"}))
