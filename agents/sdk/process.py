"""One process of the binary, from start to end."""

import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anyio
import claude_agent_sdk as sdk
from anyio.to_thread import run_sync

from agents import binary, faults
from agents.hooks import Hooks
from agents.meter import Meter, Tab
from agents.pacing import Pacing
from agents.request import AgentFailure, Answer, Request
from agents.sdk.options import safe_options
from agents.transcript import Transcript
from gate.checkout.checkouts import Checkout
from gate.errors import SupervisorError
from gate.events import Paused
from gate.guard import Verdict
from gate.sandbox import MARKER
from gate.sandbox.reaper import kill_marked
from gate.text import duration, one_line, plain

_HOOK_TIMEOUT = 8 * 86400  # a hook holds its agent through a pause, and a weekly limit lasts a week
_GO_ON = "The service was interrupted. Carry on from where you were, and finish as you were asked to."


class Restart(Exception):
    def __init__(self, why: str, fresh: bool = False) -> None:
        super().__init__(why)
        self.fresh = fresh


@dataclass
class Process:
    launcher: Path
    meter: Meter
    pacing: Pacing
    request: Request
    checkout: Checkout
    hooks: Hooks
    transcript: Transcript

    def __post_init__(self) -> None:
        self._journal = self.pacing.journal
        self._plan = self._journal.state.plan
        self._marker = f"{self.checkout.marker}-binary"
        self._longest_command = max([600, *(check.timeout for check in self._plan.runnable)])
        self._watchdog = anyio.CancelScope()
        self._tools: set[str] = set()
        self._hooks_running = 0
        self._stderr: deque[str] = deque(maxlen=5)
        self._error: tuple[str, str] | None = None
        self._outages = 0
        self._mid_turn = self._held = False
        self._our_fault: Exception | None = None

    async def converse(self, conversation: str, resumed: bool, prompt: str) -> Answer:
        await self.pacing.clearance()
        self._tab = Tab(self.meter, self.request.role, conversation, resumed)
        client = sdk.ClaudeSDKClient(await run_sync(self._options, conversation, resumed))
        connected = False
        try:
            async with self.pacing.starting():
                await client.connect()
            connected = True
            answer = await self._until_answered(client, prompt, resumed)
        except (AgentFailure, Restart, SupervisorError):
            raise
        except Exception as error:  # the SDK raises bare Exceptions too
            if isinstance(error, OSError) and not isinstance(error, ConnectionError):
                raise
            why = one_line(f"the binary failed: {error} {' '.join(self._stderr)}", 500)
            raise Restart(why, fresh=not connected) from error
        finally:
            with anyio.CancelScope(shield=True):
                await self._close(client, conversation)
        if self.request.thread and self._tab.total:
            self.meter.reported[conversation] = self._tab.total
        return answer

    async def _until_answered(self, client: sdk.ClaudeSDKClient, prompt: str, resumed: bool) -> Answer:
        while True:
            result = await self._turn(client, self._journal.redact(plain(prompt)))
            if self._held and result.terminal_reason != "completed":
                await self.pacing.clearance()
                prompt = _GO_ON
                continue
            if result.subtype == "error_max_budget_usd":  # the binary's own brake, behind ours
                await self.pacing.clearance()
            if result.stop_reason == "refusal":
                raise AgentFailure("the model declined the request", refused=True)
            if not result.is_error or result.subtype.startswith("error_max_"):
                hooks = self.hooks
                return Answer(result.result or "", result.structured_output, hooks.read, frozenset(hooks.written))
            error, message = self._error or (None, "; ".join(result.errors or [result.subtype]))
            match faults.classify(error, result.api_error_status, result.terminal_reason):
                case "credentials":
                    raise AgentFailure(f"The API refused the credentials: {message}", credentials=True)
                case "too-long":
                    raise Restart("the prompt is too long", fresh=True)
                case "refused" if resumed:  # perhaps for something in its history
                    raise Restart(f"the API refused the conversation: {message}", fresh=True)
                case "refused":
                    raise AgentFailure(f"the API refused the request: {message}", refused=True)
                case "outage":
                    await self._wait_out(message)
                    prompt = _GO_ON

    async def _wait_out(self, why: str) -> None:
        if not self.pacing.paused:
            wait, self._outages = faults.back_off(self._outages), self._outages + 1
            self._journal.append(Paused(role=self.request.role, cause="outage", until=time.time() + wait, why=why))
            await anyio.sleep(wait)
        await self.pacing.clearance()

    async def _turn(self, client: sdk.ClaudeSDKClient, prompt: str) -> sdk.ResultMessage:
        self.transcript.add("prompt", prompt)
        self._error, self._mid_turn, self._watchdog = None, True, anyio.CancelScope()
        self._tools.clear()
        self._held = False
        with self._watchdog:
            self._feed_watchdog()
            await client.query(prompt)
            async for message in client.receive_response():
                self._observe(message)
                if isinstance(message, sdk.ResultMessage):
                    return message
                # A call that the binary itself rejects reaches no hook, so nothing else would hold this agent.
                if (
                    isinstance(message, sdk.UserMessage)
                    and self.pacing.paused
                    and not self._held
                    and not self._hooks_running
                ):
                    self._held = True
                    await client.interrupt()
            raise Restart("the binary ended without a result")
        raise self._our_fault or Restart(f"the model was silent for {duration(self._plan.limits.stall)}")

    def _feed_watchdog(self, extra: float = 0) -> None:
        """Only the model's silence counts: not a running tool, and not a wait of our own."""
        allowed = self._plan.limits.stall + extra + (self._longest_command if self._tools else 0)
        self._watchdog.deadline = anyio.current_time() + (_HOOK_TIMEOUT if self._hooks_running else allowed)

    def _observe(self, message: sdk.Message) -> None:
        retry_in = 0
        match message:
            case sdk.StreamEvent(event={"type": "message_start", "message": start}):
                self._tab.message(start.get("id"), start.get("model", ""), start.get("usage"))
                self._tab.streaming = True
                self.request.on_answer_begun()
            case sdk.StreamEvent(event={"type": "message_delta", "usage": usage}):
                self._tab.grew(usage)
                self._tab.streaming, self._outages = False, 0
            case sdk.AssistantMessage(error=str(error)):
                self._error = error, one_line(" ".join(getattr(block, "text", "") for block in message.content), 300)
            case sdk.AssistantMessage():
                self._tab.message(message.message_id, message.model, message.usage)
                for block in message.content:
                    if isinstance(block, sdk.TextBlock | sdk.ToolUseBlock):
                        self.transcript.add("said", vars(block))
            case sdk.UserMessage(content=list(blocks)):
                for result in (block for block in blocks if isinstance(block, sdk.ToolResultBlock)):
                    self._tools.discard(result.tool_use_id)
                    self.transcript.add("tool-result", result.content)
            case sdk.RateLimitEvent():
                self._note_limit(message.rate_limit_info.raw)
            case sdk.SystemMessage(subtype="api_retry", data=retry):
                retry_in = retry.get("retry_delay_ms", 0) / 1000
                refused = faults.classify(retry.get("error"), retry.get("error_status"), None) == "credentials"
                if refused and retry.get("attempt", 0) > 2:  # the user's own retry count could take minutes
                    raise AgentFailure("The API refused the credentials.", credentials=True)
            case sdk.ResultMessage():
                self._mid_turn = False
                self._tab.settle(message.total_cost_usd, message.model_usage or {}, complete=not message.is_error)
        self._feed_watchdog(retry_in)

    def _note_limit(self, info: dict[str, Any]) -> None:
        pause, current = (
            faults.usage_pause(info, self._plan.limits.allow_overage, time.time()),
            self._journal.state.budget.pause,
        )
        if pause and not (current and current.until >= pause[1]):
            self._journal.append(Paused(role=self.request.role, cause=pause[0], until=pause[1]))

    async def _close(self, client: sdk.ClaudeSDKClient, conversation: str) -> None:
        if self._mid_turn:
            with anyio.move_on_after(1.5), contextlib.suppress(Exception):
                await client.interrupt()  # far quicker than closing alone, and the result has the cost
                async for message in client.receive_response():
                    self._observe(message)
        if self._mid_turn:
            await run_sync(kill_marked, MARKER, self._marker)
        with contextlib.suppress(Exception):
            await client.disconnect()
        await run_sync(self.checkout.release)
        if not self.request.thread:
            await run_sync(binary.forget, conversation)

    def _hook(self, body: Callable[[Any], Awaitable[dict[str, Any]]]) -> list[sdk.HookMatcher]:
        async def callback(data: Any, _tool_use: str | None, _context: Any) -> Any:
            self._hooks_running += 1
            self._feed_watchdog()
            try:
                return await body(data)
            except (SupervisorError, OSError) as error:  # such as a full disk: the tool is blocked, and the run ends
                self._our_fault = error
                self._watchdog.cancel()
                raise
            except Exception:
                self.hooks.record(str(data.get("tool_name")), {}, Verdict(False, "guard-error"))  # for `doctor`
                raise
            finally:
                self._hooks_running -= 1
                self._feed_watchdog()

        return [sdk.HookMatcher(hooks=[callback], timeout=_HOOK_TIMEOUT, on_failure="block")]

    async def _before_tool(self, data: Any) -> dict[str, Any]:
        tool, arguments = data["tool_name"], data["tool_input"]
        verdict = self.hooks.judge(tool, arguments, data.get("cwd"), data.get("transcript_path", ""))
        self.hooks.record(tool, arguments, verdict)
        output = {"hookEventName": "PreToolUse", "permissionDecision": "allow" if verdict.allowed else "deny"}
        if not verdict.allowed:
            await self.pacing.clearance()
            return {"hookSpecificOutput": output | {"permissionDecisionReason": verdict.advice}}
        notes = [await self.hooks.prepare_shell() if tool == "Bash" else None, self.hooks.wind_down_note()]
        if any(notes):
            output["additionalContext"] = "\n".join(filter(None, notes))
        self._tools.add(data["tool_use_id"])
        return {"hookSpecificOutput": output}

    async def _after_tool(self, data: Any) -> dict[str, Any]:
        self.hooks.saw(data["tool_name"], data["tool_input"], data.get("tool_response"))
        if data["tool_name"] != "StructuredOutput":
            await self.pacing.clearance()  # the next request leaves as soon as this returns
        return {}

    async def _can_use_tool(self, tool: str, arguments: dict[str, Any], _context: Any) -> sdk.PermissionResult:
        """The binary asks again about paths that it thinks sensitive, whatever the hook said."""
        if (verdict := self.hooks.judge(tool, arguments, None)).allowed:
            return sdk.PermissionResultAllow()
        self.hooks.record(tool, arguments, verdict)
        return sdk.PermissionResultDeny(message=verdict.advice)

    def _options(self, conversation: str, resumed: bool) -> sdk.ClaudeAgentOptions:
        after = self._hook(self._after_tool)
        return replace(
            safe_options(self.request, self.checkout, self._journal, self._marker, self._longest_command),
            cli_path=self.launcher,
            can_use_tool=self._can_use_tool,
            hooks={"PreToolUse": self._hook(self._before_tool), "PostToolUse": after, "PostToolUseFailure": after},
            resume=conversation if resumed else None,
            session_id=None if resumed else conversation,
            stderr=self._stderr.append,
        )
