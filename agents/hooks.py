"""What one agent's tool calls need from the gate: the guard's verdict, a record of it, and a confined shell."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from anyio.to_thread import run_sync

from agents.commands import Commands
from gate.checkout.checkouts import Checkout
from gate.checkout.setup import SetupFailed
from gate.events import ToolJudged, WorkStarted
from gate.guard import Guard, Verdict
from gate.store.journal import Journal
from gate.text import clip

_INPUT_KEPT = 2000
_WIND_DOWN = (
    "The run's budget is nearly spent. Finish the current item if little is left. Otherwise bring it to a consistent "
    "state and reply `continue` now, with a summary that a person can go on from: what is done, what is left, and "
    "what you would try next."
)


class Hooks:
    def __init__(self, journal: Journal, checkout: Checkout, work: WorkStarted) -> None:
        self._journal, self._checkout, self._work = journal, checkout, work
        self._guard: Guard | None = None
        self._warned = False
        self.commands = Commands(checkout)
        self.written: set[str] = set()

    def judge(self, tool: str, arguments: Mapping[str, Any], cwd: str | None, transcript: str = "") -> Verdict:
        self._guard = self._guard or self._new_guard(transcript)
        return self._guard.judge(tool, arguments, cwd)

    def record(self, tool: str, arguments: Mapping[str, Any], verdict: Verdict) -> None:
        shown = {str(key)[:100]: self._brief(value) for key, value in list(arguments.items())[:20]}
        work = self._work
        action: Literal["allow", "deny"] = "allow" if verdict.allowed else "deny"
        self._journal.append(
            ToolJudged(work=work.seq, role=work.role, tool=tool, input=shown, action=action, rule=verdict.rule)
        )

    async def before_command(self, call: str) -> str | None:
        """Waits until the gate lets a command start, and prepares its shell. `commands` must be told when it ends."""
        await self.commands.begin(call)
        try:
            return await self.prepare_shell()
        finally:
            self.commands.start_clock(call)

    async def prepare_shell(self) -> str | None:
        """Returns a note for the agent if its dependencies could not be built."""
        try:
            await self._checkout.provision()
        except SetupFailed as error:
            return f"The dependencies are not installed, because {error}"
        finally:
            await run_sync(write_shell_prefix, self._checkout)
        return None

    def wind_down_note(self) -> str | None:
        """Tells a maker, once, that the budget is nearly spent."""
        if self._warned or self._work.role != "maker" or not self._journal.state.shift.winding_down:
            return None
        self._warned = True
        return _WIND_DOWN

    def note_success(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Remembers what the file tools wrote, so that the person can be told if a snapshot leaves it out."""
        if tool not in ("Write", "Edit"):
            return
        path = Path(os.path.realpath(self._checkout.path / arguments["file_path"]))
        if path.is_relative_to(self._checkout.path):
            self.written.add(path.relative_to(self._checkout.path).as_posix())

    def _new_guard(self, transcript: str) -> Guard:
        state, checkout = self._journal.state, self._checkout
        plan = state.plan
        # The binary saves long output beside the transcript, and tells the model to read it there.
        results = [Path(transcript).with_suffix("") / "tool-results"] if transcript else []
        borrowed = [checkout.shared.repo.root / path for path in checkout.carried.paths]
        return Guard(
            checkout.path,
            plan.level,
            plan.strict,
            read_only=self._work.role != "maker",
            denylist=plan.denylist,
            strict_allow=plan.strict_allow,
            checks=plan.commands,
            private=checkout.shared.private,
            readable=[checkout.exchange, checkout.tmp, checkout.cache, *results],
            visible=[*checkout.shared.visible.paths, *borrowed],
            expired=lambda: state.budget.reached(plan.limits, time.time()) == "time-budget",
        )

    def _brief(self, value: object) -> str:
        text = value if isinstance(value, str) else json.dumps(value, default=str)
        if len(text) <= _INPUT_KEPT:
            return text
        return clip(self._journal.redact(clip(text, 10 * _INPUT_KEPT)), _INPUT_KEPT)  # a cut would disguise a secret


def write_shell_prefix(checkout: Checkout) -> dict[str, str]:
    """Writes the script that sandboxes each of the binary's commands, and returns the variables that it needs."""
    return checkout.write_shell_prefix(hidden=[binary_folder(checkout)])


def binary_folder(checkout: Checkout) -> Path:
    """The binary's own temporary folder, which is hidden from commands.

    The binary keeps its own files here and writes them unconfined, so commands must not plant links among them.
    """
    return checkout.exchange / f"claude-{os.getuid()}"
