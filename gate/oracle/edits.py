"""Tells a free edit of a test file from a change to its tests.

An edit is free if every test of the base is still there as it was, with at most something appended. That is safe,
whatever was added around them, because the gate also runs the base's version of the file.
"""

import difflib
import json
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from tree_sitter import Node

from gate import filekinds, grammars
from gate.oracle import markers
from gate.oracle.languages import language_of
from gate.oracle.languages.language import Language, ParsedTest
from gate.oracle.shapes import Shape, has_grown, is_same, only_appended
from gate.text import counted

_DIFF_LINES = 30
_DIFF_WIDTH = 160
_LONGEST_DIFFED = 5000  # lines; difflib is quadratic
_INSERTED = "a line was added inside a test"
_SNAPSHOT_ENTRY = re.compile(rb"^(?=exports\[|# name: )", re.MULTILINE)


class Objection(NamedTuple):
    how: str
    tests: tuple[str, ...] | None = None  # the names of the base's tests that differ, where the parse tells


def objection_to(path: str, old: bytes, new: bytes) -> Objection | None:
    """What makes this edit of a test file, or of test data, a matter for a person. None if it is free."""
    if markers.is_binary(old + new):
        return Objection("modified")
    if filekinds.is_snapshot(path):
        return None if _snapshot_entries(old) <= _snapshot_entries(new) else Objection("modified")
    before, after = grammars.parse(path, old), grammars.parse(path, new)
    if before and after and not before.has_error and not after.has_error:
        try:
            return _by_syntax(path, old, new, before, after)
        except RecursionError:
            pass  # generated code can nest too deeply to compare
    if markers.gained_skip(path, old, new):
        return Objection("gained a skip marker")
    if filekinds.is_source(path) and markers.inserts_into_a_test(old, new):
        return Objection(_INSERTED)
    grew = markers.only_gained_lines(old, new) or (path.endswith(".json") and _json_has_grown(old, new))
    return None if grew else Objection("modified")


def short_diff(old: bytes, new: bytes) -> str:
    """The start of the diff, for the run's ending."""
    before, after = (content.decode(errors="replace").splitlines() for content in (old, new))
    if markers.is_binary(old + new) or len(before) + len(after) > 2 * _LONGEST_DIFFED:
        return ""
    lines = list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:]  # after the two lines of file names
    shown = [line[:_DIFF_WIDTH] for line in lines[:_DIFF_LINES]]
    if len(lines) > _DIFF_LINES:
        shown.append(f"… and {counted(len(lines) - _DIFF_LINES, 'more line')}")
    return "\n".join(shown)


def _by_syntax(path: str, old: bytes, new: bytes, before: Node, after: Node) -> Objection | None:
    language = language_of(path)
    old_tests, new_tests = list(language.tests_in(before)), list(language.tests_in(after))
    known = {test.names for test in old_tests}
    without_new_tests = grammars.blanked(new, (test.span for test in new_tests if test.names not in known))
    only_new_lines = markers.only_gained_lines(_unspaced(old), _unspaced(new))
    grew = has_grown(Shape(before, language), Shape(after, language), anywhere=only_new_lines)
    if _skips_more(path, old, new, _without_imports_and_unused_markers(without_new_tests, after, language)):
        how = "gained a skip marker"
    elif not grew or _lost_a_used_import(old, before, after, language):
        how = "modified"
    elif _early_returns(new_tests, old_tests, language) > _early_returns(old_tests, old_tests, language):
        how = "a test gained a return"
    elif language.redefinition_hides and _redefines_a_test(old_tests, new_tests):
        how = "a test is defined again"
    elif _inserts_into_a_test(path, without_new_tests, old_tests):
        how = _INSERTED
    else:
        return None
    return Objection(how, _changed_names(old_tests, new_tests, language))


def _unspaced(content: bytes) -> bytes:
    """The content without spaces and tabs, since a formatter realigns those when a line is added."""
    return content.translate(None, b" \t")


def _skips_more(path: str, old: bytes, new: bytes, without_new_tests: bytes) -> bool:
    """Whether the edit keeps an existing test from running.

    A new test may skip itself, but `it.only` on one skips all the others.
    """
    if markers.gained_focus(path, old, new):
        return True
    has_new_marker = markers.gained_skip(path, old, without_new_tests)
    return has_new_marker and markers.count_skips(path, new) > markers.count_skips(path, old)  # not just rewrapped


