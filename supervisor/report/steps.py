"""The steps that a person can take next, each with its exact command.

The best way to take the work is not among them: that is the offer, which `supervisor.views.offer` makes.
"""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from gate.git.repo import Repo
from gate.plan import Review
from gate.rules import branch_review, evidence, landed, repair
from gate.rules.budget import WIND_DOWN
from gate.rules.state import State
from gate.text import counted, duration, listed
from supervisor.views.offer import Offer, merge_command, open_command
from supervisor.views.questions import questions

_ADVICE = {
    "check-rejected": "Read the check's output below. Tell the maker what it missed, and resume.",
    "blocked": "Give the maker what it lacks, and resume.",
    "review-unresolved": "Read the reviews below. Tell the maker how to settle them, and resume.",
    "stuck": "Give the maker a hint, and resume.",
}


@dataclass(frozen=True)
class NextStep:
    text: str
    command: str = ""


def next_steps(state: State, repo: Repo, live: bool, offer: Offer | None) -> list[NextStep]:
    name, ending = state.plan.name, state.ending
    if ending is None and live:
        return [NextStep("Nothing yet: the run is going. To halt it and keep its work:", f"supervisor stop {name}")]
    if ending is None and not state.starts:
        return [NextStep("Start the run.", f"supervisor run {name}")]
    if state.plan.mode.has_maker and repo.resolve(state.head) is None:
        return [NextStep(f"The run's commit {state.head[:12]} is gone from this repository. Start a new run.")]
    if ending is None:
        return [NextStep("Its process died, and its work is kept. Continue it.", _resume(state))]
    if state.plan.review and (steps := list(_after_review(state, state.plan.review))):
        return steps
    going_on = _after_done(state) if ending.outcome == "done" else _to_go_on(state)
    steps = [*going_on, *_other_ways_to_take(state, repo, offer), *_earlier_branches(state)]
    return steps if steps or offer else [NextStep("No file changed, so there is nothing to merge.")]


def _resume(state: State, *flags: str) -> str:
    return " ".join(["supervisor run", state.plan.name, "--resume", *flags])


def _after_done(state: State) -> Iterator[NextStep]:
    plan = state.plan
    if state.backlog.items:
        yield NextStep("You gave the run more work after it ended. Resume to have it done.", _resume(state))
    confirmed = [finding for finding in state.findings.values() if finding.stage == "confirmed"]
    if confirmed and not plan.mode.has_maker:
        flags = [word for command in plan.commands for word in ("--check", command)]
        flags += ["--setup", plan.setup] if plan.setup else []
        command = shlex.join(["supervisor", "sweep", "--level", "L2", "--sweep", plan.sweep, *flags])
        yield NextStep(f"Have the {counted(len(confirmed), 'confirmed bug')} fixed.", command)


def _earlier_branches(state: State) -> Iterator[NextStep]:
    for branch in dict.fromkeys(f.linked for f in state.findings.values() if f.linked and f.stage == "fixed"):
        mended = listed(f.id for f in state.findings.values() if f.linked == branch)
        yield NextStep(f"To fix {mended}, merge this branch of an earlier run.", shlex.join(["git", "merge", branch]))


def _after_review(state: State, review: Review) -> Iterator[NextStep]:
    """The steps that only a review has. Where there are none, the usual ones apply."""
    assert state.ending is not None
    name, reason = state.plan.name, state.ending.reason
    if reason is None and state.head == state.start and not state.backlog.items:
        yield NextStep(f"Nothing was found against {review.commit[:12]}. Whether to merge it is yours to decide.")
    if state.plan.mode.has_maker:
        return
    if reason in ("review-unresolved", "check-rejected") and not evidence.shortfall(state):
        yield NextStep("Send this report to the branch's author.", f"supervisor report {name} --format md")
        yield NextStep("Or have the branch mended, on a branch of its own.", _review_with_fixes(state, review))
    if reason == "review-unresolved":
        for finding in [*branch_review.introduced_bugs(state), *branch_review.unruled_failures(state)][:1]:
            dismiss = f"supervisor dismiss {name} {finding.id} 'YOUR REASON' && {_resume(state)}"
            yield NextStep("If a finding is not a bug, dismiss it and resume.", dismiss)
    if reason == "oracle-changed" or (reason == "review-failed" and branch_review.unread_files(state)):
        yield NextStep("Read the files named above. If they are right, accept them and resume.", _accept(state))


