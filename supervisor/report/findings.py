"""Each finding, with what was seen to fail and to pass."""

from dataclasses import dataclass, replace
from enum import StrEnum

from gate.guard.denylist import Denylist
from gate.records import SEVERITIES, Reproduction, Severity, Trial
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.text import one_line
from supervisor.report.cleaning import Cleaner
from supervisor.report.diffs import Diff, Differ


class Standing(StrEnum):
    """In the order in which a person should read them."""

    CONFIRMED = "confirmed, not fixed"
    FIXED = "fixed"
    LINKED = "fixed on another branch"
    SUSPECTED = "suspected"
    REFUTED = "refuted"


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
    file: str
    lens: str
    why: str  # the hunter's words
    notes: list[str]  # what became of it
    test: Test | None
    red: Evidence | None
    green: Evidence | None
    diff: Diff | None
    introduced: bool | None = None  # by the branch under review

    @property
    def real(self) -> bool:
        return self.standing not in (Standing.SUSPECTED, Standing.REFUTED)


def finding_views(state: State, differ: Differ, denylist: Denylist, clean: Cleaner) -> list[FindingView]:
    def order(finding: Finding) -> tuple[int, int]:
        return list(Standing).index(_standing(finding)), SEVERITIES.index(finding.severity)

    def view(finding: Finding) -> FindingView:
        claim = finding.report
        diff = differ.of_commit(finding.commit) if finding.commit and finding.landed else None
        return FindingView(
            id=finding.id,
            standing=_standing(finding),
            severity=finding.severity,
            title=one_line(clean(claim.title), 300),
            location=one_line(clean(claim.location), 300),
            file=claim.file,
            lens=claim.lens,
            why=clean(claim.why, 3000),
            notes=[clean(note, 3000) for note in (_fate(state, finding), *_asides(state, finding)) if note],
            introduced=finding.introduced,
            test=_test(claim.repro, denylist, clean),
            red=_evidence(finding.red, clean),
            green=_evidence(finding.green if finding.stage == "fixed" else None, clean),
            diff=_without_test(diff, claim.repro) if diff and claim.repro else diff,
        )

    return [view(finding) for finding in sorted(state.listed_findings, key=order)]


def _standing(finding: Finding) -> Standing:
    return Standing.LINKED if finding.status == "fixed" and finding.linked else Standing[finding.status.upper()]


def _fate(state: State, finding: Finding) -> str:
    commit = (finding.commit or "")[:7]
    match finding.stage:
        case "fixed" if finding.linked:
            return f"Already fixed on `{finding.linked}`, at {commit}. That fix is not on this branch."
        case "fixed" if not finding.landed:
            return f"Fixed by another fix, so it has no commit of its own: its reproduction passes on {commit}."
        case "fixed":
            return ""
        case "confirmed":
            return _why_unfixed(state, finding)
        case "refuted":
            who = {"person": "Dismissed by a person", "verifier": "Refuted by the verifier", "gate": "Refuted"}
            return f"{who[finding.by]}: {finding.why}"
        case "reported":
            return "Not proved: the gate has not tried it yet."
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
    if item is None:
        is_minor = finding.is_minor(state.plan.min_severity)
        return f"It is below --min-severity {state.plan.min_severity}, so it was left unfixed." if is_minor else ""
    kept = f"The attempt is on `{item.side_ref}`. " if item.side_ref else ""
    why = item.feedback.partition("\n")[0]
    if item.status == "set-aside" and item.aside_because in ("asked", "declined"):
        return f"{kept}It waits for your answer to the question above."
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
        notes.append(f"Its fix, {finding.green.commit[:7]}, is still on the branch.")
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
    """The reproduction is shown anyway. Its copy in the commit stays only if the maker changed it."""
    added = "".join(f"\n+{line}" for line in repro.content.removesuffix("\n").split("\n"))
    same = [f for f in diff.files if f.path == repro.path and f.text.partition(" @@")[2] == added]
    return replace(diff, files=[file for file in diff.files if file not in same])
