"""The binary's calls back to us, in the SDK's form: before and after each tool, and after each turn's tools."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import claude_agent_sdk as sdk

from agents.calls import ToolCalls
from agents.repeats import Looping
from agents.sdk.stream import Stream
from agents.sdk.watchdog import Watchdog
from gate.errors import SupervisorError

_HOOK_TIMEOUT = 8 * 86400  # a hook holds its agent through a pause, and a weekly limit lasts a week

HookReply = dict[str, Any]


class Callbacks:
    def __init__(self, calls: ToolCalls, stream: Stream, watchdog: Watchdog) -> None:
        self._calls, self._stream, self._watchdog = calls, stream, watchdog
        self._has_replied = False

    def hooks(self) -> dict[Any, list[sdk.HookMatcher]]:
        """Our hooks and the user's. The user's `PreToolUse` hooks run inside ours, so the guard has the last word."""
        hooks = {
            "PreToolUse": [self._matcher(self._before_tool)],
            "PostToolUse": [self._matcher(self._after_tool)],
            "PostToolUseFailure": [self._matcher(self._after_tool)],
            "PostToolBatch": [self._matcher(self._after_batch)],
        }
        for event, matchers in self._calls.request.user_hooks.items():
            if event != "PreToolUse":
                hooks.setdefault(event, []).extend(replace(matcher, on_failure="block") for matcher in matchers)
        return hooks

    async def can_use_tool(self, tool: str, arguments: dict[str, Any], _context: Any) -> sdk.PermissionResult:
        """Repeats the guard's verdict. The binary asks this about paths that it thinks sensitive, even after a hook."""
        verdict = self._calls.judge(tool, arguments)
        if verdict.allowed:
            return sdk.PermissionResultAllow()
        self._calls.hooks.record(tool, arguments, verdict)
        return sdk.PermissionResultDeny(message=verdict.advice)

    def _matcher(self, body: Callable[[Any], Awaitable[HookReply]]) -> sdk.HookMatcher:
        async def callback(data: Any, _tool_use: str | None, _context: Any) -> Any:
            with self._watchdog.suspended():
                try:
                    return await body(data)
                except (SupervisorError, OSError) as error:  # such as a full disk: the run ends
                    self._watchdog.end_turn(error)
                    raise
                except Exception:
                    self._calls.record_crash(str(data.get("tool_name")))
                    raise

        return sdk.HookMatcher(hooks=[callback], timeout=_HOOK_TIMEOUT, on_failure="block")

    async def _before_tool(self, data: Any) -> HookReply:
        decision = await self._calls.before(data)
        if not decision.verdict.allowed:
            return _output("PreToolUse", permissionDecision="deny", permissionDecisionReason=decision.verdict.advice)
        self._watchdog.tools_running = True
        changed = None if decision.arguments == data["tool_input"] else decision.arguments
        return _output("PreToolUse", permissionDecision="allow", updatedInput=changed, additionalContext=decision.note)

    async def _after_tool(self, data: Any) -> HookReply:
        await self._calls.hooks.commands.end(data["tool_use_id"])
        if data["hook_event_name"] != "PostToolUse":
            return {}
        self._calls.hooks.note_success(data["tool_name"], data["tool_input"])
        self._has_replied |= data["tool_name"] == "StructuredOutput"
        # A command's output is blanked already. A file, a search or an MCP tool may show a secret too.
        blanked = self._calls.without_secrets(data["tool_response"])
        return {} if blanked == data["tool_response"] else _output("PostToolUse", updatedToolOutput=blanked)

    async def _after_batch(self, data: Any) -> HookReply:
        """Runs between a turn's tool calls and the next request. It looks for a loop, and holds the request back.

        Loops are counted here because no other hook sees the calls that the binary rejects by itself.
        """
        self._watchdog.tools_running = False
        self._calls.hooks.commands.forget()
        if self._has_replied:  # no request follows, so there is nothing to hold back
            self._has_replied = False
            return {}
        try:
            warning = self._calls.repeats.note((call["tool_name"], call["tool_input"]) for call in data["tool_calls"])
        except Looping as looping:
            self._watchdog.end_turn(looping)
            return {"continue_": False}
        await self._stream.until_request_may_leave()  # the next request leaves as soon as this returns
        return _output("PostToolBatch", additionalContext=warning) if warning else {}


def _output(event: str, **fields: object) -> HookReply:
    given = {name: value for name, value in fields.items() if value not in (None, "")}
    return {"hookSpecificOutput": {"hookEventName": event, **given}}
