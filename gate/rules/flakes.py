"""What a run has learnt about failures: which were there on the base, which are flaky, and which may be luck."""

from dataclasses import dataclass

from gate.events import Checked
from gate.plan import Check, Mode
from gate.records import CheckResult
from gate.rules.state import State

RUNS_AFTER_RED = 3


@dataclass(frozen=True)
class Expectations:
    """What is known of a check before it runs. Each id is a test's, or the check's own."""

    suspects: frozenset[str] = frozenset()  # seen red, so one pass may be luck, and a failure is no flake
    tolerated: frozenset[str] = frozenset()  # red on the base, and not held against anybody
    steady: frozenset[str] | None = None  # what may be excused as flaky; None stands for anything
    exit_code_on_base: int | None = 0
    passed_on_base: frozenset[str] = frozenset()

    def may_flake(self, name: str) -> bool:
        return self.steady is None or name in self.steady


def expectations_on_base(state: State, check: Check) -> Expectations:
    """On the base a failure is run again, to see if it is flaky. Not in a task, which may be about that very test."""
    tries_again = state.plan.mode is not Mode.TASK and not state.plan.known_failures and check.repeat == 1
    return Expectations(steady=None if tries_again else frozenset())


def expectations(state: State, check: Check, tree: str) -> Expectations:
    failure = state.on_base.failures.get(check.id)
    on_base = frozenset(failure.ids if failure else ())
    suspects = on_base | state.reds.tests.get(check.id, set())
    if (tree, check.id) in state.reds.trees and not suspects:
        suspects = frozenset({check.id})
    tolerated = _tolerated(state, check, on_base)
    green = _green_on_base(state, check)
    steady = green - suspects
    if check.repeat > 1 or check.id in suspects - tolerated:
        steady = frozenset()
    return Expectations(suspects, tolerated, steady, failure.exit_code if failure else 0, green - {check.id})


def _green_on_base(state: State, check: Check) -> frozenset[str]:
    """The check itself, and its tests that passed on the base.

    Only these can be excused as flaky. A test that is new since the base is the maker's own, and has to pass.
    """
    inventory = (state.on_base.inventories or {}).get(check.id)
    return frozenset([check.id, *(inventory.passed if inventory else ())])


def _tolerated(state: State, check: Check, on_base: frozenset[str]) -> frozenset[str]:
    if state.on_base.stays_red or not state.plan.mode.has_maker:
        return on_base
    return on_base - {check.id} if state.plan.known_failures else frozenset()


def builders(state: State, check: Check) -> tuple[Check, ...]:
    """The earlier checks that run no tests, and so may build what this one needs."""
    earlier = state.plan.runnable[: state.plan.runnable.index(check)]
    return tuple(other for other in earlier if other.id not in (state.on_base.inventories or {}))


def newly_flaky(state: State, result: CheckResult) -> set[str]:
    """The tests that the change may have made flaky: those first seen to be so, and those already blamed on it."""
    return (set(result.flaky) - state.flaky.keys()) | state.reds.flickering.get(result.id, set())


def remember(state: State, checked: Checked) -> None:
    """Notes what failed and what flaked.

    A test that failed stays a suspect until it has passed three times running, so an edit and one lucky pass do not
    clear it.
    """
    for result in checked.results:
        state.flaky.update(dict.fromkeys(result.flaky, result.id))
        if result.ok or result.inherited:
            state.reds.tests.pop(result.id, None)
            if checked.cold:  # a green commit in the middle of the train says nothing of the fixes behind it
                state.reds.flickering.pop(result.id, None)
        else:
            state.reds.flickering.setdefault(result.id, set()).update(result.flickering)
            state.reds.tests.setdefault(result.id, set()).update(set(result.red) - state.flaky.keys())


def known_failures(state: State) -> list[str]:
    """The tests that `known_failures` excused on the head, or on the last commit checked before it."""
    checked = state.shift.checked.get(state.head) or state.last_checked
    if checked is None or not state.plan.known_failures:
        return []
    return [test for result in checked.results for test in result.inherited if test != result.id]
