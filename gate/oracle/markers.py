"""What a test file's text says: its skip markers, its tests, and whether it only grew."""

import re
from collections import Counter

from gate.oracle.languages import LANGUAGES, language_of

_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*+`""")
_ANY_TEST_START = "|".join(language.test_start for language in LANGUAGES if language.test_start)
_TEST = re.compile(rf"^[ \t]*(?:{_ANY_TEST_START})".encode(), re.MULTILINE)
_NO_CODE = re.compile(rb"\s*(?://.*|# .*)?")
_MAX_LINE = 2000  # bounds the time that the patterns can take


def has_inline_tests(path: str, content: bytes) -> bool:
    """Whether a source file seems to hold tests of its own. It needs no grammar."""
    pattern = language_of(path).inline_test
    return bool(pattern and re.search(pattern.encode(), content, re.MULTILINE))


def is_binary(content: bytes) -> bool:
    return b"\0" in content


def only_gained_lines(old: bytes, new: bytes) -> bool:
    remaining = iter(new.splitlines())
    return all(line in remaining for line in old.splitlines())


def inserts_into_a_test(old: bytes, new: bytes) -> bool:
    """Whether a new line stands before an old line of a test's body. With no grammar, indentation shows the body."""
    remaining = (line for line in new.splitlines() if not _NO_CODE.fullmatch(line))
    test_indent = None
    for line in (line for line in old.splitlines() if not _NO_CODE.fullmatch(line)):
        indent = len(line) - len(line.lstrip())
        if _TEST.match(line):
            test_indent = indent
        elif test_indent is not None and indent <= test_indent and line.lstrip().startswith((b"}", b"end")):
            test_indent = None
        if next(remaining, line) != line:
            if line not in remaining:
                return False  # it was changed or removed, which is more than an insertion
            if test_indent is not None and indent > test_indent:
                return True
    return False


def gained_skip(path: str, old: bytes, new: bytes) -> bool:
    return _count(language_of(path).skip_marker, path, _gained(old, new)) > 0


def count_skips(path: str, content: bytes) -> int:
    return _count(language_of(path).skip_marker, path, _lines(content))


def gained_focus(path: str, old: bytes, new: bytes) -> bool:
    """Whether it gained a marker like `it.only`, which makes mocha or RSpec skip the tests of every other file."""
    return _count(language_of(path).focus_marker, path, _gained(old, new)) > 0


def may_skip(path: str, old: bytes, new: bytes) -> bool:
    """Whether code under test gained a skip marker, or a mention of the runner that it would need to raise a skip."""
    code = (line for line in _gained(old, new) if not line.startswith(("#", "//", "*")))
    runner = language_of(path).runner_name
    return gained_skip(path, old, new) or bool(runner and any(re.search(runner, line) for line in code))


def count_tests(content: bytes) -> int:
    return len(_TEST.findall(content))


def _lines(content: bytes) -> list[str]:
    return [line.strip() for line in content.decode(errors="replace").splitlines()]


def _gained(old: bytes, new: bytes) -> list[str]:
    return list((Counter(_lines(new)) - Counter(_lines(old))).elements())


def _count(marker: str, path: str, lines: list[str]) -> int:
    """How many lines hold the marker outside their strings and comments."""
    if not marker:
        return 0
    pattern, comment = re.compile(marker), re.compile(language_of(path).comment)
    code = (comment.sub("", _STRING.sub('""', " ".join(line.split())[:_MAX_LINE])) for line in lines)
    return sum(1 for line in code if pattern.search(line))
