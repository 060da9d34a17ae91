"""Turns a pull request's feedback into tasks, leaving out what an earlier round has taken."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.events import Feedback
from gate.plan import ListedTask
from gate.text import clip, one_line, plain
from supervisor.engine.forge.feedback import OUR_MARK, CiCheck, OpenThread, PullRequest

TRIES_AT_A_CHECK = 3  # each push reruns a check, so one that no commit can mend would be paid for without end
_LONGEST = 20_000  # characters of a log or a thread


@dataclass(frozen=True)
class Ask:
    """One piece of feedback on a pull request, and the task that it becomes."""

    feedback: Feedback  # its task has no id yet
    task: ListedTask


async def new_asks(pull: PullRequest, tip: str, taken: Sequence[Feedback]) -> tuple[list[Ask], list[str]]:
    """What is new on the pull request, and a note for the person on each thing that is left alone."""
    keys, links = {each.key for each in taken}, {each.link for each in taken if each.link}
    asks, notes = [], []
    for check in await pull.failed_checks():
        name = one_line(check.name)
        feedback = Feedback(task="", key=f"{tip} {name}", check=name, link=check.link)
        if feedback.key in keys or check.link in links:
            continue
        keys.add(feedback.key)
        if sum(each.check == name for each in taken) >= TRIES_AT_A_CHECK:
            notes.append(f"The check {name} fails again after {TRIES_AT_A_CHECK} tries, so it is left to you.")
        elif (log := await pull.log_of(check)) is None:
            notes.append(f"The check {name} waits for a later round, since its log comes when its workflow ends.")
        else:
            asks.append(Ask(feedback, _task_for_check(check, log)))
    for thread in await pull.open_threads():
        feedback = Feedback(task="", key=thread.comments[-1].id, thread=thread.id)
        if feedback.key not in keys:
            asks.append(Ask(feedback, _task_for_thread(thread)))
    return asks, notes


def _task_for_check(check: CiCheck, log: str) -> ListedTask:
    evidence = f"Its log:\n\n{clip(plain(log), _LONGEST)}" if log else "Its log could not be had."
    body = (
        "This check failed in the pull request's CI. Mend the cause, and do not weaken the check. If the cause is not "
        f"in this repository's files, or you cannot find it, say so and ask.\n\n{evidence}"
    )
    return ListedTask(title=f"Make the failed check pass: {one_line(check.name)}", body=body)


def _task_for_thread(thread: OpenThread) -> ListedTask:
    said = [
        f"{'Our earlier answer' if comment.has_our_mark else comment.login}:\n{comment.body.replace(OUR_MARK, '')}"
        for comment in thread.comments
    ]
    body = "This is a review thread of the pull request. Your summary is posted there as the answer.\n\n"
    body += clip(plain("\n\n".join(each.strip() for each in said)), _LONGEST)
    return ListedTask(title=f"Settle the review thread on {one_line(thread.place)}", body=body)
