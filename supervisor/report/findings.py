"""Each finding as the reports show it: what became of it, its test, what that test printed, and its fix."""

from dataclasses import dataclass, replace

from gate.guard.denylist import Denylist
from gate.records import Reproduction, Severity, Trial
from gate.rules import landed
from gate.rules.findings import Finding
from gate.rules.questions import why_not_confirmable
from gate.rules.state import State
from gate.store.dismissals import Dismissal
from gate.text import one_line
from supervisor.report.cleaning import Cleaner
from supervisor.report.diffs import Diff, Differ
from supervisor.report.sources import Anchor, Sources
from supervisor.views.standing import Standing
from supervisor.views.summary import FindingSummary


@dataclass(frozen=True)
class Evidence:
    commit: str
    result: str
    output: str


@dataclass(frozen=True)
class Test:
    path: str
    command: str
    content: str


@dataclass(frozen=True)
class FindingView:
    id: str
    standing: Standing
    severity: Severity
    title: str
    location: str
    lens: str
    why: str  # the hunter's words
    notes: list[str]  # what became of it
    test: Test | None
    red: Evidence | None
    green: Evidence | None
    diff: Diff | None
    introduced: bool | None  # by the branch under review
    anchor: Anchor
    dismissal: str  # the entry for the file of shared dismissals; empty if nobody would want one
    overrule: str  # the command that has it fixed after all; empty unless it was turned down and can be
    repeats: list["FindingView"]  # the other findings that its fix mends

    @property
    def real(self) -> bool:
        return self.standing.is_bug


class FindingViews:
    """Makes each finding's view. Ask for the worst first: the report has room for only so many lines of diff."""

    def __init__(self, state: State, sources: Sources, differ: Differ, denylist: Denylist, clean: Cleaner) -> None:
        self._state, self._sources, self._differ, self._denylist, self._clean = state, sources, differ, denylist, clean

    def of(self, ranked: FindingSummary, repeats: list[FindingSummary]) -> FindingView:
        state, clean, finding = self._state, self._clean, self._state.findings[ranked.id]
        report = finding.report
        diff = self._differ.of_commit(finding.commit) if finding.commit and finding.landed else None
        return FindingView(
            id=finding.id,
            standing=ranked.standing,
            severity=ranked.severity,
            title=one_line(clean(report.title), 300),
            location=one_line(clean(report.location), 300),
            lens=report.lens,
            why=clean(report.why, 3000),
            notes=[clean(note, 3000) for note in (_fate(state, finding), *_asides(state, finding)) if note],
            introduced=finding.introduced,
            test=_test(report.repro, self._denylist, clean),
            red=_evidence(finding.red, clean),
            green=_evidence(finding.green if ranked.status == "fixed" else None, clean),
            diff=_without_test(diff, report.repro) if diff and report.repro else diff,
            anchor=self._sources.anchor(finding, state.start),
            dismissal=self._dismissal(finding),
            overrule=_overrule(state, finding),
            repeats=[self.of(repeat, []) for repeat in repeats],
        )

    def _dismissal(self, finding: Finding) -> str:
        if finding.stage == "refuted" and not finding.is_proved:
            return ""
        source = self._clean(self._sources.cited_by(finding))
        return Dismissal.of(finding.report, source, finding.why if finding.dismissed else "YOUR REASON").block


def _overrule(state: State, finding: Finding) -> str:
    was_turned_down = finding.judged_no_bug or (finding.stage == "confirmed" and finding.declined)
    can_be_fixed = was_turned_down and not why_not_confirmable(finding) and finding.id not in state.backlog.items
    return f"supervisor confirm {state.plan.name} {finding.id}" if can_be_fixed else ""


