"""Runs a real finding's reproduction again: a later commit may have mended the bug, or brought it back."""

from anyio.to_thread import run_sync

from gate.events import FindingFixed, FindingReported, FixRefused, Reproduced
from gate.judging import proofs, regressions
from gate.records import Trial, WorkKind
from gate.rules import fixing
from gate.rules.findings import Finding
from gate.text import listed
from supervisor.engine.run import Run
from supervisor.engine.workers import mended


async def recheck(run: Run, findings: list[Finding]) -> None:
    """Runs the reproductions of fixed findings on the head, cold."""
    with run.gate.working(WorkKind.REPRODUCTION, run.state.head, listed(finding.id for finding in findings)) as work:
        trials = await regressions.rerun_cold(run.checkouts, findings, work.commit)
        for finding, trial in zip(findings, trials, strict=True):
            run.journal.append(Reproduced(finding=finding.id, trial=trial))


async def retry(run: Run, finding: Finding) -> None:
    """Runs a confirmed finding's reproduction on the tip. If it now passes, the bug needs no maker."""
    with run.gate.working(WorkKind.REPRODUCTION, fixing.tip(run.state), finding.id) as work:
        if await move_if_displaced(run, finding, work.commit):
            return
        if not run.state.plan.mode.has_maker:
            run.journal.append(await _judge_on_head(run, finding, work.commit))
        else:
            await mended.board_if_mended(run, finding, work.commit)


async def _judge_on_head(run: Run, finding: Finding, commit: str) -> FindingFixed | Reproduced:
    """Decides whether the bug is gone, in a run that only reports and so has no train to test that."""
    trial = await regressions.rerun_twice(run.checkouts, finding, commit)
    if trial.result != "passed":
        return Reproduced(finding=finding.id, trial=trial)
    if not await regressions.is_flaky(run.checkouts, finding, has_fix=False):
        return FindingFixed(finding=finding.id, trial=trial)
    flaky = trial.model_copy(update={"result": "invalid", "why": "it flickers: its runs disagreed"})
    return Reproduced(finding=finding.id, trial=flaky)


async def move_if_displaced(run: Run, finding: Finding, commit: str) -> bool:
    """Gives the reproduction another name if a later commit put a file at its path. Returns whether one had.

    Its tests' ids change with its path, so it is proved afresh. If it no longer fails, the bug is set aside.
    """
    repro = finding.repro
    if finding.landed or not proofs.is_taken(repro.path, await run_sync(run.repo.entries, commit)):
        return False
    if await run_sync(run.repo.read, commit, repro.path) == repro.content:
        return False
    moved = proofs.renamed(repro, finding.id)
    works = (await proofs.prove(run.checkouts, finding.seen_on, moved)).result == "failed"
    if finding.stage != "confirmed":  # a person dismissed it meanwhile
        return True
    if works:
        report = finding.report.with_repro(moved)
        run.journal.append(FindingReported(finding=finding.id, claim=report, commit=finding.seen_on))
    else:
        why = f"Another file has taken {repro.path}, and the reproduction does not work under another name."
        run.journal.append(FixRefused(finding=finding.id, why=why, final=True))
        run.journal.append(Reproduced(finding=finding.id, trial=Trial(commit=commit, result="invalid", why=why)))
    return True
