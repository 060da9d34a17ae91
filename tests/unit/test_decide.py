import pytest
from story import RESOLVED, ROW, Story, checked

from gate import events as e
from gate.inventory.model import Problem
from gate.oracle.model import OracleChange, OracleDiff
from gate.plan import Check, Limits, OraclePolicy
from gate.rules import agenda, evidence
from gate.rules.decide import decide
from supervisor.engine.jobs import WANTS

GOING, DONE = (None, None), ("done", None)
VANISHED = (Problem(kind="vanished", test="test_old"),)


def changed(digest="x"):
    return OracleDiff(changes=(OracleChange(path="tests/test_a.py", how="modified", digest=digest),))


def test_each_missing_condition_is_named():
    assert decide(Story().state, 0, WANTS).unmet == (
        "the checks have not run on this commit",
        "the verifier has not signed off on this commit",
        "the seeker has not released this commit",
        "the maker has yet to meet the goal",
    )


def test_verdicts_on_an_older_commit_vouch_for_nothing():
    story = Story().claims("one").reviewed("one")
    assert story.ending() == DONE
    story.tell(e.HeadMoved(commit="two", base="base"), checked("two"))
    assert story.ending() == GOING and agenda.needs_sign_off(story.state) and agenda.needs_inspection(story.state)


def test_a_resume_runs_the_checks_again():
    story = Story().claims("one").reviewed("one").tell(e.Started())
    assert story.ending() == GOING and agenda.needs_head_check(story.state)
    assert story.tell(checked("one")).ending() == DONE


def test_a_task_added_during_a_review_is_reviewed_too():
    story = Story().claims("one").tell(e.TaskAdded(text="more")).claims("one", item="task-1").reviewed("one")
    assert story.ending() == GOING and agenda.needs_sign_off(story.state)


def test_a_lucky_green_is_no_green():
    story = Story().claims("one", ok=False).claims("one", runs=1).reviewed("one")
    assert "it passed 1 of the 3 runs needed" in decide(story.state, 0, WANTS).unmet[0]
    assert story.claims("one", runs=3).ending() == DONE


@pytest.mark.parametrize(
    ("failing", "ends"),
    [([5, 5, 5], True), ([5, 4, 3, 2, 1], False), ([5, 5, 4, 4], False), ([5, 6, 5, 6], True), ([None, 4, 2], False)],
)
def test_refused_claims_end_the_run_unless_fewer_tests_fail(failing, ends):
    story = Story()
    for number, count in enumerate(failing):
        assert story.ending() == GOING
        story.claims(f"c{number}", ok=False, failing=count)
    assert story.ending() == (("needs-human", "check-rejected") if ends else GOING)


def test_only_idle_passes_in_a_row_are_stuck():
    story = Story()
    for changes in (False, False, True, False, False):
        assert story.passes("one", "continue", changed=changes).ending() == GOING
    assert story.passes("one", "continue", changed=False).ending() == ("halted", "stuck")


def test_a_hold_spends_no_budget_and_still_ends():
    story = Story(limits=Limits(max_iters=1)).claims("one").reviewed("one", (ROW,))
    for _ in range(5):
        assert story.claims("two", item="seeker", ok=False).ending() == GOING
    for _ in range(6):
        assert story.passes("two", "continue", "seeker", changed=False).ending() == GOING
    assert story.passes("two", "continue", "seeker").ending() == ("needs-human", "review-unresolved")


def test_eight_holds_in_a_row_need_a_person():
    story = Story().claims("one")
    for _ in range(7):
        assert story.reviewed("one", (ROW,)).claims("one", item="seeker").ending() == GOING
    assert story.reviewed("one", (ROW,)).ending() == ("needs-human", "review-unresolved")


def test_a_row_stays_open_until_it_comes_back():
    story = Story().claims("one").reviewed("one", (ROW,)).claims("two", item="seeker").reviewed("two")
    assert story.ending() == GOING and story.state.open_rows == [ROW]
    assert story.claims("two", item="seeker").reviewed("two", (RESOLVED,)).ending() == DONE


def test_three_rejections_in_a_row_need_a_person():
    story = Story().claims("one")
    for expected in (GOING, GOING, ("needs-human", "review-unresolved")):
        assert story.tell(e.Verified(commit="one", passed=False, reason="no")).ending() == expected
        story.claims("one", item="verifier")


def test_acceptance_covers_that_content_and_those_tests_only():
    story = Story().claims("one", oracle=changed(), problems=VANISHED).reviewed("one")
    assert story.ending() == ("needs-human", "oracle-changed") and story.state.reviews.green_commit is None
    story.tell(e.Accepted(commit="one"), e.Started())
    assert story.tell(checked("one", oracle=changed(), problems=VANISHED)).ending() == DONE
    assert story.tell(checked("one", oracle=changed("y"))).ending() == ("needs-human", "oracle-changed")
    more = (*VANISHED, Problem(kind="skipped", test="test_other"))
    assert "test_other" in decide(story.tell(checked("one", oracle=changed(), problems=more)).state, 0, WANTS).unmet[0]


def test_a_test_that_fails_without_its_added_lines_is_accepted_with_those_lines_only():
    def extended(content):
        oracle = OracleDiff(extended=("tests/test_a.py",), additions=content)
        return {"oracle": oracle, "problems_alone": (Problem(kind="failing", test="test_a"),), "runs": 3}

    story = Story().claims("one", **extended("x")).tell(e.Accepted(commit="one"))
    assert not evidence.is_green(story.state, "one")
    story.tell(e.Accepted(commit="one", inventory=True), checked("one", claim="goal", **extended("x")))
    assert story.reviewed("one").ending() == DONE
    assert story.tell(checked("one", **extended("y"))).ending() == GOING


def test_under_ack_the_sign_off_approves_a_change_but_never_a_missing_report():
    ack = OraclePolicy(policy="ack")
    assert Story(oracle=ack).claims("one", oracle=changed(), problems=VANISHED).reviewed("one").ending() == DONE
    silent = Story(oracle=ack).claims("one", oracle=changed(), problems=(Problem(kind="no-report"),))
    assert silent.reviewed("one").ending() == GOING
    unknown = Story(oracle=ack).claims("one", oracle=OracleDiff(error="no")).reviewed("one")
    assert unknown.ending() == ("needs-human", "oracle-changed")


def test_human_required_conditions():
    looks = Check(id="looks", human_required=True)
    assert Story(checks=[looks]).ending() == ("needs-human", "no-runnable-check")
    story = Story(checks=[Check(id="t", cmd="test"), looks]).claims("one").reviewed("one")
    assert story.ending() == ("needs-human", "human-required")
    assert story.tell(e.Accepted(commit="one")).ending() == DONE


def test_the_clock_counts_sleep_and_not_the_time_between_runs():
    story = Story(limits=Limits(budget=100)).tell(e.Ticked(seconds=60, time=60), e.Started(time=5000))
    assert story.ending(now=5039) == GOING
    assert story.ending(now=5040) == ("halted", "time-budget")


def test_a_halted_run_names_its_newest_green_and_clean_commit():
    story = Story(limits=Limits(max_budget_usd=1)).claims("one").reviewed("one").tell(e.TaskAdded(text="more"))
    story.passes("two", "continue", "task-1", summary="half way").tell(e.Spent(role="maker", usd=1, total=1))
    decision = decide(story.state, 0, WANTS)
    assert decision.reason == "cost-budget" and story.state.reviews.green_commit == "one"
    assert "half way" in decision.detail and "inspected clean is one" in decision.detail
