"""What a check run proves, given the run's policy and what a person approved."""

from gate.events import Checked
from gate.inventory.model import Problem
from gate.oracle.model import OracleChange
from gate.plan import Check
from gate.records import CheckResult
from gate.rules.state import State
from gate.text import listed

RUNS_AFTER_RED = 3
_LOST = ("vanished", "skipped")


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
    lost = dict.fromkeys(problems(checked).values())
    return objection + (f"; with it, {listed(lost, 5)}" if lost else "")


def problems(checked: Checked) -> dict[tuple[str, str], Problem]:
    """Where the inventory fell short, in either run, under the keys by which a person approves that."""
    return {
        _key(checked, result.id, problem, alone): problem
        for result in checked.results
        for alone, found in ((False, result.problems), (True, result.problems_alone))
        for problem in found
    }


def shortfall(state: State) -> list[Problem]:
    """Where the head's tests fall short of the base's, if only that keeps it from being green.

    Honest work can do that with no change to the oracle: a doctest goes with its function, or a test gains the
    import that it lacked. A first run that reported nothing is never honest work.
    """
    checked = state.checked.get(state.head)
    if checked is None or not all(result.ok for result in checked.results) or not refusals(state, checked):
        return []
    if any(problem.kind == "no-report" for result in checked.results for problem in result.problems):
        return []
    return list(dict.fromkeys(p for key, p in problems(checked).items() if key not in state.approvals.problems))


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
    if short := [p for p in result.problems if not _excused(state, checked, check, p, alone=False)]:
        return f"the test inventory fell short: {listed(short)}"
    if short := [p for p in result.problems_alone if not _excused(state, checked, check, p, alone=True)]:
        return f"with the base's test files alone, without what was added to them: {listed(short)}"
    if result.runs < (needed := runs_needed(state, check, checked.tree)):
        return f"it passed {result.runs} of the {needed} runs needed"
    return None


def _excused(state: State, checked: Checked, check: Check, problem: Problem, alone: bool) -> bool:
    """A test lost along with an oracle change stands or falls with that change's approval."""
    if _key(checked, check.id, problem, alone) in state.approvals.problems:
        return True
    if state.plan.oracle.policy == "ack":
        return bool(checked.oracle.changes) and problem.kind in _LOST
    return bool(unapproved(state, checked))  # the oracle's objection then keeps this commit from `done`


def _key(checked: Checked, check: str, problem: Problem, alone: bool) -> tuple[str, str]:
    """A lost test is approved by name. One that still runs is approved only with the content that makes it pass."""
    content = checked.tree if problem.kind == "rewritten" else checked.oracle.additions * alone
    return check, f"{'alone ' * alone}{problem.kind} {problem.test} {'' if problem.kind in _LOST else content}"
