"""The gate's decision: one pure function of the state and the time. `advice.py` puts it into words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.events import Outcome, Reason
from gate.plan import Mode
from gate.records import WorkKind
from gate.rules import advice, agenda, approvals, branch_review, evidence, fixing, makers, repair
from gate.rules.backlog import IDLE_PASSES
from gate.rules.reviews import released, signed_off, was_refused
from gate.rules.state import State
from gate.text import counted, listed

REFUSED_CLAIMS = 3
REJECTIONS = 3
HOLDS = 8  # inspections in a row that leave rows open
HOLD_PASSES = 12  # passes that answer the seeker do not count towards the cap, so they have a cap of their own
FAILURES = 3

Stop = tuple[Reason, str]


@dataclass(frozen=True)
class Decision:
    outcome: Outcome | None  # None: keep going
    reason: Reason | None = None
    detail: str = ""
    unmet: tuple[str, ...] = ()


def decide(state: State, now: float, wants: Sequence[agenda.Want]) -> Decision:
    """Decides whether the run ends, and how. It is `done` only if every condition holds for the head."""
    missing = tuple(unmet(state))
    if not missing and not state.shift.in_flight and not state.shift.streaks.stop:
        return Decision("done", detail=advice.done(state))
    if state.shift.streaks.stop:
        return stopped(state)
    if repair.why_give_up(state):  # that ends the repair of a sweep's base, and not the night
        return Decision(None, unmet=missing)
    if stop := next(_thresholds(state), None):
        return Decision("needs-human", *stop, missing)
    idle = agenda.idle(state, wants)
    if stop := next(_brakes(state, now, idle), None):
        return _halted(state, stop, missing)
    if idle:
        if stops := list(_left_for_a_person(state)):
            return Decision("needs-human", stops[0][0], "\n".join(detail for _, detail in stops), missing)
        return _halted(state, ("stuck", advice.NOTHING_LEFT), missing)
    return Decision(None, unmet=missing)


def stopped(state: State) -> Decision:
    return _halted(state, ("stopped", advice.STOPPED), tuple(unmet(state)))


def is_sealed(state: State) -> bool:
    """Whether what has landed may be merged, though the run has work left."""
    is_whole = not agenda.work_on_the_head(state) and next(_unmet_by_the_commit(state), None) is None
    return agenda.can_be_sealed(state) and is_whole and not branch_review.stands_against_the_branch(state)


def unmet(state: State) -> Iterator[str]:
    """The conditions of `done` that are not met: by the head, and then by the run's work as a whole."""
    yield from _unmet_by_the_commit(state)
    if state.plan.mode is not Mode.REPORT and state.backlog.items:
        yield f"the maker has yet to {state.backlog.in_words}"
    yield from _sweep_unmet(state)
    yield from branch_review.unmet(state)


def _unmet_by_the_commit(state: State) -> Iterator[str]:
    """What `done` and a seal both ask of the head."""
    plan, head = state.plan, state.head
    checked = state.shift.checked.get(head)
    if not plan.runnable:
        yield "there is no runnable check"
    if checked is None:
        yield "the checks have not run on this commit"
    elif not checked.cold:
        yield "the checks have not run on this commit in a new checkout"
    if plan.mode is not Mode.REPORT:
        if checked:
            refused = evidence.refusals(state, checked)
            yield from (f"`{evidence.command_of(state, name)}`: {why}" for name, why in refused.items())
            if objection := approvals.oracle_objection(state, checked):
                yield objection
        if not signed_off(state, head):
            yield "the verifier has not signed off on this commit"
        if not released(state, head):
            rows = counted(len(state.open_rows), "row")
            yield f"the seeker holds {rows} open" if state.open_rows else "the seeker has not released this commit"
        if fixes := agenda.unconfirmed_fixes(state):
            yield f"the tests of these fixes have yet to pass on this commit: {listed(fix.id for fix in fixes)}"
    if conditions := _human_conditions(state):
        yield f"a person must confirm {listed(conditions)}"
    if stale := evidence.stale_builds(state, checked):
        yield f"the checks may have tested an old build in {listed(stale)}"


def _sweep_unmet(state: State) -> Iterator[str]:
    if undecided := [finding.id for finding in state.findings.values() if finding.undecided]:
        yield f"these findings are not decided yet: {listed(undecided)}"
    if not state.plan.mode.has_maker and (stale := makers.next_retry(state)):
        yield f"{stale.id} has not been reproduced on this commit"
    if state.plan.sweeps:
        dry, needed = state.coverage.progress
        if state.coverage.commit != state.head:
            yield "this commit has not been swept"
        elif dry < needed:
            yield f"{needed - dry} of {counted(needed, 'cell')} must still be swept"
    if agenda.cited(state) and not (state.spot_check and state.spot_check.passed):
        yield "the verifier has not confirmed the cited locations"


