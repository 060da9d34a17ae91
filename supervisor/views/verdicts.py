"""The rows that `supervisor why` prints: each verdict of the guard on a tool call, and of the gate on a commit."""

from collections.abc import Iterable, Iterator
from typing import TypedDict

from gate import events as e
from gate.rules import approvals, evidence
from gate.rules.fold import apply
from gate.rules.state import State


class VerdictRow(TypedDict):
    time: float
    role: str
    tool: str
    input: dict[str, str]
    action: str
    rule: str


def verdicts(events: Iterable[e.Event]) -> Iterator[VerdictRow]:
    """The verdicts in order. The run is replayed, as a check's result depends on what was approved at the time."""
    remaining = iter(events)
    first = next(remaining)
    assert isinstance(first, e.Created)
    state = State.new(first)
    for event in remaining:
        apply(state, event)
        if isinstance(event, e.ToolJudged):
            yield VerdictRow(
                time=event.time,
                role=event.role,
                tool=event.tool,
                input=event.input,
                action=event.action,
                rule=event.rule,
            )
        elif judged := _by_the_gate(event, state):
            tool, subject, allowed, rule = judged
            yield VerdictRow(
                time=event.time, role="gate", tool=tool, input=subject, action="allow" if allowed else "deny", rule=rule
            )


def _by_the_gate(event: e.Event, state: State) -> tuple[str, dict[str, str], bool, str] | None:
    match event:
        case e.Checked() if event.claim or event.commit != state.base:
            reasons = evidence.causes(state, event, evidence.objections(state, event))
            reasons += filter(None, [approvals.oracle_objection(state, event)])
            return "checks", {"commit": event.commit}, not reasons, "; ".join(reasons) or "green"
        case e.Verified():
            return "sign-off", {"commit": event.commit}, event.passed, event.reason
        case e.Inspected():
            held = "; ".join(row.finding for row in state.open_rows)
            return (
                "ledger",
                {"commit": event.commit},
                not (event.incomplete or held),
                event.incomplete or held or "released",
            )
        case e.FindingRuled():
            return (
                "proof",
                {"finding": event.finding},
                event.status in ("proved", "confirmed"),
                f"{event.status}: {event.why}" if event.why else event.status,
            )
        case e.FindingFixed():
            return "fix", {"finding": event.finding, "commit": event.trial.commit}, True, "its reproduction passes"
        case e.TaskDone():
            return "fix", {"finding": event.item, "commit": event.commit}, True, "it was reviewed, and the checks pass"
        case e.FixReviewed():
            return "review", {"finding": event.finding, "commit": event.commit}, event.passed, event.reason
        case e.FixRefused():
            return "fix", {"finding": event.finding}, False, event.why.partition("\n")[0]
        case e.Ended():
            return "done", {"commit": event.commit}, event.outcome == "done", event.reason or event.detail
    return None
