"""What a role asks of the adapter, and what comes back. No SDK here."""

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
        if self.structured is None:
            raise AgentFailure("it ended without the structured reply")
        try:
            return reply.model_validate(self.structured)
        except ValidationError as error:
            raise AgentFailure(f"its reply was malformed: {one_line(str(error))}") from None


class Agents(Protocol):
    """The seam between the engine and the models. `agents.sdk` is the one adapter; the engine's tests have another."""

    async def ask(self, request: Request, checkout: Checkout, work: WorkStarted) -> Answer:
        """Has an agent work in the checkout until it answers. Raises `AgentFailure` if it gives no usable answer."""
