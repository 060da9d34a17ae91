"""The text of a pull request."""

from story import Story

from gate import events as e
from gate.git.log import Commit
from gate.plan import ListedTask
from supervisor.engine.forge.description import changes, closed_issues


def commit(task, run="job"):
    return Commit("id", "tree", (), {}, f"Add it\n\nCloses #9\n\nSupervisor-Run: {run}\nSupervisor-Task: {task}\n")


def test_it_closes_the_issues_of_its_own_tasks_only():
    tasks = [ListedTask(title="a", issue=11), ListedTask(title="b", issue=12), ListedTask(title="c")]
    state = Story(goal_is_task=False).tell(e.TasksListed(tasks=tasks)).state
    assert closed_issues(state, [commit("T1"), commit("T2", run="another"), commit("T3")]) == "Closes #11"
    assert changes([commit("T1")]) == "Add it"
