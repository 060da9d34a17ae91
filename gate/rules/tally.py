"""One area's part in a sweep: which cells it needs, and how far each has come.

The unit of coverage is a *look*: one lens in one round. A cell is what one hunter is asked, and covers looks:

    lens cell     one look, of a lens that fits the area or that nobody has ranked
    shared cell   a round's looks of all the lenses that the area's ranking left out
    change cell   the diff since the area was swept, through every lens; dry looks then hold for the new version

A *slot* is a cell's place in the tally, whichever version of the area the cell is run on.
An area's first cell is *broad*: a lens cell whose hunter also uses all the other lenses. It covers only its own look.

A cell is swept, and awaits the rulings on its findings. If none is a real bug above LOW, it is dry. Otherwise it runs
again once those bugs are settled, and so on until it is dry.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gate.events import CellSwept
from gate.records import Area, Cell, CellKind, LensRound, Severity
from gate.rules.findings import Finding

CELL_ATTEMPTS = 3
# How much a bug of each grade says that more hunting in its area will pay.
_WORTH: dict[Severity, int] = {"CRITICAL": 8, "HIGH": 4, "MEDIUM": 1, "LOW": 0}


class Slot(NamedTuple):
    """A cell, less the area and the version that it is run on."""

    kind: CellKind
    lens: str
    round: int

    @classmethod
    def of(cls, cell: Cell) -> "Slot":
        return cls(cell.kind, cell.lens, cell.round)


CHANGE = Slot("change", "change", 1)


class Dry(NamedTuple):
    """The version of the area in which a look found nothing, and the model that looked."""

    version: Area
    model: str


@dataclass
class Tally:
    area: Area  # as the latest plan found it
    looks: frozenset[LensRound]  # those that count for this run
    quota: int  # how many lens cells and shared cells must be dry

    versions: dict[str, Area] = field(default_factory=dict)  # each content that the area has had, by digest
    # Dry looks are filed under the version that the first of them saw. The change cell covers what has changed since.
    first_version: Area | None = None
    since: dict[str, str] | None = None  # its files as they were when it was swept; None until then

    ranking: tuple[str, ...] = ()
    productive: set[str] = field(default_factory=set)  # lenses that found a bug here, which no ranking can demote
    promoted: set[str] = field(default_factory=set)  # those that did so in a shared cell; each raises the bar by one
    alone: set[LensRound] = field(default_factory=set)  # looks that had a cell of their own, whatever the ranking says
    refused: set[str] = field(default_factory=set)  # lenses that the service would not run here

    model: str = ""  # that of its latest hunter
    dry: dict[LensRound, Dry] = field(default_factory=dict)
    remembered: set[LensRound] = field(default_factory=set)  # dry on an earlier night, and not swept since
    awaiting: dict[Slot, CellSwept] = field(default_factory=dict)  # its findings are undecided
    fruitful: dict[Slot, CellSwept] = field(default_factory=dict)  # it found a bug, and has not come back dry yet
    failures: Counter[Slot] = field(default_factory=Counter)
    changes_swept: int = 0

    needs_broad_cell: bool = False  # no hunter has answered for this area yet, on this night or an earlier one
    answered: list[CellSwept] = field(default_factory=list)  # its cells in this run, less those that failed
    worth: float = 0  # the mean `_WORTH` of the bugs that each of those cells found

    # Worked out by `recount`, because the gate asks for them after every event.
    slots: dict[Slot, list[LensRound]] = field(default_factory=dict)
    dry_slots: set[Slot] = field(default_factory=set)
    bar: int = 0  # the quota, as far as there are cells to meet it
    needs_change_cell: bool = False

    def recount(self) -> None:
        self.slots = {}
        for look in sorted(self.looks):
            if look in self.dry or look[0] not in self.refused:
                self.slots.setdefault(self.slot_of(look), []).append(look)
        self.dry_slots = {slot for slot, looks in self.slots.items() if all(look in self.dry for look in looks)}
        # An area that no lens may look at must not count as swept.
        self.bar = min(self.quota + len(self.promoted), max(len(self.slots), 1)) if self.looks else 0
        self.needs_change_cell = bool(self.looks and self.changed_files(self.area))

    def slot_of(self, look: LensRound) -> Slot:
        lens, number = look
        if not self.ranking or lens in self.ranking or lens in self.productive or look in self.alone:
            return Slot("lens", lens, number)
        return Slot("shared", "other", number)

    @property
    def lenses_that_fit(self) -> tuple[str, ...]:
        """The ranking for later nights, which also holds the lenses that found bugs. Empty until a hunter gives one."""
        return self.ranking and (*self.ranking, *sorted(self.productive.difference(self.ranking)))

    def changed_files(self, version: Area) -> list[str]:
        if self.since is None:
            return []
        return [path for path, blob in version.blobs.items() if self.since.get(path) != blob]

    @property
    def progress(self) -> tuple[int, int]:
        """How many cells are dry, and how many the area needs."""
        changes_due = 1 if self.needs_change_cell else 0
        return min(len(self.dry_slots), self.bar) + self.changes_swept, self.bar + self.changes_swept + changes_due

    @property
    def met(self) -> bool:
        return len(self.dry_slots) >= self.bar and not self.needs_change_cell

    @property
    def uncovered(self) -> set[Slot]:
        """The cells that hunters failed at too often, or that the service refused with no lens left to try."""
        if self.bar and not self.slots:
            return {Slot("lens", lens, 1) for lens in self.refused}
        return {slot for slot, count in self.failures.items() if count >= CELL_ATTEMPTS}

    def open_slots(self, in_flight: Collection[Slot], unsettled: Collection[str], fix_waiting: bool) -> list[Slot]:
        """The cells that a hunter could take now. The change cell comes after all others, so that one is enough."""
        held_back = {slot for slot, swept in self.fruitful.items() if any(name in unsettled for name in swept.findings)}
        under_way = {*in_flight, *self.awaiting, *held_back}
        taken = under_way | self.dry_slots | self.uncovered
        if len(taken & self.slots.keys()) < self.bar:
            # A finding that awaits its ruling may yet take its lens out of the shared cell.
            return [slot for slot in self.slots if slot not in taken and not (slot.kind == "shared" and self.awaiting)]
        if self.needs_change_cell and not under_way and not fix_waiting and CHANGE not in taken:
            return [CHANGE]
        return []

    def cell(self, slot: Slot, broad: bool = False) -> Cell:
        """The cell for a slot, on the area as it is now. A broad cell that found a bug reruns as a broad one."""
        was_broad = slot in self.fruitful and is_broad(self.fruitful[slot].cell)
        lenses: list[str] = []
        if slot.kind == "shared":
            lenses = [lens for lens, _ in self.slots[slot]]
        elif slot.kind == "change" or broad or was_broad:
            lenses = sorted({lens for lens, _ in self.looks} - self.refused)
        if slot.kind == "lens" and lenses == [slot.lens]:
            lenses = []
        return Cell(
            kind=slot.kind,
            lens=slot.lens,
            round=slot.round,
            lenses=tuple(lenses),
            area=self.area.id,
            digest=self.area.digest,
        )

    def begin(self, cell: Cell) -> None:
        version = self.versions[cell.digest]
        if self.since is None:
            self.since = version.blobs
        if cell.kind == "lens":
            self.alone.add((cell.lens, cell.round))
        if self.first_version is None and cell.kind != "change":
            self.first_version = version

    def answer(self, swept: CellSwept) -> None:
        self.awaiting[Slot.of(swept.cell)] = swept
        self.answered.append(swept)
        self.needs_broad_cell = False

    def give_way(self, cell: Cell) -> None:
        """Handles a cell that the service refused. If it had several lenses, each is tried alone, to find the cause."""
        self.fruitful.pop(Slot.of(cell), None)
        if is_broad(cell):
            self.needs_broad_cell = False
        elif cell.kind == "lens":
            self.refused.add(cell.lens)
        elif cell.kind == "shared":
            self.alone.update(look for look in self.looks if look[0] in cell.lenses)
        else:
            self.dry, self.remembered, self.first_version, self.since = {}, set(), None, None

    def settle(self, findings: Mapping[str, Finding]) -> list[Finding]:
        """Decides each swept cell whose findings have all been ruled on. Returns their bugs, less the LOW ones."""
        self._weigh(findings)
        found = []
        for slot, swept in list(self.awaiting.items()):
            reported = [findings[name] for name in swept.findings]
            if any(finding.undecided for finding in reported):
                continue
            del self.awaiting[slot]
            self.fruitful.pop(slot, None)
            bugs = [finding for finding in reported if _is_new_bug(finding) and finding.severity != "LOW"]
            if bugs:
                self._note_bugs(swept, bugs)
            else:
                self._note_dry(swept.cell)
            found += bugs
        return found

    def _weigh(self, findings: Mapping[str, Finding]) -> None:
        """Updates `worth`. An undecided finding counts at its hunter's grade, so that the next hunter need not wait."""
        reported = (findings[name] for swept in self.answered for name in swept.findings)
        total = sum(_WORTH[finding.severity] for finding in reported if finding.undecided or _is_new_bug(finding))
        self.worth = total / len(self.answered)

    def _note_bugs(self, swept: CellSwept, bugs: list[Finding]) -> None:
        cell, lenses = swept.cell, {bug.report.lens for bug in bugs}
        self.fruitful[Slot.of(cell)] = swept
        if cell.kind != "change":
            self.productive.update(lenses.intersection(cell.lenses or [cell.lens]))
        if cell.kind == "shared":
            self.promoted.update(lenses.intersection(cell.lenses))
        for slot in [slot for slot in self.fruitful if slot.kind == "shared"]:
            if self.productive.issuperset(self.fruitful[slot].cell.lenses):  # no lens is left to share the cell
                del self.fruitful[slot]

    def _note_dry(self, cell: Cell) -> None:
        version = self.versions[cell.digest]
        self.failures.pop(Slot.of(cell), None)
        if cell.kind == "change":
            self.since, self.first_version, self.remembered = version.blobs, None, set()
            self.dry = dict.fromkeys(self.dry, Dry(version, self.model))
            self.changes_swept += 1
            return
        if cell.kind == "lens":
            self.alone.add((cell.lens, cell.round))
        for lens in [cell.lens] if cell.kind == "lens" else cell.lenses:
            if (lens, cell.round) in self.looks:
                self.dry[lens, cell.round] = Dry(self.first_version or version, self.model)


def is_broad(cell: Cell) -> bool:
    """Whether the cell goes by one lens's name, and its hunter uses all the others too."""
    return cell.kind == "lens" and bool(cell.lenses)


def _is_new_bug(finding: Finding) -> bool:
    """Whether it is real, and no other run's branch has fixed it already."""
    return finding.real and not finding.linked
