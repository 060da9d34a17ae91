"""The one command that takes a run's work, and how far the gate vouches for that work."""

import shlex

from gate.plan import Record
from gate.records import Severity
from gate.rules import landed
from gate.rules.state import State
from gate.text import counted, listed, one_line

WORTH_TAKING: Severity = "MEDIUM"  # lesser fixes are left out of the first command, where there are greater ones


class Offer(Record):
    text: str
    command: str


def offer(state: State, branch_has_moved: bool = False) -> Offer | None:
    """The best way to take the work. None while the run is going, and where nothing is ready to be taken.

    A branch that holds a dismissed fix is never offered whole.
    """
    plan, ending = state.plan, state.overruled or state.ending
    if ending is None or not plan.mode.has_maker or state.head == state.start:
        return None
    fixes, dismissed = landed.fixes(state), [fix.id for fix in landed.dismissed_fixes(state)]
    if (fixes or not dismissed) and (delivered := _pull_request(state, dismissed)):
        return delivered
    worst, by_grade = landed.fixes_from(state, WORTH_TAKING), f"supervisor harvest {plan.name} --min-severity"
    only_fixes_bugs = not (plan.mode.builds or state.tasks or state.task_list)  # a pick by grade omits other work
    if only_fixes_bugs and 0 < len(worst) < len(fixes):
        text = f"Take the {counted(len(worst), 'fix')} graded {WORTH_TAKING} or worse, on a checked branch"
        return Offer(text=text, command=f"{by_grade} {WORTH_TAKING}")
    if whole := merge_command(state, branch_has_moved):
        return Offer(text="Read the changes, and merge them if you agree", command=whole)
    if tasks := landed.tasks(state):
        text = f"Make a checked branch for each task that is done ({len(tasks):,})"
        return Offer(text=text, command=f"supervisor harvest {plan.name} --split")
    if not fixes:
        return None
    without = f" without {listed(dismissed)}, which you dismissed" if dismissed else ""
    return Offer(text=f"Take the {counted(len(fixes), 'fix')}{without}, on a checked branch", command=f"{by_grade} LOW")


def merge_command(state: State, branch_has_moved: bool) -> str | None:
    """The command that merges all of the run's work, if that is sealed and holds no dismissed fix."""
    ending = state.overruled or state.ending
    if ending is None or ending.sealed_commit != state.head or landed.dismissed_fixes(state):
        return None
    return f"git merge {state.head[:12] if branch_has_moved else state.plan.branch}"


def open_command(url: str) -> str:
    """The command that opens a pull request in the browser. For a host that gh does not serve, only its address."""
    return shlex.join(["gh", "pr", "view", "--web", url]) if "/pull/" in url else url


def _pull_request(state: State, dismissed: list[str]) -> Offer | None:
    """What to do with the pull request, if there is one and it is of the run's newest commit."""
    sent = state.delivery
    if sent is None or not sent.url or (sent.rebuilt_from or sent.commit) != state.head:
        return None
    if stale := [name for name in dismissed if name not in sent.left_out]:
        text = f"The pull request still holds {listed(stale)}, which you dismissed. Take that out"
        return Offer(text=text, command=f"supervisor harvest {state.plan.name} --deliver")
    return Offer(text="Read the pull request, and merge it if you agree", command=open_command(sent.url))


def seal_in_words(state: State) -> str:
    """A sentence on whether what landed may be merged. Empty on `done`, which implies it, and where nothing landed."""
    ending = state.overruled or state.ending
    if ending is None or ending.outcome == "done":
        return ""
    if ending.sealed_commit:
        return f"What landed is sealed: {ending.commit[:7]} passed the checks and the final review."
    if not landed.fixes(state) and not landed.tasks(state):
        return ""
    last = state.verdicts[-1] if state.verdicts else None
    if last and not last.passed:
        return f"Not sealed: the verifier rejected the branch as a whole: {one_line(last.reason, 400)}"
    if state.open_rows:
        return f"Not sealed: the seeker objects: {one_line(listed(row.finding for row in state.open_rows), 400)}"
    return "Not sealed: each commit was reviewed and checked, but the gate has not passed the branch as a whole."
