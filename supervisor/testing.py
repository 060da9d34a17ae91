"""A scripted Messages API on 127.0.0.1, for the demo and for testing code that embeds a Supervisor.

The real SDK and its real binary talk to it, and tools really run. It shows how the engine behaves, and says nothing
about how well a real model would do.

    with ScriptedModel() as model:
        model.script("maker", [write("calc.py", FIXED), claim()])
        subprocess.run(command, env=model.environment(home))
"""

import itertools
import json
import os
import re
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

__all__ = [
    "Call",
    "ScriptedModel",
    "Step",
    "bash",
    "claim",
    "fault",
    "hunt",
    "ledger",
    "read",
    "refusal",
    "reply",
    "say",
    "tool",
    "verdict",
    "write",
]

_USAGE = {"input_tokens": 1000, "output_tokens": 100}
_TOOLCHAIN = ("PATH", "LANG", "LC_ALL", "TERM", "TMPDIR")


@dataclass(frozen=True)
class Step:
    """The answer to one request."""

    body: Mapping[str, Any]
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0
    message: Mapping[str, Any] = field(default_factory=dict)  # replaces the API's `stop_reason`, `usage` or `model`

    def after(self, seconds: float) -> "Step":
        return replace(self, delay=seconds)


@dataclass
class Call:
    """One request, as the model received it."""

    role: str
    job: str
    body: dict[str, Any]
    start: float
    end: float | None = None
    opens_turn: bool = False

    @property
    def text(self) -> str:
        """The system prompt and the whole conversation."""
        return "\n".join(_texts([self.body.get("system"), self.body.get("messages")]))

    @property
    def files(self) -> list[str]:
        """The files that a hunter was given."""
        listed = re.search(r"<files>\n(.*?)\n</files>", self.text, re.DOTALL)
        return [line.removeprefix("- ") for line in listed[1].splitlines()] if listed else []


Turn = Sequence[Step] | Callable[[Call], Sequence[Step]]


def say(text: str) -> Step:
    return Step({"type": "text", "text": text})


def tool(name: str, /, **arguments: Any) -> Step:
    return Step({"type": "tool_use", "name": name, "input": arguments})


def bash(command: str) -> Step:
    return tool("Bash", command=command)


def read(path: str) -> Step:
    return tool("Read", file_path=path)


def write(path: str, content: str) -> Step:
    return tool("Write", file_path=path, content=content)


def reply(**fields: Any) -> Step:
    return tool("StructuredOutput", **fields)


def claim(status: str = "done", summary: str = "Make the change") -> Step:
    return reply(status=status, summary=summary)


def verdict(value: str = "pass", reason: str = "scripted") -> Step:
    return reply(verdict=value, reason=reason)


def ledger(*rows: str) -> Step:
    """Each row is `severity | finding | location | status | reason`."""
    table = [f"| {row} |" for row in ("severity | finding | location | status | reason", *rows)]
    return say("\n".join(["Inspector: workflow-seeker", *(table if rows else ["(no findings)"])]))


def hunt(*findings: Mapping[str, Any], delay: float = 0) -> Callable[[Call], Sequence[Step]]:
    """A hunter's turn: it reads the files that it was given, and reports these findings."""

    def turn(call: Call) -> list[Step]:
        span = re.search(r"<lines>\nLines (\d+) to (\d+)", call.text)
        part = {"offset": int(span[1]), "limit": int(span[2]) - int(span[1]) + 1, "allow_large": True} if span else {}
        reads = [tool("Read", file_path=path, **part) for path in call.files]
        return [*reads, reply(findings=list(findings)).after(delay)]

    return turn


def refusal() -> Step:
    """The service declines to answer, as its safety classifiers may."""
    return replace(say("Declined."), message={"stop_reason": "refusal"})


def fault(status: int, kind: str = "api_error", message: str = "scripted", **headers: object) -> Step:
    """An HTTP error. Underscores in a header's name become hyphens."""
    named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Step({"type": "error", "error": {"type": kind, "message": message}}, status, named)


_OBLIGING: dict[str, Turn] = {
    "intake": [reply(name="scripted-run", checks=["true"])],
    "analyzer": [reply(notes="")],
    "maker": [claim()],
    "verifier": [verdict()],
    "seeker": [ledger()],
    "hunter": hunt(),
}


