"""The train's rules, from events alone."""

import pytest
from story import RESOLVED, ROW, Night, blocked, bug, checked

from gate import events as e
from gate.records import Trial, WorkKind
from gate.rules import agenda, fixing, makers
from gate.rules.questions import why_not_confirmable

LOW = ROW.model_copy(update={"severity": "LOW", "finding": "a stale comment", "location": "a.py:9"})


def still_fails(name, commit):
    return e.Reproduced(finding=name, trial=Trial(commit=commit, result="failed"))


def test_the_maker_takes_the_next_finding_before_its_last_fix_is_checked():
    night = Night(2).boards("F1").tell(still_fails("F2", "f1"))
    assert makers.next_item(night.state).id == "F2"
    assert (night.state.head, fixing.tip(night.state)) == ("base", "f1")


def test_the_next_finding_is_first_tried_on_top_of_the_last_fix():
    night = Night(2).boards("F1")
    assert makers.may_be_mended(night.state, makers.next_item(night.state), "f1")


def test_a_fix_is_reviewed_only_once_it_is_proved():
    night = Night(1).boards("F1")
    assert fixing.next_fix_review(night.state) is None
    assert fixing.next_fix_review(night.reproduces("F1").state).finding == "F1"


def test_green_checks_do_not_land_a_fix_that_was_not_reviewed():
    night = Night(1).boards("F1").reproduces("F1").tell(checked("f1"))
    assert fixing.next_landing(night.state) is None


def test_one_run_of_the_checks_lands_all_that_wait():
    night = Night(3).readies("F1", "F2", "F3")
    assert fixing.next_train_check(night.state).commit == "f3"
    assert night.tell(checked("f3")).lands().state.head == "f3"
    assert [finding.commit for finding in night.state.findings.values()] == ["f1", "f2", "f3"]


def test_the_checks_wait_for_a_fix_that_is_under_review():
    night = Night(2).boards("F1", "F2").reproduces("F1").reviews("F1")
    assert fixing.next_train_check(night.state) is None


def test_the_checks_do_not_wait_for_a_fix_that_came_later():
    night = Night(2).readies("F1").boards("F2")
    assert fixing.next_train_check(night.state).commit == "f1"


@pytest.mark.parametrize("culprit", range(1, 17))
def test_the_fix_at_fault_is_found_by_halving(culprit):
    night, runs = Night(16).readies(*(f"F{number}" for number in range(1, 17))), 0
    while not fixing.next_at_fault(night.state):
        if fixing.next_landing(night.state):
            night.lands()
        else:
            commit, runs = fixing.next_train_check(night.state).commit, runs + 1
            night.tell(checked(commit, ok=int(commit[1:]) < culprit))
    assert fixing.next_at_fault(night.state).finding == f"F{culprit}"
    assert night.state.head == (f"f{culprit - 1}" if culprit > 1 else "base")
    assert runs <= 5


@pytest.mark.parametrize(
    "event",
    [
        e.FixReviewed(finding="F1", commit="f1", passed=False, reason=""),
        e.FixRefused(finding="F1", why="red"),
        e.Dismissed(finding="F1", reason=""),
    ],
    ids=["rejected", "red", "dismissed"],
)
def test_what_was_built_on_a_fix_that_left_the_train_cannot_land_until_it_is_replayed(event):
    night = Night(2).readies("F1", "F2").tell(checked("f2"), event)
    assert fixing.next_landing(night.state) is None
    assert fixing.next_replay(night.state).finding == "F2"


def test_a_replayed_fix_is_proved_again_and_not_reviewed_again():
    night = Night(2).readies("F1", "F2").tell(e.Dismissed(finding="F1", reason=""))
    night.tell(e.FixReplayed(finding="F2", commit="again", parent="base", side_ref="refs/again"))
    assert fixing.next_fix_trial(night.state).commit == "again"
    assert fixing.next_fix_review(night.reproduces("F2").state) is None
    assert fixing.next_train_check(night.state).commit == "again"


def test_a_second_claim_is_reviewed_afresh():
    night = Night(1).readies("F1").tell(e.FixRefused(finding="F1", why="red")).boards("F1").reproduces("F1")
    assert fixing.next_fix_review(night.state).finding == "F1"


def test_a_conflict_costs_no_attempt_and_keeps_the_work():
    night = Night(1).boards("F1").tell(e.FixRefused(finding="F1", why="it conflicts", blameless=True))
    item = makers.next_item(night.state)
    assert (item.failures, item.draft) == (0, "f1")


def test_a_resume_keeps_the_train_and_runs_everything_again():
    night = Night(1).readies("F1").tell(checked("f1"), e.Started())
    assert agenda.needs_head_check(night.state)
    assert fixing.next_fix_trial(night.state).finding == "F1"
    assert fixing.next_landing(night.tell(checked("base")).reproduces("F1").state) is None


def test_a_rebase_replays_the_train():
    night = Night(1).readies("F1").tell(e.Started(), e.HeadMoved(commit="new", base="new"))
    assert fixing.next_replay(night.state).finding == "F1"


