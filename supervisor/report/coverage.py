"""The coverage map: which areas of the source were swept through which lenses.

Only some areas are drawn as rows, but the totals count them all.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from gate.records import LensRound
from gate.rules.state import State
from gate.rules.tally import Tally
from gate.text import counted, listed
from supervisor.report.history import CellKey

ROWS = 40  # areas that are drawn
NAMED = 500  # areas that are named as never swept


class Mark(StrEnum):
    DRY = "dry"
    SHARED = "shared"
    REMEMBERED = "remembered"
    AWAITING = "awaiting"
    DUE = "due again"
    UNCOVERED = "uncovered"
    REFUSED = "refused"
    NEVER = "never swept"
    SPARE = "not needed"
    ELSEWHERE = "other shard"


MEANINGS = {
    Mark.DRY: "swept, with no new bug",
    Mark.SHARED: "swept together with other lenses, with no new bug",
    Mark.REMEMBERED: "swept on an earlier night",
    Mark.AWAITING: "swept; a finding awaits its proof or ruling",
    Mark.DUE: "it found a bug, its area was rewritten, or its hunter failed",
    Mark.UNCOVERED: "its hunters failed three times",
    Mark.REFUSED: "the service refused to run this lens here",
    Mark.NEVER: "no hunter has finished it",
    Mark.SPARE: "enough other lenses found no new bug in its area",
    Mark.ELSEWHERE: "another shard sweeps it",
}


@dataclass(frozen=True)
class Square:
    mark: Mark
    bugs: list[str]  # the real findings that this cell gave, at any time in the run


@dataclass(frozen=True)
class AreaRow:
    area: str
    files: str
    others: int  # files beside the one that names the area
    dry: int
    bar: int
    lenses: list[list[Square]]  # for each lens, its rounds


@dataclass(frozen=True)
class CoverageMap:
    summary: str
    lenses: list[str]
    rounds: int
    rows: list[AreaRow]
    areas: int
    totals: dict[Mark, int]
    untouched: list[str]  # the first `NAMED` areas that no hunter has swept through any lens
    untouched_count: int


def coverage_map(state: State, swept: Mapping[CellKey, list[str]]) -> CoverageMap | None:
    if not state.plan.sweeps:
        return None
    lenses, rounds = sorted(state.plan.lenses), (1, 2) if state.plan.sweep == "exhaustive" else (1,)
    looks = [(lens, number) for lens in lenses for number in rounds]
    tallies = [tally for tally in state.coverage.tallies.values() if tally.looks]
    bugs = _bugs_by_lens(state, swept)
    tried, buggy = {place[0] for place in swept}, {place[0] for place in bugs}
    totals = Counter(_mark(tally, look, swept) for tally in tallies for look in looks)
    untouched = [tally.area.id for tally in tallies if not tally.dry and tally.area.id not in tried]

    def interest(tally: Tally) -> tuple[bool, bool, bool, bool]:
        """Sorts first the areas whose hunters failed, then those with bugs, then the other swept ones."""
        return not tally.uncovered, tally.area.id not in buggy, tally.area.id not in tried, tally.met

    def row(tally: Tally) -> AreaRow:
        area = tally.area
        squares = [
            [Square(_mark(tally, (lens, n), swept), bugs.get((area.id, lens, n), [])) for n in rounds]
            for lens in lenses
        ]
        dry, needed = tally.progress
        return AreaRow(area.id, listed(area.files, 40), len(area.files) - 1, dry, needed, squares)

    return CoverageMap(
        summary=_summary(state, tallies, len(untouched)),
        lenses=lenses,
        rounds=len(rounds),
        rows=[row(tally) for tally in sorted(tallies, key=interest)[:ROWS]],
        areas=len(tallies),
        totals={mark: totals[mark] for mark in Mark if totals[mark]},
        untouched=untouched[:NAMED],
        untouched_count=len(untouched),
    )


def _bugs_by_lens(state: State, swept: Mapping[CellKey, list[str]]) -> dict[CellKey, list[str]]:
    """The real bugs of each square. Where a hunter used several lenses at once, a bug goes under the one it named."""
    bugs = defaultdict(list)
    for (area, lens, number), names in swept.items():
        for finding in (state.findings[name] for name in names):
            if finding.real:
                bugs[area, lens if lens in state.plan.lenses else finding.report.lens, number].append(finding.id)
    return bugs


def _mark(tally: Tally, look: LensRound, swept: Mapping[CellKey, list[str]]) -> Mark:
    if look not in tally.looks:
        return Mark.ELSEWHERE
    if look in tally.remembered:
        return Mark.REMEMBERED
    if look in tally.dry:
        return Mark.DRY if look in tally.alone else Mark.SHARED
    if look[0] in tally.refused:
        return Mark.REFUSED
    slot = tally.slot_of(look)
    if slot in tally.awaiting:
        return Mark.AWAITING
    if slot in tally.uncovered:
        return Mark.UNCOVERED
    if len(tally.dry_slots) >= tally.bar:
        return Mark.SPARE
    return Mark.DUE if (tally.area.id, slot.lens, slot.round) in swept else Mark.NEVER


def _summary(state: State, tallies: list[Tally], untouched: int) -> str:
    plan, coverage = state.plan, state.coverage
    if coverage.commit is None:
        return "The sweep has not begun, so nothing has been swept."
    dry, needed = coverage.progress
    finished = sum(tally.met for tally in tallies)
    parts = [
        f"Fully swept: {finished:,} of {counted(len(tallies), 'area')} of the source.",
        f"A cell is one hunter's search of one area. This {'review' if plan.review else f'{plan.sweep} sweep'} "
        f"needs {counted(needed, 'cell')} to end with no new bug, and {dry:,} did.",
    ]
    if not tallies:
        parts = ["There was no source to sweep."]
    if changes := sum(tally.changes_swept for tally in tallies):
        parts.append(f"Of those, {changes:,} searched a change, through all lenses at once.")
    if changed := [tally.area.id for tally in tallies if tally.needs_change_cell]:
        parts.append(f"The latest change is not swept yet in {listed(changed)}.")
    if untouched:
        parts.append(f"Never swept through any lens: {counted(untouched, 'area')}.")
    if coverage.unswept:
        parts.append(f"Could not be given to a hunter: {listed(coverage.unswept, 20)}.")
    if plan.shard:
        parts.append(f"This is shard {plan.shard[0]} of {plan.shard[1]}; the other shards' cells are not counted.")
    if plan.scope:
        parts.append(f"Scope: {listed(plan.scope)}.")
    if coverage.commit != state.head:
        parts.append(f"The map is of {coverage.commit[:7]}; what changed after that was not swept.")
    return " ".join(parts)
