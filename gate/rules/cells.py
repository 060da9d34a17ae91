"""A sweep's coverage: every area's tally, and the cell that the next hunter should take.

Breadth comes before depth. Each area gets one cell before any gets a second, and then hunters go to the area whose
cells have found the most.
"""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gate.events import AreasPlanned, CellSwept, WorkStarted
from gate.plan import Plan
from gate.records import Area, Cell, Earlier, LensRound, digest
from gate.rules.findings import Finding
from gate.rules.tally import Dry, Slot, Tally, is_broad

_HOPELESS_CELLS = 3


def looks(plan: Plan, area: Area) -> frozenset[LensRound]:
    """The looks at an area that count for this run."""
    rounds = (1, 2) if plan.sweep == "exhaustive" else (1,)
    every = [(lens, number) for number in rounds for lens in plan.lenses]
    if plan.shard is None:
        return frozenset(every)
    index, count = plan.shard
    is_whole = plan.shards_by_area or plan.sweep != "exhaustive"  # so that only one shard pays to read the area
    keys = {look: digest(area.id) if is_whole else digest(area.id, *look) for look in every}
    return frozenset(look for look, key in keys.items() if int(key, 16) % count == index - 1)


def hunter_model(plan: Plan) -> str:
    return plan.roles["hunter"].model if "hunter" in plan.roles else ""


def new_tally(plan: Plan, area: Area, remembered: Iterable[LensRound], earlier: Earlier) -> Tally:
    wanted = looks(plan, area)
    tally = Tally(area, wanted, _quota(plan, wanted), versions={area.digest: area}, model=hunter_model(plan))
    tally.remembered = set(remembered) & wanted
    tally.dry = dict.fromkeys(tally.remembered, Dry(area, tally.model))
    tally.alone = tally.remembered - set(earlier.shared)
    tally.ranking, tally.refused, tally.since = earlier.ranking, set(earlier.refused), earlier.since
    if tally.remembered and tally.since is None:
        tally.since = area.blobs
    tally.needs_broad_cell = tally.since is None
    tally.recount()
    return tally


def _quota(plan: Plan, wanted: frozenset[LensRound]) -> int:
    """How many of an area's cells must come back dry."""
    if plan.sweep == "exhaustive":
        return len(wanted)
    if plan.review:  # its change cell uses every lens, so only named lenses get cells of their own at first
        return 0 if plan.lenses_by_fit else len(wanted)
    return plan.dry_sweeps


