"""Tracks an agent's running shell commands, since the gate sometimes needs to run a check with no other beside it."""

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.plan import Plan

_GRACE = 60  # seconds for the binary to start a command, and to report that it has ended


def longest_command(plan: Plan) -> float:
    """The seconds that an agent's command may take, which is long enough for the slowest check."""
    return max([600, *(check.timeout for check in plan.runnable)])


class Commands:
    """One agent's running commands, each known by the id of its tool call."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._quiet = checkout, checkout.shared.quiet
        self._running: set[str] = set()
        self._closed = False

    async def begin(self, call: str) -> None:
        """Registers a command, first waiting for any check that the gate is running alone."""
        await self._quiet.begin(self, call)
        self._running.add(call)
        if self._closed:  # the agent was ended during the wait
            self.forget()

    def start_clock(self, call: str) -> None:
        """Sets when the gate stops waiting for this command, which is soon after the binary would time it out."""
        self._quiet.expire(self, call, longest_command(self._checkout.shared.plan) + _GRACE)

    async def end(self, call: str) -> None:
        """Marks the command as over, and kills what it left running, since a stray server would keep its port."""
        if self._running == {call}:
            await run_sync(self._checkout.release)
        self.forget(call)

    def forget(self, call: str | None = None) -> None:
        """Stops tracking one command, or all of them, so that the gate no longer waits for it."""
        self._running -= {call} if call else set(self._running)
        self._quiet.end(self, call)

    def close(self) -> None:
        self._closed = True
        self.forget()
