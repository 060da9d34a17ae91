"""An agent's shell commands, counted while they run so that the gate can wait for quiet."""

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.plan import Plan

_GRACE = 60  # seconds for the binary to start a command, and to report that it has ended


def longest_command(plan: Plan) -> float:
    """In seconds. An agent must be able to run the slowest check."""
    return max([600, *(check.timeout for check in plan.runnable)])


class Commands:
    """Each command goes by the id of its tool call."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._quiet = checkout, checkout.shared.quiet
        self._running: set[str] = set()
        self._closed = False

    async def begin(self, call: str) -> None:
        """Waits while the gate runs something alone."""
        await self._quiet.begin(self, call)
        self._running.add(call)
        if self._closed:  # the agent was ended during the wait
            self.forget()

    def start_clock(self, call: str) -> None:
        """The command is about to start. The gate waits for it no longer than the binary would."""
        self._quiet.expire(self, call, longest_command(self._checkout.shared.plan) + _GRACE)

    async def end(self, call: str) -> None:
        """Ends what the command left in the background, as not every sandbox does. A server would keep its port."""
        if self._running == {call}:
            await run_sync(self._checkout.release)
        self.forget(call)

    def forget(self, call: str | None = None) -> None:
        """For one command, or all, that will not run or has been killed."""
        self._running -= {call} if call else set(self._running)
        self._quiet.end(self, call)

    def close(self) -> None:
        self._closed = True
        self.forget()
