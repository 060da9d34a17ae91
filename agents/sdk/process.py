"""Runs one process of the Claude Code binary: starts it, talks to it until it answers, and closes it."""

import contextlib
import time
from collections import deque
from dataclasses import dataclass, replace

import anyio
import claude_agent_sdk as sdk
from anyio.to_thread import run_sync

from agents import binary, faults
from agents.calls import ToolCalls
from agents.commands import longest_command
from agents.meter import ProcessCost
from agents.request import AgentFailure, Answer
from agents.sdk.callbacks import Callbacks
from agents.sdk.options import safe_options
from agents.sdk.servers import has_stdio_server
from agents.sdk.service import Service
from agents.sdk.stream import Stream, announced_wait
from agents.sdk.watchdog import Watchdog
from agents.transcript import Transcript
from gate.checkout.checkouts import Checkout
from gate.errors import SupervisorError
from gate.sandbox import MARKER
from gate.sandbox.reaper import kill_marked
from gate.text import duration, one_line

_GO_ON = "The service was interrupted. Carry on from where you were, and finish as you were asked to."


class Restart(Exception):
    """This process has failed, and a new one may succeed. With `fresh`, the new one starts a new conversation."""

    def __init__(self, why: str, fresh: bool = False) -> None:
        super().__init__(why)
        self.fresh = fresh


@dataclass(frozen=True)
class Conversation:
    id: str
    resumed: bool


class Process:
    def __init__(
        self, service: Service, calls: ToolCalls, checkout: Checkout, conversation: Conversation, transcript: Transcript
    ) -> None:
        self._service, self._calls, self._checkout, self._conversation = service, calls, checkout, conversation
        self._request = calls.request
        self._marker = f"{checkout.marker}-binary"
        self._stall = service.journal.state.plan.limits.stall
        self._watchdog = Watchdog(self._stall, longest_command(service.journal.state.plan))
        self._stderr: deque[str] = deque(maxlen=5)
        cost = ProcessCost(service.meter, self._request.role, conversation.id, conversation.resumed)
        self.stream = Stream(service, self._request, transcript, cost)

    async def converse(self, prompt: str) -> Answer:
        """Sends the prompt, and returns the agent's answer.

        Raises `AgentFailure`, or `Restart`, `Refused` or `LoginRefused` where another process may yet succeed.
        """
        await self._service.pacing.clearance(self._request.role)
        if has_stdio_server(self._request.servers):
            await self._calls.hooks.prepare_shell()  # a server may be one of the project's dependencies
        client = sdk.ClaudeSDKClient(await run_sync(self._options))
        connected = False
        try:
            async with self._service.pacing.starting():
                await client.connect()
            connected = True
            answer = await self._until_answered(client, self._calls.opening(prompt))
        except (AgentFailure, Restart, faults.Refused, faults.LoginRefused, SupervisorError):
            raise
        except Exception as error:  # the SDK raises bare Exceptions too
            if isinstance(error, OSError) and not isinstance(error, ConnectionError):
                raise
            why = self._service.journal.redact(f"the binary failed: {error} {' '.join(self._stderr)}")
            raise Restart(one_line(why, 500), fresh=not connected) from error
        finally:
            with anyio.CancelScope(shield=True):
                await self._close(client)
        if self._request.thread and self.stream.cost.counts:
            self._service.meter.reported[self._conversation.id] = self.stream.cost.counts
        return answer

    async def _until_answered(self, client: sdk.ClaudeSDKClient, prompt: str) -> Answer:
        """Repeats the turn through outages and rate limits, until there is an answer. Any other fault is raised."""
        outages, failing_since = 0, time.time()
        while True:
            answers_before = self.stream.answers
            result = await self._turn(client, prompt)
            if result is None:
                return Answer()
            if result.stop_reason == "refusal":
                raise faults.Refused("the model declined the request", "subject")
            if not result.is_error or result.subtype.startswith("error_max_"):
                return self._calls.answer(result.result or "", result.structured_output)
            error, words = self.stream.error or (None, "; ".join(result.errors or [result.subtype]))
            fault = faults.classify(error, result.api_error_status, result.terminal_reason, words if error else "")
            if fault not in ("busy", "outage"):
                raise faults.exception_for(fault, words)
            if self.stream.answers > answers_before:
                outages = 0
            if fault == "busy" or not outages:
                failing_since = time.time()
            if time.time() - failing_since > self._outage_patience():
                raise AgentFailure(f"No request has worked there yet, and it keeps failing: {words}", credentials=True)
            await self._service.pacing.wait_out(self._request.role, faults.back_off(outages), words)
            outages, prompt = outages + 1, _GO_ON

    def _outage_patience(self) -> float:
        return faults.outage_patience(self._service.has_worked(), self._service.has_answered)

    async def _turn(self, client: sdk.ClaudeSDKClient, prompt: str) -> sdk.ResultMessage | None:
        """Sends a prompt, and returns the binary's result. A probe gets None at the model's first word."""
        await self.stream.until_request_may_leave()
        self.stream.begin_turn(prompt)
        with self._watchdog.watch_turn():
            await client.query(prompt)
            async for message in client.receive_response():
                self.stream.observe(message)
                self._watchdog.feed(announced_wait(message))
                if self._request.is_probe and self.stream.answers:  # a small model may ramble on for minutes
                    return None
                if isinstance(message, sdk.ResultMessage) and not self._watchdog.cause:
                    return message
            raise self._watchdog.cause or Restart("the binary ended without a result")
        raise self._watchdog.cause or Restart(f"the model was silent for {duration(self._stall)}")

    async def _close(self, client: sdk.ClaudeSDKClient) -> None:
        if self.stream.mid_turn:
            with anyio.move_on_after(1.5), contextlib.suppress(Exception):
                await client.interrupt()  # far quicker than closing alone, and the result has the cost
                async for message in client.receive_response():
                    self.stream.observe(message)
        self.stream.request_ended()
        if self.stream.mid_turn:
            await run_sync(kill_marked, MARKER, self._marker)
        with contextlib.suppress(Exception):
            await client.disconnect()
        try:
            await run_sync(self._checkout.release)
        finally:
            self._calls.hooks.commands.close()
        if has_stdio_server(self._request.servers):
            await run_sync(self._checkout.release_servers)
        if not self._request.thread:
            await run_sync(binary.forget, self._conversation.id)

    def _options(self) -> sdk.ClaudeAgentOptions:
        callbacks = Callbacks(self._calls, self.stream, self._watchdog)
        conversation = self._conversation
        return replace(
            safe_options(self._service, self._request, self._checkout, self._marker),
            can_use_tool=callbacks.can_use_tool,
            hooks=callbacks.hooks(),
            resume=conversation.id if conversation.resumed else None,
            session_id=None if conversation.resumed else conversation.id,
            stderr=self._stderr.append,
        )
