"""Recognises the hunks that no test could pin: they only add or remove imports, or delete code that nothing used."""

from collections.abc import Callable

from tree_sitter import Node

from gate import grammars
from gate.oracle.languages import language_of
from gate.survey.symbols import is_searchable, names_defined_by

_EXITS = {"return_statement", "raise_statement", "throw_statement", "break_statement", "continue_statement"}


def is_inert(
    path: str, old: bytes, old_lines: range, new: bytes, new_lines: range, is_mentioned: Callable[[str], bool]
) -> bool:
    """Whether the hunk on these lines needs no test. `is_mentioned` says whether the new source still holds a name."""
    imports = {*language_of(path).kinds.imports, "future_import_statement"}

    def is_import_or_dead(node: Node) -> bool:
        is_whole = node.start_point.row in old_lines and node.end_point.row in old_lines
        return node.type in imports or (is_whole and (_is_unreachable(node) or _is_unused(node, is_mentioned)))

    removed = _made_of(path, old, old_lines, is_import_or_dead)
    added = _made_of(path, new, new_lines, lambda node: node.type in imports)
    if removed is None or added is None or not (removed or added):
        return False
    # To take a name from another module instead is a real change.
    before, after = (_words(nodes) for nodes in ([node for node in removed if node.type in imports], added))
    return before <= after or after <= before


def _made_of(path: str, content: bytes, lines: range, is_wanted: Callable[[Node], bool]) -> list[Node] | None:
    """The wanted nodes on these lines, or None if the lines hold any other code."""
    root = grammars.parse(path, content)
    if root is None:
        return None
    found, waiting = [], list(root.named_children) if lines else []
    while waiting:
        node = waiting.pop()
        if node.end_point.row < lines.start or node.start_point.row >= lines.stop or "comment" in node.type:
            continue
        if is_wanted(node):
            found.append(node)
        elif node.named_children:
            waiting += node.named_children
        else:
            return None
    return found


def _is_unreachable(node: Node) -> bool:
    earlier = node.prev_named_sibling
    while earlier is not None and earlier.type not in _EXITS:
        earlier = earlier.prev_named_sibling
    is_in_block = node.parent is not None and node.parent.type in ("block", "statement_block", "statement_list")
    return earlier is not None and is_in_block and not names_defined_by(node)  # JavaScript hoists a function


def _is_unused(node: Node, is_mentioned: Callable[[str], bool]) -> bool:
    """Whether this defines a name that is gone from the source, and called nothing to get its value."""
    names = names_defined_by(node)
    calls = node.child_by_field_name("body") is None and any("call" in part.type for part in grammars.walk(node))
    return bool(names) and not calls and all(is_searchable(name) and not is_mentioned(name) for name in names)


def _words(nodes: list[Node]) -> set[str]:
    parts = (part for node in nodes for part in grammars.walk(node))
    return {grammars.text_of(part) for part in parts if part.is_named and not part.named_children}
