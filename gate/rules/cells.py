"""Which cells are dry, which are waiting, and whether the sweep bar is met."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gate.events import AreasPlanned, CellSwept
from gate.plan import Plan
from gate.records import Area, Cell, digest
from gate.rules.findings import Finding

CELL_ATTEMPTS = 3

Look = tuple[str, int]  # a lens and a round


def looks(plan: Plan, area: Area) -> frozenset[Look]:
    """The cells of an area that count for this run."""
    rounds = (1, 2) if plan.sweep == "exhaustive" else (1,)
    every = [(lens, number) for number in rounds for lens in plan.lenses]
    if plan.shard is None:
        return frozenset(every)
    index, count = plan.shard
    # An until-dry area takes whichever lenses are due, so it belongs to one shard whole.
    keys = {look: digest(area.id, *look) if plan.sweep == "exhaustive" else digest(area.id) for look in every}
    return frozenset(look for look, key in keys.items() if int(key, 16) % count == index - 1)


@dataclass
class Tally:
    """One area at its present content. A change of content starts a new tally."""

    area: Area
    looks: frozenset[Look]
    bar: int
    dry: set[Look] = field(default_factory=set)
    remembered: set[Look] = field(default_factory=set)
    awaiting: dict[Look, tuple[str, ...]] = field(default_factory=dict)  # swept; these findings are undecided
    failures: Counter[Look] = field(default_factory=Counter)

    @property
    def uncovered(self) -> set[Look]:
        return {look for look, count in self.failures.items() if count >= CELL_ATTEMPTS} if self.failures else set()

    @property
    def met(self) -> bool:
        return len(self.dry) >= self.bar


@dataclass
class Coverage:
    commit: str | None = None
    tallies: dict[str, Tally] = field(default_factory=dict)  # most-changed area first
    last_used: dict[str, int] = field(default_factory=dict)

    def planned(self, plan: Plan, event: AreasPlanned) -> None:
        self.commit = event.commit
        for area_id in event.removed:
            del self.tallies[area_id]
        for area in event.changed:
            wanted = looks(plan, area)
            bar = len(wanted) if plan.sweep == "exhaustive" else min(plan.dry_sweeps, len(wanted))
            remembered = set(event.remembered.get(area.digest, ())) & wanted
            self.tallies[area.id] = Tally(area, wanted, bar, set(remembered), remembered)

    def tally_of(self, cell: Cell) -> Tally | None:
        """None if the area has changed since the cell was taken."""
        tally = self.tallies.get(cell.area)
        return tally if tally and tally.area.digest == cell.digest else None

    def swept(self, event: CellSwept) -> None:
        look, tally = (event.cell.lens, event.cell.round), self.tally_of(event.cell)
        if tally is None or look not in tally.looks:
            return
        if event.failure:
            tally.failures[look] += 1
        else:
            tally.awaiting[look] = event.findings

    def settle(self, findings: Mapping[str, Finding]) -> None:
        """A swept cell turns dry once none of its findings proved real."""
        for tally in self.tallies.values():
            for look, ids in list(tally.awaiting.items()):
                if not any(findings[name].undecided for name in ids):
                    del tally.awaiting[look]
                    if not any(findings[name].real and not findings[name].linked for name in ids):
                        tally.dry.add(look)

    @property
    def uncovered(self) -> list[Cell]:
        return [_cell(tally, look) for tally in self.tallies.values() for look in sorted(tally.uncovered)]

    @property
    def progress(self) -> tuple[int, int]:
        """Dry cells, and the cells that the bar needs."""
        tallies = self.tallies.values()
        return sum(min(len(tally.dry), tally.bar) for tally in tallies), sum(tally.bar for tally in tallies)

    def next_cell(self, plan: Plan, in_flight: Iterable[Cell]) -> Cell | None:
        """The least-covered area, through its least recently used lens."""
        flying: dict[str, set[Look]] = {}
        for cell in in_flight:
            if self.tally_of(cell):
                flying.setdefault(cell.area, set()).add((cell.lens, cell.round))
        best: tuple[Tally, set[Look]] | None = None
        for tally in self.tallies.values():
            if tally.met:
                continue
            taken = tally.dry.union(tally.awaiting, tally.uncovered, flying.get(tally.area.id, ()))
            if len(taken) < tally.bar and (best is None or len(taken) < len(best[1])):
                best = tally, taken
        if best is None:
            return None
        chosen, taken = best

        def order(look: Look) -> tuple[bool, int, int, int]:
            lens, number = look
            return look not in chosen.failures, number, self.last_used.get(lens, 0), plan.lenses.index(lens)

        return _cell(chosen, min(chosen.looks - taken, key=order))


def _cell(tally: Tally, look: Look) -> Cell:
    return Cell(lens=look[0], round=look[1], area=tally.area.id, digest=tally.area.digest)
