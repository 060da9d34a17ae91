"""Makes another machine's records safe to act on.

A run trusts its own journal: it passes commit ids to git, deletes the refs and conversations that events name, and
makes paths from ids. So in a record from outside, each such field is checked, or made this run's own. Fields are
recognised by name, and tests/unit/test_vetting.py fails when a record gains one that nobody has classified.
"""

import math
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from gate.inventory.model import Inventory
from gate.ledger import Row
from gate.plan import Record

R = TypeVar("R", bound=Record)

_OBJECT_FIELDS = {"commit", "parent", "onto", "base", "since", "tree", "blob", "files", "data"}
_OBJECT_FIELDS |= {"refused_on", "rebuilt_from", "renamed", "merged", "reviewed"}
_ID_FIELDS = {"finding", "item", "task", "same_as", "test_of", "repairs", "findings", "left_out", "workspace"}
_AMOUNT_FIELDS = {"usd", "total", "seconds", "time", "until"}
_LARGEST_AMOUNT = 1e11  # as a time, it is still a date

_OBJECT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ID = re.compile(r"\w[\w-]{0,100}", re.ASCII)
_REF = re.compile(r"\w[\w-]*(/\w[\w-]*)*", re.ASCII)
_URL = re.compile(r"https?://\S+")


class Vetter:
    def __init__(self, name: str, new_name: str | None = None) -> None:
        self._name, self._new_name = name, new_name or name
        self._conversations: dict[str, str] = defaultdict(lambda: str(uuid.uuid4()))

    def vetted(self, record: R) -> R:
        """Returns a copy that is safe to act on. Raises `ValueError` if no run could have written the record."""
        if isinstance(record, Inventory | Row):  # their `files` and `finding` are only text
            return record
        return record.model_copy(update={name: self._field(record, name, value) for name, value in record if value})

    def _field(self, record: Record, name: str, value: Any) -> Any:
        is_prose = bool(type(record).model_fields[name].metadata)
        if isinstance(value, float) and name in _AMOUNT_FIELDS:
            _require(name, value, math.isfinite(value) and -1 < value < _LARGEST_AMOUNT)
        elif name == "renamed":
            _require_all(name, (*value, *value.values()), _OBJECT.fullmatch)
        elif name in _OBJECT_FIELDS:
            _require_all(name, value, _OBJECT.fullmatch)
        elif name in _ID_FIELDS and not is_prose:
            _require_all(name, value, _ID.fullmatch)
        elif name == "base_ref":
            _require(name, value, value.startswith("refs/") or _OBJECT.fullmatch(value))
        elif name in ("branch", "linked"):
            _require(name, value, not value.startswith("-"))
        elif name == "refs":
            _require_all(name, tuple(value), _REF.fullmatch)
            _require_all(name, value, _OBJECT.fullmatch)
        elif name in ("side_ref", "attempt"):
            rest = value.removeprefix(f"refs/supervisor/{self._name}/")
            _require(name, value, rest != value and _REF.fullmatch(rest))
            return f"refs/supervisor/{self._new_name}/{rest}"
        elif name == "conversation":  # it stayed on the other machine, and must not name one of this user's
            return self._conversations[value]
        elif name in ("url", "link", "pull_request"):
            return value if _URL.fullmatch(value) else ""
        elif name == "detail":  # an ending's advice holds commands to paste
            return re.sub(rf"(supervisor(?:/| \w+ )){re.escape(self._name)}\b", self._renamed, value)
        return self._within(value)

    def _renamed(self, found: re.Match[str]) -> str:
        return found[1] + self._new_name

    def _within(self, value: Any) -> Any:
        if isinstance(value, Record):
            return self.vetted(value)
        if isinstance(value, tuple):
            return tuple(map(self._within, value))
        if isinstance(value, dict):
            return {key: self._within(item) for key, item in value.items()}
        return value


def object_ids(value: Any) -> Iterator[str]:
    """Each git object that a record names."""
    if isinstance(value, Record) and not isinstance(value, Inventory):
        for name, item in value:
            yield from _strings(item) if name in _OBJECT_FIELDS else object_ids(item)
    elif isinstance(value, tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from object_ids(item)


def _strings(value: Any) -> list[str]:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else [value]
    return [item for item in items if isinstance(item, str)]


def _require_all(name: str, value: Any, is_sound: Callable[[str], object]) -> None:
    for text in _strings(value):
        _require(name, text, is_sound(text))


def _require(name: str, value: object, is_sound: object) -> None:
    if not is_sound:
        raise ValueError(f"{value!r} cannot be a record's {name}")
