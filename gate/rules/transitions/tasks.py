"""A listed task's life: it is listed, it lands, or a person answers its question or takes it off the list."""

from gate import events as e
from gate.rules.state import State
from gate.rules.tasks import TaskState
from gate.rules.transitions import fixes


def tasks_listed(state: State, event: e.TasksListed) -> None:
    state.add_to_task_list(event.tasks)


def task_done(state: State, event: e.TaskDone) -> None:
    task = state.task_list[event.item]
    if fix := fixes.land(state, task.id, event.seq, event.commit if event.lands else None):
        task.review = fix.review or ""
    task.is_done, task.commit, task.dismissed = True, event.commit if event.lands else None, False
    state.backlog.close(task.id)


def answered(state: State, task: TaskState, note: str) -> None:
    """A task that was set aside gets fresh attempts, and so does one that the person had taken off the list."""
    if task.is_done:  # it landed meanwhile
        return
    task.notes.append(note)
    task.dismissed = False
    state.backlog.open(task.new_item()).take_up_again()


def dismissed(state: State, task: TaskState) -> None:
    task.dismissed = not task.is_done
    state.backlog.close(task.id)
    state.train.remove(task.id)
