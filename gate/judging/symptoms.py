"""Tells whether a reproduction fails the same way on two commits, and so whether the later one brought the bug."""

import re

from gate.judging.runner import CommandResult
from gate.records import Trial, digest

# What differs between two runs of one bug, or with an edit nearby. The values that a test compared stay.
_INCIDENTAL = re.compile(
    r"(?<![\w.])/[^\s:'\"]*/"  # a folder
    r"|(?<=[a-zA-Z]):\d+(:\d+)?|\bline \d+"  # a place in a file
    r"|\b0x[0-9a-f]{6,}"  # an address
    r"|\b\d+(\.\d+)? ?(ms|s|seconds)\b|duration_ms\W+[\d.]+|\b\d\d:\d\d:\d\d\b"  # a time
)


def symptom(ran: CommandResult) -> str:
    """A digest of how the command failed: each test's message, or all its output where the runner gives none."""
    return digest(*(_INCIDENTAL.sub("", text) for text in messages(ran) or [str(ran.code), ran.excerpt]))


def messages(ran: CommandResult) -> list[str]:
    """The message of each failed test. Empty unless the runner gave one for all of them."""
    found = [ran.inventory.reasons.get(test, "") for test in sorted(ran.inventory.failed)] if ran.inventory else []
    return found if all(found) else []


def fails_the_same_way(one: Trial, other: Trial) -> bool:
    """Whether the same tests fail with the same messages. One that lacks a function on the base has another there."""
    both_failed = one.result == other.result == "failed"
    return both_failed and set(one.failing) == set(other.failing) and one.symptom == other.symptom


def prints_the_same(one: str, other: str) -> bool:
    """Whether two outputs differ only in what is incidental, and in the width of rules and underlines."""
    return len({re.sub(r"[\s^~_=]|--+", "", _INCIDENTAL.sub("", text)) for text in (one, other)}) == 1
