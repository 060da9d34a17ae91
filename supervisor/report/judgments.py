"""The report's sections on the checks, on changes to the tests (the oracle), and on what the reviewers said."""

from dataclasses import dataclass
from typing import Literal

from gate.events import Checked, Inspected, SpotChecked, Verified
from gate.plan import Check, Mode
from gate.records import CheckResult
from gate.rules import approvals, evidence
from gate.rules.approvals import how_it_changed
from gate.rules.state import State
from gate.text import counted, listed
from supervisor.report.cleaning import Cleaner
from supervisor.report.diffs import Diff, Differ

Tone = Literal["good", "bad", "warn", "plain"]


@dataclass(frozen=True)
class CheckView:
    id: str
    command: str
    status: str
    tone: Tone
    facts: str = ""
    output: str = ""


@dataclass(frozen=True)
class Checks:
    where: str
    rows: list[CheckView]


@dataclass(frozen=True)
class OracleFile:
    path: str
    how: str
    status: str
    tone: Tone


@dataclass(frozen=True)
class Oracle:
    summary: str
    pending: bool  # it waits for a person
    files: list[OracleFile]
    lost: list[str]
    diff: Diff | None


@dataclass(frozen=True)
class LedgerRow:
    severity: str
    finding: str
    location: str
    status: str
    reason: str
    holds: bool


@dataclass(frozen=True)
class ReviewView:
    who: str
    commit: str
    result: str
    tone: Tone
    text: str
    rows: list[LedgerRow]


def checks(state: State, checked: Checked | None, on_base: Checked | None, clean: Cleaner) -> Checks:
    if checked is None:
        where = "The checks have not run."
    elif checked.commit != state.head:
        where = f"Last run on {checked.commit[:7]}. They have not run on the newest commit, {state.head[:7]}."
    else:
        where = f"Run by the gate on a clean checkout of {checked.commit[:7]}."
    before = on_base if checked and checked.commit != state.base else None
    return Checks(where, [_check(state, check, checked, before, clean) for check in state.plan.checks])


def _check(state: State, check: Check, checked: Checked | None, on_base: Checked | None, clean: Cleaner) -> CheckView:
    command = clean(check.cmd or "", 1000)
    if check.human_required:
        if state.head in state.approvals.commits:
            return CheckView(check.id, command, "accepted", "good", "a person confirmed it")
        return CheckView(check.id, command, "waiting", "warn", "a person must confirm it")
    result = _result(checked, check)
    if checked is None or result is None:
        return CheckView(check.id, command, "not run", "plain")
    refusal, before = evidence.refusals(state, checked).get(check.id), _result(on_base, check)
    inherited = [test for test in result.inherited if test != check.id]
    facts = [
        refusal,
        result.counts,
        counted(result.runs, "run") if result.runs > 1 else "",
        before and f"{'green' if before.ok else 'red'} on the base",
        _named("flaky, since it failed and then passed twice", _flaky(state, check)),
        _named("failing on the base too" if refusal else "excused as known failures", inherited),
        f"its log is logs/{result.log} in the run's folder" if refusal and result.log else "",
    ]
    said = clean("; ".join(fact for fact in facts if isinstance(fact, str) and fact), 20_000)
    if refusal:
        return CheckView(check.id, command, "red", "bad", said, clean.failure(result.excerpt))
    return CheckView(check.id, command, "green", "good", said)


def _flaky(state: State, check: Check) -> list[str]:
    """The tests of this check that were flaky at any time in the run."""
    names = [name for name, flaked_in in state.flaky.items() if flaked_in == check.id]
    return ["the whole check" if name == check.id else name for name in names]


def _named(what: str, tests: list[str]) -> str:
    return f"{what}: {listed(tests, 100)}" if tests else ""


def _result(checked: Checked | None, check: Check) -> CheckResult | None:
    return next((result for result in checked.results if result.id == check.id), None) if checked else None


def oracle(state: State, checked: Checked | None, differ: Differ) -> Oracle | None:
    if checked is None or state.plan.mode is Mode.REPORT:
        return None
    found, pending = checked.oracle, approvals.oracle_objection(state, checked) is not None
    unapproved = approvals.unapproved(state, checked)
    standing: tuple[str, Tone] = ("not accepted", "warn") if pending else ("accepted by the verifier", "good")
    files = [
        OracleFile(
            change.path,
            how_it_changed(change),
            *(standing if change in unapproved else ("accepted by a person", "good")),
        )
        for change in found.changes
    ]
    files += [OracleFile(path, "modified", "allowed by --may-edit", "plain") for path in found.edited]
    lost = list(dict.fromkeys(map(str, approvals.problems(checked).values())))
    diff = differ.between(state.base, checked.commit, {file.path for file in files}) if files else None
    return Oracle(_oracle_summary(checked, len(files)), pending, files, lost, diff)


def _oracle_summary(checked: Checked, changed: int) -> str:
    found, commit = checked.oracle, checked.commit[:7]
    if found.error:
        return f"The oracle's diff on {commit} cannot be computed: {found.error}"
    if changed:
        parts = [f"The oracle is the tests and their settings. On {commit}, it differs in {counted(changed, 'file')}."]
    else:
        parts = [f"Intact on {commit}: no test or test setting was rewritten or removed."]
    if found.added:
        parts.append(f"New test files: {listed(found.added)}.")
    if found.extended:
        parts.append(f"Test files whose tests all stand as they were: {listed(found.extended)}.")
    return " ".join(parts)


def reviews(state: State, clean: Cleaner) -> list[ReviewView]:
    """Every inspection, sign-off and spot-check, oldest first."""
    events: list[Inspected | Verified | SpotChecked] = [*state.inspections, *state.verdicts]
    events += filter(None, [state.spot_check])
    return [_review(event, clean) for event in sorted(events, key=lambda event: event.seq)]


def _review(event: Inspected | Verified | SpotChecked, clean: Cleaner) -> ReviewView:
    if isinstance(event, Inspected):
        return _inspection(event, clean)
    tone: Tone = "good" if event.passed else "bad"
    if isinstance(event, Verified):
        result = "signed off" if event.passed else "rejected"
        return ReviewView("verifier", event.commit[:7], result, tone, clean(event.reason, 3000), [])
    text = clean(f"{listed(event.locations)}: {event.reason}", 3000)
    return ReviewView("verifier", "", "citations hold" if event.passed else "citations disputed", tone, text, [])


def _inspection(event: Inspected, clean: Cleaner) -> ReviewView:
    rows = [
        LedgerRow(r.severity, clean(r.finding, 1000), clean(r.location, 300), r.status, clean(r.reason, 1000), r.holds)
        for r in event.rows
    ]
    commit = event.commit[:7]
    if event.incomplete:
        return ReviewView("seeker", commit, "incomplete", "warn", clean(f"Refused. {event.incomplete}", 3000), rows)
    if any(row.holds for row in rows):
        return ReviewView("seeker", commit, "held", "bad", "", rows)
    return ReviewView("seeker", commit, "released", "good", "" if rows else "No findings.", rows)
