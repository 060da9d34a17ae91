"""What the person should do next, each with its exact command."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from gate.git.repo import Repo
from gate.rules import evidence
from gate.rules.budget import WIND_DOWN
from gate.rules.state import State
from gate.text import counted, duration, listed

_ADVICE = {
    "check-rejected": "Read the check's output below. Tell the maker what it missed, and resume.",
    "blocked": "Give the maker what it lacks, and resume.",
    "review-unresolved": "Read the reviews below. Tell the maker how to settle them, and resume.",
    "stuck": "Give the maker a hint, and resume.",
}


@dataclass(frozen=True)
class Step:
    text: str
    command: str = ""


def next_steps(state: State, repo: Repo, live: bool) -> list[Step]:
    name, ending = state.plan.name, state.ending
    if ending is None and live:
        return [Step("Nothing yet: the run is going. To halt it and keep its work:", f"supervisor stop {name}")]
    if ending is None and not state.starts:
        return [Step("Start the run.", f"supervisor run {name}")]
    if state.plan.has_maker and repo.resolve(state.head) is None:
        return [Step(f"The run's commit {state.head[:12]} is gone from this repository. Start a new run.")]
    if ending is None:
        return [Step("Its process died, and its work is kept. Continue it.", _resume(state))]
    if ending.outcome == "done":
        return list(_after_done(state, repo)) or [Step("Nothing: no file changed, and there is nothing to merge.")]
    return [*_to_go_on(state), *_salvage(state)]


def _resume(state: State, *flags: str) -> str:
    return " ".join(["supervisor run", state.plan.name, "--resume", *flags])


def _after_done(state: State, repo: Repo) -> Iterator[Step]:
    plan, sent = state.plan, state.delivery
    if state.backlog.items:
        yield Step("A task was added after the run ended. Resume to have it done.", _resume(state))
    if not plan.has_maker:
        if confirmed := [finding for finding in state.findings.values() if finding.stage == "confirmed"]:
            flags = [word for command in plan.commands for word in ("--check", command)]
            flags += ["--setup", plan.setup] if plan.setup else []
            command = shlex.join(["supervisor", "sweep", "--level", "L2", "--sweep", plan.sweep, *flags])
            yield Step(f"Have the {counted(len(confirmed), 'confirmed bug')} fixed.", command)
    elif sent and sent.url and sent.commit == state.head:
        yield Step("Review and merge the pull request.", shlex.join(["gh", "pr", "view", "--web", sent.url]))
    elif state.head != state.base:
        judged = plan.branch if repo.resolve(f"refs/heads/{plan.branch}") == state.head else state.head[:12]
        yield Step("Read the changes below, and merge them if you agree.", f"git merge {judged}")
    if len(fixes := [f.id for f in state.findings.values() if f.landed and f.commit]) > 1:
        yield Step("Or take only the fixes that you name.", f"supervisor harvest {plan.name} --only {','.join(fixes)}")
    for branch in dict.fromkeys(f.linked for f in state.findings.values() if f.linked and f.stage == "fixed"):
        mended = listed(f.id for f in state.findings.values() if f.linked == branch)
        yield Step(f"An earlier run's branch fixes {mended}.", shlex.join(["git", "merge", branch]))


def _to_go_on(state: State) -> Iterator[Step]:
    assert state.ending is not None
    name, reason = state.plan.name, state.ending.reason
    accepted = state.head in state.approvals.commits
    if short := evidence.shortfall(state):
        text = f"{listed(short, 5)} If that is right, accept it and resume."
        yield Step(text, f"supervisor accept {name} --inventory && {_resume(state)}")
    match reason:
        case "oracle-changed" | "human-required" if accepted:
            yield Step("It has been accepted. Resume to let the gate decide.", _resume(state))
        case "oracle-changed":
            text = "Read the oracle's diff below. If it is right, accept it and resume."
            yield Step(text, f"supervisor accept {name} && {_resume(state)}")
            yield Step("If it is wrong, send the maker back.", _tell(state, "Restore the tests, and fix the code"))
        case "human-required":
            text = f"Confirm {listed(check.id for check in state.plan.checks if check.human_required)}, and resume."
            yield Step(text, f"supervisor accept {name} && {_resume(state)}")
        case "no-runnable-check":
            command = shlex.join(["supervisor", "run", "--goal", state.plan.goal, "--check", "YOUR COMMAND"])
            yield Step("Start a new run, with a command that proves the goal.", command)
        case "delivery-failed":
            yield Step("The commit passed the gate. Deliver it again.", f"supervisor harvest {name} --deliver")
        case "credentials":
            yield Step("Fix the login, key or billing, and resume.", f"supervisor doctor && {_resume(state)}")
        case "blocked" if aside := state.backlog.set_aside:
            yield Step(f"Let the maker try {listed(item.id for item in aside)} afresh.", _resume(state))
            yield Step("Or dismiss what is not a bug.", f"supervisor dismiss {name} {aside[0].id} 'YOUR REASON'")
        case "time-budget" | "cost-budget" | "max-iters":
            yield Step("Resume with a higher cap.", _resume(state, *_raised_caps(state)))
        case _ if reason in _ADVICE and state.plan.has_maker:
            yield Step(_ADVICE[reason], _tell(state, "YOUR ADVICE"))
        case _:
            yield Step("Continue where it left off.", _resume(state))


def _tell(state: State, text: str) -> str:
    return f"supervisor add {state.plan.name} {shlex.quote(text)} && {_resume(state)}"


def _raised_caps(state: State) -> Iterator[str]:
    """As much again of each cap that is nearly used up, or the resumed run would halt at the next one."""
    limits, budget = state.plan.limits, state.budget
    if limits.budget is not None and budget.seconds >= limits.budget * WIND_DOWN:
        yield f"--budget {duration(max(budget.seconds // 60 * 60, limits.budget) + limits.budget)}"
    if limits.max_budget_usd is not None and budget.usd >= limits.max_budget_usd * WIND_DOWN - 1e-9:
        yield f"--max-budget-usd {math.ceil(max(budget.usd, limits.max_budget_usd) + limits.max_budget_usd)}"
    if state.counted_passes >= limits.max_iters:
        yield f"--max-iters {state.counted_passes + limits.max_iters}"


def _salvage(state: State) -> Iterator[Step]:
    green, sent = state.green_commit, state.delivery
    if green is None or green == state.base or (state.ending and state.ending.reason == "delivery-failed"):
        return
    text = f"Or take what was green and inspected clean, up to {green[:7]}. The gate has not called it done."
    if sent and sent.url and sent.commit == green:
        yield Step(text, shlex.join(["gh", "pr", "view", "--web", sent.url]))
    else:
        yield Step(text, f"git merge {green[:12]}")
