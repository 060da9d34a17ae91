"""Makes outside text fit to store and show: decoded, free of control codes, and of bounded length."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import webencodings

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def each_string(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of JSON-like data with every string in it changed, keys too."""
    if isinstance(value, dict):
        return {each_string(key, change): each_string(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [each_string(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def decode(data: bytes, errors: str = "replace") -> str:
    """A file's text, as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one."""
    return webencodings.decode(data, "utf-8", errors)[0]


def plain(text: str) -> str:
    """The text without terminal escapes, direction overrides and lone surrogates. Newlines and tabs stay."""
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def clip(text: str, limit: int) -> str:
    """The start and the end of a long text, saying how much is missing."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[… {len(text) - limit:,} characters left out …]\n{text[head - limit :]}"


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def listed(names: Iterable[object], limit: int = 10) -> str:
    every = [str(name) for name in names]
    return ", ".join(every[:limit]) + (f" and {len(every) - limit} more" if len(every) > limit else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith(("s", "x")) else "s")


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m"), (0 if hours else rest, "s")]
    return "".join(f"{number}{unit}" for number, unit in parts if number) or "0s"
