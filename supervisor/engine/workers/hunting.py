"""Sweeps: planning the areas, hunting in cells, and proving what the hunters report."""

import anyio
from anyio.to_thread import run_sync

from agents import hunter
from agents.request import AgentFailure
from gate.events import AgentFailed, AreasPlanned, CellSwept, FindingFixed, FindingReported, FindingRuled
from gate.judging import proofs
from gate.records import Cell, Claim, Reproduction, Trial
from gate.rules.findings import Finding, repeats, same_place, same_reproduction
from gate.survey.areas import plan_areas
from gate.text import listed
from supervisor.engine.run import Run

_SAVE_EVERY = 30


async def plan(run: Run, commit: str) -> None:
    state, coverage = run.state, run.state.coverage
    with run.gate.working("gate", "areas", commit) as work:
        known = {name: tally.area for name, tally in coverage.tallies.items()}
        tests = {f.claim.repro.path for f in state.findings.values() if f.landed and f.claim.repro}
        areas = await run_sync(plan_areas, run.repo, state.plan, work.commit, known, tests)
        run.warn(None if areas else "No source file is in scope, so nothing was swept.")
        changed = tuple(area for area in areas if area != known.get(area.id))
        remembered = await run_sync(run.recall.memory.dry, state.plan, changed)
        await run_sync(run.recall.load, work.commit)
        if coverage.commit is None:
            for claim in await run_sync(run.recall.left_open, work.commit, areas):
                _report(run, claim, work.commit, remembered=True)
        removed = tuple(known.keys() - {area.id for area in areas})
        run.journal.append(AreasPlanned(commit=work.commit, changed=changed, removed=removed, remembered=remembered))


async def hunt(run: Run, cell: Cell) -> None:
    state = run.state
    tally = state.coverage.tallies[cell.area]
    commit = state.coverage.commit or state.head
    with run.gate.working("hunter", cell.lens, commit, cell) as work, run.checkouts.borrow("hunter") as checkout:
        await checkout.sync(work.commit)
        missed = (
            "Open every listed file with Read, to its end, and reply." if tally.failures[cell.lens, cell.round] else ""
        )
        request = hunter.request(state, cell, tally.area, run.recall.ruled_out_section(list(tally.area.files)), missed)
        try:
            answer = await (await run.load_agents()).ask(request, checkout, work)
            claims = hunter.read(answer, cell.lens, str(checkout.path), tally.area)
        except AgentFailure as failure:
            refused = AgentFailed(role="hunter", why=str(failure), credentials=True)
            run.journal.append(refused if failure.credentials else CellSwept(cell=cell, failure=str(failure)))
            return
        found: list[str] = []
        for claim in claims:
            if len(found) < hunter.MOST_FINDINGS and (name := _report(run, claim, work.commit)):
                found.append(name)
        unread = listed(hunter.unread(answer, tally.area))
        run.journal.append(
            CellSwept(cell=cell, findings=tuple(found), failure=unread and f"it read under half of {unread}")
        )


def _report(run: Run, claim: Claim, commit: str, remembered: bool = False) -> str | None:
    """Files a claim unless it repeats one. It does not await, so two hunters cannot both file the same."""
    known = run.state.findings.values()
    if claim.repro and run.journal.redact.knows(claim.repro.content + claim.repro.command):
        cleaned = {field: run.journal.redact(text) for field, text in claim.repro.model_dump().items()}
        claim = claim.with_repro(Reproduction(**cleaned))
        run.warn(f"A reproduction at {claim.location} held a secret variable's value. Blanking it may have broken it.")
    # What an earlier night left open was told apart from the rest then.
    if original := repeats(claim, [] if remembered else [*known, *run.recall.ruled_out]):
        return original.id if original.undecided else None  # the cell is not dry until that one is decided
    if remembered and any(same_reproduction(claim, other.claim) for other in known):
        return None
    name = f"F{len(known) + 1}"
    taken = {f.claim.repro.path for f in known if f.claim.repro and (f.real or f.undecided)}
    if claim.repro and claim.repro.path in taken:
        claim = claim.with_repro(proofs.renamed(claim.repro, name))
    run.journal.append(FindingReported(finding=name, claim=claim, commit=commit, remembered=remembered))
    return name


async def prove(run: Run, finding: Finding) -> None:
    with run.gate.working("gate", f"proof of {finding.id}", finding.seen_on):
        ruled, linked = await _proof(run, finding), None
        if ruled.status == "proved" and ruled.trial:
            linked = await _fix_elsewhere(run, finding, ruled.trial)
        run.journal.append(ruled)
        if linked:
            run.journal.append(linked)


async def _proof(run: Run, finding: Finding) -> FindingRuled:
    ruled, repro = FindingRuled(finding=finding.id, status="suspected", by="gate"), finding.claim.repro
    if repro is None:
        return ruled.model_copy(update={"why": "it came with no reproduction"})
    if objection := await run_sync(proofs.objection, run.checkouts, finding.seen_on, repro):
        return ruled.model_copy(update={"why": f"its reproduction was not run: {objection}"})
    head = run.state.head
    mended = any(f.stage == "fixed" and same_place(f.claim, finding.claim) for f in run.state.findings.values())
    if (
        mended
        and head != finding.seen_on
        and (await proofs.mended(run.checkouts, head, repro, None)).result == "passed"
    ):
        return ruled.model_copy(update={"status": "repeat", "why": "a fix on that line has mended it"})
    trial = await proofs.prove(run.checkouts, finding.seen_on, repro)
    if trial.result == "failed":
        status, why = "proved", ""
    elif trial.result == "invalid":
        status, why = "suspected", f"its reproduction proves nothing: {trial.why}"
    else:
        status, why = "repeat" if mended or finding.remembered else "refuted", "its reproduction passes"
    return ruled.model_copy(update={"status": status, "why": why, "trial": trial})


async def _fix_elsewhere(run: Run, finding: Finding, red: Trial) -> FindingFixed | None:
    """Linked on evidence, in whatever words it was reported: its reproduction passes on that other commit."""
    assert finding.claim.repro is not None
    for branch, commit, tip in await run_sync(run.recall.unmerged_fixes, finding.claim, run.state.head):
        # On its tip as well: the fix may have been reverted there since.
        trials = [await proofs.trial(run.checkouts, each, finding.claim.repro, red) for each in (commit, tip)]
        if all(trial.result == "passed" for trial in trials):
            return FindingFixed(finding=finding.id, trial=trials[0], linked=branch)
    return None


async def remember(run: Run) -> None:
    """Along the way, so that a night that is killed and never resumed still counts."""
    while True:
        await anyio.sleep(_SAVE_EVERY)
        await run.recall.save()
