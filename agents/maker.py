"""The maker's request and reply. The maker is the only role that changes the code."""

from collections.abc import Callable
from typing import NamedTuple

from pydantic import BaseModel, Field

from agents import briefing
from agents.briefing import bullets, compose, section
from agents.known_findings import neighbours
from agents.request import EDIT, AgentFailure, Answer, Request, Thread
from gate.events import PassStatus
from gate.rules import landed
from gate.rules.backlog import Item
from gate.rules.state import State
from gate.survey.habits import Habits
from gate.text import clip, one_line

_NO_HABITS = Habits()
_EARLIER_PASSES = 12
_SUMMARY = 4000  # characters
_QUESTION = 100_000  # a person must answer it, so it is kept whole


class Report(BaseModel):
    status: PassStatus
    summary: str = Field(description="For the reviewers and the person. At most 150 words.")
    commit_message: str = Field(
        default="", description="Give it whenever you changed files: a short subject, a blank line, and a body."
    )
    declines: bool = Field(default=False, description="With `blocked`: the bug is real, but not worth its fix.")
    repairs: list[str] = Field(
        default=[], description="The ids of the earlier fixes or tasks that this change repairs."
    )
    noticed: str = Field(default="", description=briefing.NOTICED)


class ConflictedWork(NamedTuple):
    """An item's earlier work, which could not be put in the workspace."""

    commit: str
    why: str


def request(
    state: State,
    item: Item,
    on_start: Callable[[str], object],
    conflicted: ConflictedWork | None = None,
    habits: Habits = _NO_HABITS,
) -> Request:
    """The request for one pass on an item, with the shorter message that continues an earlier conversation."""
    on_bugs = briefing.prompt("maker-finding") if state.plan.sweeps else ""
    allowed = section("tests_you_may_edit", bullets(state.plan.may_edit))
    style = section("recent_commit_subjects", bullets(one_line(subject, 150) for subject in habits.subjects))
    changelog = section("changelog", habits.changelog and compose(briefing.prompt("maker-changelog"), habits.changelog))
    system = briefing.system("maker", state, on_bugs, allowed, style, changelog)
    news = compose(_persons_notes(state, item), _left_out(state, item), _feedback(item), _conflict(item, conflicted))
    fresh = compose(briefing.added_tasks(state), _earlier_passes(state, item), _task(state, item), news)
    opening = "Continue." if conflicted else briefing.prompt("maker-continue")
    thread = Thread(item.conversation, compose(opening, news), on_start)
    return Request("maker", "pass", system, fresh, EDIT, Report, thread)


def read(answer: Answer) -> Report:
    """The maker's report, cut to size. A pass that ends without one counts as `continue`."""
    try:
        report = answer.parsed(Report)
    except AgentFailure:
        report = Report(status="continue", summary=answer.text or "The pass ended without a report.")
    longest = _QUESTION if report.status == "blocked" else _SUMMARY
    bounded = {"summary": clip(report.summary, longest), "commit_message": clip(report.commit_message, _SUMMARY)}
    return report.model_copy(update=bounded)


def _earlier_passes(state: State, item: Item) -> str:
    """The summaries of the earlier passes that bear on this item.

    Each fix and each listed task stands alone, so the passes on the others would only be paid for again.
    """
    passes = [each for each in state.passes if each.item == item.id or not state.stands_alone(each.item)]
    lines = (f"[{each.item}, {each.status}] {one_line(each.summary, 600)}" for each in passes[-_EARLIER_PASSES:])
    return section("earlier_passes", bullets(lines))


def _task(state: State, item: Item) -> str:
    match item.kind:
        case "goal":
            return "Your item is the goal."
        case "task":
            return compose("Your item is this task, which the user added.", section("task", item.text))
        case "listed-task":
            return compose(briefing.prompt("maker-task"), section("task", state.task_list[item.id].asked.text))
        case "checks":
            return "Your item is to make the checks green by fixing the cause. Other work waits for that."
        case "verifier":
            return compose(briefing.prompt("maker-rejection"), _fixes(state), section("rejection", item.text))
        case "seeker":
            rows = section("open_rows", bullets(map(briefing.row, state.open_rows)))
            return compose(briefing.prompt("maker-rows"), _fixes(state), rows)
        case "finding":
            finding = state.findings[item.id]
            red = section("its_failure", finding.red.excerpt if finding.red else "")
            ruling = section("verifiers_ruling", finding.why if finding.by == "verifier" else "")
            nearby = neighbours(state.listed_findings, finding, state.shift.workspaces)
            return compose(nearby, "Your item is this bug.", section("finding", briefing.bug(finding)), red, ruling)


def _fixes(state: State) -> str:
    tasks = bullets(f"{task.id}: {one_line(task.asked.title)}" for task in landed.tasks(state))
    earlier = compose(briefing.fixes(state), section("tasks_done", tasks))
    return earlier and compose(earlier, "If your change repairs one of those, give its id in `repairs`.")


def _persons_notes(state: State, item: Item) -> str:
    if task := state.task_list.get(item.id):
        return section("the_persons_answer", compose(*task.notes))
    finding = state.findings.get(item.id)
    if finding is None or not finding.notes:
        return ""
    ruling = "The person who owns this code has ruled that this is a bug, and wants it fixed."
    return compose(ruling, section("their_note", compose(*finding.notes)))


def _left_out(state: State, item: Item) -> str:
    last = next((each for each in reversed(state.passes) if each.item == item.id or not item.rides_train), None)
    if last is None or not last.left_out:
        return ""
    return f"{last.left_out} No check or reviewer sees that. Delete what is a by-product; else say so in your summary."


def _conflict(item: Item, conflict: ConflictedWork | None) -> str:
    if conflict is None:
        return ""
    return compose(
        section("conflict", "" if conflict.why == item.feedback else conflict.why),
        "Your earlier work on this item conflicts with the commits now under it, so the workspace does not hold it. "
        f"`git show {conflict.commit}` shows it. Make the change again, and keep what the other commits do.",
    )


def _feedback(item: Item) -> str:
    if not item.feedback:
        return ""
    lead = "Your work was sent back." if item.passes else "This is how the gate found things."
    return compose(f"{lead} The gate runs on a clean checkout.", section("gate_output", clip(item.feedback, 30_000)))
