"""Each listed task as the reports show it: what was asked, how far it got, and its change."""

from dataclasses import dataclass

from gate.rules.state import State
from gate.text import one_line
from supervisor.report.cleaning import Cleaner
from supervisor.report.diffs import Diff, Differ
from supervisor.views.summary import Summary
from supervisor.views.tasks import TaskSummary, most_urgent_first


@dataclass(frozen=True)
class TaskView:
    id: str
    standing: str
    title: str
    issue: int | None
    notes: list[str]  # what became of it
    diff: Diff | None


def task_views(state: State, summary: Summary, differ: Differ, clean: Cleaner) -> list[TaskView]:
    """The view of each task, with those that are not done first."""
    asked = {question.finding for question in summary.questions}
    return [
        TaskView(
            id=task.id,
            standing=task.standing,
            title=one_line(clean(task.title), 300),
            issue=state.task_list[task.id].asked.issue,
            notes=[clean(note, 3000) for note in _notes(state, task, task.id in asked) if note],
            diff=differ.of_commit(task.commit) if task.commit else None,
        )
        for task in most_urgent_first(summary.tasks)
    ]


def _notes(state: State, task: TaskSummary, is_a_question: bool) -> list[str]:
    item, review = state.backlog.items.get(task.id), state.task_list[task.id].review
    kept = f"The attempt is on `{item.side_ref}`." if item and item.side_ref else ""
    match task.standing:
        case "blocked" if is_a_question:
            return ['It waits for your answer, under "Questions for you".', kept]
        case "blocked":
            return [f"It was set aside: {task.why_blocked or 'the maker gave no reason'}", kept]
        case "unfinished":
            return ["A maker has begun it.", kept]
        case "not started":
            return ["No maker has begun it."]
    passed = f"The verifier passed it: {review}" if review else ""
    return [passed, "" if task.commit else "It needs no commit: the code already does what it asks."]
