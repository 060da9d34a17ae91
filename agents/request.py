"""The request that a role makes of a model, and the answer that comes back. Neither depends on the SDK."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from agents.extensions import Matcher, Server
from agents.instructions import Instructions
from gate.checkout.checkouts import Checkout
from gate.events import WorkStarted
from gate.plan import RoleName
from gate.text import one_line

LOOK = ("Read", "Grep", "Glob")
RUN = (*LOOK, "Bash")
EDIT = (*RUN, "Write", "Edit", "NotebookEdit")

# A reply in plain text: one JSON object and nothing else, apart from a code fence and a reasoning model's thoughts.
_THOUGHTS = re.compile(r"\A<think>.*?</think>", re.DOTALL)
_FENCE = re.compile(r"\A```(?:json)?|```\Z", re.IGNORECASE)

R = TypeVar("R", bound=BaseModel)


class AgentFailure(Exception):
    """The agent gave no usable answer. This is never a pass, a clean inspection or a dry sweep.

    `credentials`: the login, the key or the billing is at fault, so no request can succeed until a person mends it.
    `refused`: the service declined this very request. Others will do, but this one would only be paid for again.
    """

    def __init__(self, why: str, credentials: bool = False, refused: bool = False) -> None:
        super().__init__(why)
        self.credentials = credentials
        self.refused = refused


@dataclass(frozen=True)
class Thread:
    """A conversation that outlives one request."""

    conversation: str | None
    follow_up: str  # sent in place of the full prompt when the conversation can be continued
    on_start: Callable[[str], object]  # gets the conversation's id before anything is sent


@dataclass(frozen=True)
class Request:
    """One job for an agent: its prompts, its tools, and the form that its reply must take."""

    role: RoleName
    job: str
    system: str  # the same for every request of this role in a run, so that the API's cache serves it
    prompt: str
    tools: tuple[str, ...]
    reply: type[BaseModel] | None = None
    thread: Thread | None = None
    # Called when the model begins to answer, which is when the system prompt is in the API's cache. It may be called
    # again, and is never called for a request that fails first.
    on_answer_begun: Callable[[], object] = lambda: None
    # The files whose folders' instructions go with the prompt. By default, those that the prompt names.
    about: tuple[str, ...] = ()
    is_probe: bool = False  # it only finds out whether the role's model answers

    # `BriefedAgents` fills these in.
    instructions: Instructions = field(default_factory=Instructions)  # those that are not in `system`
    user_hooks: Mapping[str, Sequence[Matcher]] = field(default_factory=dict)
    servers: Mapping[str, Server] = field(default_factory=dict)


@dataclass(frozen=True)
class Answer:
    text: str = ""
    structured: Any = None
    written: frozenset[str] = frozenset()  # by the file tools

    def parsed(self, reply: type[R]) -> R:
        """The reply in the given form, from the structured output or else from plain JSON. Raises `AgentFailure`."""
        fields = _plain_json(self.text) if self.structured is None else self.structured
        if fields is None:
            said = f', and said "{one_line(self.text, 120)}"' if self.text.strip() else ""
            raise AgentFailure(f"it ended without the structured reply{said}")
        try:
            return reply.model_validate(fields)
        except ValidationError as error:
            raise AgentFailure(f"its reply was malformed: {one_line(str(error))}") from None


def _plain_json(text: str) -> dict[str, Any] | None:
    """The JSON object that is the whole text. One amid prose is not taken: a reviewer may be quoting the code."""
    try:
        fields = json.loads(_FENCE.sub("", _THOUGHTS.sub("", text.strip()).strip()))
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


def probe(role: RoleName) -> Request:
    """The smallest request that shows whether a role's endpoint, key and model work together."""
    return Request(role, role, "This is a connection test.", "Reply with the word OK.", tools=(), is_probe=True)


class Agents(Protocol):
    """The seam between the engine and the models. `agents.sdk` is the one adapter; the engine's tests have another."""

    async def ask(self, request: Request, checkout: Checkout, work: WorkStarted) -> Answer:
        """Has an agent work in the checkout until it answers. Raises `AgentFailure` if it gives no usable answer."""
