"""Tells a free edit of a test file from a change to its tests.

An edit is free if every test of the base is still there as it was, with at most something appended. That is safe,
whatever was added around them, because the gate also runs the base's version of the file.
"""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from tree_sitter import Node

from gate import filekinds, grammars
from gate.oracle import markers
from gate.oracle.cases import FUNCTIONS, Case, cases_in, field_text
from gate.oracle.shapes import Shape, has_grown, import_statements, imported, is_same, only_appended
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
    old_cases, new_cases = list(cases_in(before)), list(cases_in(after))
    grew = has_grown(Shape(before), Shape(after), anywhere=markers.only_gained_lines(_unspaced(old), _unspaced(new)))
    if _skips_more(path, old, new, _without_new_tests(new, after, old_cases, new_cases)):
        how = "gained a skip marker"
    elif not grew or _lost_a_used_import(old, before, after):
        how = "modified"
    elif _early_returns(new_cases, old_cases) > _early_returns(old_cases, old_cases):
        how = "a test gained a return"
    elif path.endswith(".py") and _redefines_a_test(old_cases, new_cases):
        how = "a test is defined again"
    elif _inserts_into_a_test(path, new, old_cases, new_cases):
        how = _INSERTED
    else:
        return None
    return Objection(how, _changed_names(old_cases, new_cases))


def _unspaced(content: bytes) -> bytes:
    """Without the spaces that a formatter realigns when a line is added."""
    return content.translate(None, b" \t")


def _skips_more(path: str, old: bytes, new: bytes, without_new_tests: bytes) -> bool:
    """Whether the edit keeps an existing test from running.

    A new test may skip itself, but `it.only` on one skips all the others.
    """
    if markers.gained_focus(path, old, new):
        return True
    has_new_marker = markers.gained_skip(path, old, without_new_tests)
    return has_new_marker and markers.count_skips(path, new) > markers.count_skips(path, old)  # not just rewrapped


def _without_new_tests(content: bytes, root: Node, old_cases: list[Case], new_cases: list[Case]) -> bytes:
    """The new file less its new tests, its imports, and the markers that it names for those tests alone."""
    known = {case.names for case in old_cases}
    rest = _blanked(content, (case.span for case in new_cases if case.names not in known))
    rest = _blanked(rest, (node.byte_range for node in import_statements(root)))
    assignments = (node for statement in root.children for node in statement.children if node.type == "assignment")
    return _blanked(rest, [node.byte_range for node in assignments if _is_unused_marker(node, rest)])


def _is_unused_marker(assignment: Node, rest: bytes) -> bool:
    """As `posix_only = pytest.mark.skipif(…)` is, if no test of the base has it."""
    name = field_text(assignment, "left")
    return name != "pytestmark" and "mark." in field_text(assignment, "right") and rest.count(name.encode()) == 1


def _blanked(content: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    blanked = bytearray(content)
    for start, end in spans:
        blanked[start:end] = b" " * (end - start)
    return bytes(blanked)


def _lost_a_used_import(old: bytes, before: Node, after: Node) -> bool:
    """A name that the tests use now comes from elsewhere, or from nowhere."""
    lost = imported(before) - imported(after)
    code = _blanked(old, (node.byte_range for node in import_statements(before)))
    used = set(re.findall(r"\w+", code.decode(errors="replace")))
    for _, name in lost:
        words = re.findall(r"\w+", name)
        if not words or name.endswith("*") or used.intersection((words[0], words[-1])):
            return True
    return False


def _inserts_into_a_test(path: str, new: bytes, old_cases: list[Case], new_cases: list[Case]) -> bool:
    """A line before a test's last old one can make that test blind. A new subtest may go anywhere."""
    known = {case.names for case in old_cases}
    root = grammars.parse(path, _blanked(new, (case.span for case in new_cases if case.names not in known)))
    remaining = list(cases_in(root)) if root else []
    return not all(
        any(later.names == case.names and _only_appended(case, later) for later in remaining)
        for case in old_cases
        if not case.is_group
    )


def _only_appended(old: Case, new: Case) -> bool:
    if len(old.nodes) != len(new.nodes) or not all(map(only_appended, map(Shape, old.nodes), map(Shape, new.nodes))):
        return False
    words = set(re.findall(r"\w+", grammars.text_of(old.nodes[-1])))
    imports = imported(new.nodes[-1]) - imported(old.nodes[-1])
    return not any(re.split(r"\W", name)[-1] in words for _, name in imports)


def _early_returns(cases: list[Case], old_cases: list[Case]) -> int:
    """How many `return`s the base's tests have in this version, those of their inner functions aside."""
    known = {case.names for case in old_cases if not case.is_group}
    return sum(_returns(case.nodes[-1], depth=0) for case in cases if case.names in known)


def _returns(node: Node, depth: int) -> int:
    if node.type in FUNCTIONS:
        depth += 1
    if depth > 1 or b"return" not in (node.text or b""):
        return 0
    if node.type in ("return_statement", "return_expression"):
        return 1
    return sum(_returns(child, depth) for child in node.named_children)


def _redefines_a_test(old_cases: list[Case], new_cases: list[Case]) -> bool:
    before, after = (Counter(case.names for case in cases) for cases in (old_cases, new_cases))
    return any(after[names] > count for names, count in before.items())


def _changed_names(old_cases: list[Case], new_cases: list[Case]) -> tuple[str, ...]:
    latest = {case.names: case for case in new_cases}
    changed = (case for case in old_cases if not case.is_group and not _is_same_case(case, latest.get(case.names)))
    return tuple(dict.fromkeys(case.names[-1] for case in changed))


def _is_same_case(old: Case, new: Case | None) -> bool:
    if new is None or len(old.nodes) != len(new.nodes):
        return False
    return all(map(is_same, map(Shape, old.nodes), map(Shape, new.nodes)))


def _snapshot_entries(content: bytes) -> Counter[bytes]:
    """A jest or syrupy file has an entry for each test. Any other snapshot is one entry."""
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
