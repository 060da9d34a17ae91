"""Notices an agent that goes round in circles, which would otherwise spend the night's budget on one call."""

import json
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from agents.request import AgentFailure
from gate.text import one_line

WARN_AT, END_AT = 10, 20
_LONGEST_CIRCLE = 8
_WARNING = (
    f"Your last {WARN_AT} turns only repeated calls that you had just made, and will give the same results again. Do "
    "something different, or give your reply now and say what is in the way. If this goes on, your turn will be ended."
)


class Looping(AgentFailure):
    """The agent went on repeating itself after the warning."""


class Repeats:
    """Counts the turns since the agent last made a new call. So rerunning a test after each new edit is no loop."""

    def __init__(self) -> None:
        self._recent: deque[list[str]] = deque(maxlen=_LONGEST_CIRCLE)
        self._streak = 0

    def note(self, calls: Iterable[tuple[str, Any]]) -> str | None:
        """Takes one turn's tools and their arguments. Returns the warning when it is due; later raises `Looping`."""
        turn = [_describe(tool, arguments) for tool, arguments in calls]
        known = {call for earlier in self._recent for call in earlier}
        self._streak = self._streak + 1 if turn and known.issuperset(turn) else 0
        self._recent.append(turn)
        if self._streak >= END_AT:
            raise Looping(f"it repeated itself {END_AT} times, despite a warning: {one_line(turn[0])}")
        return _WARNING if self._streak == WARN_AT else None


def _describe(tool: str, arguments: Any) -> str:
    if isinstance(arguments, Mapping) and tool == "Bash":  # a model words the description anew each time
        arguments = arguments.get("command")
    return f"{tool} {json.dumps(arguments, sort_keys=True, default=str)}"
