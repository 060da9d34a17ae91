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
    was_started: bool = Field(default=True, exclude=True)

    @property
    def standing(self) -> str:
        """The status as the screen and the reports word it."""
        if self.status != "open":
            return self.status
        return "unfinished" if self.was_started else "not started"


def tasks(state: State) -> list[TaskSummary]:
    """The run's tasks in the list's order, without those that a person dismissed."""
    return [_summary(state, task) for task in state.task_list.values() if not task.dismissed]


def most_urgent_first(every: list[TaskSummary]) -> list[TaskSummary]:
    return sorted(every, key=lambda task: ("blocked", "unfinished", "not started", "done").index(task.standing))


def _summary(state: State, task: TaskState) -> TaskSummary:
    item, title = state.backlog.items.get(task.id), task.asked.title
    if item and item.status == "set-aside":
        return TaskSummary(id=task.id, title=title, status="blocked", commit=None, why_blocked=item.feedback)
    if task.is_done:
        return TaskSummary(id=task.id, title=title, status="done", commit=task.commit)
    was_started = item is not None and bool(item.passes or item.conversation)
    return TaskSummary(id=task.id, title=title, status="open", commit=None, was_started=was_started)