def _human_conditions(state: State) -> list[str]:
    accepted = state.head in state.approvals.commits
    return [check.id for check in state.plan.checks if check.human_required and not accepted]


def _thresholds(state: State) -> Iterator[Stop]:
    """What ends a run as needs-human at once."""
    streaks = state.shift.streaks
    if not state.plan.runnable:
        yield "no-runnable-check", advice.NO_RUNNABLE_CHECK
    if streaks.credentials:
        yield "credentials", advice.credentials(streaks.credentials)
    if streaks.environment:
        yield "check-rejected", advice.environment(state, streaks.environment)
    if streaks.blocked:
        yield "blocked", advice.blocked_maker(state, streaks.blocked)
    if streaks.failures["maker"] >= FAILURES:
        yield "blocked", advice.failing_agent(state, "maker")
    for name, count in streaks.refused_claims.items():
        if count >= REFUSED_CLAIMS and state.last_checked:
            yield "check-rejected", advice.refused_claims(state, state.last_checked, name, count)
    for reason, detail in _review_thresholds(state):
        if stop := _oracle_stop(state):  # the likelier cause, and the person must look at it either way
            yield stop[0], f"{stop[1]}\n{detail}"
        yield reason, detail


def _review_thresholds(state: State) -> Iterator[Stop]:
    streaks = state.shift.streaks
    if streaks.rejections >= REJECTIONS:
        yield "review-unresolved", advice.rejections(state)
    if streaks.holds >= HOLDS or (streaks.hold_passes >= HOLD_PASSES and _hold_is_waiting(state)):
        yield "review-unresolved", advice.open_rows(state)
    for role in ("verifier", "seeker"):
        if streaks.failures[role] >= FAILURES:
            yield "review-failed", advice.failing_agent(state, role)


def _hold_is_waiting(state: State) -> bool:
    item = state.backlog.items.get("seeker")
    return item is not None and item.status == "open"


def _brakes(state: State, now: float, idle: bool) -> Iterator[Stop]:
    """What halts a run: a cap that it has reached, or a maker that gets nowhere."""
    winding_down = state.shift.winding_down
    wound_up = winding_down and idle and (state.backlog.live or not agenda.hunt_is_over(state))
    if cap := state.budget.reached(state.plan.limits, now) or (winding_down if wound_up else None):
        yield cap, advice.budget_used(state, cap, now)
    if state.shift.streaks.idle_passes >= IDLE_PASSES:
        yield "stuck", advice.IDLE_MAKER
    capped = not state.shift.workspaces and makers.waiting_item(state) and not makers.next_item(state)
    # An inspection under way may yet give the halted run a green commit to name.
    is_finishing = makers.next_retry(state) or fixing.train_is_moving(state) or state.shift.doing(WorkKind.INSPECTION)
    if capped and (idle or not (is_finishing or agenda.seal_comes_first(state))):
        yield "max-iters", advice.pass_cap(state)


def _oracle_stop(state: State) -> Stop | None:
    if not evidence.is_green(state, state.head):
        return None
    objection = approvals.oracle_objection(state, state.shift.checked[state.head])
    return ("oracle-changed", advice.changed_oracle(state, objection)) if objection else None


def _left_for_a_person(state: State) -> Iterator[Stop]:
    """What remains when the agents have done all that they can."""
    yield from branch_review.objections(state)
    if state.plan.mode is not Mode.REPORT and (stop := _oracle_stop(state)):
        yield stop
    if red_base := repair.advice(state):
        yield "check-rejected", red_base
    for item in state.backlog.set_aside:
        yield "blocked", advice.set_aside(state, item)
    if state.coverage.uncovered:
        yield "review-failed", advice.uncovered_cells(state)
    for role, refusal in state.shift.streaks.refusals.items():
        if was_refused(state, role):
            yield "review-failed", advice.refused_review(role, refusal.why)
    if state.spot_check and not state.spot_check.passed:
        yield "review-unresolved", advice.disputed_locations(state.spot_check.reason)
    if conditions := _human_conditions(state):
        yield "human-required", advice.human_conditions(state, conditions)
    if stale := evidence.stale_builds(state, state.shift.checked.get(state.head)):
        yield "human-required", advice.stale_builds(state, stale)


def _halted(state: State, stop: Stop, missing: tuple[str, ...]) -> Decision:
    reason, cause = stop
    return Decision("halted", reason, advice.halted(state, cause, missing), missing)
