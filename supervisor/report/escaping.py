"""Escapes outside text for GitHub Markdown, so that it makes no markup, link or mention."""

import re

from gate.text import plain

# A `code span` is harmless, so it is kept. One with a pipe in it is not: the pipe would end a table's cell.
CODE_SPAN = re.compile(r"(?<![`\\])`([^`|\n]+)`(?!`)")

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is no emphasis
_OPENS_BLOCK = re.compile(r"^(?:(?=[-+=#])|\d+(?=[.)](?: |$)))")
_CLOSES_HEADING = re.compile(r"(?<= )(?=#+$)")
# GitHub links @names, #7 and addresses even when they are escaped. An invisible character inside them prevents it.
_LINKED = re.compile(r"@(?=\S)|#(?=\d)|\bGH-(?=\d)|:(?=//)|www(?=\.)", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"


def escape_markdown(text: str) -> str:
    """The text as one line that is safe in a paragraph, a heading, a list or a table's cell."""
    parts = CODE_SPAN.split(" ".join(plain(text).split()))
    line = "".join(f"`{part}`" if index % 2 else _escaped(part) for index, part in enumerate(parts))
    return _CLOSES_HEADING.sub(r"\\", _OPENS_BLOCK.sub(r"\g<0>\\", line))


def _escaped(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", _LINKED.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)).translate(_ENTITIES)


def code(text: str) -> str:
    """The text as a code span. Do not put it in a table's cell, which a pipe in it would end."""
    line = " ".join(plain(text).split()) or " "
    ticks = _ticks(line, 1)
    space = " " if "`" in line else ""
    return f"{ticks}{space}{line}{space}{ticks}"


def fence(text: str, language: str = "text") -> str:
    body = plain(text).strip("\n")
    ticks = _ticks(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
