"""Which names a source file defines, and where it refers to others.

Where `gate.grammars` has the language, both come from its syntax tree. Elsewhere they come from the text alone.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from gate import grammars
from gate.grammars import text_of

# Node types, over all the grammars. No two grammars use one name for different things.
_FUNCTIONS = {
    *("function_definition", "lambda"),  # Python
    *("function_declaration", "generator_function_declaration", "function_expression", "arrow_function"),  # JavaScript
    *("method_definition", "method_signature", "function_signature", "abstract_method_signature"),
    *("method_declaration", "func_literal"),  # Go
    *("function_item", "function_signature_item", "closure_expression", "macro_definition"),  # Rust
}
_TYPES = {
    "class_definition",
    *("class_declaration", "abstract_class_declaration", "interface_declaration", "enum_declaration"),
    *("type_alias_declaration", "type_spec", "type_alias"),
    *("struct_item", "enum_item", "union_item", "trait_item", "type_item", "impl_item"),
}
# The types that bind a name to a value, and the field that holds the name.
_BINDINGS = {
    **dict.fromkeys(("assignment", "augmented_assignment", "for_statement", "for_in_clause"), "left"),
    **dict.fromkeys(("assignment_expression", "short_var_declaration", "range_clause"), "left"),
    **dict.fromkeys(("variable_declarator", "public_field_definition", "const_spec", "var_spec"), "name"),
    **dict.fromkeys(("const_item", "static_item"), "name"),
    "field_definition": "property",
    "let_declaration": "pattern",
}
_MEMBER_ACCESSES = {"attribute", "member_expression", "selector_expression", "field_expression", "scoped_identifier"}
_PREAMBLES = {"decorator", "attribute_item"}

_TOO_COMMON = re.compile(
    r"__\w+__|_*\w?|main|init|new|self|cls|this|constructor|initialize|default|tests?|setUp|tearDown|logger|log"
    r"|toString|equals|hashCode|String|Error|fmt|drop|clone|from|eq|to_s|exports"
)
_WORD = re.compile(r"[^\W\d]\w*")
_KEYWORDS = {"if", "for", "foreach", "while", "switch", "catch", "return", "using", "lock", "when", "sizeof"}
_LOOKS_DEFINED = re.compile(
    r"\b(?:class|struct|enum|interface|module|object|define|def|fun|func|function|sub) +(?:self\.)?([^\W\d]\w*+)(?! \*)"
    r"|\b([^\W\d]\w*) *[(=]"
)
_LONGEST_LINE = 400  # a definition's name is near the start, and minified code must not stall the pattern


@dataclass(frozen=True)
class Symbol:
    name: str
    is_member: bool = False  # of a class or type, so it is reached as `thing.name`


def defined_around(path: str, content: bytes, lines: Collection[int]) -> list[Symbol]:
    """The definitions that hold these lines, in the order of the lines.

    A line in a method belongs to that method alone, since most uses of its class never reach it. A line in a
    constructor or among a class's fields belongs to the class too. What a function defines is private to it.
    """
    root = grammars.parse(path, content)
    if root is None:
        return _defined_in_text(content.decode(errors="replace").split("\n"), lines)
    holders: dict[int, list[Symbol]] = {line: [] for line in sorted(lines)}
    waiting = [(root, False)]
    while waiting:
        node, in_type = waiting.pop()
        if not (held := [line for line in _lines_of(node) if line in holders]):
            continue
        names = [name for name in names_defined_by(node) if is_searchable(name)]
        defined = [Symbol(name, in_type or node.type == "method_declaration") for name in names]
        for line in held if defined else ():
            holders[line] = defined if in_type and node.type in _FUNCTIONS else holders[line] + defined
        if node.type not in _FUNCTIONS:
            waiting += [(child, in_type or node.type in _TYPES) for child in reversed(node.named_children)]
    return [symbol for symbols in holders.values() for symbol in symbols]


def function_at(path: str, content: bytes, line: int) -> str:
    """The outermost named function that holds the line, as `Type.method` for a method. Empty if none does."""
    root = grammars.parse(path, content)
    if root is None:
        return "".join(symbol.name for symbol in _defined_in_text(content.decode(errors="replace").split("\n"), [line]))
    node, types = root, list[str]()
    while child := next((each for each in reversed(node.named_children) if _holds(each, line)), None):
        if child.type in _FUNCTIONS:
            bound_to = names_defined_by(node) if node.type in _BINDINGS else []  # as in `const parse = () => …`
            if names := names_defined_by(child) or bound_to:
                return ".".join([*types, names[0]])
        node, types = child, types + (names_defined_by(child) if child.type in _TYPES else [])
    return ""


def references(path: str, content: bytes, symbols: Collection[Symbol]) -> Iterator[tuple[int, str]]:
    """Each line that refers to one of the symbols, with its name. Comments, strings and local variables do not."""
    names = {symbol.name for symbol in symbols}
    root = grammars.parse(path, content)
    if root is None:
        for number, line in enumerate(content.decode(errors="replace").split("\n"), 1):
            yield from ((number, word) for word in _WORD.findall(line) if word in names)
        return
    free_names = {symbol.name for symbol in symbols if not symbol.is_member}
    local_names: dict[int, set[str]] = {}  # by the id of a function's node
    for node in grammars.walk(root):
        if not _is_name(node) or (name := text_of(node)) not in names:
            continue
        if _is_member_access(node) or (name in free_names and _is_free_use(node, local_names)):
            yield node.start_point.row + 1, name


def is_searchable(name: str) -> bool:
    """Whether a search for the name finds its uses. That of `__eq__` finds none, and that of `new` far too much."""
    return not _TOO_COMMON.fullmatch(name)


def _holds(node: Node, line: int) -> bool:
    return node.start_point.row < line <= node.end_point.row + 1 and "comment" not in node.type


def _lines_of(node: Node) -> range:
    """The node's line numbers, with those of the decorators or attributes above it."""
    first = node
    while first.prev_named_sibling and first.prev_named_sibling.type in _PREAMBLES:
        first = first.prev_named_sibling
    return range(first.start_point.row + 1, node.end_point.row + 2)


