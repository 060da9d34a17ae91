"""Lets the gate run a command while no agent's command runs.

Where commands share ports or a database, a failure seen beside another command may be only a collision. Where each
has a private network and reaches no service, nobody waits, and no command is counted.

Everyone passes one first-come, first-served turnstile. A command passes it and moves on. The gate stays in it, waits
for the running commands to end, and then runs its own. So neither side starves: the gate waits only for commands that
had already started, and a command waits only for those who came before it.
"""

import math
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, nullcontext

import anyio


class Quiet:
    def __init__(self, commands_can_collide: bool = True) -> None:
        self._commands_can_collide = commands_can_collide
        self._turnstile = anyio.Lock()
        self._deadlines: dict[tuple[Hashable, str], float] = {}  # by owner and command
        self._changed: anyio.Event | None = None
        self.commands_begun = 0

    async def begin(self, owner: Hashable, command: str) -> None:
        """Waits for the gate's quiet run, if there is one, and then counts this command as running.

        An owner whose other command is running does not wait: the gate may be waiting for that one, which may in turn
        be waiting for this one to start.
        """
        if not self._commands_can_collide:
            return
        if any(running == owner for running, _ in self._deadlines):
            self._register(owner, command)
        else:
            async with self._turnstile:
                self._register(owner, command)

    def expire(self, owner: Hashable, command: str, seconds: float) -> None:
        """Sets when a command stops counting as running.

        The command cannot last longer than this, so nobody waits longer if its end is never reported.
        """
        if (owner, command) in self._deadlines:
            self._deadlines[owner, command] = anyio.current_time() + seconds
            self._wake()

    def end(self, owner: Hashable, command: str | None = None) -> None:
        """Ends one of the owner's commands, or all of them."""
        for running, name in list(self._deadlines):
            if running == owner and command in (None, name):
                del self._deadlines[running, name]
        self._wake()

    @property
    def commands_running(self) -> int:
        return len(self._deadlines)

    @asynccontextmanager
    async def hold(self) -> AsyncIterator[None]:
        """Within this scope no command is running, and none starts."""
        async with self._turnstile if self._commands_can_collide else nullcontext():
            while self._drop_expired():
                self._changed = anyio.Event()
                with anyio.CancelScope(deadline=min(self._deadlines.values())):
                    await self._changed.wait()
            yield

    def _register(self, owner: Hashable, command: str) -> None:
        self._deadlines[owner, command] = math.inf
        self.commands_begun += 1

    def _drop_expired(self) -> int:
        """Returns how many commands are still running."""
        now = anyio.current_time()
        self._deadlines = {key: deadline for key, deadline in self._deadlines.items() if deadline > now}
        return len(self._deadlines)

    def _wake(self) -> None:
        if self._changed:
            self._changed.set()
