"""A change, sorted into its source and its tests, with the source cut into hunks that can be undone one at a time."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from gate import filekinds, grammars
from gate.git.command import split
from gate.git.repo import Entry, Repo, former
from gate.judging.leads.inert import is_inert
from gate.oracle.inline import graft, has_tests
from gate.oracle.languages import language_of
from gate.oracle.model import FileChange

_MOST_HUNKS_IN_A_FILE = 60  # each costs a parse of the file; one that was rewritten is undone whole
_HUNK_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_COMMENT_LINE = re.compile(rb"\s*(?:#(?!\s*(?:include|define|undef|if|el|endif|pragma|\[))|//|/\*|\*[ /]|\*$|-- )")


@dataclass(frozen=True)
class Edit:
    """One changed file."""

    change: FileChange
    old: bytes
    new: bytes

    @property
    def path(self) -> str:
        return self.change.path

    @cached_property
    def has_inline_tests(self) -> bool:
        return has_tests(self.path, self.new)

    def with_new_tests(self, content: bytes) -> bytes:
        """Some version of this source file, with the tests that lie inside it as they are now."""
        return graft(self.path, source=content, tests=self.new) if self.has_inline_tests else content

    def without_tests(self, content: bytes) -> bytes:
        return graft(self.path, source=content, tests=b"") if self.has_inline_tests else content


@dataclass(frozen=True)
class Hunk:
    edit: Edit
    old_lines: range  # counted from 0
    new_lines: range

    @property
    def location(self) -> str:
        return f"{self.edit.path}:{self.new_lines.start + 1}"

    @property
    def first_line(self) -> str:
        """The first line of code that it adds, or else the first that it removes."""
        added = _part(self.edit.new, self.new_lines)
        lines = [*added, *_part(self.edit.old, self.old_lines)]
        code = (line for line in lines if line.strip() and not _COMMENT_LINE.match(line))
        return next(code, b"").decode(errors="replace").strip()

    def undone(self) -> bytes:
        """The new file, with this hunk as it was."""
        new = _lines(self.edit.new)
        restored = _part(self.edit.old, self.old_lines)
        return b"".join([*new[: self.new_lines.start], *restored, *new[self.new_lines.stop :]])

    def joined(self, later: "Hunk") -> "Hunk":
        old_lines = range(self.old_lines.start, later.old_lines.stop)
        return Hunk(self.edit, old_lines, range(self.new_lines.start, later.new_lines.stop))


class Edits:
    """All that differs between two commits. It calls git, so use it in a thread."""

    def __init__(self, repo: Repo, parent: str, commit: str, is_test: Callable[[str], bool]) -> None:
        """`is_test` holds for tests, their helpers and their data."""
        self.repo, self.parent, self.commit, self.is_test = repo, parent, commit, is_test
        changes = [change for change in repo.changes(parent, commit) if change.regular]
        self.paths = {change.path for change in changes}
        product = [change for change in changes if not is_test(change.path) and _is_product(change.path)]
        self.code = [self._read(change) for change in changes if filekinds.is_source(change.path)]
        self.source = [edit for edit in self.code if edit.change in product]
        self.data = [change for change in product if not filekinds.is_source(change.path)]

    def _read(self, change: FileChange) -> Edit:
        old, new = (self.repo.blob(blob) if blob else b"" for blob in (change.old, change.new))
        return Edit(change, old, new)

    def hunks(self) -> list[Hunk]:
        """Those that change what the source does. Each file has its first turn before any has its second."""
        by_file = [self._hunks_of(edit) for edit in self.source if not filekinds.is_declaration(edit.path)]
        turns = range(max(map(len, by_file), default=0))
        return [hunks[turn] for turn in turns for hunks in by_file if turn < len(hunks)]

    def tree_without(self, hunk: Hunk) -> str:
        return self.repo.edit_tree(self.commit, {hunk.edit.path: self._entry(hunk.edit, hunk.undone())})

    def tree_with_old_source(self) -> str:
        """The new tests, on the source and the data as they were."""
        source = {edit.path: self._entry(edit, edit.old) for edit in self.source}
        return self.repo.edit_tree(self.commit, source | {change.path: former(change) for change in self.data})

    def _entry(self, edit: Edit, content: bytes) -> Entry | None:
        if edit.change.old is None and not content:
            return None
        blob = self.repo.text("hash-object", "-w", "--stdin", stdin=edit.with_new_tests(content))
        return Entry(edit.change.new_mode or edit.change.old_mode, blob)

    def _hunks_of(self, edit: Edit) -> list[Hunk]:
        options = ("--text", "--unified=0", "--inter-hunk-context=1", "--no-color")
        diff = self.repo.diff(self.parent, self.commit, *options, paths=[edit.path])
        hunks = [Hunk(edit, _span(*found[:2]), _span(*found[2:])) for found in _HUNK_HEADER.findall(diff)]
        if len(hunks) > _MOST_HUNKS_IN_A_FILE:
            hunks = [hunks[0].joined(hunks[-1])]
        meaning = _meaning(edit, edit.new)
        hunks = [hunk for hunk in _that_parse(hunks) if _meaning(edit, hunk.undone()) != meaning]
        return [hunk for hunk in hunks if not self._is_inert(hunk)]

    def _is_inert(self, hunk: Hunk) -> bool:
        edit = hunk.edit
        return is_inert(edit.path, edit.old, hunk.old_lines, edit.new, hunk.new_lines, self._is_mentioned)

    def _is_mentioned(self, name: str) -> bool:
        found = split(self.repo.raw("grep", "-IzlwF", "-e", name, self.commit, "--", ok=(0, 1)))
        return not all(filekinds.is_document(row.removeprefix(f"{self.commit}:")) for row in found)


def _is_product(path: str) -> bool:
    kinds = (filekinds.is_config_file, filekinds.is_dependency_file, filekinds.is_document)
    return not any(is_kind(path) for is_kind in kinds) and not filekinds.name_of(path).startswith(".")


def _that_parse(hunks: list[Hunk]) -> list[Hunk]:
    """Joins a hunk to the next where it cannot be undone alone, as a `try` cannot without its `except`.

    Any test would fail on bad syntax, and so seem to pin it.
    """
    joined: list[Hunk] = []
    for hunk in hunks:
        if joined and _breaks_syntax(joined[-1]):
            joined[-1] = joined[-1].joined(hunk)
        else:
            joined.append(hunk)
    return joined


def _breaks_syntax(hunk: Hunk) -> bool:
    def has_error(content: bytes) -> bool:
        root = grammars.parse(hunk.edit.path, content)
        return root is not None and root.has_error

    return has_error(hunk.undone()) and not has_error(hunk.edit.new)


def _meaning(edit: Edit, content: bytes) -> object:
    """Something that is the same for two versions that differ only in comments, documentation, layout and tests."""
    content = edit.without_tests(content)
    root = grammars.parse(edit.path, content)
    if root is None:
        return [line.strip() for line in _lines(content) if line.strip() and not _COMMENT_LINE.match(line)]
    # Go has a node for a line's end.
    nodes = ((node, depth) for node, depth in code_nodes(edit.path, root) if node.type.strip())
    return [(depth, node.type, node.text if is_word(node) else None) for node, depth in nodes]


def is_word(node: Node) -> bool:
    """A token, or a string, whose children may be only its escapes."""
    return not node.children or "string" in node.type


def code_nodes(path: str, root: Node) -> list[tuple[Node, int]]:
    """Every node but comments and docstrings, each with its depth."""
    found, waiting = [], [(root, 0)]
    while waiting:
        node, depth = waiting.pop()
        if not language_of(path).is_prose(node):
            found.append((node, depth))
            waiting += [(child, depth + 1) for child in reversed(node.children)]
    return found


def _span(start: str, count: str) -> range:
    """From a hunk's header, where an empty range gives the line before it."""
    size = int(count or 1)
    first = int(start) - 1 if size else int(start)
    return range(first, first + size)


def _lines(content: bytes) -> list[bytes]:
    """As git counts them: only a line feed ends one."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def _part(content: bytes, lines: range) -> list[bytes]:
    return _lines(content)[lines.start : lines.stop]