def _review_with_fixes(state: State, review: Review) -> str:
    plan = state.plan
    flags = [word for command in plan.commands for word in ("--check", command)]
    flags += ["--setup", plan.setup] if plan.setup else []
    flags += ["--dir", plan.dir] if plan.dir else []
    base = plan.base_ref.removeprefix("refs/heads/")
    return shlex.join(["supervisor", "review", review.commit[:12], "--base", base, "--fix", *flags])


def _accept(state: State) -> str:
    return f"supervisor accept {state.plan.name} && {_resume(state)}"


def _other_ways_to_take(state: State, repo: Repo, offer: Offer | None) -> Iterator[NextStep]:
    if not state.plan.mode.has_maker or state.head == state.start:
        return
    harvest, fixes = f"supervisor harvest {state.plan.name}", [fix.id for fix in landed.fixes(state)]
    pieces = [*fixes, *(task.id for task in landed.tasks(state))]
    has_moved = repo.resolve(f"refs/heads/{state.plan.branch}") != state.head
    if dismissed := listed(fix.id for fix in landed.dismissed_fixes(state)):
        yield NextStep(
            f"You dismissed {dismissed}, and {state.plan.branch} still holds that, so do not merge it whole."
        )
    elif whole := merge_command(state, has_moved):
        if offer and offer.command.startswith(harvest):
            yield NextStep("To take every fix, merge the run's branch.", whole)
    else:
        yield from _last_good_commit(state)
    if len(pieces) > 1:
        yield NextStep("To take only some of the work, name it.", f"{harvest} --only {','.join(pieces[:2])}")
        if not (offer and offer.command.endswith("--split")):
            yield NextStep("To review one change at a time, make a checked branch for each.", f"{harvest} --split")


def _last_good_commit(state: State) -> Iterator[NextStep]:
    green, sent = state.reviews.green_commit, state.delivery
    if green is None or green == state.start:
        return
    advice = f"Or take what was green and inspected clean, up to {green[:7]}. The gate has not called it done."
    was_sent = sent and sent.url and (sent.rebuilt_from or sent.commit) == green
    yield NextStep(advice, open_command(sent.url) if sent and was_sent else f"git merge {green[:12]}")


