"""A hunter's request and reply. To add a lens, add a Markdown file to `lenses/`.

The area's past fixes and its source end the system prompt, which is the same for all cells on one version of the
area, so the API's cache serves it. All that differs from cell to cell follows in the user's turn.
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
from gate.records import SEVERITIES, Area, BugReport, Cell, Reproduction
from gate.rules.state import State
from gate.rules.tally import Slot, Tally, is_broad
from gate.survey.listing import Listing
from gate.text import clip, one_line

MOST_FINDINGS = 20
_EARLIER_HUNTERS = 8  # whose notes the next hunter in the area gets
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
    lens: str | None = Field(None, description="The lens that found it, where you were given several.")
    second_try_at: str | None = Field(None, description="The id of an unproved known finding that this one proves.")


class Findings(BaseModel):
    findings: list[Found]
    tried: str | None = Field(None, description="At most 80 words: what you probed, for the next hunter.")
    lenses: list[str] | None = Field(None, description="Only where you were asked to rank them.")


@dataclass(frozen=True)
class HuntResult:
    claims: list[tuple[BugReport, str]]  # most severe first, each with the id of the finding that it is a second try at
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


def request(
    state: State, cell: Cell, tally: Tally, listing: Listing, past_fixes: str, known: str, folder: Path
) -> Request:
    """The request to sweep one cell. `known` lists the findings so far.

    A diff that is too long to show goes to a file in `folder`.
    """
    plan, span = state.plan, tally.versions[cell.digest].span
    system = compose(
        briefing.system("hunter", state),
        section("files", bullets(listing.source)),
        section("lines", briefing.prompt("hunter-part").format(*span) if span else ""),
        section("past_fixes", past_fixes and compose(briefing.prompt("hunter-history"), past_fixes)),
        section("data_files", compose(*(_data_file(path, text) for path, text in listing.data.items()))),
        section("source", compose(*(f"==> {path}\n{text}" for path, text in listing.source.items()))),
    )
    prompt = compose(
        known,
        _tried_by_others(tally),
        _last_time(tally.fruitful.get(Slot.of(cell))),
        briefing.attached("diff", listing.diff, folder),
        section("task", _task(state, cell, tally)),
        section("depth", compose(*map(briefing.prompt, DEPTHS[cell.round]))),
        _lenses(plan, cell),
        _ranking_request(plan) if plan.lenses_by_fit and not tally.ranking else "",
    )
    return Request("hunter", cell.lens, system, prompt, RUN, Findings, about=tuple(listing.source))


def _data_file(path: str, text: str | None) -> str:
    return f"==> {path} (not shown: read it, or load it in a probe)" if text is None else f"==> {path}\n{text}"


def _tried_by_others(tally: Tally) -> str:
    said = (swept for swept in tally.answered if swept.tried)
    notes = [f"{'several lenses' if swept.cell.lenses else swept.cell.lens}: {swept.tried}" for swept in said]
    return section("tried_by_earlier_hunters", bullets(notes[-_EARLIER_HUNTERS:]))


def _last_time(swept: CellSwept | None) -> str:
    """Names the bugs that this cell found last time, which are why it is being swept again."""
    return section("last_time", briefing.prompt("hunter-again").format(", ".join(swept.findings))) if swept else ""


def _ranking_request(plan: Plan) -> str:
    """Asks which lenses fit the area. The user's own come with their briefs, since a name may not explain them."""
    choices = [f"{lens} ({one_line(plan.briefs[lens])})" if lens in plan.briefs else lens for lens in plan.lenses]
    return section("ranking", f"{briefing.prompt('hunter-ranking')} {', '.join(choices)}")


def _task(state: State, cell: Cell, tally: Tally) -> str:
    if state.plan.review:
        return briefing.prompt("hunter-review").format(state.base[:12])
    if is_broad(cell):
        return compose("" if tally.answered else briefing.prompt("hunter-first"), briefing.prompt("hunter-broad"))
    return "" if cell.kind == "lens" else briefing.prompt(f"hunter-{cell.kind}")


def _lenses(plan: Plan, cell: Cell) -> str:
    """Describes the cell's lenses: the main one in full, and each other built-in one by its first line."""
    own = ""
    if cell.kind == "lens":
        own = f"{cell.lens}\n\n{plan.briefs.get(cell.lens) or catalogue()[cell.lens]}"
    others = [lens for lens in cell.lenses if not own or lens != cell.lens]
    questions = {lens: plan.briefs.get(lens) or catalogue()[lens].partition("\n")[0] for lens in others}
    return compose(section("lens", own), section("lenses", bullets(map(": ".join, questions.items()))))


def read(
    answer: Answer, plan: Plan, cell: Cell, area: Area, root: str, file_at: Callable[[str], str | None]
) -> HuntResult:
    """Turns a hunter's reply into claims. It is untrusted, so its text is cut to size, and the gate vets its tests.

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

    def claim(found: Found) -> BugReport:
        severity, lens = found.severity.strip().upper(), (found.lens or "").strip().lower()
        repro, why = reproduction(found.repro) if found.repro else None, clip(found.why, 2000)
        if repro and not repro.content:
            why += f" (Its reproduction, {one_line(repro.path)}, was not in the hunter's checkout.)"
            repro = None
        return BugReport(
            title=one_line(found.title) or "untitled",
            location=_location(one_line(local(found.location), 300), area),
            severity=next((level for level in SEVERITIES if level == severity), "MEDIUM"),
            why=why,
            repro=repro,
            lens=lens if lens in cell.lenses else cell.lens,
        )

    claims = [(claim(found), (found.second_try_at or "").strip().upper()) for found in reply.findings]
    claims.sort(key=lambda pair: SEVERITIES.index(pair[0].severity))
    ranked = dict.fromkeys(lens.strip().lower() for lens in reply.lenses or ())
    return HuntResult(claims, tuple(lens for lens in ranked if lens in plan.lenses), one_line(reply.tried or "", 1000))


def _location(text: str, area: Area) -> str:
    """Rewrites `shop.py line 7` or `shop.py#L7` as `shop.py:7`, since findings are compared by file and line."""
    for path in sorted(area.blobs, key=len, reverse=True):
        place = rf"(?<![\w/.-])(?:\./)?{re.escape(path)}(?![\w/])(?:\W*(?:lines?|L)?\W*(\d+(?:-\d+)?))?"
        if found := re.search(place, text):
            return path + (f":{found[1]}" if found[1] else "")
    return text
