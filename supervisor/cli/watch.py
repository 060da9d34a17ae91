"""Shows a run as it goes: the dashboard on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from gate.events import Event
from gate.rules.state import State
from gate.store.home import RunFolder
from gate.store.journal import Journal
from supervisor.cli.common import say
from supervisor.views import progress
from supervisor.views.streams import in_background

_POLL = 0.25


@contextmanager
def watching(err: bool) -> Iterator[Callable[[Event, State], None]]:
    """Yields the observer to give each event to."""
    stream = sys.stderr if err else sys.stdout
    if stream.isatty():
        from supervisor.views.dashboard import dashboard

        with dashboard(stream) as observe:
            yield observe
    else:
        with in_background(partial(say, err=err)) as write:
            yield plain_lines(write)


def plain_lines(write: Callable[[str], None]) -> Callable[[Event, State], None]:
    def observe(event: Event, state: State) -> None:
        if text := progress.line(event, state):
            write(f"{time.strftime('%H:%M:%S', time.localtime(event.time))} {text}")

    return observe


def follow(folder: RunFolder, err: bool) -> None:
    """Watches a run that another process drives, until that ends. It only reads, so Ctrl-C leaves the run going."""
    with Journal(folder.journal) as journal, watching(err) as observe:
        observe(Event(), journal.state)  # an event with no news, to draw the first frame
        journal.listeners.append(lambda event: observe(event, journal.state))
        while folder.is_live():
            journal.catch_up()
            time.sleep(_POLL)
        journal.catch_up()
