"""What a run of the checks counts for, given the run's policy and what a person approved."""

from gate.events import Checked
from gate.inventory.model import Problem
from gate.plan import Check
from gate.records import CheckResult
from gate.rules.approvals import is_excused, problems
from gate.rules.flakes import RUNS_AFTER_RED
from gate.rules.state import State
from gate.text import listed

_RAN_COLD = "The checks ran as in a fresh clone: with none of your workspace's caches, build output or ignored files."


def runs_needed(state: State, check: Check, tree: str) -> int:
    """How many straight passes a result must show. `gate.rules.flakes` says what else is run again."""
    return max(check.repeat, RUNS_AFTER_RED if (tree, check.id) in state.reds.trees else 1)


def shortfall(state: State) -> list[Problem]:
    """Where the head's tests fall short of the base's, if only that keeps it from being green.

    Honest work can do that with no change to the oracle: a doctest goes with its function, or a test gains the
    import that it lacked. A first run that reported nothing is never honest work.
    """
    checked = state.shift.checked.get(state.head)
    if checked is None or not all(result.ok for result in checked.results) or not refusals(state, checked):
        return []
    if any(problem.kind == "no-report" for result in checked.results for problem in result.problems):
        return []
    return list(dict.fromkeys(p for key, p in problems(checked).items() if key not in state.approvals.problems))


def refusals(state: State, checked: Checked) -> dict[str, str]:
    """Each check that keeps this commit from `done`, and why. Empty means green."""
    return _refusals(state, checked, tolerate_inherited=False)


def new_failures(state: State, checked: Checked) -> dict[str, str]:
    """Each check that refuses this commit for something that did not fail on the base, and why."""
    return _refusals(state, checked, tolerate_inherited=True)


def objections(state: State, checked: Checked) -> dict[str, str]:
    """What is held against the maker: every refusal, or only the new ones once the base is known to stay red."""
    return _refusals(state, checked, tolerate_inherited=state.on_base.stays_red is not None)


def is_green(state: State, commit: str) -> bool:
    return commit in state.shift.checked and not refusals(state, state.shift.checked[commit])


def was_checked_cold(state: State, commit: str) -> bool:
    return commit in state.shift.checked and state.shift.checked[commit].cold


def fixes_may_land(state: State, commit: str) -> bool:
    """Whether the commit is green, or brings no new failure to a base that the maker could not make green."""
    return commit in state.shift.checked and not objections(state, state.shift.checked[commit])


def failure_further_back(state: State, commit: str, check: Check) -> CheckResult | None:
    """This check's result on a later fix of the train, if named tests failed there.

    While the train is halved to find the fix at fault, those are the tests to look at.
    """
    commits = [fix.commit for fix in state.train.in_line(state.head)]
    behind = commits[commits.index(commit) + 1 :] if commit in commits else []
    results = (
        result for later in behind if later in state.shift.checked for result in state.shift.checked[later].results
    )
    return next(
        (result for result in results if result.id == check.id and result.red and check.id not in result.red), None
    )


def stale_builds(state: State, checked: Checked | None) -> tuple[str, ...]:
    """The carried paths that may be old builds of this commit's source, unless a person has accepted the head."""
    return checked.stale_builds if checked and state.head not in state.approvals.commits else ()


def feedback(state: State, checked: Checked) -> str:
    """What the maker is told about a commit. It is empty if nothing is held against it."""
    text = describe(state, checked, objections(state, checked))
    return f"{text}\n\n{_RAN_COLD}" if text and checked.cold and checked.commit != state.base else text


def describe(state: State, checked: Checked, refused: dict[str, str]) -> str:
    """Each of these refusals, with its check's command, failing tests and output."""
    results = {result.id: result for result in checked.results}
    parts = []
    for name, why in refused.items():
        lines = [f"Check `{command_of(state, name)}`: {why}"]
        if result := results.get(name):
            if len(result.red) > 1:
                lines.append(f"Failing: {listed(result.red, 30)}")
            if state.on_base.stays_red or state.plan.known_failures:
                lines += _not_held_against_you(state, name)
            lines.append(result.excerpt)
        parts.append("\n".join(lines).strip())
    return "\n\n".join(parts)


def _not_held_against_you(state: State, check: str) -> list[str]:
    failure = state.on_base.failures.get(check)
    tests = [test for test in failure.ids if test != check] if failure else []
    return [f"These fail on the base too, and are excused: {listed(tests, 30)}"] if tests else []


def causes(state: State, checked: Checked, refused: dict[str, str]) -> list[str]:
    """For a person: each of these refusals on one line, with the path of its log."""
    logs = {result.id: f" (log: {result.log_path})" for result in checked.results if result.log_path}
    return [f"`{command_of(state, name)}`: {why}{logs.get(name, '')}" for name, why in refused.items()]


def command_of(state: State, check_id: str) -> str:
    return next((check.cmd for check in state.plan.checks if check.id == check_id and check.cmd), check_id)


def _refusals(state: State, checked: Checked, tolerate_inherited: bool) -> dict[str, str]:
    results = {result.id: result for result in checked.results}
    refused = {}
    for check in state.plan.runnable:
        result = results.get(check.id)
        if result is None:
            refused[check.id] = "it did not run"
        elif not result.ok and not _is_tolerated(state, result, tolerate_inherited):
            refused[check.id] = result.why or "it failed"
        elif why := _falls_short(state, checked, check, result):
            refused[check.id] = why
    return refused


def _is_tolerated(state: State, result: CheckResult, tolerate_inherited: bool) -> bool:
    """Whether a failed check is let through. `known_failures` excuses tests by id, and never a whole check."""
    if not result.inherited:
        return False
    return tolerate_inherited or (state.plan.known_failures and result.id not in result.inherited)


def _falls_short(state: State, checked: Checked, check: Check, result: CheckResult) -> str | None:
    if short := [p for p in result.problems if not is_excused(state, checked, check, p, alone=False)]:
        is_rewrite = all(problem.kind == "rewritten" for problem in short)
        return listed(short) if is_rewrite else f"the test inventory fell short: {listed(short)}"
    if short := [p for p in result.problems_alone if not is_excused(state, checked, check, p, alone=True)]:
        return f"with the base's test files alone, without what was added to them: {listed(short)}"
    if result.ok and result.runs < (needed := runs_needed(state, check, checked.tree)):
        return f"it passed {result.runs} of the {needed} runs needed"
    return None
