"""Holds agents back: while too many start at once, while their endpoint is paused, and at the run's caps."""

import contextlib
import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator

import anyio

from gate.events import Paused
from gate.store.journal import Journal

_START_WAIT = 5


class Pacing:
    """One serves all the agents of a run."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._starts = anyio.Semaphore(os.cpu_count() or 1)
        self._awaiting: dict[object, str] = {}  # the agents whose requests are in flight, with their roles
        self._dearest: dict[str, float] = defaultdict(float)  # by role, the most that a request has taken of the cap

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

    async def before_request(self, agent: object, role: str) -> None:
        """Waits for `clearance`, and until the cost cap has room beside the requests that are in flight.

        A request's cost is known only when it ends. Without this wait, each agent could pass the cap by one request.
        """
        self._awaiting.pop(agent, None)
        await self.clearance(role)
        while not self._has_room():
            await anyio.sleep(0.05)
            await self.clearance(role)
        self._awaiting[agent] = role

    def after_request(self, agent: object, usd: float = 0) -> None:
        """The agent's request has ended, in any way. `usd` is how much of the cost cap it took."""
        if role := self._awaiting.pop(agent, None):
            self._dearest[role] = max(self._dearest[role], usd)

    def _has_room(self) -> bool:
        budget, limits = self.journal.state.budget, self.journal.state.plan.limits
        expected = sum(self._dearest[role] for role in self._awaiting.values())
        return limits.max_budget_usd is None or budget.counted(limits) + expected < limits.max_budget_usd
