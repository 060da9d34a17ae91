"""A sweep whose base is red, and a check that lacks something."""

import pytest
from story import Story, bug, checked

from gate import events as e
from gate.inventory.model import Problem
from gate.records import BaseFailure, Trial
from gate.rules import agenda, evidence, repair
from gate.rules.decide import decide
from supervisor.engine.jobs import WANTS

RED = {"t": BaseFailure(exit_code=1, ids=("old",))}


def red_base(lacks="", **plan):
    story = Story(**{"goal_is_task": False, "sweep": "until-dry"} | plan)
    measured = checked("base", ok=False, inherited=("old",), lacks=lacks)
    return story.tell(e.Baselined(commit="base", inventories={}, failures=RED), measured)


def given_up():
    return red_base().passes("base", "blocked", "checks").tell(e.BaseStaysRed(commit="base", why="no printer"))


def test_a_blocked_repair_does_not_end_a_sweep():
    story = red_base().passes("base", "blocked", "checks")
    assert story.ending() == (None, None)
    assert repair.why_give_up(story.state)


def test_three_refused_repairs_do_not_end_a_sweep():
    story = red_base()
    for commit in ("one", "two", "three"):
        assert not repair.why_give_up(story.state)
        story.claims(commit, "checks", ok=False)
    assert repair.why_give_up(story.state)


def test_a_bug_that_only_the_dropped_repair_mended_is_ruled_on_again():
    story = red_base().claims("attempt", "checks", ok=False)
    story.tell(
        e.FindingReported(finding="F1", claim=bug(), commit="base"),
        e.FindingRuled(finding="F1", status="proved", by="gate", trial=Trial(commit="base", result="failed")),
        e.FindingRuled(finding="F1", status="repeat", by="gate", why="a fix that has landed mended it"),
    )
    assert agenda.next_ruling(story.state) is None
    assert agenda.next_ruling(story.tell(e.BaseStaysRed(commit="base", why="no printer")).state).id == "F1"


def test_a_task_that_stays_red_ends_and_points_to_check():
    story = red_base(goal_is_task=True, sweep="none")
    for commit in ("one", "two", "three"):
        story.claims(commit, ok=False, red=("old",))
    assert "supervisor check" in decide(story.state, 0, WANTS).detail


def test_fixes_wait_for_the_repair():
    assert not evidence.fixes_may_land(red_base().state, "base")


@pytest.mark.parametrize(
    ("result", "lands"),
    [
        ({"inherited": ("old",)}, True),
        ({"red": ("new",)}, False),
        ({"inherited": ("old",), "problems": (Problem(kind="vanished", test="other"),)}, False),
    ],
)
def test_once_it_is_given_up_fixes_land_on_no_new_failure(result, lands):
    state = given_up().tell(checked("fix", ok=False, **result)).state
    assert evidence.fixes_may_land(state, "fix") is lands
    assert not evidence.is_green(state, "fix")


@pytest.mark.parametrize(("inherited", "green"), [(("old",), True), (("t",), False), (("old", "t"), False)])
def test_known_failures_excuses_tests_and_never_a_whole_check(inherited, green):
    state = red_base(known_failures=True).tell(checked("fix", ok=False, inherited=inherited)).state
    assert evidence.is_green(state, "fix") is green


def test_a_fault_of_the_environment_ends_the_run_with_its_advice():
    decision = decide(red_base(lacks="add pass_env").state, 0, WANTS)
    assert decision.outcome == "needs-human"
    assert decision.detail.startswith("add pass_env")


def test_known_failures_lets_a_run_go_on_without_what_its_tests_lack():
    assert red_base(lacks="add pass_env", known_failures=True).ending() == (None, None)


@pytest.mark.parametrize(("lacks", "amendments"), [("add pass_env", {}), ("", {"pass_env": ["TOKEN"]})])
def test_a_resume_measures_the_base_again_and_forgets_the_repair(lacks, amendments):
    state = red_base(lacks).tell(e.Started(amendments=amendments)).state
    assert state.on_base.inventories is None
    assert not state.backlog.items


def test_a_resume_that_changes_only_a_limit_keeps_the_measurement():
    assert red_base().tell(e.Started(amendments={"limits": {"max_iters": 9}})).state.on_base.failures == RED