def test_a_claim_in_a_journal_from_before_the_train_boards_it():
    night = Night(1).passes("draft", item="F1", side_ref="refs/side").tell(checked("draft", claim="F1"), e.Started())
    fix = fixing.next_fix_trial(night.state)
    assert (fix.commit, fix.parent, fix.needs_review) == ("draft", "base", True)


def test_other_work_waits_for_the_train_to_land():
    night = Night(1).readies("F1").tell(e.TaskAdded(text="more"))
    assert makers.next_item(night.state) is None
    assert makers.next_item(night.tell(checked("f1")).lands().state).id == "task-1"


def test_a_red_head_is_repaired_before_any_fix_is_blamed():
    night = Night(1).readies("F1").tell(checked("f1", ok=False), checked("base", ok=False))
    assert fixing.next_at_fault(night.state) is None
    assert makers.next_item(night.state).id == "checks"


def test_the_pass_cap_lets_the_train_land_first():
    night = Night(2, limits={"max_iters": 2}).readies("F1").passes("try", "continue", "F2", side_ref="refs/side")
    night.passes("try", "continue", "F2", side_ref="refs/side").tell(still_fails("F2", "f1"))
    assert night.ending() == (None, None)
    assert night.tell(checked("f1")).lands().ending() == (None, None)
    assert night.fixes_hold().reviewed("f1").ending() == ("halted", "max-iters")


def test_the_wind_down_still_mends_a_fix_that_is_sent_back():
    night = Night(2).boards("F1").tell(e.WoundDown(reason="time-budget")).reproduces("F1").reviews("F1", passed=False)
    assert makers.next_item(night.state).id == "F1"


def test_a_mended_bug_whose_test_cannot_land_goes_to_the_maker():
    night = Night(1).tell(e.HeadMoved(commit="one", base="base"), checked("one"))
    night.tell(e.FoundMended(finding="F1", commit="test", parent="one"), e.FixRefused(finding="F1", why="red"))
    assert makers.next_retry(night.state) is None
    assert makers.next_item(night.state).id == "F1"


# Rulings


def mended_before_its_ruling():
    passed = Trial(commit="f1", result="passed")
    night = Night(1).fixes("F1").proves("F2", "a.py:50")
    return night.tell(e.FindingRuled(finding="F2", status="repeat", by="gate", trial=passed)), passed


def test_the_test_of_a_bug_mended_before_its_ruling_must_pass_on_the_head():
    night, passed = mended_before_its_ruling()
    finding = night.state.findings["F2"]
    assert finding.is_proved and finding not in night.state.listed_findings
    assert finding in agenda.unconfirmed_fixes(night.state)
    assert finding not in agenda.unconfirmed_fixes(night.tell(e.Reproduced(finding="F2", trial=passed)).state)


def test_a_bug_mended_before_its_ruling_goes_to_the_verifier_if_it_comes_back():
    night, _ = mended_before_its_ruling()
    assert agenda.next_ruling(night.tell(still_fails("F2", "f1")).state).id == "F2"
    assert "F2" not in night.state.backlog.items
    night.tell(e.FindingRuled(finding="F2", status="repeat", by="verifier"))
    assert night.state.findings["F2"] not in agenda.unconfirmed_fixes(night.state)


def test_rulings_run_side_by_side_unless_two_findings_may_be_one():
    night = Night().proves("F1", "a.py:1").proves("F2", "a.py:2").proves("F3", "a.py:50")
    night.tell(e.WorkStarted.of(WorkKind.RULING, "base", "F1"))
    assert agenda.next_ruling(night.state).id == "F3"


def test_of_two_findings_that_may_be_one_the_first_reported_is_ruled_on_first():
    night = Night().tell(e.FindingReported(finding="F1", claim=bug(), commit="base"))
    night.tell(e.WorkStarted.of(WorkKind.PROOF, "base", "F1")).proves("F2", "a.py:2")
    assert agenda.next_ruling(night.state) is None
    assert agenda.next_ruling(night.proves("F3", "a.py:50").state).id == "F3"


def test_the_verifiers_grade_orders_the_backlog():
    night = Night(1).proves("F2").tell(e.FindingRuled(finding="F2", status="confirmed", by="verifier", severity="HIGH"))
    assert makers.next_item(night.state).id == "F2"


def test_a_minor_bug_does_not_stand_in_the_way_of_done():
    night = Night(1, min_severity="HIGH").finishes_hunting().reviewed("base")
    assert night.ending() == ("done", None)
    assert night.state.findings["F1"].status == "confirmed"


def test_repeated_failure_on_one_ruling_costs_only_that_finding():
    night = Night().proves("F1").tell(*[e.AgentFailed(role="verifier", why="no reply", finding="F1")] * 3)
    assert night.ending() == (None, None)
    assert [question[:2] for question in night.questions] == [("F1", "unruled")]


def test_repeated_failure_on_one_review_costs_only_that_fix_and_keeps_its_work():
    night = Night(2).boards("F1").tell(*[e.AgentFailed(role="verifier", why="no reply", finding="F1")] * 3)
    assert makers.next_item(night.state).id == "F2"
    assert night.tell(e.Started()).state.backlog.items["F1"].draft == "f1"


