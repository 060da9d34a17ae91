"""`run` and `sweep`."""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import click

from gate.events import Event
from gate.rules.state import State
from gate.store.home import Store
from supervisor.cli.common import here, journal_of, require_person, say, show
from supervisor.cli.flags import given, settings_flags
from supervisor.engine.driver import Observer, drive, plain_errors
from supervisor.planning import estimate
from supervisor.planning.launch import Order, replanned
from supervisor.views import progress
from supervisor.views.streams import in_background, unless_closed
from supervisor.views.summary import Summary


def _run_flags(command: Callable[..., int]) -> click.Command:
    for option in (
        click.option("--yes", is_flag=True, help="With no check anywhere, take the proposed ones without asking."),
        click.option("--dry-run", is_flag=True, help="Print models, limits, cells and an estimate; start nothing."),
        click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON, and progress to stderr."),
        click.option("--rebase", is_flag=True, help="With --resume: move onto the base's new tip."),
        click.option("--resume", is_flag=True, help="Continue the run; the latest if unnamed."),
        settings_flags,
        click.option("--goal", metavar="TEXT", help="What should be true afterwards."),
        click.argument("name", required=False),
    ):
        command = option(command)
    return click.command()(command)


@_run_flags
def run(**flags: Any) -> int:
    """The work lands on the branch supervisor/NAME. Your checkout is never touched."""
    return _start(False, **flags)


@_run_flags
def sweep(**flags: Any) -> int:
    """Sweeps exhaustively for 8 hours unless told otherwise. A --goal here steers the hunters."""
    return _start(True, **flags)


def _start(
    sweeps: bool, name: str | None, resume: bool, rebase: bool, as_json: bool, dry_run: bool, yes: bool, **flags: Any
) -> int:
    order, repo = Order(Path.cwd(), name, given(flags), resume, rebase, sweeps), here()
    if dry_run:
        return _dry_run(order, as_json)
    require_person()
    if order.creates(repo):
        if sweeps and not order.settings(repo).checks:
            from supervisor.cli.new import with_proposed_checks

            order = with_proposed_checks(order, repo, yes)
        if (plan := order.plan(repo)).sweeps:
            say("\n".join(estimate.describe(repo, plan)), as_json)
    with watching(as_json) as observe:
        summary = anyio.run(_until_signalled, order, observe)
    show(summary, Store(repo).folder(summary.name), err=as_json)
    if as_json:
        with unless_closed(sys.stdout):
            click.echo(summary.model_dump_json(ensure_ascii=True))
    return summary.exit_code or 0


def _dry_run(order: Order, as_json: bool) -> int:
    repo = here()
    if order.creates(repo):
        plan = order.plan(repo)
    else:
        with journal_of(order.name) as (_, _, journal):
            plan, _ = replanned(order, repo, journal.state)
    lines = estimate.describe(repo, plan)
    if as_json:
        click.echo(
            json.dumps(plan.model_dump(include={"name", "roles", "limits", "lenses"}) | {"detail": "\n".join(lines)})
        )
    else:
        say("\n".join(lines))
    return 0


async def _until_signalled(order: Order, observe: Observer) -> Summary:
    stop = anyio.Event()
    # Under nohup a hang-up is ignored, and must stay so.
    names = [signal.SIGINT, signal.SIGTERM] + [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
    with plain_errors(), anyio.open_signal_receiver(*names) as signals:

        async def listen() -> None:
            async for _ in signals:
                stop.set()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(listen)
            summary = await drive(order, observe, stop)
            tasks.cancel_scope.cancel()
    return summary


@contextmanager
def watching(err: bool) -> Iterator[Observer]:
    """The dashboard on a terminal, and plain lines anywhere else."""
    stream = sys.stderr if err else sys.stdout
    if stream.isatty():
        from supervisor.views.dashboard import dashboard

        with dashboard(stream) as observe:
            yield observe
        return

    with in_background(partial(say, err=err)) as write:

        def print_line(event: Event, state: State) -> None:
            if text := progress.line(event, state):
                write(f"{time.strftime('%H:%M:%S', time.localtime(event.time))} {text}")

        yield print_line
