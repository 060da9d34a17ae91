"""Keeps secrets, control codes and the paths of temporary checkouts out of a report."""

import dataclasses
import re
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from gate.store.journal import Journal
from gate.text import clip, plain

T = TypeVar("T")

# Lines on which test runners explain a failure, the surest signs first. They only choose where an excerpt begins.
_FAILURE_SIGNS = (
    re.compile(r"^E  |^\W*\w*(?:Error|Exception)\b|panicked at|^\s*(?:Expected|expected)\b|^\s+\w+_test\.go:\d+:"),
    re.compile(r"\bFAIL|^\s*not ok\b|^\s*[●✖]|\berror\b"),
)
_LINES_BEFORE_FAILURE = 3


class Cleaner:
    def __init__(self, journal: Journal) -> None:
        self._redact = journal.redact
        self._logs = f"{journal.path.parent}/logs/"
        self._checkout = re.compile(rf"{re.escape(str(journal.path.parent))}/work/[\w-]+/tree(/?)")

    def __call__(self, text: str, limit: int | None = None) -> str:
        """Strips control codes, redacts, and cuts to the limit.

        In this order: a control code could split a secret, and a cut could leave half of one.
        """
        # A log's path is made relative to the run's folder, since a report may be read on another machine.
        cleaned = self._redact(plain(text)).replace(self._logs, "logs/")
        return cleaned if limit is None else clip(cleaned, limit)

    def output(self, text: str) -> str:
        """What a command printed, with paths made relative to its checkout, which no longer exists."""
        return clip(self._checkout.sub(lambda found: "" if found[1] else ".", self(text)), 6000).strip("\n")

    def failure(self, text: str) -> str:
        """What a failed command printed, from just above the failure. With no sign of one, its last lines."""
        lines = self.output(text).split("\n")
        failures = (number for sign in _FAILURE_SIGNS for number, line in enumerate(lines) if sign.search(line))
        start = next(failures, len(lines) - 10) - _LINES_BEFORE_FAILURE
        if start <= 1:
            return "\n".join(lines)
        return "\n".join([f"[… {start:,} earlier lines]", *lines[start:]])

    def everything(self, view: T) -> T:
        """A copy of a record with every string in it cleaned, so that a field added later cannot be forgotten."""
        value: Any = view
        if type(value) is str:
            value = self(value)
        elif isinstance(value, list):
            value = [self.everything(item) for item in value]
        elif isinstance(value, BaseModel):
            value = value.model_copy(update={name: self.everything(field) for name, field in value})
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = {field.name: self.everything(getattr(value, field.name)) for field in dataclasses.fields(value)}
            value = dataclasses.replace(value, **fields)
        return cast(T, value)
