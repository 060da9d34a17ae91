"""Colours code and diffs for the HTML report. Lines are coloured one by one, as a hunk may begin inside a string."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype

from supervisor.report.diffs import LINE_LENGTH

_CLASSES = ((Comment, "c"), (String, "s"), (Keyword, "k"), (Operator.Word, "k"), (Number, "n"), (Name.Function, "f"))
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_KINDS = {"+": "add", "-": "del", " ": "same"}


@dataclass(frozen=True)
class Line:
    kind: str
    number: int | None  # in the new file
    html: Markup


def diff_lines(text: str, path: str) -> Iterator[Line]:
    number = 1
    for line in text.split("\n"):
        if (kind := _KINDS.get(line[:1])) is None:
            number = int(hunk[1]) if (hunk := _HUNK.match(line)) else number
            yield Line("meta", None, escape(line))
        else:
            yield Line(kind, None if kind == "del" else number, _coloured(line[1:], path))
            number += kind != "del"


def source_lines(text: str, path: str) -> Iterator[Line]:
    return (Line("same", number, _coloured(line, path)) for number, line in enumerate(text.split("\n"), 1))


def _coloured(line: str, path: str) -> Markup:
    lexer = _lexer(posixpath.splitext(path)[1])
    if lexer is None or len(line) > LINE_LENGTH:
        return escape(line)
    tokens = [(kind, value) for _, kind, value in lexer.get_tokens_unprocessed(f"{line}\n")]
    if "".join(value for _, value in tokens) != f"{line}\n":  # the lexer changed the text, so go without colour
        return escape(line)
    parts = []
    for kind, value in tokens:
        name = next((name for family, name in _CLASSES if is_token_subtype(kind, family)), None)
        shown = escape(value.rstrip("\n"))
        parts.append(f'<span class="{name}">{shown}</span>' if name and shown else shown)
    return Markup("".join(parts))


@lru_cache(maxsize=64)
def _lexer(suffix: str) -> Lexer | None:
    found = find_lexer_class_for_filename(f"file{suffix}") if suffix else None
    return found() if found else None
