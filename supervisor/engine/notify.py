"""Tells the person about endings and long pauses. A failure here changes no verdict."""

import contextlib
import importlib.util
import logging
import time
from threading import Thread

import anyio
from anyio.to_thread import run_sync

from gate.errors import SupervisorError
from gate.events import Paused, Warned
from gate.store.journal import Journal
from gate.task import Gate
from gate.text import clip, counted, duration, plain
from supervisor.views.summary import dollars

LONG_PAUSE = 240  # seconds; a usage limit lasts longer, as do the last waits in an outage
_TIMEOUT = 15


class Notifier:
    def __init__(self, urls: list[str], journal: Journal) -> None:
        if urls and importlib.util.find_spec("apprise") is None:
            raise SupervisorError("`notify` needs apprise. Install the `notify` extra, or drop that setting.")
        self._urls, self._journal = urls, journal
        self._ended_before = journal.state.ending

    async def ending(self) -> None:
        state = self._journal.state
        if (ending := state.ending) and ending is not self._ended_before:
            title = f"{state.plan.name}: {ending.outcome}" + (f" ({ending.reason})" if ending.reason else "")
            fixed = sum(finding.landed for finding in state.findings.values())
            facts = [counted(len(state.passes), "pass"), dollars(state.budget.usd, state.cost_is_estimate)]
            if state.plan.sweeps:
                facts.append(f"{counted(fixed, 'bug')} fixed")
            if state.task_list:
                facts.append(f"{counted(sum(task.is_done for task in state.task_list.values()), 'task')} done")
            await self.send(
                title, f"{ending.detail}\n{', '.join(facts)}\n{state.delivery.url if state.delivery else ''}"
            )

    async def pauses(self, gate: Gate) -> None:
        quiet_until = 0.0

        def long_pause(_: object) -> Paused | None:
            pause = gate.state.shift.waiting(now := time.time())
            return pause if pause and pause.until - now >= LONG_PAUSE and pause.time > quiet_until else None

        while self._urls:
            pause = await gate.until(long_pause)
            quiet_until = pause.until
            if pause.cause == "outage":  # one outage is many back-offs
                quiet_until += 3600
            wait = duration(pause.until - time.time())
            await self.send(f"{gate.state.plan.name}: paused ({pause.cause})", f"It goes on in {wait}. {pause.why}")

    async def send(self, title: str, body: str) -> None:
        if not self._urls:
            return
        sent: list[bool] = []
        text = clip(self._journal.redact(plain(body)), 1500).strip()
        # A daemon, so that a server that never answers cannot keep the process from exiting.
        thread = Thread(target=lambda: sent.append(_post(self._urls, title, text)), daemon=True)
        thread.start()
        with anyio.move_on_after(_TIMEOUT + 1):
            await run_sync(thread.join, _TIMEOUT, abandon_on_cancel=True)
        if not any(sent):
            with contextlib.suppress(SupervisorError):
                self._journal.append(Warned(text="A notification was not delivered. Check the `notify` URLs."))


def _post(urls: list[str], title: str, body: str) -> bool:
    try:
        import apprise

        logging.getLogger("apprise").addHandler(logging.NullHandler())
        sender = apprise.Apprise()
        understood = [sender.add(url) for url in urls]
        return bool(sender.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT)) and all(understood)
    except Exception:
        return False
