"""A run, embedded in a script."""

import inspect
import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from anyio.streams.memory import MemoryObjectReceiveStream

from gate.events import Created, Event
from gate.git import Repo
from gate.state import State
from supervisor import config, estimate
from supervisor.driver import drive, log, plain_errors
from supervisor.launch import Order
from supervisor.summary import Summary, summarize

OnEvent = Callable[[Event], object]


class Supervisor:
    """Takes the flags of `supervisor run` and the config keys as keywords.

    It prints nothing and installs no signal handler. Cancelling the task halts the run with its work kept.
    Bad input raises `SupervisorError`.
    """

    def __init__(
        self,
        repo: str | os.PathLike[str] = ".",
        *,
        name: str | None = None,
        resume: bool = False,
        rebase: bool = False,
        dry_run: bool = False,
        **options: Any,
    ) -> None:
        self._dry_run = dry_run
        self._order = Order(Path(repo).absolute(), name, config.layer(options, "Supervisor()"), resume, rebase)

    async def run(self, on_event: OnEvent | None = None) -> Summary:
        """`on_event` gets each journal event in order. It may be async; a plain function must not block."""
        if self._dry_run:
            return await anyio.to_thread.run_sync(self._describe)
        summaries: list[Summary] = []
        send, receive = anyio.create_memory_object_stream[Event](math.inf)
        awaited = inspect.iscoroutinefunction(on_event)
        tell = send.send_nowait if awaited else on_event

        async def work() -> None:
            with send:
                summaries.append(await drive(self._order, (lambda event, _: tell(event)) if tell else None))

        # In a task of its own: asyncio's `cancel()` would cut through the shields that save the work.
        with plain_errors(), receive:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(work)
                if on_event and awaited:
                    tasks.start_soon(_relay, receive, on_event)
        return summaries[0]

    def _describe(self) -> Summary:
        repo = Repo.find(self._order.cwd)
        plan = self._order.plan(repo)
        summary = summarize(State.new(Created(plan=plan)))
        return summary.model_copy(update={"detail": "\n".join(estimate.describe(repo, plan))})

    def run_sync(self, on_event: OnEvent | None = None) -> Summary:
        return anyio.run(partial(self.run, on_event))


async def _relay(events: MemoryObjectReceiveStream[Event], on_event: Callable[[Event], Any]) -> None:
    async for event in events:
        try:
            await on_event(event)
        except Exception:
            log.exception("The event callback failed")
