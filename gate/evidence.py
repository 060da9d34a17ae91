"""What a check run proves, given the run's policy and what a person approved."""

from gate.events import Checked
from gate.inventory.model import Problem
from gate.oracle.model import OracleChange
from gate.plan import Check
from gate.records import CheckResult
from gate.state import State
from gate.text import listed

RUNS_AFTER_RED = 3


def runs_needed(state: State, check: Check, tree: str) -> int:
    """A lucky green is no green."""
    return max(check.repeat, RUNS_AFTER_RED if (tree, check.id) in state.ever_red else 1)


def unapproved(state: State, checked: Checked) -> list[OracleChange]:
    return [change for change in checked.oracle.changes if (change.path, change.digest) not in state.approvals.changes]


def oracle_objection(state: State, checked: Checked) -> str | None:
    """Why the oracle needs a person, if it does."""
    if checked.oracle.error and checked.commit not in state.approvals.commits:
        return f"the oracle's diff cannot be computed: {checked.oracle.error}"
    changes = unapproved(state, checked)
    if not changes or (state.plan.oracle.policy == "ack" and signed_off(state, checked.commit)):
        return None
    objection = "the oracle changed: " + listed((f"{change.path} ({change.how})" for change in changes), 50)
    lost = [problem for result in checked.results for problem in (*result.problems, *result.problems_alone)]
    return objection + (f"; with it, {listed(lost, 5)}" if lost else "")


def refusals(state: State, checked: Checked) -> dict[str, str]:
    """Each check that refuses this commit, and why. Empty means green."""
    results = {result.id: result for result in checked.results}
    reasons = {check.id: _refusal(state, checked, check, results.get(check.id)) for check in state.plan.runnable}
    return {name: why for name, why in reasons.items() if why}


def is_green(state: State, commit: str) -> bool:
    return commit in state.checked and not refusals(state, state.checked[commit])


def signed_off(state: State, commit: str) -> bool:
    return state.signed.get(commit) == len(state.tasks)


def released(state: State, commit: str) -> bool:
    return not state.plan.seekers_on or (state.released.get(commit) == len(state.tasks) and not state.open_rows)


def feedback(state: State, checked: Checked) -> str:
    """What the maker is told about a red commit."""
    results = {result.id: result for result in checked.results}
    commands = {check.id: check.cmd for check in state.plan.checks}
    return "\n\n".join(
        f"Check `{commands[name]}`: {why}\n{results[name].excerpt if name in results else ''}".strip()
        for name, why in refusals(state, checked).items()
    )


def _refusal(state: State, checked: Checked, check: Check, result: CheckResult | None) -> str | None:
    if result is None:
        return "it did not run"
    if not result.ok:
        return result.why or "it failed"
    if problems := [p for p in result.problems if not _excused(state, checked, check, p, alone=False)]:
        return f"the test inventory fell short: {listed(problems)}"
    if problems := [p for p in result.problems_alone if not _excused(state, checked, check, p, alone=True)]:
        return f"with the base's test files alone, without what was added to them: {listed(problems)}"
    if result.runs < (needed := runs_needed(state, check, checked.tree)):
        return f"it passed {result.runs} of the {needed} runs needed"
    return None


def _excused(state: State, checked: Checked, check: Check, problem: Problem, alone: bool) -> bool:
    """A test lost along with an oracle change stands or falls with that change's approval."""
    if not checked.oracle.changes:
        return False
    if state.plan.oracle.policy == "ack":
        if problem.kind in ("vanished", "skipped"):
            return True
    elif unapproved(state, checked):
        return True  # the oracle's objection keeps this commit from `done`
    return (check.id, problem_key(problem, alone)) in state.approvals.problems


def problem_key(problem: Problem, alone: bool) -> str:
    return f"{'alone ' if alone else ''}{problem.kind} {problem.test}"