def _to_go_on(state: State) -> Iterator[NextStep]:
    assert state.ending is not None
    name, reason = state.plan.name, state.ending.reason
    accepted = state.head in state.approvals.commits
    if short := evidence.shortfall(state):
        text = f"{listed(short, 5)} If that is right, accept it and resume."
        yield NextStep(text, f"supervisor accept {name} --inventory && {_resume(state)}")
    match reason:
        case "oracle-changed" | "human-required" if accepted:
            yield NextStep("It has been accepted. Resume to let the gate decide.", _resume(state))
        case "oracle-changed":
            text = "Read the oracle's diff below. If it is right, accept it and resume."
            yield NextStep(text, _accept(state))
            yield NextStep("If it is wrong, send the maker back.", _tell(state, "Restore the tests, and fix the code"))
        case "human-required" if stale := evidence.stale_builds(state, state.shift.checked.get(state.head)):
            yield NextStep(
                f"In the config, replace the `carry` of {listed(stale)} with a `setup` that builds it.", _resume(state)
            )
            yield NextStep("If it is not built from the changed source, accept it and resume.", _accept(state))
        case "human-required":
            text = f"Confirm {listed(check.id for check in state.plan.checks if check.human_required)}, and resume."
            yield NextStep(text, _accept(state))
        case "no-runnable-check":
            command = shlex.join(["supervisor", "run", "--goal", state.plan.goal, "--check", "YOUR COMMAND"])
            yield NextStep("Start a new run, with a command that proves the goal.", command)
        case "delivery-failed":
            yield NextStep("The commit passed the gate. Deliver it again.", f"supervisor harvest {name} --deliver")
        case "credentials":
            yield NextStep("Fix the login, key or billing, and resume.", f"supervisor doctor && {_resume(state)}")
        case "blocked" if (
            (state.plan.sweeps or state.task_list)
            and not state.shift.streaks.blocked
            and not state.shift.streaks.failures["maker"]
        ):
            yield from _set_aside(state)
        case "check-rejected" if state.shift.streaks.environment:
            yield NextStep("Add the config line above, and see that the checks pass with it.", _rehearse(state))
            yield NextStep("Then resume. The base is measured again.", _resume(state))
        case "check-rejected" if state.on_base.stays_red and not any(state.shift.streaks.refused_claims.values()):
            yield from _past_the_red_base(state)
        case "time-budget" | "cost-budget" | "max-iters":
            yield NextStep("Resume with a higher cap.", _resume(state, *_raised_caps(state)))
        case _ if reason in _ADVICE and state.plan.mode.has_maker:
            if reason in ("check-rejected", "blocked") and repair.fails_only_as_the_base_did(state):
                yield NextStep("The base fails that check too. See whether it lacks a setting.", _rehearse(state))
            yield NextStep(_ADVICE[reason], _tell(state, "YOUR ADVICE"))
        case _:
            yield NextStep("Continue where it left off.", _resume(state))


def _set_aside(state: State) -> Iterator[NextStep]:
    asked = {question.finding for question in questions(state)}
    failed = [item.id for item in state.backlog.set_aside if item.id not in asked]
    if failed:
        yield NextStep(f"Let the maker try {listed(failed)} afresh.", _resume(state))
        yield NextStep(
            "Or dismiss what you do not want done.", f"supervisor dismiss {state.plan.name} {failed[0]} 'YOUR REASON'"
        )
    elif state.backlog.set_aside:
        yield NextStep("Answer the maker's questions below, and resume.", _resume(state))
    else:
        yield NextStep("You have answered. Resume to let the run finish.", _resume(state))


def _rehearse(state: State) -> str:
    return f"supervisor check {state.plan.name}"


def _past_the_red_base(state: State) -> Iterator[NextStep]:
    if any(check in failure.ids for check, failure in state.on_base.failures.items()):
        yield NextStep(f"Mend what fails on the base with a commit on {state.plan.branch}, and resume.", _resume(state))
    else:
        yield NextStep("Excuse the tests that fail on the base, and finish.", _resume(state, "--known-failures"))
    yield NextStep("If that check passes in your own shell, find the setting that it lacks.", _rehearse(state))


def _tell(state: State, text: str) -> str:
    return f"supervisor add {state.plan.name} {shlex.quote(text)} && {_resume(state)}"


def _raised_caps(state: State) -> Iterator[str]:
    """Flags that double each cap that is nearly used up. With only one raised, the run would halt at the next."""
    limits, budget = state.plan.limits, state.budget
    if limits.budget is not None and budget.seconds >= limits.budget * WIND_DOWN:
        yield f"--budget {duration(max(budget.seconds // 60 * 60, limits.budget) + limits.budget)}"
    if limits.max_budget_usd is not None and budget.counted(limits) >= limits.max_budget_usd * WIND_DOWN - 1e-9:
        yield f"--max-budget-usd {math.ceil(max(budget.usd, limits.max_budget_usd) + limits.max_budget_usd)}"
    if state.counted_passes >= limits.max_iters:
        yield f"--max-iters {state.counted_passes + limits.max_iters}"
