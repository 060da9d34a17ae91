"""The fixes that have a commit on the run's branch, and how much each matters."""

from gate.records import SEVERITIES, Severity
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.rules.tasks import TaskState


def fixes(state: State) -> list[Finding]:
    """The findings that are fixed by a commit of their own."""
    return [finding for finding in state.findings.values() if finding.landed and finding.commit]


def tasks(state: State) -> list[TaskState]:
    """The listed tasks that are done by a commit of their own."""
    return [task for task in state.task_list.values() if task.commit]


def dismissed_fixes(state: State) -> list[Finding]:
    """The findings that a person dismissed after their fix had landed."""
    return [finding for finding in state.findings.values() if finding.landed and finding.dismissed]


def mended_by(state: State, fix: Finding) -> list[Finding]:
    """The fix's own finding, and the others that its commit mends."""
    return [fix, *(other for other in state.findings.values() if other.same_as == fix.id and other.stage == "fixed")]


def lost_with_dismissed_fixes(state: State) -> list[Finding]:
    """The bugs that only a dismissed fix mends. That fix is left out of all that is handed over, so they remain."""
    return [bug for fix in dismissed_fixes(state) for bug in mended_by(state, fix) if bug is not fix]


def grade(state: State, fix: Finding) -> Severity:
    """The severity of the worst finding that the fix mends."""
    return min((finding.severity for finding in mended_by(state, fix)), key=SEVERITIES.index)


def fixes_from(state: State, least: Severity) -> list[Finding]:
    """The fixes of that grade or worse."""
    return [fix for fix in fixes(state) if SEVERITIES.index(grade(state, fix)) <= SEVERITIES.index(least)]
