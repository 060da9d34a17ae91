"""Red, flaky and known, on a suite whose runs are scripted."""

import anyio
from story import Story, checked

from gate import events as e
from gate.inventory.model import Inventory
from gate.judging.attempts import Attempts
from gate.judging.causes import why_it_failed
from gate.judging.reruns import Reruns
from gate.judging.runner import CommandResult
from gate.plan import Check
from gate.records import BaseFailure
from gate.rules.flakes import expectations

TESTS = "abc"


def result(failing, tests=TESTS, reasons=None):
    """`failing` has a letter for each failing test. With "!" a step after the tests fails."""
    outcomes = {test: "failed" if test in failing else "passed" for test in tests}
    inventory = Inventory(tests=outcomes, reasons=reasons or {})
    failed = "!" in failing or bool(inventory.failing)
    why = "it exited 1" if failed else ""
    return CommandResult(int(failed), why, "", "log", inventory, only_tests_failed=failed and "!" not in failing)


class Suite(Attempts):
    """Each run takes the next of `runs`. One with a "~" happens beside an agent's command."""

    def __init__(self, check, runs):
        super().__init__(None, check)
        self.runs, self.asked = list(runs), []

    async def run(self, only=(), alone=False):
        failing = self.runs.pop(0)
        self.disturbed = "~" in failing
        self.asked.append("".join(sorted(only)) or "all")
        return result(failing, only or ("abcn" if "n" in failing else TESTS))


def story(red_on_base="", **plan):
    failures = {"t": BaseFailure(exit_code=1, ids=tuple(red_on_base))} if red_on_base else {}
    baselined = e.Baselined(commit="base", inventories={"t": result(red_on_base).inventory}, failures=failures)
    return Story(**plan).tell(baselined)


def settle(told, *runs):
    """How the check stands after these runs, and what each was asked to run."""
    check = told.state.plan.checks[0]
    suite = Suite(check, runs)
    standing = anyio.run(Reruns(suite, expectations(told.state, check, "tree")).settle)
    assert not suite.runs, "some runs were not needed"
    return standing, suite.asked


def test_a_green_check_runs_once():
    assert settle(story(), "")[1] == ["all"]


def test_a_test_that_turned_green_runs_twice_more_by_itself():
    standing, asked = settle(story("a"), "", "", "")
    assert asked == ["all", "a", "a"]
    assert standing.failure is None


def test_a_lucky_pass_of_a_test_that_was_red_is_red():
    assert settle(story("a"), "", "a", "")[0].red == {"a"}


def test_a_test_that_was_red_is_never_flaky():
    assert settle(story("a"), "a")[0].red == {"a"}


def test_a_test_that_cannot_pass_by_itself_is_repeated_with_its_suite():
    standing, asked = settle(story("a"), "", "a", "a", "", "")
    assert asked[-2:] == ["all", "all"]
    assert standing.failure is None


def test_a_failure_that_passes_twice_is_flaky():
    standing, asked = settle(story(), "b", "", "")
    assert (standing.flaky, standing.failure) == ({"b"}, None)
    assert asked == ["all", "b", "all"]


def test_a_failure_that_comes_again_is_red_after_one_short_run():
    assert settle(story(), "bc", "c")[0].red == {"c"}


def test_a_test_that_fails_only_with_the_others_is_not_flaky():
    assert settle(story(), "b", "", "b")[0].red == {"b"}


def test_two_flaky_tests_in_turn_are_both_excused():
    assert settle(story(), "b", "", "c", "", "")[0].flaky == {"b", "c"}


def test_a_new_test_is_never_flaky():
    assert settle(story(), "n")[0].red == {"n"}


def test_no_flake_is_excused_under_repeat():
    told = story(checks=[Check(id="t", cmd="test", repeat=3)])
    assert settle(told, "", "b")[0].red == {"b"}


def test_a_failure_beside_an_agents_command_does_not_count():
    assert settle(story("a"), "a~", "", "", "")[0].failure is None


def test_a_test_that_went_missing_beside_an_agents_command_is_looked_for_again():
    told = Story().tell(e.Baselined(commit="base", inventories={"t": result("", "abcd").inventory}))
    assert settle(told, "~", "")[1] == ["all", "all"]


def test_what_the_maker_broke_must_pass_three_times_on_a_later_commit():
    told = story().tell(checked("one", ok=False, red=("b",)))
    assert settle(told, "", "", "")[1] == ["all", "b", "b"]


def test_a_test_known_to_be_flaky_is_not_held_to_three_passes():
    told = story().tell(checked("one", flaky=("b",)), checked("two", ok=False, red=("b",)))
    assert settle(told, "")[1] == ["all"]


def test_a_known_failure_is_inherited():
    standing, _ = settle(story("a", known_failures=True), "a")
    assert (standing.inherited, standing.failure) == ({"a"}, None)


def test_a_known_failure_hides_no_new_one():
    assert settle(story("a", known_failures=True), "ab", "b")[0].red == {"b"}


def test_a_known_failure_does_not_hide_the_rest_of_the_command():
    assert settle(story("a", known_failures=True), "a!")[0].red == {"t"}


def test_a_lucky_pass_does_not_make_a_red_base_green():
    told = story("a").tell(e.BaseStaysRed(commit="base", why=""))
    assert settle(told, "", "a", "")[0].inherited == {"a"}


def test_many_failures_are_told_by_their_commonest_cause():
    failed = result("abc", reasons={"a": "assert 1 == 2", "b": "KeyError: 'x'", "c": "KeyError: 'x'"})
    why = why_it_failed(Check(id="t", cmd="test"), failed, "abc")
    assert why == "it exited 1; 3 tests fail, such as b: KeyError: 'x'"
