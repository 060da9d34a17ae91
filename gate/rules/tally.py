"""One area's part in a sweep: which cells it needs, and how far each has come.

The unit of coverage is a *look*: one lens in one round. A cell is what one hunter is asked, and covers looks:

    lens cell     one look, of a lens that fits the area or that nobody has ranked
    shared cell   a round's looks of all the lenses that the area's ranking left out
    change cell   the diff since the area was swept, through every lens; dry looks then hold for the new version

A cell is swept, and awaits the rulings on its findings. If none is a real bug, it is dry. Otherwise it runs again
once those bugs are settled, and so on until it is dry.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gate.events import CellSwept
from gate.records import Area, Cell, CellKind, LensRound
from gate.rules.findings import Finding

CELL_ATTEMPTS = 3


class Task(NamedTuple):
    """A cell of an area, whichever version of the area it is run on."""

    kind: CellKind
    lens: str
    round: int

    @classmethod
    def of(cls, cell: Cell) -> "Task":
        return cls(cell.kind, cell.lens, cell.round)


CHANGE = Task("change", "change", 1)


class Dry(NamedTuple):
    """What a dry look holds for."""

    version: Area
    model: str


@dataclass
class Tally:
    area: Area  # as the latest plan found it
    looks: frozenset[LensRound]  # those that count for this run
    quota: int  # how many lens cells and shared cells must be dry

    versions: dict[str, Area] = field(default_factory=dict)  # each content that the area has had, by digest
    pinned: tuple[Area, str] | None = None  # the version and commit that its cells share, so that it is paid for once
    since: dict[str, str] | None = None  # its files as they were when it was swept; None until then

    ranking: tuple[str, ...] = ()
    promoted: set[str] = field(default_factory=set)  # lenses that the ranking left out, and that found a bug
    alone: set[LensRound] = field(default_factory=set)  # looks that had a cell of their own, whatever the ranking says
    refused: set[str] = field(default_factory=set)  # lenses that the service would not run here

    model: str = ""  # that of its latest hunter
    dry: dict[LensRound, Dry] = field(default_factory=dict)
    remembered: set[LensRound] = field(
        default_factory=set
    )  # dry on an earlier night, and not swept or carried over since
    awaiting: dict[Task, CellSwept] = field(default_factory=dict)  # its findings are undecided
    fruitful: dict[Task, CellSwept] = field(default_factory=dict)  # it found a bug, and has not come back dry yet
    failures: Counter[Task] = field(default_factory=Counter)
    changes_swept: int = 0

    # Worked out by `recount`, because the gate asks for them after every event.
    tasks: dict[Task, list[LensRound]] = field(default_factory=dict)
    dry_tasks: set[Task] = field(default_factory=set)
    bar: int = 0  # the quota, as far as there are cells to meet it
    needs_change_cell: bool = False

    def recount(self) -> None:
        self.tasks = {}
        for look in sorted(self.looks):
            if look in self.dry or look[0] not in self.refused:
                self.tasks.setdefault(self.task_of(look), []).append(look)
        self.dry_tasks = {task for task, looks in self.tasks.items() if all(look in self.dry for look in looks)}
        # An area that no lens may look at must not count as swept.
        self.bar = min(self.quota + len(self.promoted), max(len(self.tasks), 1)) if self.looks else 0
        self.needs_change_cell = bool(self.looks and self.changed_files(self.area))

    def task_of(self, look: LensRound) -> Task:
        lens, number = look
        if not self.ranking or lens in self.ranking or lens in self.promoted or look in self.alone:
            return Task("lens", lens, number)
        return Task("shared", "other", number)

    def changed_files(self, version: Area) -> list[str]:
        if self.since is None:
            return []
        return [path for path, blob in version.blobs.items() if self.since.get(path) != blob]

    @property
    def progress(self) -> tuple[int, int]:
        """Dry cells, and the cells that the area needs."""
        changes_due = 1 if self.needs_change_cell else 0
        return min(len(self.dry_tasks), self.bar) + self.changes_swept, self.bar + self.changes_swept + changes_due

    @property
    def met(self) -> bool:
        return len(self.dry_tasks) >= self.bar and not self.needs_change_cell

    @property
    def uncovered(self) -> set[Task]:
        """The cells that hunters failed at too often, or that the service refused with no lens left to try."""
        if self.bar and not self.tasks:
            return {Task("lens", lens, 1) for lens in self.refused}
        return {task for task, count in self.failures.items() if count >= CELL_ATTEMPTS}

    def open_tasks(self, in_flight: Collection[Task], unsettled: Collection[str], fix_waiting: bool) -> list[Task]:
        """The cells that a hunter could take now. The change cell comes after all others, so that one is enough."""
        held_back = {task for task, swept in self.fruitful.items() if any(name in unsettled for name in swept.findings)}
        under_way = {*in_flight, *self.awaiting, *held_back}
        taken = under_way | self.dry_tasks | self.uncovered
        if len(taken & self.tasks.keys()) < self.bar:
            return [task for task in self.tasks if task not in taken]
        if self.needs_change_cell and not under_way and not fix_waiting and CHANGE not in taken:
            return [CHANGE]
        return []

    def cell(self, task: Task) -> Cell:
        """A cell's first run gets the pinned version. A rerun and a change cell must see the fixes."""
        is_first_run = task != CHANGE and task not in self.fruitful
        version = self.pinned[0] if self.pinned and is_first_run else self.area
        lenses: list[str] = []
        if task.kind == "shared":
            lenses = [lens for lens, _ in self.tasks[task]]
        elif task.kind == "change":
            lenses = sorted({lens for lens, _ in self.looks} - self.refused)
        return Cell(
            kind=task.kind,
            lens=task.lens,
            round=task.round,
            lenses=tuple(lenses),
            area=version.id,
            digest=version.digest,
        )

    def begin(self, cell: Cell, commit: str) -> None:
        version = self.versions[cell.digest]
        if self.since is None:
            self.since = version.blobs
        if cell.kind == "lens":
            self.alone.add((cell.lens, cell.round))
        if self.pinned is None and cell.kind != "change":
            self.pinned = version, commit

    def give_way(self, cell: Cell) -> None:
        """After a refusal. Where a cell held several lenses, each is tried alone, to find the one at fault."""
        self.fruitful.pop(Task.of(cell), None)
        if cell.kind == "lens":
            self.refused.add(cell.lens)
        elif cell.kind == "shared":
            self.alone.update(look for look in self.looks if look[0] in cell.lenses)
        else:
            self.dry, self.remembered, self.pinned, self.since = {}, set(), None, None

    def settle(self, findings: Mapping[str, Finding]) -> list[Finding]:
        """Decides each swept cell whose findings have all been ruled on. Returns the bugs that those cells found."""
        found = []
        for task, swept in list(self.awaiting.items()):
            reported = [findings[name] for name in swept.findings]
            if any(finding.undecided for finding in reported):
                continue
            del self.awaiting[task]
            self.fruitful.pop(task, None)
            bugs = [finding for finding in reported if finding.real and not finding.linked]
            if bugs:
                self._note_bugs(swept, bugs)
            else:
                self._note_dry(swept.cell)
            found += bugs
        return found

    def _note_bugs(self, swept: CellSwept, bugs: list[Finding]) -> None:
        cell = swept.cell
        self.fruitful[Task.of(cell)] = swept
        if cell.kind == "shared":
            self.promoted.update(bug.claim.lens for bug in bugs if bug.claim.lens in cell.lenses)
            if self.promoted.issuperset(cell.lenses):  # no lens is left to share the cell
                del self.fruitful[Task.of(cell)]

    def _note_dry(self, cell: Cell) -> None:
        version = self.versions[cell.digest]
        self.failures.pop(Task.of(cell), None)
        if cell.kind == "change":
            self.since, self.pinned, self.remembered = version.blobs, None, set()
            self.dry = dict.fromkeys(self.dry, Dry(version, self.model))
            self.changes_swept += 1
            return
        if cell.kind == "lens":
            self.alone.add((cell.lens, cell.round))
        for lens in cell.lenses or [cell.lens]:
            if (lens, cell.round) in self.looks:
                self.dry[lens, cell.round] = Dry(version, self.model)