def _fate(state: State, finding: Finding) -> str:
    commit = (finding.commit or "")[:7]
    match finding.stage:
        case "fixed" if finding.linked:
            return f"The bug is still here. `{finding.linked}` has a fix for it, {commit}, which is not merged yet."
        case "fixed" if finding in landed.lost_with_dismissed_fixes(state):
            return f"Only the fix for {finding.same_as} mends it. You dismissed that, so `harvest` leaves this unfixed."
        case "fixed" if finding.merged and not finding.landed:
            return "Its fix was merged into the base, so the run's branch no longer has a commit for it."
        case "fixed" if not finding.landed:
            mender = f"The fix for {finding.same_as}" if finding.same_as else "Another fix"
            return f"{mender} mends it, so it has no commit of its own: its reproduction passes on {commit}."
        case "fixed":
            return ""
        case "confirmed":
            return _why_unfixed(state, finding)
        case "refuted":
            who = {"person": "Dismissed by a person", "verifier": "Refuted by the verifier", "gate": "Refuted"}
            return f"{who[finding.by]}: {finding.why}"
        case "reported":
            return "It is waiting for the gate to run its reproduction."
        case "proved":
            return "Its reproduction fails, but the verifier has not ruled on whether that is a bug."
        case _:
            return f"Not proved: {finding.why}"


def _why_unfixed(state: State, finding: Finding) -> str:
    item = state.backlog.items.get(finding.id)
    if item is None and finding.introduced is False:
        return "It does not count against the branch."
    if item is None and not state.plan.mode.has_maker:
        return "This run only reports, and fixes nothing."
    if item is None and finding.declined:
        return f"The maker thinks that it is not worth the code to fix it: {finding.declined}"
    if item is None:
        is_minor = finding.is_minor(state.plan.min_severity)
        return f"It is below --min-severity {state.plan.min_severity}, so it was left unfixed." if is_minor else ""
    kept = f"The attempt is on `{item.side_ref}`. " if item.side_ref else ""
    why = item.feedback.partition("\n")[0]
    if item.status == "set-aside" and item.aside_because in ("asked", "declined"):
        return f'{kept}It waits for your answer, under "Questions for you".'
    if item.status == "set-aside":
        return f"{kept}It was set aside: {why or 'the maker gave no reason'}"
    return f"{kept}It is still in the backlog. {why}".strip()


def _asides(state: State, finding: Finding) -> list[str]:
    notes = []
    if finding.introduced:
        notes.append("The branch brought it: its reproduction does not fail this way on the base.")
    elif finding.introduced is False:
        notes.append("It is older than the branch: its reproduction fails the same way on the base.")
    if finding.real and finding.by == "verifier" and finding.why:
        notes.append(f"The verifier confirmed it: {finding.why}")
    if finding.notes:
        notes.append(" ".join(["You confirmed it.", *finding.notes]).strip())
    if finding.stage == "fixed" and finding.review:
        notes.append(f"The verifier passed the fix: {finding.review}")
    if finding.stage == "fixed" and not finding.linked and finding.passes_on != state.head:
        notes.append("Its reproduction has not been run again on the branch's newest commit.")
    if finding.stage == "refuted" and finding.landed and finding.green:
        notes.append(f"Its fix, {finding.green.commit[:7]}, is still on the run's branch. `harvest` leaves it out.")
    if finding.remembered:
        notes.append("An earlier night left it open.")
    return notes


def _test(repro: Reproduction | None, denylist: Denylist, clean: Cleaner) -> Test | None:
    if repro is None:
        return None
    content = "" if denylist.covers(repro.path) else clean(repro.content, 8000).strip("\n")
    return Test(one_line(clean(repro.path), 300), clean(repro.command, 2000), content)


def _evidence(trial: Trial | None, clean: Cleaner) -> Evidence | None:
    if trial is None:
        return None
    shown = clean.output if trial.result == "passed" else clean.failure
    return Evidence(trial.commit[:7], trial.result, shown(trial.excerpt or trial.why))


def _without_test(diff: Diff, repro: Reproduction) -> Diff:
    """The diff without the reproduction's file, which is shown beside it. The file stays if the maker changed it."""
    added = "".join(f"\n+{line}" for line in repro.content.removesuffix("\n").split("\n"))
    same = [f for f in diff.files if f.path == repro.path and f.text.partition(" @@")[2] == added]
    return replace(diff, files=[file for file in diff.files if file not in same])
