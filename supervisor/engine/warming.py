"""Lets one request put a system prompt into the API's cache before the others that share it are sent.

The API caches a prompt only once it begins to answer. Six hunters that start together would each pay the full price.
"""

import time
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import anyio

from agents.request import Request

_CACHED_FOR = 270  # seconds; the API keeps a prompt for five minutes after its last use
_LONGEST_WAIT = 60  # a request that hangs must not hold the others for long


class Warming:
    def __init__(self) -> None:
        self._last_used: dict[Hashable, float] = {}
        self._first_requests: dict[Hashable, anyio.Event] = {}

    @contextmanager
    def place_in_line(self, prompt: Hashable) -> Iterator[Callable[[Request], Awaitable[Request]]]:
        """Yields a function that waits until a request may go, and returns the request to send.

        `prompt` is equal for requests that share a system prompt. The place is taken before the request is prepared, so
        the most promising cell goes first, however slow its checkout. If it fails, the next takes its place.
        """
        mine = anyio.Event()

        def go_first_if_needed() -> None:
            if time.time() - self._last_used.get(prompt, 0) >= _CACHED_FOR:
                self._first_requests.setdefault(prompt, mine)

        def release() -> None:
            if self._first_requests.get(prompt) is mine:
                del self._first_requests[prompt]
            mine.set()

        def answer_begun() -> None:
            self._last_used[prompt] = time.time()
            release()

        async def turn(request: Request) -> Request:
            with anyio.move_on_after(_LONGEST_WAIT):
                while (first := self._first_requests.get(prompt, mine)) is not mine:
                    await first.wait()
            go_first_if_needed()
            return replace(request, on_answer_begun=answer_begun)

        go_first_if_needed()
        try:
            yield turn
        finally:
            release()
