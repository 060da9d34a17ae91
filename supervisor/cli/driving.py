"""Drives a run from the command line, in this process: its signals, its progress, and its ending."""

import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager

import anyio
import click

from gate.store.home import Store
from supervisor.cli.common import here, show
from supervisor.cli.watch import watching
from supervisor.engine.driver import Observer, drive, plain_errors
from supervisor.planning.launch import Order
from supervisor.views.streams import unless_closed
from supervisor.views.summary import Summary


def drive_to_the_end(
    order: Order, as_json: bool, watch: Callable[[bool], AbstractContextManager[Observer]] = watching
) -> int:
    """Drives the run, prints its ending, and returns the exit code. With `as_json`, stdout holds only the summary."""
    with watch(as_json) as observe:
        summary = anyio.run(until_signalled, order, observe)
    show(summary, Store(here()).folder(summary.name), err=as_json, one_screen=True)
    if as_json:
        with unless_closed(sys.stdout):
            click.echo(summary.model_dump_json(ensure_ascii=True))
    return summary.exit_code or 0


async def until_signalled(order: Order, observe: Observer) -> Summary:
    """Drives the run. Ctrl-C, SIGTERM or a hang-up halts it with its work kept."""
    stop = anyio.Event()
    names = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup a hang-up is ignored, and must stay so
        names.append(signal.SIGHUP)
    with plain_errors(), anyio.open_signal_receiver(*names) as signals:

        async def listen() -> None:
            async for _ in signals:
                stop.set()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(listen)
            summary = await drive(order, observe, stop)
            tasks.cancel_scope.cancel()
    return summary