def _without_imports_and_unused_markers(content: bytes, root: Node, language: Language) -> bytes:
    """Blanks the imports, and the aliases of skip markers that no old test uses. A new test may need either."""
    rest = grammars.blanked(content, (node.byte_range for node in language.import_statements(root)))
    return grammars.blanked(rest, [node.byte_range for node in language.unused_markers(root, rest)])


def _lost_a_used_import(old: bytes, before: Node, after: Node, language: Language) -> bool:
    """Whether a name that the old tests use is now imported from somewhere else, or not at all."""
    lost = language.imported(before) - language.imported(after)
    code = grammars.blanked(old, (node.byte_range for node in language.import_statements(before)))
    used = set(re.findall(r"\w+", code.decode(errors="replace")))
    for _, name in lost:
        words = re.findall(r"\w+", name)
        if not words or name.endswith("*") or used.intersection((words[0], words[-1])):
            return True
    return False


def _inserts_into_a_test(path: str, without_new_tests: bytes, old_tests: list[ParsedTest]) -> bool:
    """Whether an old test gained a line before its end, which could defeat its assertions. New subtests are allowed."""
    root, language = grammars.parse(path, without_new_tests), language_of(path)
    remaining = list(language.tests_in(root)) if root else []
    return not all(
        any(later.names == test.names and _only_appended(test, later, language) for later in remaining)
        for test in old_tests
        if not test.is_group
    )


def _only_appended(old: ParsedTest, new: ParsedTest, language: Language) -> bool:
    if not _in_each_node(only_appended, old, new, language):
        return False
    words = set(re.findall(r"\w+", grammars.text_of(old.nodes[-1])))
    imports = language.imported(new.nodes[-1]) - language.imported(old.nodes[-1])
    return not any(re.split(r"\W", name)[-1] in words for _, name in imports)


def _in_each_node(holds: Callable[[Shape, Shape], bool], old: ParsedTest, new: ParsedTest, language: Language) -> bool:
    pairs = ((Shape(one, language), Shape(other, language)) for one, other in zip(old.nodes, new.nodes, strict=True))
    return len(old.nodes) == len(new.nodes) and all(holds(*pair) for pair in pairs)


def _early_returns(tests: list[ParsedTest], old_tests: list[ParsedTest], language: Language) -> int:
    """How many `return`s the base's tests have in this version, those of their inner functions aside."""
    known = {test.names for test in old_tests if not test.is_group}
    return sum(_returns(test.nodes[-1], language, depth=0) for test in tests if test.names in known)


def _returns(node: Node, language: Language, depth: int) -> int:
    if node.type in language.kinds.functions:
        depth += 1
    if depth > 1 or b"return" not in (node.text or b""):
        return 0
    if node.type in ("return_statement", "return_expression"):
        return 1
    return sum(_returns(child, language, depth) for child in node.named_children)


def _redefines_a_test(old_tests: list[ParsedTest], new_tests: list[ParsedTest]) -> bool:
    before, after = (Counter(test.names for test in tests) for tests in (old_tests, new_tests))
    return any(after[names] > count for names, count in before.items())


def _changed_names(old_tests: list[ParsedTest], new_tests: list[ParsedTest], language: Language) -> tuple[str, ...]:
    latest = {test.names: test for test in new_tests}

    def is_unchanged(test: ParsedTest) -> bool:
        return test.names in latest and _in_each_node(is_same, test, latest[test.names], language)

    return tuple(dict.fromkeys(test.names[-1] for test in old_tests if not test.is_group and not is_unchanged(test)))


def _snapshot_entries(content: bytes) -> Counter[bytes]:
    """Splits a jest or syrupy snapshot into its entries, one for each test. Any other snapshot is a single entry."""
    entries = _SNAPSHOT_ENTRY.split(content)
    return Counter(entries if len(entries) == 1 else map(bytes.rstrip, entries))


def _json_has_grown(old: bytes, new: bytes) -> bool:
    """Whether a table of cases has only gained some, which in JSON also moves a comma."""
    try:
        return _has_more_cases(json.loads(old), json.loads(new))
    except (ValueError, RecursionError):
        return False


def _has_more_cases(old: object, new: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and _has_more_cases(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list) and all(isinstance(row, list | dict) for row in new):
        remaining = map(json.dumps, new)
        return all(json.dumps(row) in remaining for row in old)
    return json.dumps(old) == json.dumps(new)  # in Python, `true` would equal 1