@dataclass
class Coverage:
    commit: str | None = None
    tallies: dict[str, Tally] = field(default_factory=dict)  # most-changed area first
    unswept: dict[str, str] = field(default_factory=dict)  # source files that no hunter can be given, and why
    last_failure: str = ""  # why a hunter last gave no usable answer
    last_used: dict[str, int] = field(default_factory=dict)  # by lens
    bugs_by_lens: Counter[str] = field(default_factory=Counter)
    bugs_by_folder: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)  # by lens

    def planned(self, plan: Plan, event: AreasPlanned) -> None:
        self.commit, self.unswept = event.commit, event.unswept
        for area_id in event.removed:
            del self.tallies[area_id]
        for area in event.changed:
            if area.id in event.kept:
                self._keep(area, is_untouched=area.id in event.untouched)
            else:
                self._start_afresh(plan, area, event)

    def _keep(self, area: Area, is_untouched: bool) -> None:
        tally = self.tallies[area.id]
        tally.area = tally.versions[area.digest] = area
        if is_untouched and tally.since is not None:
            tally.since = tally.since | area.files
        tally.recount()

    def _start_afresh(self, plan: Plan, area: Area, event: AreasPlanned) -> None:
        earlier = event.earlier.get(area.id, Earlier())
        if before := self.tallies.get(area.id):
            lasting = {"ranking": before.ranking or earlier.ranking, "refused": (*before.refused, *earlier.refused)}
            earlier = earlier.model_copy(update=lasting)
        tally = self.tallies[area.id] = new_tally(plan, area, event.remembered.get(area.digest, ()), earlier)
        if before:
            tally.answered, tally.worth, tally.productive = before.answered, before.worth, before.productive
            tally.recount()

    def resumed(self, plan: Plan) -> None:
        """Gives failed cells new attempts. A refused lens gets one if no look there is dry, or the model is new."""
        for tally in self.tallies.values():
            tally.failures.clear()
            if not tally.dry or tally.model != hunter_model(plan):
                tally.refused.clear()
            tally.recount()

    def tally_of(self, cell: Cell) -> Tally | None:
        """None if the area has gone, or has started afresh, since the cell was taken."""
        tally = self.tallies.get(cell.area)
        return tally if tally and cell.digest in tally.versions else None

    def begun(self, work: WorkStarted, cell: Cell) -> None:
        self.last_used[cell.lens] = work.seq
        if tally := self.tally_of(cell):
            tally.begin(cell)
            tally.recount()

    def swept(self, plan: Plan, event: CellSwept) -> None:
        cell, tally = event.cell, self.tally_of(event.cell)
        if tally is None:
            return
        tally.model = hunter_model(plan)
        if event.refused:
            self.refusals[cell.lens] += not is_broad(cell)  # any of a broad cell's lenses may be the cause
            tally.give_way(cell)
            tally.quota = max(tally.quota, plan.dry_sweeps) if plan.review else tally.quota
        elif event.failure:
            tally.failures[Slot.of(cell)] += 1
            self.last_failure = event.failure
        else:
            tally.answer(event)
        if event.ranking and plan.lenses_by_fit and (is_broad(cell) or not tally.ranking):
            tally.ranking = event.ranking
            if plan.review:
                tally.quota = max(tally.quota, min(plan.dry_sweeps, len(event.ranking)))
        tally.recount()

    def settle(self, findings: Mapping[str, Finding]) -> None:
        for tally in self.tallies.values():
            if tally.awaiting:
                bugs = tally.settle(findings)
                self.bugs_by_lens.update(bug.report.lens for bug in bugs)
                self.bugs_by_folder.update(posixpath.dirname(bug.report.file) for bug in bugs)
                tally.recount()

    @property
    def uncovered(self) -> list[Cell]:
        return [tally.cell(slot) for tally in self.tallies.values() for slot in sorted(tally.uncovered)]

    @property
    def hunter_cannot_answer(self) -> bool:
        """Whether hunters have failed several cells and finished none, so that more would only waste the night."""
        return not any(tally.answered for tally in self.tallies.values()) and len(self.uncovered) >= _HOPELESS_CELLS

    @property
    def progress(self) -> tuple[int, int]:
        """How many cells are dry, and how many the sweep needs."""
        each = [tally.progress for tally in self.tallies.values()]
        return sum(dry for dry, _ in each), sum(needed for _, needed in each)

    def next_cell(self, plan: Plan, in_flight: Iterable[Cell], unsettled: Mapping[str, Finding]) -> Cell | None:
        """The best cell of the best area. `unsettled` holds the findings that await a ruling or a fix."""
        if self.hunter_cannot_answer:
            return None
        taken: dict[str, set[Slot]] = {}
        for cell in in_flight:
            if self.tally_of(cell):
                taken.setdefault(cell.area, set()).add(Slot.of(cell))
        files_to_fix = {finding.report.file for finding in unsettled.values()}
        unfinished = [tally for tally in self.tallies.values() if not tally.met]
        for tally in sorted(unfinished, key=lambda tally: self._area_order(tally, len(taken.get(tally.area.id, ())))):
            in_hand = taken.get(tally.area.id, set())
            fix_waiting = not files_to_fix.isdisjoint(tally.area.blobs)
            if slots := tally.open_slots(in_hand, unsettled, fix_waiting):
                return tally.cell(self._best_slot(plan, tally, slots), broad=tally.needs_broad_cell and not in_hand)
        return None

    def _area_order(self, tally: Tally, hunters: int) -> tuple[float, ...]:
        """A sort key for the area to hunt in next.

        Equal areas keep their order, so hunters stay with one area while its source is in the API's cache.
        """
        bugs_nearby = self.bugs_by_folder[posixpath.dirname(next(iter(tally.area.files)))]
        if hunters and not tally.answered:  # its first answer will tell what the area deserves
            return 2, tally.area.peripheral, hunters
        is_unseen = not tally.answered and (not tally.dry or tally.needs_change_cell)
        return 0 if is_unseen else 1, tally.area.peripheral, -tally.worth, -bugs_nearby

    def _best_slot(self, plan: Plan, tally: Tally, slots: list[Slot]) -> Slot:
        def is_taken_up(slot: Slot) -> bool:
            return slot in tally.fruitful or slot in tally.failures

        def fit(slot: Slot) -> int:
            if not plan.lenses_by_fit:  # the person named them all, so they take turns
                return self.last_used.get(slot.lens, 0)
            return tally.ranking.index(slot.lens) if slot.lens in tally.ranking else len(tally.ranking)

        def order(slot: Slot) -> tuple[int, ...]:
            usual_place = plan.lenses.index(slot.lens) if slot.kind == "lens" else 0
            return (
                not is_taken_up(slot),
                slot.round,
                slot.kind == "shared",
                self.refusals[slot.lens],
                slot.lens not in tally.productive,
                fit(slot),
                -self.bugs_by_lens[slot.lens],
                usual_place,
            )

        return min(slots, key=order)
