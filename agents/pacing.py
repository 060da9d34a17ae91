"""When an agent may start or go on. One for the whole run."""

import contextlib
import os
import time
from collections.abc import AsyncIterator

import anyio

from gate.events import Paused
from gate.store.journal import Journal

_START_WAIT = 5


class Pacing:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._starts = anyio.Semaphore(os.cpu_count() or 1)

    @contextlib.asynccontextmanager
    async def starting(self) -> AsyncIterator[None]:
        """Lets one binary start for each core. Agents that start together would compete for the cores all night."""
        with anyio.move_on_after(_START_WAIT) as queue:  # one that hangs must not hold up the others
            await self._starts.acquire()
        try:
            yield
        finally:
            if not queue.cancelled_caught:
                self._starts.release()

    def is_paused(self, role: str) -> bool:
        """Whether the role's endpoint has reached a usage limit."""
        return self.journal.state.shift.paused_until(role) > time.time()

    async def wait_out(self, role: str, seconds: float, why: str) -> None:
        """Holds one agent after a fault. If a usage limit holds it already, it waits for that alone."""
        if not self.is_paused(role):
            self.journal.append(Paused(role=role, cause="outage", until=time.time() + seconds, why=why))
            await anyio.sleep(seconds)
        await self.clearance(role)

    async def clearance(self, role: str) -> None:
        """Waits while the role is paused, and for good once a cap is reached: the gate is then ending the run."""
        state = self.journal.state
        while self.is_paused(role) or state.budget.reached(state.plan.limits, time.time()):  # noqa: ASYNC110
            await anyio.sleep(0.25)  # by the wall clock, which runs on while the machine sleeps
