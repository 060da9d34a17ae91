"""Every transition of a run's state. Pure: the same events always give the same state.

Invariants:
- Evidence is filed under the commit that it judged, never under "the head".
- Check results and passing reproductions count only for the driver that saw them.
- An item leaves the backlog only through evidence or a person's word, never through the maker's.
"""

from functools import singledispatch

from gate import events as e
from gate import evidence
from gate.backlog import FINDING_ATTEMPTS, IDLE_PASSES, Item
from gate.findings import Finding
from gate.ledger import Ledger, left_out
from gate.records import SEVERITIES
from gate.state import State, Streaks

_CHECKED_KEPT = 8  # older results describe commits that the run has left behind


def apply(state: State, event: e.Event) -> None:
    state.seq = event.seq
    _apply(event, state)


@singledispatch
def _apply(event: e.Event, state: State) -> None:
    """Events that only the record needs, such as the guard's verdicts."""


# The run


@_apply.register
def _started(event: e.Started, state: State) -> None:
    state.plan = state.plan.amended(event.amendments)
    state.starts += 1
    state.sandbox, state.subscription = event.sandbox, event.subscription
    state.ending, state.streaks, state.in_flight, state.checked = None, Streaks(), {}, {}
    budget = state.budget
    budget.mark, budget.winding_down, budget.pause, budget.outage = event.time, None, None, None
    budget.maker_finished = False
    if state.spot_check and not state.spot_check.passed:
        state.spot_check = None
    for item in state.backlog.set_aside:
        item.restart()
        state.findings[item.id].fails_on = None  # so its reproduction is tried before the maker is paid
        item.failures = item.idle = 0
    for finding in state.findings.values():
        finding.passes_on = None
    for tally in state.coverage.tallies.values():
        tally.failures.clear()


@_apply.register
def _warned(event: e.Warned, state: State) -> None:
    state.cautions[event.topic or event.text] = event.text


@_apply.register
def _ended(event: e.Ended, state: State) -> None:
    state.overruled = state.ending if event.reason == "delivery-failed" else None
    state.ending, state.in_flight = event, {}
    state.budget.seconds, state.budget.mark = event.seconds, None


@_apply.register
def _pushed(event: e.Pushed, state: State) -> None:
    state.pushed[event.branch] = event.commit


@_apply.register
def _delivered(event: e.Delivered, state: State) -> None:
    state.delivery = event
    if state.ending and state.overruled and state.overruled.commit == event.commit:
        state.ending, state.overruled = state.overruled, None


# A person


@_apply.register
def _task_added(event: e.TaskAdded, state: State) -> None:
    state.tasks.append(event.text)
    state.backlog.open(Item(f"task-{len(state.tasks)}", "task", event.text))


@_apply.register
def _stop_requested(event: e.StopRequested, state: State) -> None:
    state.streaks.stop = True


@_apply.register
def _dismissed(event: e.Dismissed, state: State) -> None:
    finding = state.findings[event.finding]
    finding.stage, finding.by, finding.why = "refuted", "person", event.reason
    state.backlog.close(finding.id)
    state.coverage.settle(state.findings)


@_apply.register
def _accepted(event: e.Accepted, state: State) -> None:
    approvals = state.approvals
    approvals.commits.add(event.commit)
    if (checked := state.checked.get(event.commit)) is None:
        return
    approvals.changes |= {(change.path, change.digest) for change in checked.oracle.changes}
    if checked.oracle.changes or event.inventory:
        approvals.problems |= evidence.problems(checked).keys()
    if event.inventory and (item := state.backlog.items.get(checked.claim or "")):
        item.status, item.feedback = "claimed", ""  # its claim fell only by what is now approved


@_apply.register
def _head_moved(event: e.HeadMoved, state: State) -> None:
    if event.base != state.base:
        state.baseline, state.green_commit = None, None
        state.checked, state.signed, state.released = {}, {}, {}  # all of it was judged against the old base
    state.head, state.base = event.commit, event.base
    for finding in state.findings.values():
        if finding.green and finding.green.commit in event.renamed:
            finding.green = finding.green.model_copy(update={"commit": event.renamed[finding.green.commit]})
    for item in state.backlog.items.values():
        if item.draft and item.status == "claimed":
            item.status = "open"  # its claim was about another parent


