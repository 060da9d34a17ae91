"""What the user adds to a run: hooks, MCP servers, and functions as checks.

None of it is stored. Functions cannot be, and a server's settings may hold a token.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from gate.errors import SupervisorError
from gate.text import each_string, secret_values

Server = Mapping[str, Any]  # in the SDK's form
Matcher = Any  # the SDK's `HookMatcher`; this module is loaded where the SDK is not

_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?}")
_SHORTEST_SECRET = 8


@dataclass(frozen=True, repr=False)
class Extensions:
    hooks: Mapping[str, Sequence[Matcher]] = field(default_factory=dict)  # by event
    servers: Mapping[str, Mapping[str, Server]] = field(default_factory=dict)  # by role, then by name
    checks: Mapping[str, Callable[..., object]] = field(default_factory=dict)  # by the check's `cmd`

    def names(self) -> list[str]:
        """Each one as a person would name it. The journal keeps these, so that a resume can ask for them."""
        names = [f"the check {name}" for name in self.checks]
        for event, matchers in self.hooks.items():
            names += [f"the {event} hook {function_name(hook)}" for matcher in matchers for hook in matcher.hooks]
        for role, servers in self.servers.items():
            names += [f"the {role}'s MCP server {name}" for name in servers]
        return names

    def secrets(self) -> list[str]:
        """The values to blank wherever they appear, should a server or an agent repeat one."""
        return [secret for servers in self.servers.values() for each in servers.values() for secret in _secrets(each)]


def function_name(function: object) -> str:
    """The same in every process, which `repr` is not. A `partial` goes by the function that it wraps."""
    function = getattr(function, "func", function)
    return getattr(function, "__name__", type(function).__name__)


def with_variables(name: str, server: Server) -> dict[str, Any]:
    """The server with `${NAME}` and `${NAME:-default}` filled in from the environment."""

    def value(reference: re.Match[str]) -> str:
        found = os.environ.get(reference[1], reference[2])
        if found is None:
            raise SupervisorError(f"The MCP server {name} needs the variable {reference[1]}. Set it.")
        return found

    filled: dict[str, Any] = each_string(dict(server), lambda text: _REFERENCE.sub(value, text))
    return filled


def _secrets(server: Server) -> list[str]:
    """A header is there to log in with. A variable or an option counts if its name says that it is secret."""
    named = dict(server.get("env") or {})
    words = [word for argument in server.get("args") or () for word in argument.split("=", 1)]
    for option, value in pairwise(words):
        if option.startswith("-"):
            named[option.replace("-", "_")] = value
    named |= dict(re.findall(r"[?&](\w+)=([^&#]+)", server.get("url") or ""))
    tokens = [value.rpartition(" ")[2] for value in (server.get("headers") or {}).values()]  # without "Bearer"
    return [*secret_values(named).values(), *(token for token in tokens if len(token) >= _SHORTEST_SECRET)]
