"""Writes to a terminal or pipe that may stall or close, without holding up the run or changing its exit code."""

import contextlib
import errno
import os
import queue
import threading
from collections.abc import Callable, Iterator
from typing import TextIO


@contextlib.contextmanager
def unless_closed(stream: TextIO) -> Iterator[None]:
    """Ignores the error of a stream whose reader has gone, and discards all later output to that stream."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EIO, errno.EPIPE):
            raise
        # Otherwise every later write would fail too, and so would the flush at exit.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


@contextlib.contextmanager
def in_background(write: Callable[[str], object]) -> Iterator[Callable[[str], None]]:
    """Yields a `write` that never blocks. Leaving the scope waits for what is queued."""
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def drain() -> None:
        while (line := lines.get()) is not None:
            with contextlib.suppress(OSError):
                write(line)

    writer = threading.Thread(target=drain, name="progress", daemon=True)
    writer.start()
    try:
        yield lines.put
    finally:
        lines.put(None)
        writer.join()
