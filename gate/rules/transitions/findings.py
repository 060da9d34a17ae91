"""A finding's life, from a hunter's report to its fix. `fold.py` has the diagram."""

from gate import events as e
from gate.records import SEVERITIES
from gate.rules.backlog import FINDING_ATTEMPTS, Item
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.rules.transitions.judgments import note_green


def finding_reported(state: State, event: e.FindingReported) -> None:
    state.findings[event.finding] = Finding(event.finding, event.claim, event.commit, remembered=event.remembered)
    state.backlog.close(event.finding)  # reported again, under another path


def finding_ruled(state: State, event: e.FindingRuled) -> None:
    finding = state.findings[event.finding]
    if event.by == "verifier":
        state.streaks.failures["verifier"] = 0
    if not finding.undecided:  # a person dismissed it meanwhile
        return
    finding.stage, finding.by, finding.why = event.status, event.by, event.why
    if event.trial:
        finding.red, finding.fails_on = event.trial, event.trial.commit
    if event.status == "confirmed":
        _queue_fix(state, finding)
    state.coverage.settle(state.findings)


def _queue_fix(state: State, finding: Finding) -> Item | None:
    if not state.plan.has_maker:
        return None
    return state.backlog.open(Item(finding.id, "finding", rank=SEVERITIES.index(finding.claim.severity)))


def finding_fixed(state: State, event: e.FindingFixed) -> None:
    finding = state.findings[event.finding]
    if event.lands:
        state.head = event.trial.commit
        note_green(state, state.head)
    if finding.by != "person":
        finding.stage, finding.green, finding.passes_on = "fixed", event.trial, event.trial.commit
        finding.landed, finding.linked = event.lands, event.linked
    state.backlog.close(finding.id)
    state.coverage.settle(state.findings)


def fix_refused(state: State, event: e.FixRefused) -> None:
    if item := state.backlog.items.get(event.finding):
        (item.set_aside if event.final else item.refuse)(event.why)


def reproduced(state: State, event: e.Reproduced) -> None:
    finding = state.findings[event.finding]
    if event.trial.result != "passed":
        finding.fails_on = event.trial.commit
    if finding.stage != "fixed":
        return
    if event.trial.result == "passed":
        finding.passes_on = event.trial.commit
        return
    finding.stage, finding.passes_on, finding.reopened = "confirmed", None, finding.reopened + 1
    if item := _queue_fix(state, finding):
        item.feedback = f"This was fixed, and a later commit brought it back: {event.trial.why}\n{event.trial.excerpt}"
        if finding.reopened >= FINDING_ATTEMPTS:  # two fixes may be undoing each other
            item.set_aside(item.feedback)


def spot_checked(state: State, event: e.SpotChecked) -> None:
    state.spot_check = event
    state.streaks.failures["verifier"] = 0
