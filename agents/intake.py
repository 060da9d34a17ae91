"""The intake agent's request and reply. From a one-sentence goal, it proposes a run's checks and settings."""

from typing import Literal

from pydantic import BaseModel, Field

from agents import briefing, hunter
from agents.briefing import bullets, compose, section
from agents.request import LOOK, Request
from gate.plan import Level


class Lens(BaseModel):
    name: str = Field(description="Lower case, with hyphens.")
    brief: str = Field("", description="Empty for a catalogue lens; else at most 120 words.")


class Proposal(BaseModel):
    name: str = Field(description="Two to four lower-case words, joined by hyphens.")
    checks: list[str] = Field(description="Shell commands that exit 0 when the goal is met.")
    setup: str | None = None
    criteria: list[str] = Field([], description="At most 8 acceptance criteria in EARS form.")
    level: Level = "L2"
    depth: Literal["quick", "thorough", "overnight"] = "quick"
    hunts_only: bool = Field(False, description="The goal is to find bugs, not to make a named change.")
    lenses: list[Lens] = []
    questions: list[str] = Field([], description="At most 3, and only what the repository cannot answer.")


def request(goal: str, files: list[str], lent: tuple[str, ...]) -> Request:
    system = compose(briefing.prompt("intake"), section("lens_catalogue", ", ".join(hunter.catalogue())))
    prompt = compose(
        section("goal", goal),
        section("files_to_start_from", bullets(files)),
        section("dependencies_already_installed", bullets(lent)),
    )
    return Request("intake", "proposal", system, prompt, LOOK, Proposal)
