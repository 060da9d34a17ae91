"""What a person tells a run."""

from gate import events as e
from gate.rules import branch_review
from gate.rules.approvals import explained_problems, problems
from gate.rules.backlog import Item
from gate.rules.questions import why_not_confirmable
from gate.rules.renaming import rename_commits
from gate.rules.state import Followed, OnBase, Reviews, State
from gate.rules.transitions import findings, tasks


def task_added(state: State, event: e.TaskAdded) -> None:
    state.tasks.append(event.text)
    state.reviews.followed.saw_whole = False
    state.backlog.open(Item(f"task-{len(state.tasks)}", "task", event.text))


def stop_requested(state: State, event: e.StopRequested) -> None:
    state.shift.streaks.stop = True


def dismissed(state: State, event: e.Dismissed) -> None:
    if task := state.task_list.get(event.finding):
        tasks.dismissed(state, task)
        return
    finding = state.findings[event.finding]
    finding.stage, finding.by, finding.why = "refuted", "person", event.reason
    findings.close(state, finding)
    state.coverage.settle(state.findings)


def confirmed(state: State, event: e.Confirmed) -> None:
    if task := state.task_list.get(event.finding):
        tasks.answered(state, task, event.note)
        return
    finding = state.findings[event.finding]
    if why_not_confirmable(finding):  # it was fixed meanwhile
        return
    finding.notes.append(event.note)
    if finding.stage != "confirmed":
        finding.stage, finding.by, finding.why = "confirmed", "person", event.note
        finding.fails_on = None  # so its reproduction is tried before the maker is paid
    if item := findings.queue_fix(state, finding):
        item.take_up_again()
    state.coverage.settle(state.findings)


def accepted(state: State, event: e.Accepted) -> None:
    approvals = state.approvals
    approvals.commits.add(event.commit)
    if (checked := state.shift.checked.get(event.commit)) is None:
        return
    approvals.changes |= {(change.path, change.digest) for change in checked.oracle.changes}
    approved = problems(checked) if event.inventory else explained_problems(checked)
    approvals.problems |= approved.keys()
    if event.inventory and (item := state.backlog.items.get(checked.claim or "")):
        item.status, item.feedback = "claimed", ""  # it was refused only for what is now approved


def head_moved(state: State, event: e.HeadMoved) -> None:
    if event.signed:
        rename_commits(state, event.renamed)
        return
    if event.reviewed:
        _review_moved(state, event.reviewed)
    if event.base != state.base:
        state.on_base, state.shift.checked = OnBase(), {}
        state.reviews = Reviews(followed=Followed(noted=state.reviews.followed.noted))
    state.reviews.followed.saw_whole = False
    state.head, state.base = event.commit, event.base
    state.before_repair = event.commit  # giving up a repair must not undo a person's commits
    for task in state.task_list.values():
        task.commit = None if task.commit in event.merged else event.renamed.get(task.commit or "", task.commit)
    for finding in state.findings.values():
        if finding.green and finding.green.commit in event.renamed:
            finding.green = finding.green.model_copy(update={"commit": event.renamed[finding.green.commit]})
        elif finding.green and finding.green.commit in event.merged:
            finding.green = finding.green.model_copy(update={"commit": event.base})
            finding.landed, finding.merged = False, True


def _review_moved(state: State, tip: str) -> None:
    assert state.plan.review is not None
    state.plan = state.plan.model_copy(update={"review": state.plan.review.model_copy(update={"commit": tip})})
    state.reviews.green_commit = None
    for finding in branch_review.unruled_failures(state):  # they are tried on the new tip, which may have mended them
        finding.stage, finding.failed_rulings = "proved", 0
