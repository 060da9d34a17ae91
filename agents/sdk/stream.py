"""Follows the messages of one process: what they cost, who answered, and what went wrong."""

import time
from typing import Any

import claude_agent_sdk as sdk

from agents import faults
from agents.meter import ProcessCost
from agents.request import Request
from agents.sdk.service import Service
from agents.transcript import Transcript
from gate.events import ModelAnswered, Paused, Warned
from gate.text import one_line

_LOGIN_RETRIES = 2  # by the binary, which is enough to refresh a login


class Stream:
    def __init__(self, service: Service, request: Request, transcript: Transcript, cost: ProcessCost) -> None:
        self._service, self._journal = service, service.journal
        self._request, self._transcript = request, transcript
        self._asked_for = service.journal.state.plan.roles[request.role].model
        self._replaced_model: str | None = None
        self.cost = cost
        self._model = ""  # of the latest message
        self.answers = 0  # requests that the API answered
        self.error: tuple[str, str] | None = None  # this turn's: the SDK's name for it, and the API's words
        self.mid_turn = False

    def begin_turn(self, prompt: str) -> None:
        self._transcript.add("prompt", prompt)
        self.error, self.mid_turn = None, True

    async def until_request_may_leave(self) -> None:
        """Holds the agent's next request while its endpoint is paused, or the cost cap has no room for it."""
        await self._service.pacing.before_request(self, self._request.role)

    def request_ended(self) -> None:
        self._service.pacing.after_request(self, self.cost.latest)

    def observe(self, message: sdk.Message) -> None:
        match message:
            case sdk.StreamEvent(event={"type": "message_start", "message": start}):
                self._message(start.get("id"), start.get("model", ""), start.get("usage"), begins=True)
            case sdk.StreamEvent(event={"type": "message_delta", "usage": usage, "delta": delta}):
                self.cost.message_ended(usage)
                self.request_ended()
                if delta.get("stop_reason") != "refusal":
                    self._answered()
            case sdk.StreamEvent(event={"type": "content_block_delta"}) if self._request.is_probe:
                self._answered()
            case sdk.AssistantMessage(error=str(error)):
                words = " ".join(getattr(block, "text", "") for block in message.content)
                self.error = error, one_line(self._journal.redact(words), 300)
            case sdk.AssistantMessage():
                self._message(message.message_id, message.model, message.usage)
                for block in message.content:
                    if isinstance(block, sdk.TextBlock | sdk.ToolUseBlock):
                        self._transcript.add("said", vars(block))
            case sdk.UserMessage(content=list(blocks)):
                for result in blocks:
                    if isinstance(result, sdk.ToolResultBlock):
                        self._transcript.add("tool-result", result.content)
            case sdk.RateLimitEvent():
                self._note_limit(message.rate_limit_info.raw)
            case sdk.SystemMessage():
                self._note_system(message.subtype, message.data)
            case sdk.ResultMessage():
                self.mid_turn = False
                self.request_ended()
                self.cost.settle(message.model_usage or {})
                if not message.is_error:  # a gateway may not stream
                    self._answered()

    def _message(self, message_id: str | None, model: str, usage: dict[str, Any] | None, begins: bool = False) -> None:
        if model == "<synthetic>":  # the binary wrote it, not the API
            return
        self._model, self._service.has_answered = model or self._asked_for, True
        self.cost.message(message_id, self._model, usage, begins)
        self._request.on_answer_begun()

    def _answered(self) -> None:
        if not self._model:
            return
        self.answers += 1
        role = self._request.role
        if self._request.is_probe:
            return
        if self._model not in self._journal.state.budget.models.get(role, ()):
            self._journal.append(ModelAnswered(role=role, model=self._model))
        if self._replaced_model:
            self._warn(
                f"The service refused a request for the {role}'s model, {self._replaced_model}, "
                f"and {self._model} answered in its place."
            )

    def _note_system(self, subtype: str, data: dict[str, Any]) -> None:
        match subtype:
            case "init":
                if data.get("apiKeySource", "none") != "none":  # a Console login stores a key, which is billed
                    self._service.meter.is_subscription = False
                for server in data.get("mcp_servers", []):
                    if server.get("status") in ("failed", "needs-auth"):
                        name, role = server.get("name"), self._request.role
                        self._warn(f"The MCP server {name} did not connect, so the {role} worked without its tools.")
            case "model_fallback" | "model_refusal_fallback":
                self._replaced_model = self._replaced_model or data.get("original_model")
            case "api_retry":
                fault = faults.classify(data.get("error"), data.get("error_status"))
                if fault == "login" and data.get("attempt", 0) > _LOGIN_RETRIES:  # ten retries would take minutes
                    raise faults.LoginRefused(f"it answered {data.get('error_status')}")

    def _note_limit(self, info: dict[str, Any]) -> None:
        """Reads a subscription's report on its limits, and pauses this endpoint's roles if one is reached."""
        state, role = self._journal.state, self._request.role
        self._service.meter.on_overage = bool(info.get("isUsingOverage"))
        pause = faults.usage_pause(info, state.plan.limits.allow_overage, time.time())
        if pause is None:
            return
        cause, until = pause
        if state.shift.paused_until(role) < until:
            holds = () if len(self._service.roles) == len(state.plan.roles) else self._service.roles
            self._journal.append(Paused(role=role, cause=cause, until=until, holds=holds))

    def _warn(self, text: str) -> None:
        if text not in self._journal.state.warnings:
            self._journal.append(Warned(text=text))


def announced_wait(message: sdk.Message) -> float:
    """The seconds for which the binary says that it will wait before it retries."""
    if isinstance(message, sdk.SystemMessage) and message.subtype == "api_retry":
        return float(message.data.get("retry_delay_ms", 0)) / 1000
    return 0
