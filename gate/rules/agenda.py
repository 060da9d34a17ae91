"""What each worker should do next, as pure functions of the state.

Workers hold no queue of their own, so a resumed run needs no special path: it asks again.
"""

from collections.abc import Callable, Iterable

from gate.records import SEVERITIES, Cell
from gate.rules.backlog import Item
from gate.rules.evidence import is_green, released, signed_off
from gate.rules.findings import Finding
from gate.rules.state import State

Want = Callable[[State], object]  # gives a job's next piece of work, if there is one


def needs_analysis(state: State) -> bool:
    return state.notes is None


def waiting_item(state: State) -> Item | None:
    """The item that the maker needs, pass cap aside."""
    if needs_analysis(state) or not state.plan.has_maker or state.backlog.claimed or state.budget.maker_finished:
        return None
    for item in state.backlog.live:
        if state.budget.winding_down and item.kind in ("finding", "task") and item.id != state.backlog.current:
            continue
        if item.kind != "finding":
            return item
        if is_green(state, state.head):  # a red head is made green first
            return item if state.findings[item.id].fails_on == state.head else None
    return None


def next_retry(state: State) -> Finding | None:
    """A confirmed finding that a later commit may have mended, which would cost no pass.

    Each is tried just before the maker takes it, and all that remain are once the maker will take no more.
    """
    if not state.plan.has_maker:  # after a rebase
        return next((f for f in state.findings.values() if f.stage == "confirmed" and f.fails_on != state.head), None)
    live = state.backlog.live
    maker_goes_on = live and not state.budget.winding_down and state.counted_passes < state.plan.limits.max_iters
    items = live[:1] if maker_goes_on else state.backlog.items.values()
    due = (state.findings[item.id] for item in items if item.kind == "finding" and item.status != "claimed")
    finding = next((finding for finding in due if finding.fails_on != state.head), None)
    return finding if finding and is_green(state, state.head) else None


def next_item(state: State) -> Item | None:
    item = waiting_item(state)
    return item if item and (item.free or state.counted_passes < state.plan.limits.max_iters) else None


def next_claim(state: State) -> Item | None:
    return state.backlog.claimed


def needs_head_check(state: State) -> bool:
    """The head has no result from this driver, and no claim is coming that would give it one."""
    return state.head not in state.checked and all(item.kind == "finding" for item in state.backlog.live)


def needs_area_plan(state: State) -> bool:
    if not state.plan.sweeps or state.coverage.commit == state.head or "goal" in state.backlog.items:
        return False
    return not state.plan.has_maker or is_green(state, state.head)


def next_cell(state: State) -> Cell | None:
    if needs_analysis(state) or state.budget.winding_down or needs_area_plan(state):
        return None
    return state.coverage.next_cell(state.plan, [work.cell for work in state.in_flight.values() if work.cell])


def next_proof(state: State) -> Finding | None:
    return _most_severe(state, "reported")


def next_ruling(state: State) -> Finding | None:
    return None if needs_analysis(state) else _most_severe(state, "proved")


def _most_severe(state: State, stage: str) -> Finding | None:
    waiting = [finding for finding in state.findings.values() if finding.stage == stage]
    return min(waiting, key=lambda finding: SEVERITIES.index(finding.claim.severity), default=None)


def hunt_is_over(state: State) -> bool:
    """No cell is waiting or being swept, and every finding is decided."""
    if not state.plan.sweeps:
        return True
    return (
        state.coverage.commit == state.head
        and not any(work.cell for work in state.in_flight.values())
        and not any(finding.undecided for finding in state.findings.values())
        and state.coverage.next_cell(state.plan, ()) is None
    )


def unconfirmed_fixes(state: State) -> list[Finding]:
    """Fixed findings whose reproductions have not been seen to pass on the head."""
    fixed = (finding for finding in state.findings.values() if finding.stage == "fixed" and not finding.linked)
    return [finding for finding in fixed if finding.passes_on != state.head]


def _at_rest(state: State) -> bool:
    return not needs_analysis(state) and not state.backlog.live and is_green(state, state.head) and hunt_is_over(state)


def next_recheck(state: State) -> Finding | None:
    due = unconfirmed_fixes(state)
    return due[0] if due and _at_rest(state) else None


def _reviewable(state: State) -> bool:
    return state.plan.judges_change and _at_rest(state) and not unconfirmed_fixes(state) and not next_retry(state)


def needs_sign_off(state: State) -> bool:
    return not signed_off(state, state.head) and _reviewable(state)


def needs_inspection(state: State) -> bool:
    if released(state, state.head) or "seeker" in state.backlog.items or needs_analysis(state):
        return False
    # In a sweep the seeker does not wait for the end of the night.
    along_the_way = state.plan.sweeps and state.head != state.base and is_green(state, state.head)
    return along_the_way or _reviewable(state)


def cited(state: State) -> list[Finding]:
    """An L1 report's findings that come with no reproduction, and so rest on their citations alone."""
    if state.plan.judges_change:
        return []
    return [f for f in state.findings.values() if f.stage == "suspected" and f.claim.repro is None]


def needs_spot_check(state: State) -> bool:
    return state.spot_check is None and bool(cited(state)) and hunt_is_over(state)


def idle(state: State, wants: Iterable[Want]) -> bool:
    """Nothing is in flight, and no job is wanted."""
    return not state.in_flight and not any(want(state) for want in wants)
