"""Ends a turn in which the model has gone silent."""

import contextlib
import math
from collections.abc import Iterator

import anyio


class Watchdog:
    """Cancels a turn after `stall` seconds of silence. Time in a tool or in one of our hooks does not count."""

    def __init__(self, stall: float, longest_command: float) -> None:
        self._stall, self._longest_command = stall, longest_command
        self._scope = anyio.CancelScope()
        self._waits = 0
        self.tools_running = False
        self.cause: Exception | None = None  # why the turn was ended, if not for silence

    def watch_turn(self) -> anyio.CancelScope:
        self._scope, self.tools_running = anyio.CancelScope(), False
        self.feed()
        return self._scope

    def feed(self, extra_seconds: float = 0) -> None:
        """Starts the wait anew, after a sign of life."""
        allowed = self._stall + extra_seconds
        if self.tools_running:
            allowed += self._longest_command
        self._scope.deadline = math.inf if self._waits else anyio.current_time() + allowed

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """Stops the clock, for the time that the binary waits for one of our hooks."""
        self._waits += 1
        self.feed()
        try:
            yield
        finally:
            self._waits -= 1
            self.feed()

    def end_turn(self, cause: Exception) -> None:
        self.cause = cause
        self._scope.cancel()
