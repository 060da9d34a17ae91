"""Sweeps: planning the areas, hunting in cells, and proving what the hunters report."""

from functools import partial
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from agents import hunter
from agents.briefing import compose
from agents.known_findings import known, lacks_proof
from agents.request import AgentFailure, Request
from gate.checkout.checkouts import Checkout
from gate.events import AgentFailed, CellSwept, Event, FindingFixed, FindingReported, FindingRuled
from gate.files import is_direct
from gate.git.repo import SUBMODULE
from gate.judging import proofs
from gate.judging.attribution import attribute
from gate.records import BugReport, Cell, Reproduction, Trial, WorkKind
from gate.rules.findings import Finding, repeats, same_place, same_reproduction
from gate.rules.tally import Slot, Tally
from gate.survey import listing, symbols
from gate.survey.past_fixes import past_fixes
from gate.survey.sweep_plan import SoFar, plan_sweep
from gate.text import listed
from supervisor.engine.run import Run

_SAVE_EVERY = 30  # seconds


async def plan(run: Run, commit: str) -> None:
    """Divides the commit's source into areas. The first time, it also files what earlier runs left open."""
    state, coverage = run.state, run.state.coverage
    with run.gate.working(WorkKind.AREAS, commit):
        so_far = SoFar(
            areas={name: tally.area for name, tally in coverage.tallies.items()},
            since={name: tally.since for name, tally in coverage.tallies.items()},
            landed_tests={f.report.repro.path for f in state.findings.values() if f.landed and f.report.repro},
        )
        planned = await run_sync(plan_sweep, run.repo, run.recall.memory, state.plan, state.base, commit, so_far)
        await run_sync(run.recall.load, commit)
        if coverage.commit is None and not state.plan.review:
            for report in await run_sync(run.recall.left_open, commit, list(planned.changed)):
                _file(run, report, commit, remembered=True)
        run.journal.append(planned)
        nothing = "The branch changes no source file" if state.plan.review else "No source file is in scope"
        run.warn(None if coverage.tallies else f"{nothing}, so no hunter had anything to sweep.", "no-source")
        unswept = listed((f"{path} ({why})" for path, why in planned.unswept.items()), 20)
        run.warn(f"These source files cannot be swept: {unswept}." if unswept else None, "unswept")


async def hunt(run: Run, cell: Cell) -> None:
    tally, commit = run.state.coverage.tallies[cell.area], run.state.head
    area, reported = tally.area, _reported_so_far(run, cell, tally)  # now, since more fixes may land on the way
    with (
        run.gate.working(WorkKind.HUNT, commit, cell.lens, cell) as work,
        run.checkouts.borrow("hunter") as checkout,
        run.warming.place_in_line((cell.digest, cell.kind == "change")) as turn,  # same source, same prompt
    ):
        await checkout.sync(commit)
        agents = await run.load_agents()
        try:
            request = await turn(await _request(run, cell, tally, reported, checkout))
            answer = await agents.ask(request, checkout, work)
            left_behind = partial(_left_behind, run, checkout.path)
            answered = hunter.read(answer, run.state.plan, cell, area, str(checkout.path), left_behind)
        except AgentFailure as failure:
            run.journal.append(_failed(cell, failure))
            _name_refusals(run)
            return
        found: list[str] = []
        for report, second_try_at in answered.claims:
            if len(found) < hunter.MOST_FINDINGS and (name := _file(run, report, commit, second_try_at)):
                found.append(name)
        run.journal.append(CellSwept(cell=cell, findings=tuple(found), ranking=answered.ranking, tried=answered.tried))


async def _request(run: Run, cell: Cell, tally: Tally, reported: str, checkout: Checkout) -> Request:
    state, area = run.state, tally.versions[cell.digest]
    if state.plan.review:
        on_the_base = await run_sync(run.repo.entries, state.base)
        since = {path: on_the_base[path].blob for path in area.blobs if path in on_the_base}
        if cell.kind == "change":  # once the branch has moved, or gained a fix, only what is new since is shown
            since |= tally.since or {}
        shown = await run_sync(listing.changed, run.repo, area, since)
    elif cell.kind == "change":
        shown = await run_sync(listing.changed, run.repo, area, tally.since or {})
    else:
        shown = await run_sync(listing.whole, run.repo, area)
    history = run.journal.redact(await run_sync(past_fixes, run.repo, state.base, tuple(area.blobs)))
    return hunter.request(state, cell, tally, shown, history, reported, checkout.exchange)


def _reported_so_far(run: Run, cell: Cell, tally: Tally) -> str:
    last_time, files = tally.fruitful.get(Slot.of(cell)), list(tally.area.blobs)
    also = last_time.findings if last_time else ()
    return compose(known(run.state.listed_findings, files, also), run.recall.ruled_out_section(files))


def _left_behind(run: Run, root: Path, path: str) -> str | None:
    """The text of a file that the hunter left in its checkout, or None if it may not or cannot be read.

    The hunter chose the path and this process has no sandbox, so the path must stay inside and follow no link.
    """
    is_plain = path.isprintable() and not path.startswith("/") and ".." not in path.split("/")
    try:
        if not is_plain or run.checkouts.denylist.covers(path) or not is_direct(root, path):
            return None
        if not (root / path).is_file():  # opening a named pipe would wait for ever
            return None
        with (root / path).open("rb") as file:
            return file.read(proofs.MAX_BYTES + 1).decode(errors="replace")
    except OSError:
        return None


