"""Output that may stall or go away in the night. Neither may hold up a run, or change its exit code."""

import contextlib
import errno
import os
import queue
import threading
from collections.abc import Callable, Iterator
from typing import TextIO


@contextlib.contextmanager
def unless_closed(stream: TextIO) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EIO, errno.EPIPE):
            raise
        # Else every later write would fail too, and so would the flush at exit.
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
