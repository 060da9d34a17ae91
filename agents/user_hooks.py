"""The user's own `PreToolUse` hooks. They can deny a call or change its input, and can allow nothing.

We call them ourselves, and not through the binary, so that the guard sees a changed input and `why` shows a denial.
"""

import copy
import inspect
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import anyio

from agents.extensions import Matcher, function_name
from gate.guard import Verdict
from gate.text import one_line

_TIMEOUT = 60  # the SDK's own default
_PLAIN_NAMES = re.compile(r"[\w|, -]+")

log = logging.getLogger("supervisor")


@dataclass
class Opinion:
    """What the hooks, taken in order, made of one call."""

    arguments: dict[str, Any]
    denial: Verdict | None = None
    notes: list[str] = field(default_factory=list)


async def consult(matchers: Sequence[Matcher], call: Mapping[str, Any]) -> Opinion:
    """Runs the user's hooks on one tool call, in order. A hook that fails in any way denies the call."""
    opinion = Opinion(call["tool_input"])
    for matcher in matchers:
        for hook in matcher.hooks if matches(matcher.matcher, call["tool_name"]) else ():
            try:
                with anyio.fail_after(matcher.timeout or _TIMEOUT):
                    output = await _call(hook, {**call, "tool_input": opinion.arguments})
                _apply(output, opinion)
            except (Exception, SystemExit) as error:
                log.exception("The hook %s failed", function_name(hook))
                why = one_line(f"{type(error).__name__}: {error}")
                advice = f"The user's hook {function_name(hook)} failed ({why}), so this call was not made."
                opinion.denial = Verdict(False, "user-hook-error", advice)
            if opinion.denial:
                return opinion
    return opinion


def matches(pattern: str | None, tool: str) -> bool:
    """Whether a hook is for this tool. As in Claude Code, a pattern is `*`, a list of names or a regular expression."""
    if not pattern or pattern == "*":
        return True
    if _PLAIN_NAMES.fullmatch(pattern):
        return tool in re.split(r"[|, ]+", pattern)
    return re.search(pattern, tool) is not None


async def _call(hook: Callable[..., Any], call: Mapping[str, Any]) -> Any:
    """Calls a hook with a copy of its input, so that it cannot change a call without the guard seeing that."""
    output = hook(copy.deepcopy(call), call.get("tool_use_id"), {"signal": None})
    return await output if inspect.isawaitable(output) else output


def _apply(output: Any, opinion: Opinion) -> None:
    if not isinstance(output, Mapping) or output.get("async_"):
        raise TypeError("a hook must return its decision as a dict, or {} for none")
    specific = output.get("hookSpecificOutput") or {}
    decision = specific.get("permissionDecision", "allow")
    stops = output.get("continue_") is False or output.get("continue") is False
    # "ask" and "defer" deny too, since nobody is there to answer.
    if decision != "allow" or output.get("decision") == "block" or stops:
        reason = specific.get("permissionDecisionReason") or output.get("reason") or output.get("stopReason")
        opinion.denial = Verdict(False, "user-hook", str(reason or "The user's own rules do not allow this call."))
        return
    if specific.get("updatedInput") is not None:
        opinion.arguments = copy.deepcopy(dict(specific["updatedInput"]))
    if specific.get("additionalContext"):
        opinion.notes.append(str(specific["additionalContext"]))