def _is_name(node: Node) -> bool:
    return node.child_count == 0 and "identifier" in node.type


def names_defined_by(node: Node) -> list[str]:
    """The names that a function, a type or an assignment defines. Any other node defines none."""
    if node.type in _BINDINGS:
        return [text_of(name) for name in _bound_names(node, through_members=True)]
    if node.type in _FUNCTIONS or node.type in _TYPES:
        named = node.child_by_field_name("type" if node.type == "impl_item" else "name")
        return [text_of(part) for part in grammars.walk(named) if _is_name(part)][:1] if named else []
    return []


def _bound_names(binding: Node, through_members: bool = False) -> Iterator[Node]:
    """The names left of the `=`. With `through_members`, `exports.parse = …` binds `parse`."""
    waiting = binding.children_by_field_name(_BINDINGS[binding.type])[::-1]
    while waiting:
        node = waiting.pop()
        if _is_name(node):
            yield node
        elif node.type in _MEMBER_ACCESSES:
            if through_members:
                yield node.named_children[-1]
        elif "subscript" not in node.type and "index" not in node.type:
            waiting += reversed(node.named_children)


def _is_member_access(name: Node) -> bool:
    access = name.parent
    return access is not None and access.type in _MEMBER_ACCESSES and access.named_children[-1] == name


def _is_free_use(name: Node, local_names: dict[int, set[str]]) -> bool:
    """Whether a bare name can mean a top-level symbol: it is no label, no new definition and no local variable."""
    parent = name.parent
    if parent is None or name.type in ("property_identifier", "field_identifier"):
        return False
    if parent.type in {*_FUNCTIONS, *_TYPES, "keyword_argument"} and parent.child_by_field_name("name") == name:
        return False
    while parent is not None:
        if parent.type in _FUNCTIONS:
            if parent.id not in local_names:
                local_names[parent.id] = _locals_of(parent)
            if text_of(name) in local_names[parent.id]:
                return False
        parent = parent.parent
    return True


def _locals_of(function: Node) -> set[str]:
    """A function's parameters and variables, less the names that it declares global."""
    names: set[str] = set()
    shared: set[str] = set()
    for field in ("parameters", "parameter"):
        for parameters in function.children_by_field_name(field):
            names.update(_parameter_names(parameters))
    waiting = list(function.named_children)
    while waiting:
        node = waiting.pop()
        if node.type == "global_statement":
            shared.update(map(text_of, node.named_children))
        elif node.type in _BINDINGS and node.type != "assignment_expression":  # in JavaScript that declares nothing
            names.update(map(text_of, _bound_names(node)))
        if node.type not in _FUNCTIONS:
            waiting += node.named_children
    return names - shared


def _parameter_names(parameters: Node) -> Iterator[str]:
    """Each parameter's first name, which comes before its type and its default."""
    for parameter in parameters.named_children or [parameters]:
        first = next((node for node in grammars.walk(parameter) if _is_name(node)), None)
        if first is not None and first.type == "identifier":
            yield text_of(first)


def _defined_in_text(text: list[str], lines: Collection[int]) -> list[Symbol]:
    """`defined_around` for a language with no grammar: a line belongs to the nearest less indented definition."""
    found = []
    holders: list[tuple[int, str]] = []  # an indent, and the name that is defined at it
    for number, line in enumerate(text, 1):
        code = line[:_LONGEST_LINE].expandtabs()
        if not _WORD.search(code) or re.match(r"\s*(//|/?\*|#(?!define))", code):
            continue
        indent = len(code) - len(code.lstrip())
        holders = [holder for holder in holders if holder[0] < indent]
        match = _LOOKS_DEFINED.search(code)
        name = (match[1] or match[2]) if match else ""
        is_statement = indent > 0 and code.rstrip().endswith(";") and "static" not in code
        if name and name not in _KEYWORDS and not is_statement:
            holders.append((indent, name))
        if number in lines:
            found += [Symbol(name) for _, name in holders if is_searchable(name)][-1:]
    return found
