"""How a night that is cut short gets its verdict, from events alone."""

import pytest
from story import ROW, Night, blocked, checked

from gate import events as e
from gate.plan import Check
from gate.records import Trial
from gate.rules import agenda
from gate.rules.decide import is_sealed
from supervisor.engine.jobs import LANES

WIND_DOWN = e.WoundDown(reason="time-budget")


def wanted(night):
    """The names of the workers that have work now."""
    return {job.worker.__name__ for lane in LANES.values() for job in lane.jobs if job.wanted(night.state)}


def ran_again(name, commit, result="passed"):
    return e.Reproduced(finding=name, trial=Trial(commit=commit, result=result))


def cut_short(**fields):
    """Two fixes have landed, a bug waits for its fix, and another for its ruling."""
    night = Night(3, limits={"budget": 100}, **fields).fixes("F1").fixes("F2").proves("F4")
    return night.tell(WIND_DOWN, e.AreasPlanned(commit="f2", changed=()))


def test_the_head_is_judged_whole_before_any_new_ruling():
    night = cut_short()
    assert wanted(night) == {"recheck"}
    assert wanted(night.tell(ran_again("F1", "f2"), ran_again("F2", "f2"))) == {"inspect"}
    assert agenda.inspect_since(night.state) is None
    assert wanted(night.inspects()) == {"sign_off"} and not is_sealed(night.state)
    night.tell(e.Verified(commit="f2", passed=True, reason=""))
    assert is_sealed(night.state) and "rule" in wanted(night)
    night.tell(e.FindingRuled(finding="F4", status="refuted", by="verifier"), ran_again("F3", "f2", "failed"))
    assert night.ending() == ("halted", "time-budget") and is_sealed(night.state)


def test_a_head_that_landed_on_caches_is_checked_cold_before_anyone_reviews_it():
    night = cut_short().tell(checked("f2", cold=False)).fixes_hold()
    assert wanted(night) == {"check_head"} and not is_sealed(night.reviewed("f2").state)
    assert is_sealed(night.tell(checked("f2")).state)


def test_a_cold_run_that_is_red_goes_back_to_the_maker():
    night = cut_short().tell(checked("f2", cold=False), checked("f2", ok=False))
    assert "fresh clone" in night.state.backlog.items["checks"].feedback


@pytest.mark.parametrize(
    "objection",
    [
        e.Verified(commit="f2", passed=False, reason="not sound"),
        e.Inspected(commit="f2", rows=(ROW,)),
        ran_again("F1", "f2", "failed"),
        checked("f2", ok=False),
        e.TaskAdded(text="and this"),
    ],
    ids=["rejected", "held", "bug-came-back", "red", "new-task"],
)
def test_what_stands_in_the_way_of_done_for_a_commit_breaks_the_seal(objection):
    night = cut_short().fixes_hold().reviewed("f2")
    assert is_sealed(night.state) and not is_sealed(night.tell(objection).state)


def test_a_condition_that_a_person_must_confirm_holds_the_seal_too():
    checks = [Check(id="t", cmd="test"), Check(id="looks", human_required=True)]
    night = cut_short(checks=checks).fixes_hold().reviewed("f2")
    assert not is_sealed(night.state) and is_sealed(night.tell(e.Accepted(commit="f2")).state)


def test_a_bug_that_came_back_is_mended_even_at_wind_down():
    night = cut_short().tell(ran_again("F1", "f2", "failed"))
    assert "make_pass" in wanted(night)


def test_a_fix_in_hand_is_waited_for_until_the_last_call():
    night = Night(2, limits={"budget": 100}).fixes("F1").readies("F2").tell(WIND_DOWN)
    night.tell(checked("f2"), e.AreasPlanned(commit="f1", changed=()))
    assert "land" in wanted(night) and "inspect" not in wanted(night)
    assert wanted(night.tell(e.LastCall()).fixes_hold()) == {"inspect"}
    assert is_sealed(night.reviewed("f1").state)


def test_a_night_with_nothing_left_but_a_question_is_sealed():
    night = (
        Night(2).fixes("F1").tell(blocked("F2").model_copy(update={"commit": "f1"}), ran_again("F2", "f1", "failed"))
    )
    assert night.finishes_hunting().reviewed("f1").ending() == ("needs-human", "blocked")
    assert is_sealed(night.state)
