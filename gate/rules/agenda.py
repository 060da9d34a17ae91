"""What each worker should do next, as pure functions of the state.

Workers hold no queue of their own, so a resumed run needs no special path: it asks again.
"""

from collections.abc import Callable, Iterable
from itertools import takewhile

from gate.plan import Mode
from gate.records import SEVERITIES, Cell, WorkKind
from gate.rules import branch_review, fixing, makers
from gate.rules.backlog import Item
from gate.rules.evidence import fixes_may_land, is_green, was_checked_cold
from gate.rules.findings import Finding, is_near
from gate.rules.reviews import released, signed_off, was_refused
from gate.rules.state import State

Want = Callable[[State], object]  # gives a job's next piece of work, if there is one

LINES_WORTH_INSPECTING = 400  # the verifier has just passed each fix, so the seeker waits until they add up


def needs_analysis(state: State) -> bool:
    return state.notes is None


def next_claim(state: State) -> Item | None:
    return state.backlog.claimed


def needs_head_check(state: State) -> bool:
    """Whether the checks must run on the head in a new checkout, since no maker's claim will make them.

    Fixes land after a run with caches, so their head is checked again once nothing more is due to land.
    """
    if state.head in state.shift.checked:
        return not was_checked_cold(state, state.head) and _at_rest(state)
    if state.train.fixes:  # the maker's other work waits for them
        return not fixing.maker_is_moving_head(state)
    return all(item.rides_train for item in state.backlog.live)


def needs_area_plan(state: State) -> bool:
    """Whether the head must be cut into areas. That waits for a goal to be built, but not for green checks."""
    return state.plan.sweeps and state.coverage.commit != state.head and "goal" not in state.backlog.items


def next_cell(state: State) -> Cell | None:
    if needs_analysis(state) or state.shift.winding_down or is_closing(state) or needs_area_plan(state):
        return None
    in_flight = [work.cell for work in state.shift.in_flight.values() if work.cell]
    return state.coverage.next_cell(state.plan, in_flight, _unsettled(state))


def _unsettled(state: State) -> dict[str, Finding]:
    """The findings that await a proof, a ruling or a fix."""
    to_fix = {item.id for item in state.backlog.live}
    return {name: finding for name, finding in state.findings.items() if finding.undecided or name in to_fix}


def next_proof(state: State) -> Finding | None:
    reported = (finding for finding in state.findings.values() if finding.stage == "reported")
    under_way = state.shift.doing(WorkKind.PROOF)
    free = (finding for finding in reported if finding.id not in under_way)
    return min(free, key=lambda finding: SEVERITIES.index(finding.severity), default=None)


def next_ruling(state: State) -> Finding | None:
    """The most severe finding that awaits the verifier.

    Two kinds are likely to be repeats, and so wait: one that a fix on the train has mended, and one that lies beside a
    finding which is being ruled on, or beside an earlier one which is being proved.
    """
    if needs_analysis(state):
        return None
    on_the_train = {fix.commit for fix in state.train.fixes}
    being_proved = state.shift.doing(WorkKind.PROOF)
    ahead = [state.findings[name] for name in state.shift.doing(WorkKind.RULING)]
    free = []
    for finding in state.findings.values():
        is_due = finding.stage == "proved" and finding.passes_on not in on_the_train
        if finding.id in being_proved:
            ahead.append(finding)
        elif is_due and not any(is_near(finding.report, other.report) for other in ahead):
            free.append(finding)
    return min(free, key=lambda finding: SEVERITIES.index(finding.severity), default=None)


def hunt_is_over(state: State) -> bool:
    """Whether no cell is waiting or being swept, and every finding is decided."""
    if not state.plan.sweeps:
        return True
    return (
        state.coverage.commit == state.head
        and not any(work.cell for work in state.shift.in_flight.values())
        and not any(finding.undecided for finding in state.findings.values())
        and state.coverage.next_cell(state.plan, (), _unsettled(state)) is None
    )


def unconfirmed_fixes(state: State) -> list[Finding]:
    """Fixed findings whose reproductions have not been seen to pass on the head, in a cold run."""
    fixed = (finding for finding in state.findings.values() if finding.must_pass)
    return [finding for finding in fixed if (finding.id, state.head) not in state.shift.passed_cold]


# A run that is cut short finishes the fixes in hand. Its head is then judged as it would be for `done`, and if it
# passes it is *sealed*: what has landed may be merged, though work is left.


def can_be_sealed(state: State) -> bool:
    """Whether the run's work comes in pieces, so that those which landed are worth merging without the rest."""
    return bool(state.task_list) or (state.plan.sweeps and state.plan.mode in (Mode.SWEEP, Mode.TASK))


def is_closing(state: State) -> bool:
    """Whether a run that can be sealed starts nothing new, because it is short of time, money or passes."""
    if not can_be_sealed(state):
        return False
    waiting = (item for item in state.backlog.live if item.status == "open" and not item.free)
    return state.shift.winding_down is not None or (makers.is_out_of_passes(state) and any(waiting))


def work_on_the_head(state: State) -> list[Item]:
    """The items that say something is wrong with the head, or missing from it. Others can wait for another night."""
    return [item for item in state.backlog.items.values() if not item.rides_train or makers.came_back(state, item)]


