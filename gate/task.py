"""The gate's task: the only code that ends a run, and so the only code that marks one `done` or sealed."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import anyio

from gate.events import Ended, Event, LastCall, Ticked, ToolJudged, WorkEnded, WorkStarted, WoundDown
from gate.records import Cell, WorkKind
from gate.rules.agenda import Want
from gate.rules.budget import LAST_CALL, WIND_DOWN
from gate.rules.decide import Decision, decide, is_sealed
from gate.rules.state import State
from gate.store.journal import Journal

POLL = 0.25  # how soon the clock, a person's requests and a wake from sleep are noticed
TICK = 5  # seconds between records of the time used; a run that is killed forgets no more than this

T = TypeVar("T")


class Gate:
    """Decides after every event, and lets workers wait for their turn."""

    def __init__(self, journal: Journal, wants: Sequence[Want]) -> None:
        self.journal = journal
        self._wants = wants
        self._changed = anyio.Event()
        self._ending = False
        journal.driving = True
        journal.listeners.append(self._wake)

    @property
    def state(self) -> State:
        return self.journal.state

    async def watch(self) -> Decision:
        """Returns when the run must end. `done` is written here; any other ending waits for `end`."""
        while True:
            self.journal.catch_up()
            now = time.time()
            self._keep_time(now)
            decision = decide(self.state, now, self._wants)
            if decision.outcome == "done" and not self.journal.append_if_unchanged(self._ended(decision)):
                continue  # a person added an event, such as a task, after the decision was made
            if decision.outcome:
                self._ending = True
                return decision
            with anyio.move_on_after(POLL):
                await self._changed.wait()

    def end(self, decision: Decision) -> None:
        """Records needs-human or halted, once the workers have stopped and their work is saved."""
        ending = self.state.ending
        if decision.outcome != "done" and (ending is None or decision.reason == "delivery-failed"):
            self.journal.append(self._ended(decision))

    async def until(self, wanted: Callable[[State], T | None]) -> T:
        """Waits until `wanted` finds work, and returns that. None is handed out once the run is due to end."""
        while True:
            now = time.time()
            self._keep_time(now)
            work = None if self._ending else wanted(self.state)
            if work and decide(self.state, now, self._wants).outcome is None:
                return work
            await self._changed.wait()

    @contextmanager
    def working(self, step: WorkKind, commit: str, about: str = "", cell: Cell | None = None) -> Iterator[WorkStarted]:
        """Marks work as in flight. Record its result inside, or the gate could decide without it."""
        work = self.journal.append(WorkStarted.of(step, commit, about, cell))
        try:
            yield work
        finally:
            self.journal.append(WorkEnded(work=work.seq))

    def _keep_time(self, now: float) -> None:
        """Records the time used, and the points at which a budget is nearly spent."""
        budget = self.state.budget
        if self.state.ending:
            return
        if not self.state.shift.winding_down and (cap := budget.reached(self.state.plan.limits, now, WIND_DOWN)):
            self.journal.append(WoundDown(reason=cap))
        if not self.state.shift.last_call and budget.reached(self.state.plan.limits, now, LAST_CALL):
            self.journal.append(LastCall())
        if budget.mark is not None and abs(now - budget.mark) >= TICK:
            self.journal.append(Ticked(seconds=budget.elapsed(now)))

    def _ended(self, decision: Decision) -> Ended:
        assert decision.outcome is not None
        return Ended(
            outcome=decision.outcome,
            reason=decision.reason,
            detail=decision.detail,
            commit=self.state.head,
            sealed=is_sealed(self.state),
            seconds=self.state.budget.elapsed(time.time()),
        )

    def _wake(self, event: Event) -> None:
        if not isinstance(event, ToolJudged):
            self._changed.set()
            self._changed = anyio.Event()
