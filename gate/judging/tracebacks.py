"""Cuts the frames of libraries out of a failure's output, so that an excerpt has room for the project's own."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

_LIBRARY = re.compile(
    r"(?:site|dist)-packages/|/lib/python\d|<frozen |node_modules/|\bnode:|/rustc/|/\.cargo/registry/"
    r"|\bat (?:java\.base/|(?:java|jdk|org\.junit|org\.apache\.maven)\.)"
)
_ONE_LINE_FRAME = re.compile(r"\s+at \S")  # JavaScript, Java and Rust
# Python's own frames and pytest's short ones. The code follows, indented further.
_FRAME_ABOVE_CODE = re.compile(r'\s*File ".*", line \d+|\S.*:\d+: in \S+$')
# pytest's long frames open with a rule, list a whole function, and close with their place.
_RULE = re.compile(r"(?:_ ){10,}|_{3,} .* _{3,}$")
_FRAME_BELOW_CODE = re.compile(r"\S.*\.py:\d+: ?\w*$")
_LONGEST_LINE = 500  # that is matched; a frame is shorter, and the patterns must stay quick


class _Piece(NamedTuple):
    lines: list[str]
    is_library_frame: bool = False


def without_library_frames(output: str) -> str:
    """Of several library frames in a row, only the last stays. Error messages and all other output are kept."""
    kept: list[str] = []
    for is_library, group in groupby(_pieces(_without_listings(output.split("\n"))), lambda p: p.is_library_frame):
        pieces = list(group)
        if is_library and len(pieces) > 2:
            pieces = [_Piece([f"    [{len(pieces) - 1} frames of libraries left out]"]), pieces[-1]]
        kept += (line for piece in pieces for line in piece.lines)
    return "\n".join(kept)


def _pieces(lines: list[str]) -> Iterator[_Piece]:
    position = 0
    while position < len(lines):
        line, end = lines[position][:_LONGEST_LINE], position + 1
        has_code = _FRAME_ABOVE_CODE.match(line)
        while has_code and end < len(lines) and _indent(lines[end]) > _indent(line):
            end += 1
        is_frame = has_code or _ONE_LINE_FRAME.match(line)
        yield _Piece(lines[position:end], bool(is_frame and _LIBRARY.search(line)))
        position = end


def _without_listings(lines: list[str]) -> list[str]:
    """Of a library's function that pytest lists whole, only the error and the place stay."""
    kept: list[str] = []
    listing_starts = None  # in `kept`
    for line in lines:
        start = line[:_LONGEST_LINE]
        if _FRAME_BELOW_CODE.match(start):
            if listing_starts is not None and _LIBRARY.search(start):
                kept[listing_starts:] = [each for each in kept[listing_starts:] if each.startswith(("E ", ">"))]
            listing_starts = None
        elif _RULE.match(start):
            listing_starts = len(kept) + 1
        elif _FRAME_ABOVE_CODE.match(start):  # short frames follow the rule, so no listing does
            listing_starts = None
        kept.append(line)
    return kept


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