class ScriptedModel:
    """Unscripted, every role obliges: the maker claims done, reviewers pass, and hunters find nothing."""

    def __init__(self, keep_calls: bool = True) -> None:
        self.calls: list[Call] = []
        self._keep_calls = keep_calls
        self._scripts: dict[str, deque[Turn]] = {}
        self._next: dict[str, Sequence[Step]] = {}  # a tool call's id, to the steps that follow it
        self._ids, self._lock, self._closed = itertools.count(), threading.Lock(), threading.Event()
        self._server = _Server(self)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, role: str, *turns: Turn) -> None:
        """Sets what a role, or a `role/job`, does: a turn each time that it is asked, and the last one repeats."""
        with self._lock:
            self._scripts[role] = deque(turns)
            self._next = {key: steps for key, steps in self._next.items() if f"_{role.partition('/')[0]}_" not in key}

    def turns(self, role: str, job: str | None = None) -> list[Call]:
        return [call for call in self.calls if call.opens_turn and call.role == role and job in (None, call.job)]

    def environment(self, home: str | os.PathLike[str]) -> dict[str, str]:
        """A whole environment for a process: this server, a dummy key, and nothing of yours but PATH and locale."""
        return {name: os.environ[name] for name in _TOOLCHAIN if name in os.environ} | {
            "HOME": os.fspath(home),
            "SUPERVISOR_HOME": str(Path(home, "supervisor-state")),
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self._server.server_port}",
            "ANTHROPIC_API_KEY": "sk-ant-scripted-not-a-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def _answer(self, call: Call) -> tuple[Step, str]:
        with self._lock:
            if self._keep_calls:
                self.calls.append(call)
            rest = self._next.pop(_last_tool_call(call.body), None)
            turn, name = rest or self._begin(call), f"toolu_{call.role}_{next(self._ids)}"
        steps = turn(call) if callable(turn) else turn  # outside the lock, so that a turn may wait for another
        call.opens_turn = not rest and steps[0].status == 200
        with self._lock:
            if steps[1:]:
                # After a fault the same request comes again.
                self._next[name if steps[0].status == 200 else _last_tool_call(call.body)] = steps[1:]
        self._closed.wait(steps[0].delay)
        call.end = time.time()
        return steps[0], name

    def _begin(self, call: Call) -> Turn:
        turns = self._scripts.get(f"{call.role}/{call.job}") or self._scripts.get(call.role)
        if not turns:
            return _OBLIGING.get(call.role, [say("Nothing is scripted for this role.")])
        return turns.popleft() if len(turns) > 1 else turns[0]


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        return _texts([value.get(key) for key in ("text", "content")])
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _last_tool_call(body: Mapping[str, Any]) -> str:
    for message in reversed(body["messages"]):
        if message["role"] == "assistant":
            blocks = message["content"] if isinstance(message["content"], list) else []
            return next((str(block["id"]) for block in blocks if block["type"] == "tool_use"), "text")
    return "none"


class _Server(ThreadingHTTPServer):
    daemon_threads, request_queue_size = True, 128

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.model = model

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # an interrupted agent hangs up
            super().handle_error(request, client_address)


class _Exchange(BaseHTTPRequestHandler):
    server: _Server
    wbufsize = -1

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        if self.path.partition("?")[0] != "/v1/messages":
            return self._respond(fault(404, "not_found_error"), "application/json", "{}")
        role, job = (self.headers.get(f"x-supervisor-{name}", "") for name in ("role", "job"))
        call = Call(role, job, json.loads(request), time.time())
        step, name = self.server.model._answer(call)
        if step.status != 200:
            return self._respond(step, "application/json", json.dumps(step.body))
        uses_tool = step.body["type"] == "tool_use"
        block = {**step.body, "id": name} if uses_tool else dict(step.body)
        message = {
            "id": f"msg_{name}",
            "type": "message",
            "role": "assistant",
            "model": call.body["model"],
            "usage": _USAGE,
            "stop_reason": "tool_use" if uses_tool else "end_turn",
            **step.message,
        }
        if call.body.get("stream"):
            return self._respond(step, "text/event-stream", _stream(message, block))
        return self._respond(step, "application/json", json.dumps(message | {"content": [block]}))

    def _respond(self, step: Step, content_type: str, text: str) -> None:
        self.send_response(step.status)
        for header in {"content-type": content_type, "content-length": str(len(text.encode())), **step.headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """The calls are in `ScriptedModel.calls`."""


def _stream(message: dict[str, Any], block: dict[str, Any]) -> str:
    opening: dict[str, Any]
    if block["type"] == "tool_use":
        opening, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    else:
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    ending = {key: message.get(key) for key in ("stop_reason", "stop_details")}
    events: dict[str, dict[str, Any]] = {
        "message_start": {"message": message | {"content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": opening},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": ending, "usage": message["usage"]},
        "message_stop": {},
    }
    return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n" for kind, data in events.items())
