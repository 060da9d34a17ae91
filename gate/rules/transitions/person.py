"""What a person tells a run."""

from gate import events as e
from gate.rules.approvals import explained_problems, problems
from gate.rules.backlog import Item
from gate.rules.state import State


def task_added(state: State, event: e.TaskAdded) -> None:
    state.tasks.append(event.text)
    state.backlog.open(Item(f"task-{len(state.tasks)}", "task", event.text))


def stop_requested(state: State, event: e.StopRequested) -> None:
    state.streaks.stop = True


def dismissed(state: State, event: e.Dismissed) -> None:
    finding = state.findings[event.finding]
    finding.stage, finding.by, finding.why = "refuted", "person", event.reason
    state.backlog.close(finding.id)
    state.coverage.settle(state.findings)


def accepted(state: State, event: e.Accepted) -> None:
    approvals = state.approvals
    approvals.commits.add(event.commit)
    if (checked := state.checked.get(event.commit)) is None:
        return
    approvals.changes |= {(change.path, change.digest) for change in checked.oracle.changes}
    approved = problems(checked) if event.inventory else explained_problems(checked)
    approvals.problems |= approved.keys()
    if event.inventory and (item := state.backlog.items.get(checked.claim or "")):
        item.status, item.feedback = "claimed", ""  # its claim fell only by what is now approved


def head_moved(state: State, event: e.HeadMoved) -> None:
    if event.base != state.base:
        state.baseline, state.green_commit = None, None
        state.checked, state.signed, state.released = {}, {}, {}  # all of it was judged against the old base
    state.head, state.base = event.commit, event.base
    state.before_repair = event.commit  # giving up a repair must not undo a person's commits
    for finding in state.findings.values():
        if finding.green and finding.green.commit in event.renamed:
            finding.green = finding.green.model_copy(update={"commit": event.renamed[finding.green.commit]})
    for item in state.backlog.items.values():
        if item.draft and item.status == "claimed":
            item.status = "open"  # its claim was about another parent
