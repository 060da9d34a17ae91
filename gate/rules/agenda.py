"""What each worker should do next, as pure functions of the state.

Workers hold no queue of their own, so a resumed run needs no special path: it asks again.
"""

from collections.abc import Callable, Iterable

from gate.plan import Mode
from gate.records import SEVERITIES, Cell, Step
from gate.rules import branch_review, fixing
from gate.rules.backlog import Item
from gate.rules.evidence import fixes_may_land, is_green
from gate.rules.findings import Finding
from gate.rules.reviews import released, signed_off, was_refused
from gate.rules.state import State

Want = Callable[[State], object]  # gives a job's next piece of work, if there is one


def needs_analysis(state: State) -> bool:
    return state.notes is None


def waiting_item(state: State) -> Item | None:
    """The item that the maker needs, pass cap aside."""
    if needs_analysis(state) or not state.plan.mode.has_maker or state.backlog.claimed or state.shift.maker_finished:
        return None
    for item in fixing.items_for_the_maker(state):
        is_new_work = item.kind in ("finding", "task") and item.conversation is None
        if state.shift.winding_down and is_new_work:
            continue
        may_start = fixing.may_start_fix(state, item) if item.kind == "finding" else fixing.may_move_head(state)
        return item if may_start else None
    return None


def next_item(state: State) -> Item | None:
    item = waiting_item(state)
    return item if item and (item.free or state.counted_passes < state.plan.limits.max_iters) else None


def next_claim(state: State) -> Item | None:
    return state.backlog.claimed


def needs_head_check(state: State) -> bool:
    """The head has no result from this driver, and no claim is coming that would give it one."""
    if state.head in state.shift.checked:
        return False
    if state.train.fixes:  # the maker's other work waits for them
        return not fixing.maker_is_moving_head(state)
    return all(item.kind == "finding" for item in state.backlog.live)


def needs_area_plan(state: State) -> bool:
    """Hunters wait for a goal to be built, and never for the checks to be green."""
    return state.plan.sweeps and state.coverage.commit != state.head and "goal" not in state.backlog.items


def next_cell(state: State) -> Cell | None:
    if needs_analysis(state) or state.shift.winding_down or needs_area_plan(state):
        return None
    in_flight = [work.cell for work in state.shift.in_flight.values() if work.cell]
    return state.coverage.next_cell(state.plan, in_flight, _unsettled(state))


def _unsettled(state: State) -> dict[str, Finding]:
    """The findings that await a proof, a ruling or a fix."""
    to_fix = {item.id for item in state.backlog.live}
    return {name: finding for name, finding in state.findings.items() if finding.undecided or name in to_fix}


def next_proof(state: State) -> Finding | None:
    reported = (finding for finding in state.findings.values() if finding.stage == "reported")
    under_way = state.shift.doing(Step.PROOF)
    free = (finding for finding in reported if finding.id not in under_way)
    return min(free, key=lambda finding: SEVERITIES.index(finding.severity), default=None)


def hunt_is_over(state: State) -> bool:
    """No cell is waiting or being swept, and every finding is decided."""
    if not state.plan.sweeps:
        return True
    return (
        state.coverage.commit == state.head
        and not any(work.cell for work in state.shift.in_flight.values())
        and not any(finding.undecided for finding in state.findings.values())
        and state.coverage.next_cell(state.plan, (), _unsettled(state)) is None
    )


def unconfirmed_fixes(state: State) -> list[Finding]:
    """Fixed findings whose reproductions have not been seen to pass on the head."""
    fixed = (finding for finding in state.findings.values() if finding.stage == "fixed" and not finding.linked)
    return [finding for finding in fixed if finding.passes_on != state.head]


def _at_rest(state: State) -> bool:
    if needs_analysis(state) or state.backlog.live or state.train.fixes:
        return False
    if state.plan.mode is Mode.REVIEW:  # nobody will mend a red branch, and its author still wants the review
        return state.head in state.shift.checked and hunt_is_over(state)
    return fixes_may_land(state, state.head) and hunt_is_over(state)


def next_recheck(state: State) -> Finding | None:
    due = unconfirmed_fixes(state)
    return due[0] if due and _at_rest(state) else None


def _is_final(state: State) -> bool:
    """Whether the head is what the run will end on, unless a reviewer objects."""
    if state.plan.mode is Mode.REPORT or not _at_rest(state):
        return False
    return not unconfirmed_fixes(state) and not fixing.next_retry(state)


def needs_sign_off(state: State) -> bool:
    if was_refused(state, "verifier") or branch_review.rejection(state):
        return False
    if signed_off(state, state.head) or state.shift.doing(Step.SIGN_OFF):
        return False
    if state.plan.sweeps and needs_inspection(state):  # the seeker's LOW rows go to the sign-off
        return False
    return is_green(state, state.head) and _is_final(state)


def needs_inspection(state: State) -> bool:
    if released(state, state.head) or "seeker" in state.backlog.items or needs_analysis(state):
        return False
    if _is_final(state):
        return not was_refused(state, "seeker") and not branch_review.seeker_has_spoken(state)
    if state.plan.review:  # it is short, so the whole change is read once, at its end
        return False
    if (
        "seeker" in state.shift.streaks.refusals
    ):  # every later step would hold what was refused, so it waits for the end
        return False
    # In a sweep the seeker does not wait for the end of the night.
    has_news = state.head != (state.reviews.followed.commit or state.base) or bool(state.open_rows)
    end_is_near = _at_rest(state)  # only reproductions remain, and the whole change is read after them
    return state.plan.sweeps and has_news and fixes_may_land(state, state.head) and not end_is_near


def inspect_since(state: State) -> str | None:
    """The commit after which the next inspection reads, or None if it reads the whole change.

    A sweep's seeker follows the change, and reads the whole of it once at the end. A later repair is one more step.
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
    if state.shift.doing(Step.SPOT_CHECK) or was_refused(state, "verifier"):
        return False
    return state.spot_check is None and bool(cited(state)) and hunt_is_over(state)


def idle(state: State, wants: Iterable[Want]) -> bool:
    """Nothing is in flight, and no job is wanted."""
    return not state.shift.in_flight and not any(want(state) for want in wants)
