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
from gate.redaction import secret_values
from gate.text import each_string

Server = Mapping[str, Any]  # in the SDK's form
Matcher = Any  # the SDK's `HookMatcher`; this module is loaded where the SDK is not

_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?}")
_SERVER_NAME = re.compile(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*")  # `__` would end it, in `mcp__NAME__TOOL`
_TOKEN = re.compile(r"[\w+=.:~-][\w+/=.:~-]{15,}")
# By a server's type, its keys and what each holds. The first is required.
_SERVER_KEYS: dict[str, dict[str, type]] = {
    "stdio": {"command": str, "args": list, "env": dict},
    "http": {"url": str, "headers": dict},
    "sse": {"url": str, "headers": dict},
    "sdk": {"instance": object, "name": str},
}
_FORMS: dict[type, str] = {str: "text", list: "a list of texts", dict: "a table of texts"}


@dataclass(frozen=True, repr=False)
class Extensions:
    hooks: Mapping[str, Sequence[Matcher]] = field(default_factory=dict)  # by event
    servers: Mapping[str, Mapping[str, Server]] = field(default_factory=dict)  # by role, then by name
    checks: Mapping[str, Callable[..., object]] = field(default_factory=dict)  # by the check's `cmd`

    def names(self) -> list[str]:
        """A readable name for each extension. The journal keeps these, so that a resume can ask for missing ones."""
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
    """A name that is the same in every process, unlike `repr`. A `partial` gets that of the function it wraps."""
    function = getattr(function, "func", function)
    return getattr(function, "__name__", type(function).__name__)


def check_servers(servers: Any) -> dict[str, Any]:
    """Validates the MCP servers' settings, and returns them. Its errors quote no value, since any may be a token."""
    if not isinstance(servers, Mapping):
        raise ValueError("it must be a table of servers, by name")
    for name, server in servers.items():
        if not _SERVER_NAME.fullmatch(str(name)):
            raise ValueError(f"{name!r} cannot name a server. Use letters, digits, hyphens and single underscores")
        if not isinstance(server, Mapping):
            raise ValueError(f"{name} must be a table with a command or a url, or come from create_sdk_mcp_server()")
        _check_server(name, server)
    return dict(servers)


def _check_server(name: str, server: Mapping[str, Any]) -> None:
    keys = _SERVER_KEYS.get(str(server.get("type", "http" if "url" in server else "stdio")))
    if keys is None:
        raise ValueError(f"{name} has an unknown type; choose from {', '.join(_SERVER_KEYS)}")
    required = next(iter(keys))
    if not server.get(required):
        raise ValueError(f"{name} has no {required}")
    for key in server.keys() - {"type", "instance"}:
        if key not in keys:
            raise ValueError(f"{name} has an unknown key {key!r}; choose from {', '.join(keys)}")
        if not _holds_text(server[key], keys[key]):
            raise ValueError(f"{name}.{key} must be {_FORMS[keys[key]]}")


def _holds_text(value: Any, form: type[Any]) -> bool:
    if not isinstance(value, form):
        return False
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, str) or all(isinstance(text, str) for text in value)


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
    """The values in a server's settings that are named like secrets, or that look like tokens."""
    words = [word for argument in server.get("args", ()) for word in argument.split("=", 1)]
    options = {option.replace("-", "_"): value for option, value in pairwise(words) if option.startswith("-")}
    options |= dict(re.findall(r"[?&](\w+)=([^&#]+)", server.get("url", "")))
    named = dict(server.get("env", {}))
    for header, value in server.get("headers", {}).items():
        named[header.replace("-", "_")] = value.rpartition(" ")[2]  # without "Bearer"
    return [*secret_values(options | named).values(), *filter(_could_be_token, named.values())]


def _could_be_token(value: str) -> bool:
    """Whether a value is long and has a digit. Blanking a word like `verbose` would spoil what the agents read."""
    return _TOKEN.fullmatch(value) is not None and any(map(str.isdigit, value))
