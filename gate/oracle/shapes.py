"""A test file's syntax, without what cannot change a test: comments, layout, the style of quotes, and imports.

Two versions that have the same shape are the same tests. A shape has *grown* if the old one is still there whole and
in order, with only new statements, definitions or rows of a table between its parts.
"""

import re
from functools import cached_property

from tree_sitter import Node

from gate.grammars import COMMENTS, text_of
from gate.oracle.commands import EXPECTED_OUTPUT
from gate.oracle.languages.language import Language
from gate.oracle.languages.reading import ancestors

_PUNCTUATION = frozenset({",", ";", "(", ")", "[", "]", "{", "}", "\n", "line_continuation", "empty_statement"})
_QUOTED = re.compile(r"([A-Za-z]*)#*(\"\"\"|'''|[\"'`])(.*)\2#*", re.DOTALL)


class Shape:
    """A syntax node without its comments and layout. Children are found on demand, as most of a file is unchanged."""

    def __init__(self, node: Node, language: Language) -> None:
        self.node, self.language = _unwrapped(node, language), language
        is_string = self.node.type in language.kinds.strings
        self.kind, self._nodes = ("string", []) if is_string else language.kind_and_children(self.node)

    @cached_property
    def lines(self) -> list[str]:
        """What a string or a single token says. Other nodes have children instead."""
        if self.kind == "string":
            return _string_lines(text_of(self.node))
        return [] if self.node.child_count else [text_of(self.node).strip()]

    @cached_property
    def children(self) -> list["Shape"]:
        return [Shape(node, self.language) for node in self._nodes if _counts(node, self.language)]


def is_same(old: Shape, new: Shape) -> bool:
    if old.kind != new.kind:
        return False
    if old.node.text == new.node.text:
        return True
    if old.lines != new.lines or len(old.children) != len(new.children):
        return False
    return all(map(is_same, old.children, new.children))


def has_grown(old: Shape, new: Shape, anywhere: bool = False) -> bool:
    """Whether `new` is `old`, or `old` with more. With `anywhere`, an argument or a string's line may be new too."""
    if old.kind != new.kind:
        return False
    if old.node.text == new.node.text:
        return True
    if old.lines or new.lines:
        later_lines = iter(new.lines)
        return all(line in later_lines for line in old.lines) if anywhere else old.lines == new.lines
    remaining = iter(new.children)
    if anywhere or old.kind in old.language.kinds.bodies or len(old.children) == len(new.children):
        return all(any(has_grown(child, later, anywhere) for later in remaining) for child in old.children)
    if old.node.type not in old.language.kinds.collections:
        return False
    return all(any(is_same(row, later) for later in remaining) for row in old.children) and _is_table(
        old.node, old.language
    )


def only_appended(old: Shape, new: Shape, at_the_end: bool = True) -> bool:
    """Whether a test is as it was, but for new rows in its tables and new statements after all of its old ones."""
    if is_same(old, new):
        return True
    if old.kind != new.kind or old.lines or new.lines or len(old.children) > len(new.children):
        return False
    if appended := new.children[len(old.children) :]:
        if old.node.type in old.language.kinds.collections:
            return has_grown(old, new)
        runs_first = any(child.kind in old.language.kinds.hoisted for child in appended)
        if runs_first or not at_the_end or old.kind not in old.language.kinds.bodies:
            return False
    for place, (child, later) in enumerate(zip(old.children, new.children, strict=False), 1):
        # A bare value may follow the body, as the time limit does in `it("adds", () => {…}, 500)`.
        nothing_follows = not any(following.children for following in old.children[place:])
        if not only_appended(child, later, at_the_end and nothing_follows):
            return False
    return True


def _unwrapped(node: Node, language: Language) -> Node:
    """The node without needless parentheses around it, so that `(x)` compares equal to `x`."""
    inner = (
        [child for child in node.children if _counts(child, language)] if node.type in language.kinds.wrappers else []
    )
    return _unwrapped(inner[0], language) if len(inner) == 1 else node


def _counts(node: Node, language: Language) -> bool:
    is_layout = node.type in _PUNCTUATION or node.type in COMMENTS or language.is_prose(node)
    return language.steers_a_test(node) if is_layout else node.type not in language.kinds.imports


def _string_lines(literal: str) -> list[str]:
    """Its prefix, such as `r` or `f`, and then the lines between its quotes."""
    quoted = _QUOTED.fullmatch(literal)
    prefix, content = (quoted[1].lower().replace("u", ""), quoted[3]) if quoted else ("", literal)
    return [prefix, *re.sub(r"\\(['\"])", r"\1", content).replace("\r\n", "\n").split("\n")]


def _is_table(collection: Node, language: Language) -> bool:
    """Whether its items are cases that a test goes through, and not one input or one expected value."""
    around, kinds = collection.parent, language.kinds
    while around and around.type in (*kinds.around_a_table, "parenthesized_expression"):
        around = around.parent
    if around is None:
        return False
    return _is_gone_through(around, language) if around.type in kinds.assignments else language.gives_test_cases(around)


def _is_gone_through(assignment: Node, language: Language) -> bool:
    """Whether the variable that is assigned is one that a loop or a decorator takes its cases from."""
    target = next(child for child in assignment.named_children if child.type != "mutable_specifier")
    if EXPECTED_OUTPUT.search(text_of(target)):
        return False
    uses = filter(None, [r"\bfor\b.*\b(?:in|of|range)\b.*\bNAME\b", language.table_use])
    return bool(
        re.search("|".join(uses).replace("NAME", re.escape(text_of(target))), text_of(ancestors(assignment)[0]))
    )
