"""A test file's syntax, without what cannot change a test: comments, layout, the style of quotes, and imports.

Two versions that have the same shape are the same tests. A shape has *grown* if the old one is still there whole and
in order, with only new statements, definitions or rows of a table between its parts.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from gate.grammars import text_of, walk
from gate.oracle.commands import EXPECTED_OUTPUT

IMPORTS = ("import_statement", "import_from_statement", "import_declaration", "use_declaration")
COMMENTS = ("comment", "line_comment", "block_comment")
_MAY_IMPORT = re.compile(rb"import|use\s")
_PUNCTUATION = frozenset({",", ";", "(", ")", "[", "]", "{", "}", "\n", "line_continuation", "empty_statement"})
_STRINGS = ("string", "interpreted_string_literal", "raw_string_literal", "string_literal")
_QUOTED = re.compile(r"([A-Za-z]*)#*(\"\"\"|'''|[\"'`])(.*)\2#*", re.DOTALL)
_SAME_KIND = {"expression_list": "tuple", "pattern_list": "tuple", "tuple_pattern": "tuple"}
_ONLY_WRAPS = ("parenthesized_expression", "formal_parameters", "required_parameter")
_MAY_GROW = frozenset(
    {"module", "program", "source_file", "block", "statement_block", "statement_list", "class_body"}
    | {"declaration_list", "object_pattern", "field_declaration_list", "var_spec_list", "const_declaration"}
)
_COLLECTIONS = frozenset(
    {"list", "tuple", "set", "dictionary", "array", "object", "literal_value", "array_expression", "token_tree"}
)
# What may stand between a table and the thing that shows it to be one, as `[]struct{…}` does in Go.
_AROUND_A_TABLE = frozenset(
    {"argument_list", "keyword_argument", "call", "attribute", "parenthesized_expression", "expression_list"}
    | {"composite_literal", "macro_invocation", "reference_expression", "as_expression"}
)
_LOOPS = ("decorator", "for_statement", "for_in_statement", "range_clause", "for_expression")
_ASSIGNMENTS = frozenset(
    {"assignment", "variable_declarator", "short_var_declaration", "var_spec", "let_declaration", "const_item"}
)


class Shape:
    """A node, as far as it counts. Its children are worked out only on demand: most of a file is simply unchanged."""

    def __init__(self, node: Node) -> None:
        self.node = node = _unwrapped(node)
        definition = node.children[-1] if node.type == "decorated_definition" else node
        self.kind = "string" if node.type in _STRINGS else _SAME_KIND.get(definition.type, definition.type)

    @cached_property
    def lines(self) -> list[str]:
        """What a string or a single token says. Other nodes have children instead."""
        if self.kind == "string":
            return _string_lines(text_of(self.node))
        return [] if self.node.child_count else [text_of(self.node).strip()]

    @cached_property
    def children(self) -> list["Shape"]:
        nodes = [] if self.kind == "string" else self.node.children
        if self.node.type == "decorated_definition":  # so that a first decorator is one more child, like a second
            nodes = [*nodes[:-1], *nodes[-1].children]
        return [Shape(node) for node in nodes if _counts(node)]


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
    if anywhere or old.kind in _MAY_GROW or len(old.children) == len(new.children):
        return all(any(has_grown(child, later, anywhere) for later in remaining) for child in old.children)
    if old.node.type not in _COLLECTIONS:
        return False
    return all(any(is_same(row, later) for later in remaining) for row in old.children) and _is_table(old.node)


def only_appended(old: Shape, new: Shape, at_the_end: bool = True) -> bool:
    """Whether a test is as it was, but for new rows in its tables and new statements after all of its old ones."""
    if is_same(old, new):
        return True
    if old.kind != new.kind or old.lines or new.lines or len(old.children) > len(new.children):
        return False
    if appended := new.children[len(old.children) :]:
        if old.node.type in _COLLECTIONS:
            return has_grown(old, new)
        runs_first = any(child.kind == "function_declaration" for child in appended)  # JavaScript hoists it
        if runs_first or not at_the_end or old.kind not in _MAY_GROW:
            return False
    for place, (child, later) in enumerate(zip(old.children, new.children, strict=False), 1):
        nothing_follows = not any(following.children for following in old.children[place:])  # a time limit may
        if not only_appended(child, later, at_the_end and nothing_follows):
            return False
    return True


def import_statements(parent: Node) -> Iterator[Node]:
    for node in parent.named_children:
        if node.type in IMPORTS:
            yield node
        elif _MAY_IMPORT.search(node.text or b""):
            yield from import_statements(node)


def imported(root: Node) -> set[tuple[str, str]]:
    """Each thing that the file imports, as its module and its name."""
    return {found for statement in import_statements(root) for found in imported_by(statement)}


def imported_by(statement: Node) -> Iterator[tuple[str, str]]:
    if statement.type == "use_declaration":
        yield from _rust_paths(statement.children_by_field_name("argument"), "")
    elif statement.type == "import_declaration":
        yield from (("", _compact(node)) for node in walk(statement) if node.type == "import_spec")
    elif source := statement.child_by_field_name("source"):
        clauses = [child for child in statement.children if child.type == "import_clause"]
        names = [name for clause in clauses for name in _javascript_names(clause)]
        yield from ((text_of(source)[1:-1], name) for name in names or [""])
    else:
        module = statement.child_by_field_name("module_name")
        parts = (child for child in statement.named_children if child != module and child.type not in COMMENTS)
        yield from ((_compact(module) if module else "", _compact(part)) for part in parts)


def _javascript_names(clause: Node) -> Iterator[str]:
    for child in clause.named_children:
        if child.type == "named_imports":
            yield from (_compact(name) for name in child.named_children if name.type not in COMMENTS)
        else:
            yield f"default {_compact(child)}"


def _rust_paths(nodes: list[Node], prefix: str) -> Iterator[tuple[str, str]]:
    for node in nodes:
        if node.type == "scoped_use_list":
            path = "".join(map(_compact, node.children_by_field_name("path")))
            yield from _rust_paths(node.children_by_field_name("list"), f"{prefix}{path}::")
        elif node.type == "use_list":
            yield from _rust_paths(node.named_children, prefix)
        elif node.type not in COMMENTS:
            yield "", (prefix + _compact(node)).removesuffix("::self")


def _compact(node: Node) -> str:
    return " ".join(text_of(node).split())


def _unwrapped(node: Node) -> Node:
    """`(x)` is `x`."""
    inner = list(filter(_counts, node.children)) if node.type in _ONLY_WRAPS else []
    return _unwrapped(inner[0]) if len(inner) == 1 else node


def _counts(node: Node) -> bool:
    if node.type in COMMENTS:
        return _is_go_example_output(node)
    if node.type == ";" and node.parent and node.parent.type == "token_tree":
        return True  # `vec![1; 2]` is not `vec![1, 2]`
    is_prose = is_docstring(node) and ">>>" not in text_of(node)
    return not (node.type in _PUNCTUATION or node.type in IMPORTS or is_prose)


def is_docstring(node: Node) -> bool:
    if node.type != "expression_statement" or [child.type for child in node.children] != ["string"]:
        return False
    return node.parent is not None and node.parent.type in ("module", "block")  # these are Python's


def _is_go_example_output(comment: Node) -> bool:
    """In Go, the comment that ends an example is its expected output."""
    earlier: Node | None = comment
    while earlier and earlier.type == "comment":
        if re.match(r"(?://|/\*)\s*(?:unordered )?output:", text_of(earlier), re.IGNORECASE):
            return True
        earlier = earlier.prev_named_sibling
    return False


def _string_lines(literal: str) -> list[str]:
    """Its prefix, such as `r` or `f`, and then the lines between its quotes."""
    quoted = _QUOTED.fullmatch(literal)
    prefix, content = (quoted[1].lower().replace("u", ""), quoted[3]) if quoted else ("", literal)
    return [prefix, *re.sub(r"\\(['\"])", r"\1", content).replace("\r\n", "\n").split("\n")]


def _is_table(collection: Node) -> bool:
    """Whether its items are cases that a test goes through, and not one input or one expected value."""
    around = collection.parent
    while around and around.type in _AROUND_A_TABLE:
        around = around.parent
    if around is None:
        return False
    if around.type in _LOOPS:
        return True
    if around.type == "member_expression":
        return text_of(around).endswith(".forEach")
    if around.type == "arguments" and around.prev_sibling:
        return text_of(around.prev_sibling).endswith((".each", ".for"))
    return around.type in _ASSIGNMENTS and _is_gone_through(around)


def _is_gone_through(assignment: Node) -> bool:
    """Whether the variable that is assigned is one that a loop or a decorator takes its cases from."""
    target = next(child for child in assignment.named_children if child.type != "mutable_specifier")
    if EXPECTED_OUTPUT.search(text_of(target)):
        return False
    root = assignment
    while root.parent:
        root = root.parent
    name = re.escape(text_of(target))
    in_a_loop = rf"\bfor\b.*\b(?:in|of|range)\b.*\b{name}\b|\b{name}\s*\.(?:forEach|iter)\b"
    in_a_decorator = rf"(?:parametrize|parameterized\.expand|\.each|\.for|params ?=)[^:]{{0,300}}?\b{name}\b"
    return bool(re.search(f"{in_a_loop}|{in_a_decorator}", text_of(root)))
