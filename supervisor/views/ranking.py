"""A run's findings with the worst bug first, and the headline that counts them."""

from collections import Counter

from gate.records import SEVERITIES
from gate.text import counted
from supervisor.views.standing import Standing
from supervisor.views.summary import FindingSummary, Summary


def bugs(summary: Summary) -> list[FindingSummary]:
    """Each bug once, the worst first. A bug that was reported twice has the worse of its two grades."""
    found = {finding.id: finding for finding in summary.findings if finding.standing.is_bug}
    for repeat in list(found.values()):
        if first := found.get(repeat.same_as or ""):
            worse = min(first.severity, found.pop(repeat.id).severity, key=SEVERITIES.index)
            found[first.id] = first.model_copy(update={"severity": worse})
    return sorted(found.values(), key=lambda bug: (SEVERITIES.index(bug.severity), list(Standing).index(bug.standing)))


def not_bugs(summary: Summary) -> list[FindingSummary]:
    """The findings that were not shown to be bugs. Those that may yet be come first."""
    found = [finding for finding in summary.findings if not finding.standing.is_bug]
    return sorted(found, key=lambda each: (list(Standing).index(each.standing), SEVERITIES.index(each.severity)))


def what_was_won(summary: Summary) -> str:
    """The run's result in a phrase, such as "25 bugs fixed, 1 question for you". Empty if there is nothing to count."""
    asked = {question.finding for question in summary.questions}
    count = Counter(_in_words(summary, bug) for bug in bugs(summary) if bug.id not in asked)
    parts = [f"{counted(count[words], 'bug')} {words}" for words in sorted(count, key=lambda words: words != "fixed")]
    if summary.tasks:
        done = sum(task.status == "done" for task in summary.tasks)
        parts.insert(0, f"{done:,} of {counted(len(summary.tasks), 'task')} done")
    if asked:
        parts.append(f"{counted(len(asked), 'question')} for you")
    return ", ".join(parts)


def _in_words(summary: Summary, bug: FindingSummary) -> str:
    if bug.standing is Standing.FIXED:
        return "fixed"
    if bug.standing is Standing.LINKED:
        return "still here until an earlier branch is merged"
    if bug.introduced is False:
        return "older than the branch"
    return "confirmed and not fixed" if summary.branch else "confirmed"
