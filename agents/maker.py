"""The one agent that changes the code."""

from collections.abc import Callable

from pydantic import BaseModel, Field

from agents import briefing
from agents.briefing import bullets, compose, section
from agents.request import EDIT, AgentFailure, Answer, Request, Thread
from gate.events import PassStatus
from gate.git.repo import Repo
from gate.ledger import Row
from gate.rules.backlog import Item
from gate.rules.state import State
from gate.text import clip, one_line

_GUIDES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
_RECORD = 12


class Report(BaseModel):
    status: PassStatus
    summary: str = Field(description="For the reviewers and the person. At most 150 words.")
    commit_message: str = Field(default="", description="For the history: a subject, a blank line, and a body.")


def guides(repo: Repo, base: str) -> str:
    """From the base, so that the maker cannot rewrite its own instructions."""
    texts = dict.fromkeys(filter(None, (repo.read(base, name) for name in _GUIDES)))
    return clip("\n\n".join(texts), 40_000)


def request(state: State, item: Item, guide: str, on_start: Callable[[str], object]) -> Request:
    allowed = section("tests_you_may_edit", bullets(state.plan.may_edit))
    system = briefing.system("maker", state, allowed, section("repository_instructions", guide))
    task = compose(_task(state, item), _feedback(item))
    record = bullets(f"[{p.item}, {p.status}] {one_line(p.summary, 600)}" for p in state.passes[-_RECORD:])
    fresh = compose(briefing.added_tasks(state), section("earlier_passes", record), task)
    thread = Thread(item.conversation, compose("Continue. The workspace holds your work so far.", task), on_start)
    return Request("maker", "pass", system, fresh, EDIT, Report, thread)


def read(answer: Answer) -> Report:
    """A turn that ends with no report claims nothing."""
    try:
        report = answer.parsed(Report)
    except AgentFailure:
        report = Report(status="continue", summary=answer.text or "The pass ended without a report.")
    bounded = {"summary": clip(report.summary, 4000), "commit_message": clip(report.commit_message, 4000)}
    return report.model_copy(update=bounded)


def _task(state: State, item: Item) -> str:
    match item.kind:
        case "goal":
            return "Your item is the goal."
        case "task":
            return compose("Your item is this task, which the user added.", section("task", item.text))
        case "checks":
            return "Your item is to make the checks green by fixing the cause. Other work waits for that."
        case "verifier":
            return compose(briefing.prompt("maker-rejection"), section("rejection", item.text))
        case "seeker":
            return compose(briefing.prompt("maker-rows"), section("open_rows", bullets(map(_row, state.open_rows))))
        case "finding":
            finding = state.findings[item.id]
            red = section("its_failure", finding.red.excerpt if finding.red else "")
            return compose(briefing.prompt("maker-finding"), section("finding", briefing.claim(finding.claim)), red)


def _row(row: Row) -> str:
    return f"{row.severity} at {row.location}: {row.finding}" + (f" ({row.reason})" if row.reason else "")


def _feedback(item: Item) -> str:
    if not item.feedback:
        return ""
    lead = "The gate refused your claim." if item.passes else "This is how the gate found things."
    return compose(f"{lead} It runs on a clean checkout.", section("gate_output", clip(item.feedback, 30_000)))
