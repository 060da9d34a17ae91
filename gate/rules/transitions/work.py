"""Work starts and ends: the analysis, the makers' passes, and an agent's failures."""

from gate import events as e
from gate.records import WorkKind
from gate.rules import makers
from gate.rules.backlog import IDLE_PASSES, Item, OpenPass
from gate.rules.state import State
from gate.rules.transitions import findings, fixes

REFUSED_COMMITS = 3  # then a person is asked


def work_started(state: State, event: e.WorkStarted) -> None:
    state.shift.in_flight[event.seq] = event
    if event.step == WorkKind.PASS.name and (item := state.backlog.items.get(event.about)):
        state.shift.workspaces[item.id] = makers.workspace_for(state, item)
    if event.cell:
        state.coverage.begun(event, event.cell)


def work_ended(state: State, event: e.WorkEnded) -> None:
    work = state.shift.in_flight.pop(event.work, None)
    if work and work.step == WorkKind.PASS.name:
        state.shift.workspaces.pop(work.about, None)


def agent_failed(state: State, event: e.AgentFailed) -> None:
    if event.credentials:
        state.shift.streaks.credentials = event.why
    elif name := event.finding or _only_open_fix(state, event):
        _count_against_item(state, name, event)
    elif event.refused_on and event.role == "maker":
        state.shift.streaks.blocked = event.why
    elif event.refused_on and event.role in ("verifier", "seeker"):
        state.shift.streaks.refusals[event.role] = event
    else:
        state.shift.streaks.count_failure(event.role, event.why)


def _only_open_fix(state: State, event: e.AgentFailed) -> str | None:
    """The fix that a failed maker was working on, for older journals, whose failures do not name their item."""
    fixes_being_made = (each.item for each in state.open_passes.values() if each.rides_train)
    return next(fixes_being_made, None) if event.role == "maker" else None


def _count_against_item(state: State, name: str, event: e.AgentFailed) -> None:
    finding, item = state.findings.get(name), state.backlog.items.get(name)
    if event.role == "maker":
        if item:
            item.refuse(f"The maker failed: {event.why}")
    elif finding and finding.stage == "proved":
        findings.ruling_failed(state, finding, event.why)
    elif fix := state.train.find(name):
        fixes.review_failed(state, fix, event.why)


def analyzed(state: State, event: e.Analyzed) -> None:
    state.notes = event.notes


def pass_started(state: State, event: e.PassStarted) -> None:
    item = state.backlog.items.get(event.item)
    rides_train = item is None or item.rides_train  # only such an item can be dismissed just before its pass
    state.open_passes[event.item] = OpenPass(event.item, event.onto or state.head, event.workspace, rides_train)
    state.train.remove(event.item)
    state.conversations.add(event.conversation)
    if item:
        item.in_hand, item.conversation, item.workspace = True, event.conversation, event.workspace
        item.onto = event.onto


def pass_ended(state: State, event: e.PassEnded) -> None:
    started = state.open_passes.pop(event.item, None)
    if not event.side_ref:
        state.head = event.commit
    if event.status:
        state.passes.append(event)
        state.shift.streaks.failures["maker"] = 0
    if item := state.backlog.items.get(event.item):
        item.draft, item.side_ref = (event.commit if event.side_ref else None), event.side_ref
        if event.status:
            _count_pass(state, item, event, started.onto if started else state.head)


def _count_pass(state: State, item: Item, event: e.PassEnded, onto: str) -> None:
    streaks, idle = state.shift.streaks, event.status == "continue" and not event.changed
    item.passes, item.summary, item.feedback = item.passes + 1, event.summary, event.faults
    item.commit_message = event.commit_message
    if not item.free:
        state.counted_passes += 1
    if event.hooks_refusal or (event.faults and event.status == "done"):
        _refuse_commit(state, item, event.hooks_refusal or event.faults)
    elif event.status == "done":
        item.status = "claimed"
        if item.rides_train:
            fixes.board(state, item, event, parent=onto)
    if idle and state.shift.winding_down:  # it was told to stop, so it is not stuck
        state.shift.wound_up.add(item.id)
        return
    if item.rides_train:
        item.idle = item.idle + 1 if idle else 0
        if event.status == "blocked" and event.declines and item.kind == "finding":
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


def _refuse_commit(state: State, item: Item, why: str) -> None:
    """The snapshot's scan or the repository's git hooks send the work back to its maker."""
    if item.rides_train:
        item.refuse(why)
        return
    item.feedback, item.failures = why, item.failures + 1
    if item.failures >= REFUSED_COMMITS:
        state.shift.streaks.blocked = f"its commit was refused {item.failures} times. {why}"
        item.failures = 0
