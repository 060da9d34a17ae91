"""A hunter's request and reply. To add a lens, add a Markdown file to `lenses/`.

The source ends the system prompt, and is the same in all of an area's cells, so the API's cache serves it. All that
differs from cell to cell follows in the user's turn.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel, Field

from agents import briefing
from agents.briefing import bullets, compose, section
from agents.request import RUN, Answer, Request
from gate.events import CellSwept
from gate.judging.proofs import MAX_BYTES, MAX_COMMAND
from gate.plan import Plan
from gate.records import SEVERITIES, Area, Cell, Claim, Reproduction
from gate.rules.state import State
from gate.rules.tally import Tally, Task
from gate.survey.listing import Listing
from gate.text import clip, one_line

MOST_FINDINGS = 20
DEPTHS = {1: ("depth-1",), 2: ("depth-2", "depth-3")}  # by round
# These fit nearly any code, so they go first while an area has no ranking.
BROADLY_USEFUL = (
    "boundary",
    "api-contract",
    "error-handling",
    "state-machine",
    "data-integrity",
    "input-trust",
    "numeric-precision",
    "encoding-locale",
    "serialization",
    "resource-lifecycle",
)


class Repro(BaseModel):
    path: str = Field(description="A new test file, relative to the repository's root.")
    command: str = Field(description="Runs that file alone, from the repository's root.")
    content: str | None = Field(None, description="Leave it out if the file is in your checkout.")


class Found(BaseModel):
    title: str = Field(description="The wrong behaviour, in one line.")
    location: str = Field(description="path:line of the faulty code")
    severity: str = Field(description="CRITICAL, HIGH, MEDIUM or LOW")
    why: str = Field(description="At most 120 words: what happens, and what says that it should not.")
    repro: Repro | None = None
    lens: str | None = Field(None, description="Only where you were given several lenses.")


class Findings(BaseModel):
    findings: list[Found]
    tried: str | None = Field(None, description="At most 80 words: what you probed, for the next hunter.")
    lenses: list[str] | None = Field(None, description="Only where you were asked to rank them.")


@dataclass(frozen=True)
class HuntResult:
    claims: list[Claim]  # most severe first
    ranking: tuple[str, ...]
    tried: str


@cache
def catalogue() -> dict[str, str]:
    """Each lens's brief, the broadly useful ones first."""
    briefs = {
        brief.name.removesuffix(".md"): brief.read_text(encoding="utf-8")
        for brief in (files("agents") / "lenses").iterdir()
        if brief.name.endswith(".md")
    }
    return {lens: briefs[lens] for lens in (*BROADLY_USEFUL, *sorted(briefs))}


def request(state: State, cell: Cell, tally: Tally, listing: Listing, known: str, folder: Path) -> Request:
    """`known` lists the findings so far. A diff that is too long to show goes to a file in `folder`."""
    plan, span = state.plan, tally.versions[cell.digest].span
    system = compose(
        briefing.system("hunter", state),
        section("files", bullets(listing.source)),
        section("lines", briefing.prompt("hunter-part").format(*span) if span else ""),
        section("data_files", compose(*(_data_file(path, text) for path, text in listing.data.items()))),
        section("source", compose(*(f"==> {path}\n{text}" for path, text in listing.source.items()))),
    )
    prompt = compose(
        known,
        _last_time(tally.fruitful.get(Task.of(cell))),
        briefing.attached("diff", listing.diff, folder),
        _ranking_request(plan) if plan.lenses_by_fit and not tally.ranking else "",
        section("task", _task(plan, cell)),
        section("depth", compose(*map(briefing.prompt, DEPTHS[cell.round]))),
        _lenses(plan, cell),
    )
    return Request("hunter", cell.lens, system, prompt, RUN, Findings, about=tuple(listing.source))


def _data_file(path: str, text: str | None) -> str:
    return f"==> {path} (not shown: read it, or load it in a probe)" if text is None else f"==> {path}\n{text}"


def _last_time(swept: CellSwept | None) -> str:
    if swept is None:
        return ""
    tried = f"It tried: {swept.tried}" if swept.tried else ""
    found = f"It reported {', '.join(swept.findings)}: see known_findings."
    return section("last_time", compose(briefing.prompt("hunter-again"), found, tried))


def _ranking_request(plan: Plan) -> str:
    """The names of the built-in lenses speak for themselves."""
    choices = [f"{lens} ({one_line(plan.briefs[lens])})" if lens in plan.briefs else lens for lens in plan.lenses]
    return section("ranking", f"{briefing.prompt('hunter-ranking')} {', '.join(choices)}")


def _task(plan: Plan, cell: Cell) -> str:
    if plan.review:
        return briefing.prompt("hunter-review")
    return "" if cell.kind == "lens" else briefing.prompt(f"hunter-{cell.kind}")


def _lenses(plan: Plan, cell: Cell) -> str:
    """One lens comes with its whole brief. Of several built-in ones, each gives its opening question."""
    if cell.kind == "lens":
        return section("lens", f"{cell.lens}\n\n{plan.briefs.get(cell.lens) or catalogue()[cell.lens]}")
    questions = {lens: plan.briefs.get(lens) or catalogue()[lens].partition("\n")[0] for lens in cell.lenses}
    return section("lenses", bullets(f"{lens}: {question}" for lens, question in questions.items()))


def read(
    answer: Answer, plan: Plan, cell: Cell, area: Area, root: str, file_at: Callable[[str], str | None]
) -> HuntResult:
    """The reply is untrusted: its text is bounded here, and its reproductions by the gate.

    `root` is the hunter's checkout, and `file_at` gives a file that the hunter left there.
    """
    reply = answer.parsed(Findings)

    def local(text: str) -> str:
        return text.replace(f"{root}/", "").replace(root, ".")

    def reproduction(repro: Repro) -> Reproduction:
        path = local(repro.path).removeprefix("./")[:1000]
        content = (repro.content or file_at(path) or "")[: MAX_BYTES + 1]  # too large stays too large
        command = local(repro.command)[: MAX_COMMAND + 1]
        return Reproduction(path=path, content=content.encode(errors="replace").decode(), command=command)

    def claim(found: Found) -> Claim:
        severity, lens = found.severity.strip().upper(), (found.lens or "").strip().lower()
        repro, why = reproduction(found.repro) if found.repro else None, clip(found.why, 2000)
        if repro and not repro.content:
            why += f" (Its reproduction, {one_line(repro.path)}, was not in the hunter's checkout.)"
            repro = None
        return Claim(
            title=one_line(found.title) or "untitled",
            location=_location(one_line(local(found.location), 300), area),
            severity=next((level for level in SEVERITIES if level == severity), "MEDIUM"),
            why=why,
            repro=repro,
            lens=lens if lens in cell.lenses else cell.lens,
        )

    claims = sorted(map(claim, reply.findings), key=lambda claim: SEVERITIES.index(claim.severity))
    ranked = dict.fromkeys(lens.strip().lower() for lens in reply.lenses or ())
    return HuntResult(claims, tuple(lens for lens in ranked if lens in plan.lenses), one_line(reply.tried or "", 1000))


def _location(text: str, area: Area) -> str:
    """`shop.py line 7` and `shop.py#L7` become `shop.py:7`, since repeats and the memory go by file and line."""
    for path in sorted(area.blobs, key=len, reverse=True):
        place = rf"(?<![\w/.-])(?:\./)?{re.escape(path)}(?![\w/])(?:\W*(?:lines?|L)?\W*(\d+(?:-\d+)?))?"
        if found := re.search(place, text):
            return path + (f":{found[1]}" if found[1] else "")
    return text
