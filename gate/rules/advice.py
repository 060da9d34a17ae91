"""What a person is told when a run ends: what happened, and the command that takes it further.

`gate.rules.decide` chooses the ending. Nothing here changes that choice.
"""

from collections.abc import Sequence

from gate.events import Checked
from gate.plan import Mode
from gate.rules import approvals, branch_review, evidence, flakes, repair
from gate.rules.backlog import IDLE_PASSES, Item
from gate.rules.budget import Cap
from gate.rules.state import State
from gate.text import counted, duration, listed, one_line

NO_RUNNABLE_CHECK = "Every condition is human-required, so no check can show that the goal is met. Add a --check."
NOTHING_LEFT = "The run is not done, and no agent has anything left to try."
STOPPED = "Stopped on request."
IDLE_MAKER = f"The maker changed no file in {IDLE_PASSES} passes in a row, and did not say that it was done."


# done


def done(state: State) -> str:
    """What the gate saw that lets it say `done`."""
    plan = state.plan
    if plan.mode is Mode.REPORT:
        stood = "green" if evidence.is_green(state, state.head) else "red"
        return f"The report is complete, and nothing was changed. The checks were {stood}."
    seeker = "the seeker released it" if plan.seekers_on else "the seeker was off"
    checks = counted(len(plan.runnable), "check")
    sentences = [f"{checks} passed on {state.head[:12]}, the verifier signed off, and {seeker}."]
    if state.task_list:
        sentences.append("Each task had a review of its own.")
    if plan.review:
        sentences.append(branch_review.conclusion(state))
    if known := flakes.known_failures(state):
        sentences.append(f"--known-failures excused {counted(len(known), 'test')} that failed on the base too.")
    if state.head == state.base:
        sentences.append("No file was changed.")
    return " ".join(sentences)


# needs-human


def credentials(fault: str) -> str:
    return f"{fault} Fix the login, key or billing, then resume."


def environment(state: State, what_is_missing: str) -> str:
    return f"{what_is_missing}\nThen run `supervisor run {state.plan.name} --resume`."


def blocked_maker(state: State, why: str) -> str:
    return f"The maker cannot go on. It says: {why}{_drafts(state)}{_way_past_red_checks(state)}"


def failing_agent(state: State, role: str) -> str:
    streaks, agent = state.shift.streaks, state.role_and_model(role)
    return f"The {agent} failed {streaks.failures[role]} times in a row: {streaks.last_failure[role]}"


def refused_claims(state: State, checked: Checked, check: str, count: int) -> str:
    lines = [f"The maker said {count} times that it was done, and `{evidence.command_of(state, check)}` refused that."]
    lines += evidence.causes(state, checked, evidence.objections(state, checked))
    return "\n".join(lines) + _way_past_red_checks(state)


def rejections(state: State) -> str:
    return f"The verifier rejected {state.shift.streaks.rejections} times in a row: {state.verdicts[-1].reason}"


def open_rows(state: State) -> str:
    rows = listed(f"{row.finding} ({row.location})" for row in state.open_rows)
    return "The maker could not settle what the seeker objects to: " + rows


def changed_oracle(state: State, objection: str) -> str:
    diffs = approvals.changed_tests(state, state.shift.checked[state.head])
    cure = f"If that is right, run `supervisor accept {state.plan.name}` and resume."
    return f"The checks are green, but {objection}. {cure}\n\n{diffs}".rstrip()


def set_aside(state: State, item: Item) -> str:
    kept = f" The attempt is on {item.side_ref}." if item.side_ref else ""
    is_question = item.aside_because in ("asked", "declined")
    why = one_line(item.feedback, len(item.feedback) if is_question else 300)
    if task := state.task_list.get(item.id):
        return f"{item.id} ({one_line(task.asked.title)}) is blocked: {why}{kept}"
    return f"{item.id} ({state.findings[item.id].report.title}) is confirmed and not fixed: {why}{kept}"


def uncovered_cells(state: State) -> str:
    coverage = state.coverage
    cells = listed(f"{cell.lens} × {cell.area}" for cell in coverage.uncovered)
    gave_up = ". It finished no cell at all, so the sweep was given up" if coverage.hunter_cannot_answer else ""
    hunter = state.role_and_model("hunter")
    return f"The {hunter} failed to cover {cells}{gave_up}. The last failure: {coverage.last_failure}"


def refused_review(role: str, why: str) -> str:
    return f"The {role} could not judge this commit: {why}. A resume asks once more."


def disputed_locations(why: str) -> str:
    return f"The verifier looked at the lines that the findings cite, and disagrees: {why}"


def human_conditions(state: State, conditions: Sequence[str]) -> str:
    return f"A person must confirm {listed(conditions)}. Then run `supervisor accept {state.plan.name}` and resume."


def stale_builds(state: State, paths: Sequence[str]) -> str:
    return (
        f"The checks may have tested old code. They need {listed(paths)}, which is carried from your checkout and may "
        "have been built before the source changed. In place of `carry`, give a `setup` command that builds it, and "
        f"resume. If it is not built from the source, run `supervisor accept {state.plan.name}` and resume."
    )


# halted


def budget_used(state: State, cap: Cap, now: float) -> str:
    limits, budget = state.plan.limits, state.budget
    if cap == "cost-budget":
        spent = budget.counted(limits)
        return f"Spent ${spent:.2f} of ${limits.max_budget_usd or 0:.2f}; raise --max-budget-usd to go on."
    return f"Used {duration(budget.elapsed(now))} of {duration(limits.budget or 0)}; raise --budget to go on."


def pass_cap(state: State) -> str:
    return f"Reached the cap of {counted(state.plan.limits.max_iters, 'pass')}; raise --max-iters to go on."


def halted(state: State, cause: str, missing: Sequence[str]) -> str:
    """The cause of a halt, followed by where the run stood."""
    lines = [cause + _drafts(state), f"Still missing: {'; '.join(missing)}." if missing else ""]
    lines.append(repair.advice(state) or "")
    if state.passes:
        lines.append(f"The maker's last summary: {one_line(state.passes[-1].summary, 600)}")
    if green := state.reviews.green_commit:
        lines.append(f"The newest commit that was green and inspected clean is {green[:12]}.")
    return "\n".join(filter(None, lines))


def _drafts(state: State) -> str:
    refs = [item.side_ref for item in state.backlog.live if item.side_ref]
    return f" Unfinished work is on {listed(refs)}." if refs else ""


def _way_past_red_checks(state: State) -> str:
    """A further line, where the checks may be red through no fault of the maker's."""
    name = state.plan.name
    if evidence.shortfall(state):
        return f"\nIf the tests are right as they are, run `supervisor accept {name} --inventory` and resume."
    if not repair.fails_only_as_the_base_did(state):
        return ""
    rehearse = f"supervisor check {name}"
    line = f"\nThat check fails on the base too. If it passes in your shell, `{rehearse}` finds what it lacks."
    names_tests = all(check not in failure.ids for check, failure in state.on_base.failures.items())
    if names_tests and not state.plan.known_failures:
        line += " If those tests are no part of the goal, resume with --known-failures."
    return line
