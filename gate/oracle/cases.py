"""Finds the tests in a parsed file, and the classes, modules and `describe` blocks that group them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from gate.grammars import text_of
from gate.oracle.shapes import COMMENTS

_JAVASCRIPT_TEST = re.compile(r"(?:[xf]?(?:it|test|specify)|Deno\.test|t\.test)\b(?!\.(?:before|after|extend|use))")
_JAVASCRIPT_GROUP = re.compile(r"(?:test\.)?[xf]?(?:describe|suite|context)\b")
_GO_TEST = re.compile(r"(?!TestMain$)(?:Test|Benchmark|Fuzz|Example)")
_RUST_TEST = re.compile(r"#\[\s*(?:\w+::)*(?:test|rstest|test_case|bench|quickcheck)\b")
# Most of a file need not be walked.
_MAY_HOLD_A_CASE = re.compile(rb"[Tt]est|Benchmark|Fuzz|Example|\b[xf]?it\b|describe|suite|context|specify|\.Run|#\[")
FUNCTIONS = frozenset(
    {"function_definition", "function_declaration", "method_declaration", "function_item", "func_literal"}
    | {"arrow_function", "function_expression", "closure_expression", "lambda", "method_definition"}
)


class Case(NamedTuple):
    names: tuple[str, ...]  # those of the groups around it, and then its own
    nodes: tuple[Node, ...]  # with its decorators or attributes
    is_group: bool

    @property
    def span(self) -> tuple[int, int]:
        return self.nodes[0].start_byte, self.nodes[-1].end_byte


def cases_in(parent: Node, around: tuple[str, ...] = ()) -> Iterator[Case]:
    """In the order of the source, a group before what it holds."""
    for node in parent.named_children:
        if not _MAY_HOLD_A_CASE.search(node.text or b"") and node.type != "function_item":
            continue
        name, is_group = _name_if_case(node)
        if name is None:
            yield from cases_in(node, around)
            continue
        whole = (parent,) if parent.type == "decorated_definition" else with_attributes(node)
        yield Case((*around, name), whole, is_group)
        yield from cases_in(node, (*around, name))


def with_attributes(item: Node) -> tuple[Node, ...]:
    """A Rust item after its attributes, which the grammar keeps beside it."""
    nodes = [item]
    earlier = item.prev_named_sibling
    while earlier and (earlier.type == "attribute_item" or earlier.type in COMMENTS):
        if earlier.type == "attribute_item":
            nodes.insert(0, earlier)
        earlier = earlier.prev_named_sibling
    return tuple(nodes)


def field_text(node: Node, field: str) -> str:
    child = node.child_by_field_name(field)
    return text_of(child) if child else ""


def _name_if_case(node: Node) -> tuple[str | None, bool]:
    """The node's name if it is a test or a group, and whether it is a group."""
    if node.type == "call_expression":
        return _called_case(node)
    name = field_text(node, "name")
    if node.type == "class_definition":
        is_suite = name.startswith("Test") or "Test" in field_text(node, "superclasses")
        return (name if is_suite else None), True
    if node.type == "mod_item":
        return name, True
    if node.type == "function_definition":
        is_test = name.startswith("test")
    elif node.type == "function_item":
        is_test = any(_RUST_TEST.match(text_of(attribute)) for attribute in with_attributes(node)[:-1])
    else:
        is_test = node.type in ("function_declaration", "method_declaration") and bool(_GO_TEST.match(name))
    return (name if is_test else None), False


def _called_case(call: Node) -> tuple[str | None, bool]:
    """A test that is made by a call with its title and its body, as `it("adds", …)` and `t.Run("adds", …)` are."""
    function, arguments = field_text(call, "function"), call.child_by_field_name("arguments")
    if arguments is None or not arguments.named_children:
        return None, False
    title, *rest = arguments.named_children
    has_body = any(child.type in FUNCTIONS for child in rest) or function in ("it.todo", "test.todo")
    is_group = bool(_JAVASCRIPT_GROUP.match(function))
    if has_body and (is_group or _JAVASCRIPT_TEST.match(function) or function == "t.Run"):
        return text_of(title).strip("\"'`"), is_group
    return None, False
