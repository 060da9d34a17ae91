"""Work starts and ends: the analysis, the maker's passes, and an agent's failures."""

from gate import events as e
from gate.rules.backlog import IDLE_PASSES, Item
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.rules.transitions import findings, fixes

HOOK_REFUSALS = 3


def work_started(state: State, event: e.WorkStarted) -> None:
    state.shift.in_flight[event.seq] = event
    if event.cell:
        state.coverage.begun(event, event.cell)


def work_ended(state: State, event: e.WorkEnded) -> None:
    state.shift.in_flight.pop(event.work, None)


def agent_failed(state: State, event: e.AgentFailed) -> None:
    if event.credentials:
        state.shift.streaks.credentials = event.why
    elif event.finding:
        _count_against_finding(state, state.findings[event.finding], event.why)
    elif event.role == "maker" and (item := state.backlog.items.get(state.passing or "")) and item.kind == "finding":
        item.refuse(f"The maker failed: {event.why}")
    elif event.refused_on and event.role == "maker":
        state.shift.streaks.blocked = event.why
    elif event.refused_on and event.role in ("verifier", "seeker"):
        state.shift.streaks.refusals[event.role] = event
    else:
        state.shift.streaks.count_failure(event.role, event.why)


def _count_against_finding(state: State, finding: Finding, why: str) -> None:
    if finding.stage == "proved":
        findings.ruling_failed(state, finding, why)
    elif fix := state.train.find(finding.id):
        fixes.review_failed(state, fix, why)


def analyzed(state: State, event: e.Analyzed) -> None:
    state.notes = event.notes


def pass_started(state: State, event: e.PassStarted) -> None:
    state.passing, state.passing_onto = event.item, event.onto or state.head
    state.train.remove(event.item)
    state.conversations.add(event.conversation)
    if item := state.backlog.items.get(event.item):
        state.backlog.current, item.conversation = item.id, event.conversation


def pass_ended(state: State, event: e.PassEnded) -> None:
    state.passing = None
    if not event.side_ref:
        state.head = event.commit
    if event.status:
        state.passes.append(event)
        state.shift.streaks.failures["maker"] = 0
    if item := state.backlog.items.get(event.item):
        item.draft, item.side_ref = (event.commit if event.side_ref else None), event.side_ref
        if event.status:
            _count_pass(state, item, event)


def _count_pass(state: State, item: Item, event: e.PassEnded) -> None:
    streaks, idle = state.shift.streaks, event.status == "continue" and not event.changed
    item.passes, item.summary, item.feedback = item.passes + 1, event.summary, ""
    item.commit_message = event.commit_message
    if not item.free:
        state.counted_passes += 1
    if event.hooks_refusal:
        _refused_by_hooks(state, item, event.hooks_refusal)
    elif event.status == "done":
        item.status = "claimed"
        if item.kind == "finding":
            fixes.board(state, event, parent=state.passing_onto or state.head)
    if idle and state.shift.winding_down:  # it was told to stop, so it is not stuck
        state.shift.maker_finished = True
        return
    if item.kind == "finding":
        item.idle = item.idle + 1 if idle else 0
        if event.status == "blocked" and event.declines:
            findings.declined(state, item, event.summary)
        elif event.status == "blocked":
            item.set_aside(event.summary, "asked")
        elif item.idle >= IDLE_PASSES:
            item.set_aside(event.summary)
        return
    if event.status == "blocked":
        streaks.blocked = event.summary or "it gave no reason"
    if item.free:
        streaks.hold_passes += 1
    else:
        streaks.idle_passes = streaks.idle_passes + 1 if idle else 0


def _refused_by_hooks(state: State, item: Item, why: str) -> None:
    item.feedback, item.failures = why, item.failures + 1
    if item.failures >= HOOK_REFUSALS:
        state.shift.streaks.blocked = f"git's hooks refused its commit {item.failures} times. {why}"
        item.failures = 0
