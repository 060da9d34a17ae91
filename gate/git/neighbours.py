"""Merges two changes to neighbouring lines of a test file or a document, which git calls a conflict.

Fixes that are made side by side add their tests to the end of the same file, and their lines to the top of the same
changelog. Both additions are wanted, and their order does not matter, so no model is needed. In source code the order
does matter, so that is never merged here.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from gate.filekinds import is_document, is_test_file

_LONGEST = 20_000  # lines; comparing more would hold up the train

Lines = Sequence[bytes]


def merge(path: str, before: bytes | None, after: bytes, other: bytes) -> bytes | None:
    """`other` with the edits that lead from `before` to `after`, or None if that is a real conflict.

    `before` is None where both sides created the file. They then share its frame, such as its imports.
    """
    is_prose = is_document(path)
    if not (is_prose or is_test_file(path)) or b"\0" in after + other:
        return None
    newline = b"\r\n" if b"\r\n" in after + other else b"\n"
    new, theirs = _lines(after, newline), _lines(other, newline)
    old = _frame(new, theirs) if before is None else _lines(before, newline)
    if max(len(old), len(new), len(theirs)) > _LONGEST:
        return None
    merged = _apply(old, new, theirs, is_prose)
    if merged is None:
        return None
    ends_in_newline = after.endswith(b"\n") or other.endswith(b"\n")
    return b"".join(merged) if ends_in_newline else b"".join(merged).removesuffix(newline)


def _lines(text: bytes, newline: bytes) -> list[bytes]:
    """Each line with its ending. The last gets one if it has none, so that nothing is ever joined to it."""
    return (text + newline if text and not text.endswith(b"\n") else text).splitlines(keepends=True)


def _frame(one: Lines, other: Lines) -> list[bytes]:
    """The lines that two new files both begin with, and those that close a block which they open, such as `})`."""
    start = _shared_start(one, other)
    while start and (not one[start - 1].strip() or one[start - 1].lstrip().startswith((b"@", b"#["))):
        start -= 1  # blank lines and decorators belong to the test below them
    closing = _shared_start(one[start:][::-1], other[start:][::-1]) if _indent(one[start:]) else 0
    end = takewhile(lambda line: _indent([line]) < _indent(one[start:]), reversed(one[len(one) - closing :]))
    return [*one[:start], *reversed(list(end))]


def _apply(old: Lines, new: Lines, theirs: Lines, is_prose: bool) -> Lines | None:
    """Makes the edits that lead from `old` to `new` in `theirs`. None if both sides changed the same line."""
    kept: dict[int, int] = {}  # for each old line that they still have, where it now is
    for was, now, size in SequenceMatcher(None, old, theirs).get_matching_blocks():
        kept.update((was + step, now + step) for step in range(size))
    merged = list(theirs)
    for kind, start, end, new_start, new_end in reversed(SequenceMatcher(None, old, new).get_opcodes()):
        ours = new[new_start:new_end]
        if kind == "insert":  # between the nearest old lines that are still there, after what they added
            first = next((kept[line] + 1 for line in reversed(range(start)) if line in kept), 0)
            last = next((kept[line] for line in range(start, len(old)) if line in kept), len(theirs))
            merged[first:last] = _both(merged[first:last], ours, is_prose)
        elif kind != "equal":
            places = [kept.get(line, -1) for line in range(start, end)]
            if -1 in places or places[-1] - places[0] != end - start - 1:
                return None
            merged[places[0] : places[-1] + 1] = ours
    return merged


def _both(theirs: Lines, ours: Lines, is_prose: bool) -> list[bytes]:
    """Joins two additions at one place. What both added, such as an import or a changelog's heading, appears once."""
    if ours == theirs or (not _indent(ours) and any(theirs[at : at + len(ours)] == ours for at in range(len(theirs)))):
        return list(theirs)
    if not is_prose:  # two tests may well begin or end with the same lines, and each needs its own
        continues_the_test_above = _indent(ours) > _indent(theirs)
        return [*ours, *theirs] if continues_the_test_above else [*theirs, *ours]
    start = _shared_start(theirs, ours)
    end = _shared_start(theirs[start:][::-1], ours[start:][::-1])
    return [*theirs[: len(theirs) - end], *ours[start:]]


def _indent(lines: Lines) -> int:
    return next((len(line) - len(line.lstrip()) for line in lines if line.strip()), 0)


def _shared_start(one: Lines, other: Lines) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