def test_a_refusal_is_not_bought_again_on_resume():
    night = Night(1).tell(e.FixRefused(finding="F1", why="refused", by_service=True), e.Started(), checked("base"))
    assert makers.next_item(night.tell(still_fails("F1", "base")).state) is None


# A person's word


def test_the_open_questions():
    night = Night(2).proves("F3").proves("F4").tell(blocked("F1"), blocked("F2", declines=True))
    night.tell(e.FindingRuled(finding="F3", status="refuted", by="verifier", why="perhaps intended", unsure=True))
    night.proves("F5").tell(e.FindingRuled(finding="F5", status="refuted", by="verifier", why="documented"))
    night.tell(e.Dismissed(finding="F4", reason="intended"))
    assert night.questions == [
        ("F1", "asked", "Round, or not?"),
        ("F2", "declined", "Round, or not?"),
        ("F3", "doubted", "perhaps intended"),
    ]


def test_a_declined_bug_waits_for_a_person_even_after_a_resume():
    night = Night(1).tell(blocked("F1", declines=True), e.Started(), checked("base"), still_fails("F1", "base"))
    assert night.finishes_hunting().reviewed("base").ending() == ("needs-human", "blocked")


def test_a_declined_low_bug_is_no_question_unless_a_person_asked_for_its_fix():
    night = Night().confirms("F1", bug(severity="LOW")).tell(blocked("F1", declines=True))
    assert night.questions == [] and night.finishes_hunting().reviewed("base").ending() == ("done", None)
    night.tell(e.Confirmed(finding="F1"), blocked("F1", declines=True))
    assert night.questions == [("F1", "declined", "Round, or not?")]


def test_a_finding_that_a_fix_on_the_train_mends_waits_to_see_whether_that_lands():
    night = Night(1).boards("F1").proves("F2")
    night.tell(e.Reproduced(finding="F2", trial=Trial(commit="f1", result="passed")))
    assert agenda.next_ruling(night.state) is None
    assert agenda.next_ruling(night.reproduces("F1").reviews("F1", passed=False).state).id == "F2"


@pytest.mark.parametrize(
    "before",
    [
        [e.FindingRuled(finding="F1", status="refuted", by="verifier")],
        [e.FindingRuled(finding="F1", status="confirmed", by="verifier", severity="LOW")],
        [e.FindingRuled(finding="F1", status="confirmed", by="verifier"), blocked("F1", declines=True)],
        [e.Dismissed(finding="F1", reason="")],
    ],
    ids=["doubted", "minor", "declined", "dismissed"],
)
def test_what_a_person_confirms_goes_to_the_maker(before):
    night = Night(min_severity="MEDIUM").proves("F1").tell(*before, e.Confirmed(finding="F1", note="Do not round."))
    assert makers.next_item(night.tell(still_fails("F1", "base")).state).id == "F1"
    assert night.questions == []


def test_a_finding_with_no_failing_test_cannot_be_confirmed():
    night = Night().tell(e.FindingReported(finding="F1", claim=bug(content=None), commit="base"))
    night.tell(e.FindingRuled(finding="F1", status="suspected", by="gate"), e.Confirmed(finding="F1"))
    assert "no test" in why_not_confirmable(night.state.findings["F1"])
    assert night.state.backlog.items == {}


# The seeker


def test_the_seeker_reads_what_landed_since_its_last_inspection_once_that_is_enough():
    night = Night(4).fixes("F1").inspects().fixes("F3", lines=agenda.LINES_WORTH_INSPECTING - 1)
    assert not agenda.needs_inspection(night.state)
    assert agenda.needs_inspection(night.fixes("F2").state)
    assert agenda.inspect_since(night.state) == "f1"
    assert not agenda.needs_inspection(night.inspects().state)
    assert night.state.reviews.green_commit == "f2"


def test_steps_alone_do_not_release_the_run():
    night = Night(2).fixes("F1").inspects().fixes("F2").inspects().finishes_hunting()
    assert night.tell(e.Verified(commit="f2", passed=True, reason="")).ending() == (None, None)
    assert agenda.inspect_since(night.state) is None
    assert night.inspects().ending() == ("done", None)


def test_a_repair_after_the_whole_diff_is_one_more_step():
    night = Night(1).fixes("F1").finishes_hunting().inspects(ROW).claims("repair", item="seeker").finishes_hunting()
    assert agenda.inspect_since(night.state) == "f1"
    assert night.inspects(RESOLVED).tell(e.Verified(commit="repair", passed=True, reason="")).ending() == ("done", None)


def test_a_low_row_stands_until_it_comes_back_resolved():
    night = Night(3).fixes("F1").inspects(LOW).fixes("F2").inspects()
    assert night.state.reviews.followed.noted == [LOW]
    assert night.inspects(LOW.model_copy(update={"status": "resolved"})).state.reviews.followed.noted == []


def test_the_sign_off_of_a_sweep_waits_for_the_seekers_notes():
    night = Night(1).fixes("F1").finishes_hunting()
    assert not agenda.needs_sign_off(night.state)
    assert agenda.needs_sign_off(night.inspects(LOW).state)
