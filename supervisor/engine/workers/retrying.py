"""Runs a real finding's reproduction again: a later commit may have mended the bug, or brought it back."""

from anyio.to_thread import run_sync

from gate.events import FindingFixed, FindingReported, FixRefused, FoundMended, Reproduced
from gate.judging import proofs, regressions
from gate.judging.attempts import proves_nothing
from gate.records import Step, Trial
from gate.rules import fixing
from gate.rules.findings import Finding
from gate.text import listed
from supervisor.engine.run import Run
from supervisor.engine.workers import drafts


async def recheck(run: Run, findings: list[Finding]) -> None:
    """Runs the reproductions of fixed findings on the head, cold."""
    with run.gate.working(Step.REPRODUCTION, run.state.head, listed(finding.id for finding in findings)) as work:
        trials = await regressions.rerun_cold(run.checkouts, findings, work.commit)
        for finding, trial in zip(findings, trials, strict=True):
            run.journal.append(Reproduced(finding=finding.id, trial=trial))


async def retry(run: Run, finding: Finding) -> None:
    """For a confirmed finding. If its reproduction now passes, its test boards the train with no pass by the maker."""
    with run.gate.working(Step.REPRODUCTION, fixing.tip(run.state), finding.id) as work:
        if await move_if_displaced(run, finding, work.commit):
            return
        if not run.state.plan.mode.has_maker:
            run.journal.append(await _judge_on_head(run, finding, work.commit))
        elif why := await _why_it_still_fails(run, finding, work.commit):
            trial = Trial(commit=work.commit, result="failed", why=why)
            run.journal.append(Reproduced(finding=finding.id, trial=trial))
        else:
            await _board(run, finding, work.commit)


async def _why_it_still_fails(run: Run, finding: Finding, commit: str) -> str:
    """One quick run, which proves nothing: it only chooses between the maker and the train.

    It stands in for the maker's own first command. So, like that, it does not queue behind a slow suite.
    """
    async with run.checkouts.reserve("retries") as checkout:
        result = await proofs.run_reproduction(checkout, commit, finding.repro, is_failure=proves_nothing)
    return "" if result.short_of_coverage else result.why


async def _board(run: Run, finding: Finding, parent: str) -> None:
    """Puts the hunter's test on the train. The train then proves it as it would any fix."""
    commit, side_ref = parent, None
    tree = await run_sync(proofs.with_reproduction, run.repo, parent, finding.repro)
    if not finding.landed and tree != await run_sync(run.repo.tree_of, parent):
        commit = await run_sync(run.repo.commit, tree, parent, drafts.free_fix_message(run, finding.id))
        side_ref = await drafts.keep(run, finding.id, commit)
    run.journal.append(FoundMended(finding=finding.id, commit=commit, parent=parent, side_ref=side_ref))


async def _judge_on_head(run: Run, finding: Finding, commit: str) -> FindingFixed | Reproduced:
    """In a run that only reports, where there is no train to prove that the bug is gone."""
    trial = await regressions.rerun_twice(run.checkouts, finding, commit)
    if trial.result != "passed":
        return Reproduced(finding=finding.id, trial=trial)
    if not await regressions.is_flaky(run.checkouts, finding, has_fix=False):
        return FindingFixed(finding=finding.id, trial=trial)
    flaky = trial.model_copy(update={"result": "invalid", "why": "it flickers: its runs disagreed"})
    return Reproduced(finding=finding.id, trial=flaky)


async def move_if_displaced(run: Run, finding: Finding, commit: str) -> bool:
    """Gives the reproduction another name if a later commit put a file at its path. Returns whether one had.

    Its tests' ids change with its path, so it is proved afresh. If that cannot work, the bug stays open.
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
        claim = finding.report.with_repro(moved)
        run.journal.append(FindingReported(finding=finding.id, claim=claim, commit=finding.seen_on))
    else:
        why = f"Another file has taken {repro.path}, and the reproduction does not work under another name."
        run.journal.append(FixRefused(finding=finding.id, why=why, final=True))
        run.journal.append(Reproduced(finding=finding.id, trial=Trial(commit=commit, result="invalid", why=why)))
    return True