def is_past_last_call(state: State) -> bool:
    """Whether it is too late for a fix to land. One slow fix must not use up the time that the seal needs."""
    return state.shift.last_call and can_be_sealed(state)


def _has_fixes_in_hand(state: State) -> bool:
    if is_past_last_call(state):
        return bool(state.shift.doing(WorkKind.LANDING))
    begun = any(item.conversation and item.id not in state.shift.wound_up for item in state.backlog.live)
    return bool(state.train.fixes or state.shift.workspaces) or (begun and makers.has_passes_left(state))


def seal_comes_first(state: State) -> bool:
    """Whether proofs and rulings must wait, because what is left of the night is needed to judge the head."""
    if not is_closing(state) or was_refused(state, "verifier") or was_refused(state, "seeker"):
        return False
    if not _at_rest(state):
        return True
    is_reviewed = signed_off(state, state.head) and released(state, state.head) and _was_run_cold(state)
    return is_green(state, state.head) and not is_reviewed


def is_being_sealed(state: State) -> bool:
    return seal_comes_first(state) and _at_rest(state)


# The last judgments


def _at_rest(state: State) -> bool:
    """Whether nothing is under way or waiting that would move the head."""
    if is_closing(state):
        is_unfinished = any(item.status != "set-aside" for item in work_on_the_head(state))
        is_busy = needs_analysis(state) or is_unfinished or _has_fixes_in_hand(state)
        return not is_busy and fixes_may_land(state, state.head)
    if needs_analysis(state) or state.backlog.live or state.train.fixes:
        return False
    if state.plan.mode is Mode.REVIEW:  # nobody will mend a red branch, and its author still wants the review
        return state.head in state.shift.checked and hunt_is_over(state)
    return fixes_may_land(state, state.head) and hunt_is_over(state)


def next_recheck(state: State) -> list[Finding] | None:
    due = unconfirmed_fixes(state)
    return due if due and _at_rest(state) else None


def _was_run_cold(state: State) -> bool:
    return was_checked_cold(state, state.head) and not unconfirmed_fixes(state)


def _is_final(state: State) -> bool:
    """Whether the head is what the run will end on, unless a reviewer objects."""
    if state.plan.mode is Mode.REPORT or not _at_rest(state):
        return False
    return _was_run_cold(state) and (is_closing(state) or not makers.next_retry(state))


def needs_sign_off(state: State) -> bool:
    if was_refused(state, "verifier") or branch_review.rejection(state):
        return False
    if signed_off(state, state.head) or state.shift.doing(WorkKind.SIGN_OFF):
        return False
    if state.plan.sweeps and needs_inspection(state):  # the seeker's LOW rows go to the sign-off
        return False
    return is_green(state, state.head) and _is_final(state)


def needs_inspection(state: State) -> bool:
    if released(state, state.head) or "seeker" in state.backlog.items or needs_analysis(state):
        return False
    if _is_final(state):
        return not was_refused(state, "seeker") and not branch_review.seeker_has_spoken(state)
    if state.plan.review:  # a review is short, so the seeker reads the whole change once, at the end
        return False
    if "seeker" in state.shift.streaks.refusals:  # each later inspection would include the text that was refused
        return False
    # In a sweep the seeker does not wait for the end of the night, unless that is near.
    end_is_near = _at_rest(state) or (is_closing(state) and not state.open_rows)
    return state.plan.sweeps and _is_worth_a_step(state) and fixes_may_land(state, state.head) and not end_is_near


def _is_worth_a_step(state: State) -> bool:
    """Whether an early inspection is due: for open rows, enough new fixes, or work that no verifier has reviewed."""
    followed = state.reviews.followed
    if state.open_rows or followed.unread_lines >= LINES_WORTH_INSPECTING:
        return True
    since = takewhile(lambda each: each.seq > followed.at, reversed(state.passes))
    unreviewed = any(not state.stands_alone(each.item) and not each.side_ref for each in since)
    return unreviewed and state.head != (followed.commit or state.base)


def inspect_since(state: State) -> str | None:
    """The commit after which the next inspection reads, or None if it reads the whole change.

    In a sweep the seeker reads new commits as they add up, and the whole change once at the end. If a repair follows
    that, it reads only the repair.
    """
    followed = state.reviews.followed
    if not state.plan.sweeps or (_is_final(state) and not followed.saw_whole):
        return None
    return followed.commit


def cited(state: State) -> list[Finding]:
    """An L1 report's findings that come with no reproduction, and so rest on their citations alone."""
    if state.plan.mode is not Mode.REPORT:
        return []
    return [f for f in state.findings.values() if f.stage == "suspected" and f.report.repro is None]


def needs_spot_check(state: State) -> bool:
    if state.shift.doing(WorkKind.SPOT_CHECK) or was_refused(state, "verifier"):
        return False
    return state.spot_check is None and bool(cited(state)) and hunt_is_over(state)


def idle(state: State, wants: Iterable[Want]) -> bool:
    """Whether nothing is in flight, and no job has work waiting."""
    return not state.shift.in_flight and not any(want(state) for want in wants)
