"""`sweep --from`: what other runs found, ruled and swept becomes this run's starting point.

Findings and dry cells join the repository's memory, so the sweep takes them up as it would an earlier night's, and
proves each finding again. The rulings go into the run's own journal, so that nobody pays for them twice.
"""

from collections.abc import Sequence
from pathlib import Path

from gate.events import Gathered
from gate.git.repo import Repo
from gate.records import EarlierRuling
from gate.rules.findings import Finding, repeats
from gate.rules.state import State
from gate.store import exports
from gate.store.home import Store
from gate.store.memory import Memory, Remembered, swept_cells


def read_sources(paths: Sequence[Path]) -> list[State]:
    """The states of the exported runs. All are read before any is used, so that a bad file leaves nothing behind."""
    states = []
    for path in paths:
        with exports.read(path) as export:
            states.append(export.state)
    return states


def gather(repo: Repo, paths: Sequence[Path], runs: list[State]) -> Gathered:
    """Adds the runs' findings and dry cells to the memory, and returns the event that holds their rulings.

    Findings are written first: a dry cell whose bug was forgotten would hide that bug for good.
    """
    memory, rulings = Memory(Store(repo).memory), {}
    fixed_here = {known.claim.key for known in memory.findings() if known.verdict == "fixed"}
    for finding in _without_repeats(runs):
        blob, key = repo.blob_id(finding.seen_on, finding.report.file), finding.report.key
        if key not in fixed_here:  # that entry also says which branch has the fix
            memory.note_finding(Remembered(claim=finding.report, verdict="undecided", blob=blob))
        rulings[key] = _ruling(finding, blob)
    for run in runs:
        if not run.plan.review:  # a stranger's branch must not shape what later nights skip
            tallies = run.coverage.tallies.values()
            cells = [cell for tally in tallies for cell in swept_cells(tally, remembered=not tally.needs_change_cell)]
            memory.note_cells(run.plan, cells, {each.area.id: each.lenses_that_fit for each in tallies if each.ranking})
    return Gathered(sources=tuple(path.name for path in paths), rulings=rulings)


def _without_repeats(runs: list[State]) -> list[Finding]:
    """The runs' findings, with each bug once. Of two runs' reports of a bug, the one that got further stays.

    Two reports of one run both stay, since that run has told them apart.
    """
    found = [(run, finding) for run in runs for finding in run.listed_findings if _is_worth_a_proof(finding)]
    kept: list[tuple[State, Finding]] = []
    for run, finding in sorted(found, key=lambda pair: (not pair[1].real, not pair[1].is_proved)):
        if not repeats(finding.report, (other for its_run, other in kept if its_run is not run)):
            kept.append((run, finding))
    return [finding for _, finding in kept]


def _is_worth_a_proof(finding: Finding) -> bool:
    return finding.stage != "refuted" or finding.judged_no_bug


def _ruling(finding: Finding, blob: str | None) -> EarlierRuling | None:
    """What another run ruled on the finding, if anything.

    A person's dismissal in a file counts only as a verifier's refutation, so it lapses when the code changes.
    """
    if not (finding.real or finding.judged_no_bug):
        return None
    return EarlierRuling(
        status="confirmed" if finding.real else "refuted",
        why=finding.why,
        severity=finding.graded,
        unsure=finding.unsure,
        commit=finding.seen_on,
        blob=blob,
    )
