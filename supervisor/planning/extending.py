"""Takes a script's hooks, servers and functions apart from the settings, which are stored."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from agents.extensions import Extensions, Server, check_servers, function_name, with_variables
from gate.errors import SupervisorError
from gate.plan import Plan
from gate.text import listed
from supervisor.planning.config import normalised
from supervisor.planning.values import nearest

# Not `PermissionRequest`: its hooks can allow a call, with any input, behind the guard's back.
_EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop", "PreCompact", "Notification"]
_EVENTS += ["SubagentStart", "SubagentStop"]
_SOURCE = "Supervisor()"


def separate(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], Extensions]:
    """Splits `Supervisor`'s keywords into plain settings, and the extensions that cannot be stored."""
    options = dict(keywords)
    hooks = _checked_hooks(options.pop("hooks", None) or {})
    functions: dict[str, Any] = {}
    for key in ("check", "checks"):
        if given := options.get(key):
            is_many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
            options[key] = [_name_function(check, functions) for check in (given if is_many else [given])]
    servers: dict[str, Any] = {}
    if isinstance(options.get("roles"), Mapping):
        options["roles"] = {role: _take_servers(role, table, servers) for role, table in options["roles"].items()}
    return options, Extensions(hooks, servers, functions)


def for_run(plan: Plan, from_script: Extensions, config: Mapping[str, Any]) -> Extensions:
    """A run's extensions: the script's, over the config's servers. Refuses a resume that lacks one the run had."""
    servers: dict[str, dict[str, Server]] = {}
    for role in plan.roles:
        configured = config.get("roles", {}).get(role, {}).get("mcp_servers", {})
        wanted = {**configured, **from_script.servers.get(role, {})}
        servers[role] = {name: with_variables(name, server) for name, server in wanted.items()}
    extensions = replace(from_script, servers=servers)
    if missing := [name for name in plan.extensions if name not in extensions.names()]:
        raise SupervisorError(
            f"The run {plan.name} was started by a script, with {listed(missing, 30)}. These cannot be stored. "
            f'Resume it from Python, and pass them again: Supervisor(name="{plan.name}", resume=True, …).'
        )
    return extensions


def newly_added(plan: Plan, from_script: Extensions) -> dict[str, Any]:
    """The change to the plan that records any new extension, so that later resumes require it too."""
    names = list(dict.fromkeys([*plan.extensions, *from_script.names()]))
    return {"extensions": names} if names != list(plan.extensions) else {}


def _name_function(check: object, functions: dict[str, Any]) -> object:
    """Puts a name in the place of a check's function, and files the function under it."""
    table = check if isinstance(check, Mapping) else {"cmd": check}
    function = table.get("cmd")
    if not callable(function):
        return check
    name = f"{function_name(function)}()"
    if name in functions:  # two lambdas, say
        name += f" #{len(functions) + 1}"
    functions[name] = function
    return {**table, "cmd": name, "function": True}


def _take_servers(role: object, table: object, servers: dict[str, Any]) -> object:
    """A role's settings without its servers, which are filed under the role."""
    if not isinstance(table, Mapping):
        return table
    rest = normalised(table)
    try:
        servers[str(role).strip().lower()] = check_servers(rest.pop("mcp_servers", {}))
    except ValueError as error:
        raise SupervisorError(f"{_SOURCE}: roles.{role}.mcp_servers: {error}") from None
    return rest


def _checked_hooks(hooks: object) -> dict[str, list[Any]]:
    form = 'write it as {"PreToolUse": [HookMatcher(matcher="Bash", hooks=[function])]}'
    if not isinstance(hooks, Mapping):
        raise SupervisorError(f"{_SOURCE}: hooks: {form}")
    for event, matchers in hooks.items():
        if event == "PermissionRequest":
            raise SupervisorError(f"{_SOURCE}: hooks: a {event} hook could overrule the guard. Use PreToolUse.")
        if event not in _EVENTS:
            raise SupervisorError(f"{_SOURCE}: hooks: unknown event {event!r}{nearest(event, _EVENTS)}")
        if not isinstance(matchers, list | tuple) or not all(map(_is_matcher, matchers)):
            raise SupervisorError(f"{_SOURCE}: hooks.{event}: {form}")
        for matcher in matchers:
            _require_pattern(event, matcher.matcher)
    return {event: list(matchers) for event, matchers in hooks.items()}


def _is_matcher(value: Any) -> bool:
    has_fields = all(hasattr(value, name) for name in ("matcher", "hooks", "timeout"))
    return has_fields and isinstance(value.hooks, list | tuple) and all(map(callable, value.hooks))


def _require_pattern(event: str, pattern: str | None) -> None:
    """Refuses a matcher that is no valid pattern. A pattern that matched nothing would let every call past its hook."""
    try:
        if pattern and pattern != "*":
            re.compile(pattern)
    except (re.error, TypeError) as error:
        raise SupervisorError(f"{_SOURCE}: hooks.{event}: {pattern!r} is not a regular expression: {error}") from None
