"""Lets one request put a system prompt into the API's cache before the others that share it are sent.

The API caches a prompt only once it begins to answer. Six hunters that start together would each pay the full price.
"""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

import anyio

from agents.request import Request
from gate.records import digest

_CACHED_FOR = 270  # seconds; the API keeps a prompt for five minutes after its last use
_LONGEST_WAIT = 60  # a request that hangs must not hold the others for long


class Warming:
    def __init__(self) -> None:
        self._last_used: dict[str, float] = {}
        self._first_requests: dict[str, anyio.Event] = {}

    @asynccontextmanager
    async def turn(self, request: Request) -> AsyncIterator[Request]:
        """Waits until the request may go, and gives it. If the first one fails, the next takes its place."""
        key = digest(request.system)
        with anyio.move_on_after(_LONGEST_WAIT):
            while key in self._first_requests:
                await self._first_requests[key].wait()
        is_first = not self._is_cached(key) and key not in self._first_requests
        mine = anyio.Event()
        if is_first:
            self._first_requests[key] = mine

        def release() -> None:
            if self._first_requests.get(key) is mine:
                del self._first_requests[key]
            mine.set()

        def answer_begun() -> None:
            self._last_used[key] = time.time()
            release()

        try:
            yield replace(request, on_answer_begun=answer_begun)
        finally:
            release()

    def _is_cached(self, key: str) -> bool:
        return time.time() - self._last_used.get(key, 0) < _CACHED_FOR
