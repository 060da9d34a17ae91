"""Parses source files with tree-sitter. To add a language, depend on its grammar's wheel and add it to both tables."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

LARGEST_PARSED = 2_000_000  # bytes; a larger file is treated as one with no grammar
COMMENTS = ("comment", "line_comment", "block_comment")  # what the grammars call them

# A language's module, and the function in it that gives the grammar.
_GRAMMARS = {
    "python": ("tree_sitter_python", "language"),
    "javascript": ("tree_sitter_javascript", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
    "go": ("tree_sitter_go", "language"),
    "rust": ("tree_sitter_rust", "language"),
}
_SUFFIXES = {
    "python": (".py", ".pyi"),
    "javascript": (".js", ".jsx", ".mjs", ".cjs"),
    "typescript": (".ts", ".mts", ".cts"),
    "tsx": (".tsx",),
    "go": (".go",),
    "rust": (".rs",),
}


def grammar_name(path: str) -> str | None:
    suffix = PurePosixPath(path).suffix
    return next((language for language, suffixes in _SUFFIXES.items() if suffix in suffixes), None)


def parse(path: str, content: bytes) -> Node | None:
    """The file's syntax tree, or None where there is no grammar. `has_error` on it tells of bad syntax."""
    language = grammar_name(path)
    if language is None or len(content) > LARGEST_PARSED:
        return None
    return Parser(_grammar(language)).parse(content).root_node


def walk(root: Node) -> Iterator[Node]:
    """Every node, in the order of the source. It does not recurse, since generated code can nest very deeply."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.children)


def blanked(content: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    """The content with spaces in place of these byte ranges, so that all the rest keeps its position."""
    result = bytearray(content)
    for start, end in spans:
        result[start:end] = b" " * (end - start)
    return bytes(result)


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def field_text(node: Node, field: str) -> str:
    child = node.child_by_field_name(field)
    return text_of(child) if child else ""


@cache
def _grammar(language: str) -> Language:
    module, function = _GRAMMARS[language]
    return Language(getattr(import_module(module), function)())
