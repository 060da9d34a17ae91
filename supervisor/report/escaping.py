"""Outside text as GitHub Markdown that shows the text and does nothing else."""

import re

from gate.text import plain

# A plain `code span` is inert, so it stays one. With a pipe it would end a table's cell.
CODE_SPAN = re.compile(r"(?<![`\\])`([^`|\n]+)`(?!`)")

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is no emphasis
_OPENS_BLOCK = re.compile(r"^(?:(?=[-+=#])|\d+(?=[.)](?: |$)))")
_CLOSES_HEADING = re.compile(r"(?<= )(?=#+$)")
# GitHub finds mentions, issues and addresses after it has undone escapes. Only a character in between stops it.
_LINKED = re.compile(r"@(?=\S)|#(?=\d)|\bGH-(?=\d)|:(?=//)|www(?=\.)", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"


def escape_markdown(text: str) -> str:
    """One line, safe in a paragraph, a heading, a list or a table's cell."""
    parts = CODE_SPAN.split(" ".join(plain(text).split()))
    line = "".join(f"`{part}`" if index % 2 else _escaped(part) for index, part in enumerate(parts))
    return _CLOSES_HEADING.sub(r"\\", _OPENS_BLOCK.sub(r"\g<0>\\", line))


def _escaped(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", _LINKED.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)).translate(_ENTITIES)


def code(text: str) -> str:
    """An exact code span. Not for a table's cell."""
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
