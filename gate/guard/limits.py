"""Bounds on the work that one verdict may take, since it runs on the event loop."""

from gate.guard.verdict import Denied

MAX_COMMAND_CHARS = 200_000
MAX_PATH_CHARS = 4096
MAX_NESTING = 16  # substitutions, subshells, wrappers and inner shells
MAX_WORDS = 10_000  # read or expanded, inner shells included
MAX_OPERATORS = 600  # in one script: tree-sitter is quadratic on pipelines and on syntax errors
MAX_BRACE_WORDS = 1024  # from one word
MAX_EXPANDED_CHARS = 10 * MAX_COMMAND_CHARS


class Allowance:
    """Counts the work spent on one command, and denies the command at a limit. `with` counts one level of nesting."""

    def __init__(self) -> None:
        self._words = MAX_WORDS
        self._chars = MAX_EXPANDED_CHARS
        self._depth = 0

    def spend(self, words: int = 1, chars: int = 0) -> None:
        self._words -= words
        self._chars -= chars
        if self._words < 0 or self._chars < 0:
            raise Denied("too-large")

    def __enter__(self) -> None:
        if self._depth >= MAX_NESTING:
            raise Denied("too-deep")
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
