"""The gate's decision: one pure function of the state and the time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.events import Checked, Outcome, Reason
from gate.rules import agenda, approvals, branch_review, evidence, fixing, flakes, repair
from gate.rules.backlog import IDLE_PASSES
from gate.rules.reviews import was_refused
from gate.rules.state import State
from gate.text import counted, duration, listed, one_line

REFUSED_CLAIMS = 3
REJECTIONS = 3
HOLDS = 8
HOLD_PASSES = 12  # a hold's passes are free, so something else must bound a maker that never settles one
FAILURES = 3

Stop = tuple[Reason, str]


@dataclass(frozen=True)
class Decision:
    outcome: Outcome | None  # None: keep going
    reason: Reason | None = None
    detail: str = ""
    unmet: tuple[str, ...] = ()


def decide(state: State, now: float, wants: Sequence[agenda.Want]) -> Decision:
    """`done` for the head only when every condition holds for it; otherwise each one that does not."""
    missing = tuple(unmet(state))
    if not missing and not state.in_flight and not state.streaks.stop:
        return Decision("done", detail=_proof(state))
    if state.streaks.stop:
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
        return _halted(state, ("stuck", "Nothing is left that an agent could do."), missing)
    return Decision(None, unmet=missing)


def stopped(state: State) -> Decision:
    return _halted(state, ("stopped", "Stopped on request."), tuple(unmet(state)))


def unmet(state: State) -> Iterator[str]:
    """The conditions of `done` that the head does not meet."""
    plan, head = state.plan, state.head
    checked = state.checked.get(head)
    if not plan.runnable:
        yield "there is no runnable check"
    if checked is None:
        yield "the checks have not run on this commit"
    if plan.judges_change:
        if checked:
            refused = evidence.refusals(state, checked)
            yield from (f"`{evidence.command_of(state, name)}`: {why}" for name, why in refused.items())
            if objection := evidence.oracle_objection(state, checked):
                yield objection
        if not evidence.signed_off(state, head):
            yield "the verifier has not signed off on this commit"
        if not evidence.released(state, head):
            rows = counted(len(state.open_rows), "row")
            yield f"the seeker holds {rows} open" if state.open_rows else "the seeker has not released this commit"
        if state.backlog.items:
            yield f"the maker has yet to {state.backlog.in_words}"
        if fixes := agenda.unconfirmed_fixes(state):
            yield f"reproductions have not passed on this commit: {listed(finding.id for finding in fixes)}"
    yield from _sweep_unmet(state)
    yield from branch_review.unmet(state)
    if conditions := _human_conditions(state):
        yield f"a person must confirm {listed(conditions)}"


def _sweep_unmet(state: State) -> Iterator[str]:
    if undecided := [finding.id for finding in state.findings.values() if finding.undecided]:
        yield f"findings await proof or a ruling: {listed(undecided)}"
    if not state.plan.has_maker and (stale := fixing.next_retry(state)):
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
    streaks = state.streaks
    if not state.plan.runnable:
        yield "no-runnable-check", "Every condition is human-required, so nothing can prove the goal. Add a --check."
    if streaks.credentials:
        yield "credentials", f"{streaks.credentials} Fix the login, key or billing, then resume."
    if streaks.environment:
        yield "check-rejected", f"{streaks.environment}\nThen run `supervisor run {state.plan.name} --resume`."
    if streaks.blocked:
        advice = _inventory_advice(state) or _red_base_advice(state)
        yield "blocked", f"The maker cannot go on. It says: {streaks.blocked}{_drafts(state)}{advice}"
    if streaks.failures["maker"] >= FAILURES:
        yield "blocked", f"The maker failed {FAILURES} times in a row: {streaks.last_failure['maker']}"
    for name, count in streaks.refused_claims.items():
        if count >= REFUSED_CLAIMS and state.last_checked:
            yield "check-rejected", _refused_claims(state, state.last_checked, name, count)
    for reason, detail in _review_thresholds(state):
        if stop := _oracle_stop(state):  # the likelier cause, and the person must look at it either way
            yield stop[0], f"{stop[1]}\n{detail}"
        yield reason, detail


def _refused_claims(state: State, checked: Checked, check: str, count: int) -> str:
    lines = [f"`{evidence.command_of(state, check)}` refused {count} claims of done."]
    lines += evidence.causes(state, checked, evidence.objections(state, checked))
    return "\n".join(lines) + (_inventory_advice(state) or _red_base_advice(state))


def _red_base_advice(state: State) -> str:
    if not repair.fails_only_as_the_base_did(state):
        return ""
    rehearse = f"supervisor check {state.plan.name}"
    advice = f"\nThat check fails on the base too. If it passes in your shell, `{rehearse}` finds what it lacks."
    names_tests = all(check not in failure.ids for check, failure in state.base_failures.items())
    if names_tests and not state.plan.known_failures:
        advice += " If those tests are no part of the goal, resume with --known-failures."
    return advice


def _drafts(state: State) -> str:
    refs = [item.side_ref for item in state.backlog.live if item.side_ref]
    return f" Unfinished work is on {listed(refs)}." if refs else ""


def _inventory_advice(state: State) -> str:
    advice = f"\nIf the tests are right as they are, run `supervisor accept {state.plan.name} --inventory` and resume."
    return advice if evidence.shortfall(state) else ""


def _review_thresholds(state: State) -> Iterator[Stop]:
    streaks = state.streaks
    if streaks.rejections >= REJECTIONS:
        yield "review-unresolved", f"The verifier rejected {REJECTIONS} times in a row: {state.verdicts[-1].reason}"
    if streaks.holds >= HOLDS or (streaks.hold_passes >= HOLD_PASSES and _hold_is_waiting(state)):
        rows = listed(f"{row.finding} ({row.location})" for row in state.open_rows)
        yield "review-unresolved", f"The seeker's rows stay open: {rows}"
    for role in ("verifier", "seeker"):
        if streaks.failures[role] >= FAILURES:
            yield "review-failed", f"The {role} failed {FAILURES} times in a row: {streaks.last_failure[role]}"


def _hold_is_waiting(state: State) -> bool:
    item = state.backlog.items.get("seeker")
    return item is not None and item.status == "open"


def _brakes(state: State, now: float, idle: bool) -> Iterator[Stop]:
    limits, budget = state.plan.limits, state.budget
    wound_up = budget.winding_down and idle and (state.backlog.live or not agenda.hunt_is_over(state))
    if cap := budget.reached(limits, now) or (budget.winding_down if wound_up else None):
        if cap == "cost-budget":
            yield cap, f"Spent ${budget.usd:.2f} of ${limits.max_budget_usd or 0:.2f}; raise --max-budget-usd to go on."
        else:
            used = duration(budget.elapsed(now))
            yield cap, f"Used {used} of {duration(limits.budget or 0)}; raise --budget to go on."
    if state.streaks.idle_passes >= IDLE_PASSES:
        yield "stuck", f"{IDLE_PASSES} passes in a row changed no file and claimed nothing."
    capped = agenda.waiting_item(state) and not agenda.next_item(state)
    if capped and not (fixing.next_retry(state) or fixing.train_is_moving(state) or _review_in_flight(state)):
        yield "max-iters", f"Reached the cap of {counted(limits.max_iters, 'pass')}; raise --max-iters to go on."


def _review_in_flight(state: State) -> bool:
    """Whether the seeker is at work. An inspection under way may yet give the halted run a green commit to name."""
    return any(work.role == "seeker" for work in state.in_flight.values())


def _oracle_stop(state: State) -> Stop | None:
    if evidence.is_green(state, state.head) and (why := evidence.oracle_objection(state, state.checked[state.head])):
        advice = f"If that is right, run `supervisor accept {state.plan.name}` and resume."
        diffs = approvals.changed_tests(state, state.checked[state.head])
        return "oracle-changed", f"The checks are green, but {why}. {advice}\n\n{diffs}".rstrip()
    return None


def _left_for_a_person(state: State) -> Iterator[Stop]:
    """What remains when the agents have done all that they can."""
    yield from branch_review.objections(state)
    if state.plan.judges_change and (stop := _oracle_stop(state)):
        yield stop
    if red_base := repair.advice(state):
        yield "check-rejected", red_base
    for item in state.backlog.set_aside:
        kept = f" The attempt is on {item.side_ref}." if item.side_ref else ""
        title = state.findings[item.id].claim.title
        is_question = item.aside_because in ("asked", "declined")
        why = one_line(item.feedback, len(item.feedback) if is_question else 300)
        yield "blocked", f"{item.id} ({title}) is confirmed and not fixed: {why}{kept}"
    if cells := state.coverage.uncovered:
        yield "review-failed", "Hunters failed to cover " + listed(f"{cell.lens} × {cell.area}" for cell in cells)
    for role, refusal in state.streaks.refusals.items():
        if was_refused(state, role):
            yield "review-failed", f"The {role} could not judge this commit: {refusal.why}. A resume asks once more."
    if state.spot_check and not state.spot_check.passed:
        yield "review-unresolved", f"The verifier disputes the cited locations: {state.spot_check.reason}"
    if conditions := _human_conditions(state):
        advice = f"Then run `supervisor accept {state.plan.name}` and resume."
        yield "human-required", f"A person must confirm {listed(conditions)}. {advice}"


def _halted(state: State, stop: Stop, missing: tuple[str, ...]) -> Decision:
    lines = [stop[1] + _drafts(state), f"Still missing: {'; '.join(missing)}." if missing else ""]
    lines.append(repair.advice(state) or "")
    if state.passes:
        lines.append(f"The maker's last summary: {one_line(state.passes[-1].summary, 600)}")
    if state.green_commit:
        lines.append(f"The newest commit that was green and inspected clean is {state.green_commit[:12]}.")
    return Decision("halted", stop[0], "\n".join(filter(None, lines)), missing)


def _proof(state: State) -> str:
    plan = state.plan
    if not plan.judges_change:
        stood = "green" if evidence.is_green(state, state.head) else "red"
        return f"The report is complete, and nothing was changed. The checks were {stood}."
    seeker = "the seeker released it" if plan.seekers_on else "the seeker was off"
    checks = counted(len(plan.runnable), "check")
    sentences = [f"{checks} passed on {state.head[:12]}, the verifier signed off, and {seeker}."]
    if plan.review:
        sentences.append(branch_review.what_was_proved(state))
    if known := flakes.known_failures(state):
        sentences.append(f"Excused, as failing on the base too: {counted(len(known), 'test')}.")
    if state.head == state.base:
        sentences.append("No file was changed.")
    return " ".join(sentences)
