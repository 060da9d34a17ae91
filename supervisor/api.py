"""`Supervisor`: starts or resumes a run from a Python script."""

import inspect
import math
import os
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from anyio.streams.memory import MemoryObjectReceiveStream

from gate.events import Created, Event
from gate.git.repo import Repo
from gate.rules.state import State
from supervisor.engine.driver import drive, log, plain_errors
from supervisor.planning import config, estimate, extending, task_lists, trust
from supervisor.planning.launch import Order
from supervisor.views.summary import Summary, summarize

OnEvent = Callable[[Event], object]


class Supervisor:
    """Takes the flags of `supervisor run` and the config keys as keywords.

    A script can also give `hooks`, functions among the `checks`, and in-process servers in `roles`.

    It prints nothing and installs no signal handler. Cancelling the task halts the run with its work kept.
    Bad input raises `SupervisorError`.
    """

    def __init__(
        self,
        repo: str | os.PathLike[str] = ".",
        *,
        name: str | None = None,
        tasks: task_lists.Source | None = None,
        resume: bool = False,
        rebase: bool = False,
        dry_run: bool = False,
        trust_config: bool = False,
        **options: Any,
    ) -> None:
        self._dry_run = dry_run
        settings, extensions = extending.separate(options)
        given = config.layer(settings, "Supervisor()")
        consent = trust.granted if trust_config else trust.refused
        listed = () if tasks is None else task_lists.read_tasks(tasks)
        self._order = Order(
            Path(repo).absolute(), name, given, resume, rebase, extensions=extensions, consent=consent, tasks=listed
        )

    async def run(self, on_event: OnEvent | None = None) -> Summary:
        """Drives the run to its end, and returns its summary.

        `on_event` gets each journal event in order. It may be async; a plain function must not block.
        """
        if self._dry_run:
            return await anyio.to_thread.run_sync(self._describe)
        summaries: list[Summary] = []
        send, receive = anyio.create_memory_object_stream[Awaitable[object]](math.inf)

        def tell(event: Event, _: State) -> None:
            if on_event and inspect.isawaitable(result := on_event(event)):
                send.send_nowait(result)

        async def work() -> None:
            with send:
                summaries.append(await drive(self._order, tell))

        # In a task of its own: asyncio's `cancel()` would cut through the shields that save the work.
        with plain_errors(), receive:
            try:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(work)
                    tasks.start_soon(_await_in_order, receive)
            finally:
                _drop(receive)
        return summaries[0]

    def _describe(self) -> Summary:
        repo = Repo.find(self._order.cwd)
        plan = self._order.plan(repo)
        summary = summarize(State.new(Created(plan=plan)))
        return summary.model_copy(update={"detail": "\n".join(estimate.describe(repo, plan))})

    def run_sync(self, on_event: OnEvent | None = None) -> Summary:
        return anyio.run(partial(self.run, on_event))


async def _await_in_order(results: MemoryObjectReceiveStream[Awaitable[object]]) -> None:
    async for result in results:
        try:
            await result
        except Exception:
            log.exception("The event callback failed")


def _drop(results: MemoryObjectReceiveStream[Awaitable[object]]) -> None:
    """Closes the callbacks that a cancellation left unawaited. Python would print a warning for each."""
    for _ in range(results.statistics().current_buffer_used):
        if inspect.iscoroutine(result := results.receive_nowait()):
            result.close()
