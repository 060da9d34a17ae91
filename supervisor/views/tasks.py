"""A run's task list, as the summary gives it."""

from typing import Literal

from pydantic import Field

from gate.plan import Record
from gate.rules.state import State
from gate.rules.tasks import TaskState


class TaskSummary(Record):
    id: str
    title: str
    status: Literal["open", "done", "blocked"]
    commit: str | None  # None until it is done, and where no file had to change
    why_blocked: str = Field(default="", exclude=True)  # the maker's question, or why its attempts ran out


def tasks(state: State) -> list[TaskSummary]:
    """In the list's order, without those that a person dismissed."""
    return [_summary(state, task) for task in state.task_list.values() if not task.dismissed]


def _summary(state: State, task: TaskState) -> TaskSummary:
    item, title = state.backlog.items.get(task.id), task.asked.title
    if item and item.status == "set-aside":
        return TaskSummary(id=task.id, title=title, status="blocked", commit=None, why_blocked=item.feedback)
    return TaskSummary(id=task.id, title=title, status="done" if task.is_done else "open", commit=task.commit)
