"""The analyzer's request and reply. It reads the code once, and its notes go into every other role's prompt."""

from pydantic import BaseModel, Field

from agents import briefing
from agents.request import RUN, Answer, Request
from gate.rules.state import State
from gate.text import clip

_NOTES = 8000


class Notes(BaseModel):
    notes: str = Field(description="At most 500 words of Markdown, with file paths.")


def request(state: State) -> Request:
    base = state.shift.checked.get(state.base)
    red = [f"{result.id}: {result.why}\n{result.excerpt}" for result in base.results if not result.ok] if base else []
    prompt = briefing.compose(briefing.section("failing_checks", "\n\n".join(red)), "Write the notes.")
    return Request("analyzer", "analysis", briefing.system("analyzer", state), prompt, RUN, Notes)


def read(answer: Answer) -> str:
    return clip(answer.parsed(Notes).notes, _NOTES)
