"""One agent's tool calls: who may object to each, and what the agent is told along with it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents import briefing, instructions, user_hooks
from agents.hooks import Hooks
from agents.repeats import Repeats
from agents.request import Answer, Request
from gate.checkout.checkouts import Checkout
from gate.events import WorkStarted
from gate.guard import Verdict
from gate.store.journal import Journal
from gate.text import each_string, plain

_PATH_ARGUMENTS = ("file_path", "notebook_path", "path")


@dataclass(frozen=True)
class Permission:
    """The decision on one tool call, with any note for the agent."""

    verdict: Verdict
    arguments: Mapping[str, Any]  # as the user's hooks left them
    note: str = ""


class ToolCalls:
    """Judges and records the tool calls of one conversation. It is the same for every adapter."""

    def __init__(self, journal: Journal, request: Request, checkout: Checkout, work: WorkStarted) -> None:
        self._journal, self._checkout = journal, checkout
        self.request = request
        self.hooks = Hooks(journal, checkout, work)
        self.repeats = Repeats()
        self._files_told: set[str] = set()

    def opening(self, prompt: str) -> str:
        """The first message, with the instructions of the folders that the request is about."""
        paths = self.request.about or instructions.paths_named_in(prompt)
        return self._journal.redact(plain(briefing.compose(self._folder_instructions(paths), prompt)))

    async def before(self, call: Mapping[str, Any]) -> Permission:
        """Decides whether a tool call may run, and records the decision. `call` is a `PreToolUse` hook's input."""
        tool, decision = call["tool_name"], await self._decide(call)
        self.hooks.record(tool, decision.arguments, decision.verdict)
        if not decision.verdict.allowed:
            return decision
        notes = [decision.note, self._folder_instructions(self._paths_touched(decision.arguments, call.get("cwd")))]
        if tool == "Bash":
            notes.append(await self.hooks.before_command(call["tool_use_id"]) or "")
        notes.append(self.hooks.wind_down_note() or "")
        return Permission(decision.verdict, decision.arguments, self._journal.redact(plain(briefing.compose(*notes))))

    def judge(self, tool: str, arguments: Mapping[str, Any], cwd: str | None = None, transcript: str = "") -> Verdict:
        """The guard's verdict. The tools of the role's own MCP servers are allowed, since the user chose them."""
        verdict = self.hooks.judge(tool, arguments, cwd, transcript)
        if any(tool.startswith(f"mcp__{server}__") for server in self.request.servers):
            return Verdict(True, "mcp-server")
        return verdict

    def without_secrets(self, tool_output: Any) -> Any:
        return each_string(tool_output, self._journal.redact.blank_known)

    def record_crash(self, tool: str) -> None:
        """Records that a hook raised an error and so denied a call, which `doctor` reports."""
        self.hooks.record(tool, {}, Verdict(False, "guard-error"))

    def answer(self, text: str = "", structured: Any = None) -> Answer:
        return Answer(text, structured, written=frozenset(self.hooks.written))

    async def _decide(self, call: Mapping[str, Any]) -> Permission:
        """Asks the guard, then the user's hooks, and then the guard again if those hooks changed the input."""
        tool, arguments = call["tool_name"], call["tool_input"]
        verdict = self.judge(tool, arguments, call.get("cwd"), call.get("transcript_path", ""))
        if not verdict.allowed or tool == "StructuredOutput":  # a reply does nothing, and no hook may reword a verdict
            return Permission(verdict, arguments)
        opinion = await user_hooks.consult(self.request.user_hooks.get("PreToolUse", ()), call)
        if opinion.denial:
            return Permission(opinion.denial, arguments)
        if opinion.arguments != arguments:
            verdict = self.judge(tool, opinion.arguments, call.get("cwd"))
        return Permission(verdict, opinion.arguments, briefing.compose(*opinion.notes))

    def _paths_touched(self, arguments: Mapping[str, Any], cwd: str | None) -> list[str]:
        named = [".", *(arguments.get(key) for key in _PATH_ARGUMENTS)]
        named += instructions.paths_named_in(str(arguments.get("command", "")))
        root = self._checkout.path
        paths = [Path(os.path.normpath(root / (cwd or "") / name)) for name in named if isinstance(name, str)]
        return [path.relative_to(root).as_posix() for path in paths if root in path.parents]

    def _folder_instructions(self, paths: Iterable[str]) -> str:
        """The instruction files, such as a folder's CLAUDE.md, that apply to these paths and are new to the agent."""
        governing = self.request.instructions.governing(paths)
        new = {path: text for path, text in governing.items() if path not in self._files_told}
        self._files_told.update(new)
        return briefing.section("folder_instructions", instructions.render(new))
