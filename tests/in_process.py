"""Agents that live in the supervisor's own process, for the engine's tests.

They stand in for the SDK and its binary alone. They talk to the same scripted model, and their tool calls pass the
same guard and run in the same sandbox. Faults, costs and the binary's own habits are tested in tests/e2e.

As a script, this is the command line with these agents.
"""

import asyncio
import concurrent.futures
import json
import os
import subprocess
import threading
import urllib.error
import urllib.request
import uuid
from functools import partial
from pathlib import Path
from unittest import mock

import anyio

from agents.calls import ToolCalls
from agents.hooks import write_shell_prefix
from agents.request import AgentFailure


def installed():
    return mock.patch("supervisor.engine.run._import_adapter", lambda: InProcessAgents)


class InProcessAgents:
    def __init__(self, journal, checkouts):
        self.journal = journal
        self.conversations = {}

    async def ask(self, request, checkout, work):
        calls = ToolCalls(self.journal, request, checkout, work)
        messages = self._opening(calls)
        while True:
            block = await _abandonable(partial(self._post, request, messages))
            request.on_answer_begun()
            messages.append({"role": "assistant", "content": [block]})
            if block["type"] == "text":
                return calls.answer(text=block["text"])
            if block["name"] == "StructuredOutput":
                return calls.answer(structured=block["input"])
            try:
                result = await _use_tool(calls, checkout, block)
            finally:
                calls.hooks.commands.forget()
            result += calls.repeats.note([(block["name"], block["input"])]) or ""
            messages.append({"role": "user", "content": [{"type": "tool_result", "content": result}]})

    def _opening(self, calls):
        thread, messages, prompt = calls.request.thread, [], calls.request.prompt
        if thread:
            resumed = thread.conversation in self.conversations
            name = thread.conversation if resumed else str(uuid.uuid4())
            thread.on_start(name)
            messages = self.conversations.setdefault(name, [])
            prompt = thread.follow_up if resumed else prompt
        messages.append({"role": "user", "content": calls.opening(prompt)})
        return messages

    def _post(self, request, messages):
        model = self.journal.state.plan.roles[request.role].model
        body = {"model": model, "system": self.journal.redact(request.system), "messages": messages}
        headers = {"x-supervisor-role": "probe" if request.is_probe else request.role, "x-supervisor-job": request.job}
        url = f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages"
        try:
            with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
                message = json.load(response)
        except urllib.error.HTTPError as error:
            raise AgentFailure(f"the API refused the request: {error}", refused=error.code == 400) from None
        if message["stop_reason"] == "refusal":
            raise AgentFailure("the model declined the request", refused=True)
        return message["content"][0]


async def _abandonable(call):
    """In a daemon thread, so that a reply that the script holds back does not keep the process alive."""
    future = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def work():
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


async def _use_tool(calls, checkout, block):
    tool, arguments = block["name"], block["input"]
    if "file_path" in arguments:
        arguments = arguments | {"file_path": str(checkout.path / arguments["file_path"])}
    decision = await calls.before({"tool_name": tool, "tool_input": arguments, "tool_use_id": block["id"]})
    if not decision.verdict.allowed:
        return decision.verdict.advice
    if tool == "Bash":
        return decision.note + await _shell(checkout, decision.arguments["command"])
    try:
        text = _FILE_TOOLS[tool](**decision.arguments)
    except OSError as error:
        return str(error)
    calls.hooks.note_success(tool, decision.arguments)
    return decision.note + text


async def _shell(checkout, command):
    env = write_shell_prefix(checkout)
    try:
        done = await anyio.run_process(
            [checkout.shell_prefix, command], cwd=checkout.path, env=env, stderr=subprocess.STDOUT, check=False
        )
    finally:
        checkout.release()
    return done.stdout.decode(errors="replace")


def _read(file_path, offset=1, limit=None, **_):
    lines = Path(file_path).read_text().splitlines()
    return "\n".join(lines[offset - 1 :][:limit])


def _write(file_path, content):
    Path(file_path).parent.mkdir(parents=True, exist_ok=True)
    Path(file_path).write_text(content)
    return "written"


def _edit(file_path, old_string, new_string):
    return _write(file_path, Path(file_path).read_text().replace(old_string, new_string, 1))


def _search(**_):
    return "No matches found"


_FILE_TOOLS = {"Read": _read, "Write": _write, "Edit": _edit, "Grep": _search, "Glob": _search}

if __name__ == "__main__":
    from supervisor.__main__ import main

    with installed():
        main()
