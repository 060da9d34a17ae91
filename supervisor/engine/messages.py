"""The message of each commit that a run makes."""

from collections.abc import Sequence

from gate.git import log
from gate.text import one_line
from supervisor.engine.run import Run
from supervisor.engine.wording import about_tests, subject_and_body

_UNFINISHED = "Keep unfinished work"


def message(run: Run, item_id: str, summary: str, written: str = "", repairs: Sequence[str] = ()) -> str:
    """The commit message for an item's work: the maker's words, then our trailers.

    `written` is the message that the maker wrote. Without one, the first line of `summary` is the subject.
    `repairs` holds the ids of the fixes and tasks that this commit repairs. Our trailers come last, so that an
    agent's text cannot pose as trailers.
    """
    state, finding, task = run.state, run.state.findings.get(item_id), run.state.task_list.get(item_id)
    words = written.strip() or summary.strip().partition("\n")[0]
    if not words and finding:
        words = f"Fix: {one_line(finding.report.title)}"
    if not words and task:
        words = task.asked.title
    subject, body = subject_and_body(run.journal.redact(words))
    closes = f"Closes #{task.asked.issue}" if task and task.asked.issue else ""
    trailers = [f"{log.RUN}: {state.plan.name}"]
    if finding or task:
        trailers.append(f"{log.FINDING if finding else log.TASK}: {item_id}")
    trailers += [_repairs(run, name) for name in repairs]
    if state.plan.signoff:
        trailers.append(run.repo.committer.signoff)
    return "\n\n".join(filter(None, [subject or _UNFINISHED, body, closes, "\n".join(trailers)])) + "\n"


def subject_for_tests(run: Run, subject: str) -> str:
    """The subject, in the project's style, of a commit in which the gate itself adds or restores tests."""
    return about_tests(subject, log.recent_subjects(run.repo, run.state.base))


def _repairs(run: Run, name: str) -> str:
    """The trailer for a repaired fix or task. It quotes the subject, since a rebase or a signature changes the id."""
    repaired = run.state.findings.get(name) or run.state.task_list.get(name)
    commit = repaired.commit if repaired else None
    if commit is None or run.repo.resolve(commit) is None:
        return f"{log.REPAIRS}: {name}"
    return f'{log.REPAIRS}: {name} ("{log.read_commit(run.repo, commit).subject}")'