def _failed(cell: Cell, failure: AgentFailure) -> Event:
    if failure.credentials:
        return AgentFailed(role="hunter", why=str(failure), credentials=True)
    return CellSwept(cell=cell, failure=str(failure) or "it failed", refused=failure.refused)


def _name_refusals(run: Run) -> None:
    tallies = run.state.coverage.tallies.values()
    cells = listed(f"{lens} × {tally.area.id}" for tally in tallies for lens in sorted(tally.refused))
    run.warn(
        f"The service refused to run {cells}. Those lenses were left out there." if cells else None, "refused-lenses"
    )


def _file(run: Run, report: BugReport, commit: str, second_try_at: str = "", remembered: bool = False) -> str | None:
    """Files a report as a finding, and returns its id, or None for a repeat.

    This never awaits, so two hunters cannot both file one bug. `second_try_at` names a finding that was never proved: a
    report with a better reproduction takes its place.
    """
    filed = run.state.findings.values()
    if report.repro and run.journal.redact.knows(report.repro.content + report.repro.command):
        cleaned = {field: run.journal.redact(text) for field, text in report.repro.model_dump().items()}
        report = report.with_repro(Reproduction(**cleaned))
        run.warn(f"A reproduction at {report.location} held a secret variable's value. Blanking it may have broken it.")
    # A remembered report was checked for repeats by the run that first filed it.
    if not remembered and repeats(report, [*filed, *run.recall.ruled_out]):
        return None
    if remembered and any(same_reproduction(report, other.report) for other in filed):
        return None
    first_try = run.state.findings.get(second_try_at)
    replaces = first_try and lacks_proof(first_try) and report.repro and first_try.report.file == report.file
    name = second_try_at if replaces else f"F{len(filed) + 1}"
    taken = {f.report.repro.path for f in filed if f.report.repro and (f.real or f.undecided)}
    if report.repro and report.repro.path in taken:
        report = report.with_repro(proofs.renamed(report.repro, name))
    run.journal.append(FindingReported(finding=name, claim=report, commit=commit, remembered=remembered))
    return name


async def prove(run: Run, finding: Finding) -> None:
    with run.gate.working(WorkKind.PROOF, finding.seen_on, finding.id):
        ruled, linked = await _proof(run, finding), None
        if ruled.status == "proved" and ruled.trial and run.state.plan.review:
            run.journal.append(await attribute(run.checkouts, run.state.base, finding, ruled.trial))
        elif ruled.status == "proved" and ruled.trial:
            linked = await _fix_elsewhere(run, finding, ruled.trial)
        run.journal.append(ruled)
        if linked:
            run.journal.append(linked)


async def _proof(run: Run, finding: Finding) -> FindingRuled:
    ruled, repro = FindingRuled(finding=finding.id, status="suspected", by="gate"), finding.report.repro
    if repro is None:
        return ruled.model_copy(update={"why": "it came with no reproduction"})
    if objection := await run_sync(proofs.objection, run.checkouts, finding.seen_on, repro):
        return ruled.model_copy(update={"why": f"its reproduction was not run: {objection}"})
    fixed = (other for other in run.state.findings.values() if other.stage == "fixed")
    line_was_fixed = any(same_place(other.report, finding.report) for other in fixed)
    trial = await proofs.prove(run.checkouts, finding.seen_on, repro, finding.report.file)
    if trial.result == "failed":
        status, why = "proved", ""
    elif trial.result == "invalid":
        status, why = "suspected", f"its reproduction proves nothing: {trial.why}"
    elif line_was_fixed or finding.remembered:
        status, why = "repeat", "its reproduction passes"
    else:
        status, why = "refuted", "its reproduction passes"
    function = await run_sync(_function_of, run, finding) if status == "proved" else ""
    return ruled.model_copy(update={"status": status, "why": why, "trial": trial, "function": function})


def _function_of(run: Run, finding: Finding) -> str:
    path, line = finding.report.file, finding.report.line
    entry = run.repo.entries(finding.seen_on).get(path)
    if line is None or entry is None or entry.mode == SUBMODULE or run.checkouts.denylist.covers(path):
        return ""
    return symbols.function_at(path, run.repo.blob(entry.blob), line)


async def _fix_elsewhere(run: Run, finding: Finding, red: Trial) -> FindingFixed | None:
    """Links the finding to another run's unmerged fix, if its reproduction passes with that fix."""
    assert finding.report.repro is not None
    for branch, commit, tip in await run_sync(run.recall.unmerged_fixes, finding.report, run.state.head):
        # The branch's tip is tried too, since the fix may have been reverted there.
        trials = [await proofs.trial(run.checkouts, each, finding.report.repro, red) for each in (commit, tip)]
        if all(trial.result == "passed" for trial in trials):
            return FindingFixed(finding=finding.id, trial=trials[0], linked=branch)
    return None


async def remember(run: Run) -> None:
    """Saves the memory at intervals, so that later runs learn even from one that is killed and never resumed."""
    while True:
        await anyio.sleep(_SAVE_EVERY)
        await run.recall.save()