# Budgets


@_apply.register
def _spent(event: e.Spent, state: State) -> None:
    state.budget.usd = event.total
    state.budget.by_role[event.role] += event.usd


@_apply.register
def _ticked(event: e.Ticked, state: State) -> None:
    state.budget.seconds, state.budget.mark = event.seconds, event.time


@_apply.register
def _wound_down(event: e.WoundDown, state: State) -> None:
    state.budget.winding_down = event.reason


@_apply.register
def _paused(event: e.Paused, state: State) -> None:
    if event.cause == "outage":
        state.budget.outage = event
    elif state.budget.pause is None or event.until > state.budget.pause.until:
        state.budget.pause = event


# Work


@_apply.register
def _work_started(event: e.WorkStarted, state: State) -> None:
    state.in_flight[event.seq] = event
    if event.cell:
        state.coverage.last_used[event.cell.lens] = event.seq


@_apply.register
def _work_ended(event: e.WorkEnded, state: State) -> None:
    state.in_flight.pop(event.work, None)


@_apply.register
def _agent_failed(event: e.AgentFailed, state: State) -> None:
    if event.credentials:
        state.streaks.credentials = event.why
    elif event.role == "maker" and (item := state.backlog.items.get(state.passing or "")) and item.kind == "finding":
        item.refuse(f"The maker failed: {event.why}")
    else:
        _failed(state, event.role, event.why)


def _failed(state: State, role: str, why: str) -> None:
    state.streaks.failures[role] += 1
    state.streaks.last_failure[role] = why


@_apply.register
def _analyzed(event: e.Analyzed, state: State) -> None:
    state.notes = event.notes


@_apply.register
def _pass_started(event: e.PassStarted, state: State) -> None:
    state.passing = event.item
    state.conversations.add(event.conversation)
    if item := state.backlog.items.get(event.item):
        state.backlog.current, item.conversation = item.id, event.conversation


@_apply.register
def _pass_ended(event: e.PassEnded, state: State) -> None:
    state.passing = None
    if not event.side_ref:
        state.head = event.commit
    if event.status:
        state.passes.append(event)
        state.streaks.failures["maker"] = 0
    if item := state.backlog.items.get(event.item):
        item.draft, item.side_ref = (event.commit if event.side_ref else None), event.side_ref
        if event.status:
            _count_pass(state, item, event)


def _count_pass(state: State, item: Item, event: e.PassEnded) -> None:
    streaks, idle = state.streaks, event.status == "continue" and not event.changed
    item.passes, item.summary, item.feedback = item.passes + 1, event.summary, ""
    state.counted_passes += not item.free
    if event.status == "done":
        item.status = "claimed"
    if idle and state.budget.winding_down:  # it was told to stop, so it is not stuck
        state.budget.maker_finished = True
        return
    if item.kind == "finding":
        item.idle = item.idle + 1 if idle else 0
        if event.status == "blocked" or item.idle >= IDLE_PASSES:
            item.set_aside(event.summary)
        return
    if event.status == "blocked":
        streaks.blocked = event.summary or "it gave no reason"
    if item.free:
        streaks.hold_passes += 1
    else:
        streaks.idle_passes = streaks.idle_passes + 1 if idle else 0


# Evidence


@_apply.register
def _baselined(event: e.Baselined, state: State) -> None:
    state.baseline, state.rewritten_on_base = event.inventories, set(event.rewritten)


@_apply.register
def _checked(event: e.Checked, state: State) -> None:
    state.checked.pop(event.commit, None)
    state.checked[event.commit] = state.last_checked = event
    for commit in list(state.checked)[:-_CHECKED_KEPT]:
        if commit != state.head:
            del state.checked[commit]
    state.ever_red |= {(event.tree, name) for name in evidence.refusals(state, event)}
    _note_green(state, event.commit)
    if event.commit != state.head or state.plan.reports_only:
        return
    item = state.backlog.items.get(event.claim or "")
    if item is None:
        _queue_repair(state, event)
    elif item.status == "claimed" and item.kind != "finding":
        _settle_claim(state, item, event)


