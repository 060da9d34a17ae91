"""Keeps the machine from sleeping, where the platform allows."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from threading import Event, Thread

log = logging.getLogger("supervisor")


@asynccontextmanager
async def keep_awake() -> AsyncIterator[None]:
    released = Event()
    # A thread of its own: asking D-Bus can take seconds, and the same thread must take and release the hold.
    Thread(target=_hold, args=(released,), name="keep-awake", daemon=True).start()
    try:
        yield
    finally:
        released.set()


def _hold(released: Event) -> None:
    try:
        from wakepy import keep

        logging.getLogger("wakepy").addHandler(logging.NullHandler())
        with keep.running(on_fail="pass"):
            released.wait()
    except Exception:  # a server with no desktop session does not sleep anyway
        log.debug("Cannot keep the machine awake", exc_info=True)
