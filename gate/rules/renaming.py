"""Carries all that a run knows of some commits over to their signed copies."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel

from gate.rules.state import State

_OF_THE_REMOTE = ("pushed", "delivery")  # these say what is there, which signing does not change


def rename_commits(state: State, renamed: Mapping[str, str]) -> None:
    """Replaces each old commit id in the state by that of its signed copy.

    The copy has the same files, message and history as the commit that was judged, so the evidence holds for it. Every
    part of the state is searched, so that a field added later is not forgotten here.
    """
    for field in fields(state):
        if field.name not in _OF_THE_REMOTE:
            setattr(state, field.name, _renamed(getattr(state, field.name), renamed))


def _renamed(value: Any, renamed: Mapping[str, str]) -> Any:
    """The value with the ids replaced. Dicts and dataclasses change in place, as parts of the state share them."""
    if isinstance(value, str):
        return renamed.get(value, value)
    if isinstance(value, dict):
        items = [(_renamed(key, renamed), _renamed(item, renamed)) for key, item in value.items()]
        value.clear()
        dict.update(value, items)  # a Counter's own `update` would count the pairs
    elif type(value) in (list, tuple, set, frozenset):
        return type(value)(_renamed(item, renamed) for item in value)
    elif isinstance(value, BaseModel):
        return value.model_copy(update={name: _renamed(item, renamed) for name, item in value})
    elif is_dataclass(value):
        for field in fields(value):
            object.__setattr__(value, field.name, _renamed(getattr(value, field.name), renamed))
    return value