def _queue_repair(state: State, event: e.Checked) -> None:
    """A head that is red with no claim to blame: the base, or a commit that a resume checked again."""
    if why := evidence.feedback(state, event):
        work = [item for item in state.backlog.live if item.kind != "finding"]
        (work[0] if work else state.backlog.open(Item("checks", "checks"))).feedback = why


def _settle_claim(state: State, item: Item, event: e.Checked) -> None:
    refused, streaks = evidence.refusals(state, event), state.streaks
    if refused:
        item.status, item.feedback = "open", evidence.feedback(state, event)
    else:
        state.backlog.close(item.id)
    failing = {result.id: result.failing for result in event.results}
    for check in state.plan.runnable:
        if check.id not in refused:
            del streaks.refused_claims[check.id]
            streaks.failing.pop(check.id, None)
        elif not item.free:
            streaks.count_refusal(check.id, failing.get(check.id))


@_apply.register
def _verified(event: e.Verified, state: State) -> None:
    state.verdicts.append(event)
    state.streaks.failures["verifier"] = 0
    state.streaks.rejections = 0 if event.passed else state.streaks.rejections + 1
    if event.passed:
        state.signed[event.commit] = event.tasks
        _note_green(state, event.commit)
    else:
        state.signed.pop(event.commit, None)
        state.backlog.open(Item("verifier", "verifier")).text = event.reason


@_apply.register
def _inspected(event: e.Inspected, state: State) -> None:
    state.inspections.append(event)
    ledger = Ledger(inspector=event.inspector, rows=event.rows)
    state.open_rows = left_out(state.open_rows, ledger) + [row for row in event.rows if row.holds]
    state.released.pop(event.commit, None)
    if event.incomplete:
        return _failed(state, "seeker", event.incomplete)
    streaks = state.streaks
    streaks.failures["seeker"] = streaks.hold_passes = 0
    streaks.holds = streaks.holds + 1 if state.open_rows else 0
    if state.open_rows:
        state.backlog.open(Item("seeker", "seeker"))
    else:
        state.released[event.commit] = event.tasks
        _note_green(state, event.commit)
    return None


def _note_green(state: State, commit: str) -> None:
    inspected = commit in state.released or (not state.plan.seekers_on and commit == state.head)
    if inspected and evidence.is_green(state, commit) and not evidence.oracle_objection(state, state.checked[commit]):
        state.green_commit = commit
    elif commit == state.green_commit and commit in state.checked:
        state.green_commit = None


# Sweeps


@_apply.register
def _areas_planned(event: e.AreasPlanned, state: State) -> None:
    state.coverage.planned(state.plan, event)


@_apply.register
def _cell_swept(event: e.CellSwept, state: State) -> None:
    state.coverage.swept(event)
    state.coverage.settle(state.findings)


@_apply.register
def _finding_reported(event: e.FindingReported, state: State) -> None:
    state.findings[event.finding] = Finding(event.finding, event.claim, event.commit, remembered=event.remembered)
    state.backlog.close(event.finding)  # reported again, under another path


@_apply.register
def _finding_ruled(event: e.FindingRuled, state: State) -> None:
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
    if state.plan.reports_only:
        return None
    return state.backlog.open(Item(finding.id, "finding", rank=SEVERITIES.index(finding.claim.severity)))


@_apply.register
def _finding_fixed(event: e.FindingFixed, state: State) -> None:
    finding = state.findings[event.finding]
    if event.lands:
        state.head = event.trial.commit
        _note_green(state, state.head)
    if finding.by != "person":
        finding.stage, finding.green, finding.passes_on = "fixed", event.trial, event.trial.commit
        finding.landed, finding.linked = event.lands, event.linked
    state.backlog.close(finding.id)
    state.coverage.settle(state.findings)


@_apply.register
def _fix_refused(event: e.FixRefused, state: State) -> None:
    if item := state.backlog.items.get(event.finding):
        (item.set_aside if event.final else item.refuse)(event.why)


@_apply.register
def _reproduced(event: e.Reproduced, state: State) -> None:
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


@_apply.register
def _spot_checked(event: e.SpotChecked, state: State) -> None:
    state.spot_check = event
    state.streaks.failures["verifier"] = 0
