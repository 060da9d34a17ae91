"""Sweeps one area through one lens. To add a lens, add a Markdown file to `lenses/`."""

import re
from functools import cache
from importlib.resources import files

from pydantic import BaseModel, Field

from agents import briefing
from agents.briefing import bullets, compose, section
from agents.request import RUN, Answer, Reading, Request
from gate.judging.proofs import MAX_BYTES, MAX_COMMAND
from gate.records import SEVERITIES, Area, Cell, Claim, Reproduction
from gate.rules.state import State
from gate.text import clip, one_line

MOST_FINDINGS = 5
DEPTHS = {1: ("depth-1",), 2: ("depth-2", "depth-3")}  # by round


class Repro(BaseModel):
    path: str = Field(description="A new test file, relative to the repository's root.")
    content: str
    command: str = Field(description="Runs that file alone, from the repository's root.")


class Found(BaseModel):
    title: str = Field(description="The wrong behaviour, in one line.")
    location: str = Field(description="path:line of the faulty code")
    severity: str = Field(description="CRITICAL, HIGH, MEDIUM or LOW")
    why: str = Field(description="At most 120 words: what happens, and what says that it should not.")
    repro: Repro | None = None


class Findings(BaseModel):
    findings: list[Found]


@cache
def catalogue() -> dict[str, str]:
    briefs = sorted((f for f in (files("agents") / "lenses").iterdir() if f.name.endswith(".md")), key=lambda f: f.name)
    return {brief.name.removesuffix(".md"): brief.read_text(encoding="utf-8") for brief in briefs}


def request(state: State, cell: Cell, area: Area, remembered: str, missed: str) -> Request:
    prompt = compose(
        section("lens", f"{cell.lens}\n\n{state.plan.briefs.get(cell.lens) or catalogue()[cell.lens]}"),
        section("depth", compose(*map(briefing.prompt, DEPTHS[cell.round]))),
        section("files", bullets(area.files)),
        section("lines", briefing.prompt("hunter-part").format(*area.span) if area.span else ""),
        briefing.known(state.listed_findings, area.files),
        remembered,
        section("the_last_attempt_did_not_count", missed),
    )
    return Request("hunter", cell.lens, briefing.system("hunter", state), prompt, RUN, Findings)


def read(answer: Answer, lens: str, root: str, area: Area) -> list[Claim]:
    """Most severe first. The reply is untrusted: its text is bounded here, and its reproductions by the gate."""
    claims = [_claim(found, lens, root, area) for found in answer.parsed(Findings).findings]
    return sorted(claims, key=lambda claim: SEVERITIES.index(claim.severity))


def unread(answer: Answer, area: Area) -> list[str]:
    """A file counts as opened once at least half of its lines in the area were shown."""

    def opened(reading: Reading) -> bool:
        first, last = area.span or (1, reading.total)
        return 2 * sum(first <= line <= last for line in reading.lines) > last - first

    return [path for path in area.files if path not in answer.read or not opened(answer.read[path])]


def _claim(found: Found, lens: str, root: str, area: Area) -> Claim:
    def local(text: str) -> str:
        return text.replace(f"{root}/", "").replace(root, ".")

    repro = None
    if found.repro:
        content = found.repro.content[: MAX_BYTES + 1].encode(errors="replace").decode()  # too large stays too large
        path = local(found.repro.path).removeprefix("./")[:1000]
        repro = Reproduction(path=path, content=content, command=local(found.repro.command)[: MAX_COMMAND + 1])
    return Claim(
        title=one_line(found.title) or "untitled",
        location=_location(one_line(local(found.location), 300), area),
        severity=next((level for level in SEVERITIES if level == found.severity.strip().upper()), "MEDIUM"),
        why=clip(found.why, 2000),
        repro=repro,
        lens=lens,
    )


def _location(text: str, area: Area) -> str:
    """`shop.py line 7` and `shop.py#L7` become `shop.py:7`, since repeats and the memory go by file and line."""
    for path in sorted(area.files, key=len, reverse=True):
        place = rf"(?<![\w/.-])(?:\./)?{re.escape(path)}(?![\w/])(?:\W*(?:lines?|L)?\W*(\d+(?:-\d+)?))?"
        if found := re.search(place, text):
            return path + (f":{found[1]}" if found[1] else "")
    return text
