"""Small readers that several languages share: for manifests, for examples in prose, and for syntax."""

import doctest
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from tree_sitter import Node

from gate.grammars import text_of

Steering = dict[str, Any]  # the parts of a manifest that steer the tests, by name

SOURCES = "dependency sources"
_LOCATIONS = ("path", "git", "url", "file", "branch", "rev", "tag", "registry", "registry-index", "source", "package")
_FENCE = re.compile(r"^[ \t]*(?P<fence>```+|~~~+)(?P<info>[^\n`]*)\n(?P<code>.*?)^[ \t]*(?P=fence)", re.M | re.S)
_NOT_RUN = re.compile(r"\b(?:ignore|text|txt|sh|bash|shell|console|toml|json|ya?ml|ini|diff|html|none|notrust)\b")


def dotted_items(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value at any depth, tables included, by its dotted name."""
    for key, value in table.items():
        dotted = prefix + key.replace(".", "\\x2e")
        yield dotted, value
        if isinstance(value, dict):
            yield from dotted_items(value, f"{dotted}.")


def unless_empty(name: str, value: Collection[Any]) -> Steering:
    return {name: value} if value else {}


def json_object(text: str) -> dict[str, Any]:
    document = json.loads(text)
    if not isinstance(document, dict):
        raise ValueError("not a JSON object")
    return document


def dependency_locations(document: dict[str, Any]) -> dict[str, Any]:
    """The dependencies written as tables that say where to fetch them, less their versions."""
    found = {}
    for key, value in dotted_items(document):
        if key.rpartition(".")[0].endswith("dependencies"):
            tables = [table for table in (value if isinstance(value, list) else [value]) if isinstance(table, dict)]
            if places := [(name, table[name]) for table in tables for name in _LOCATIONS if name in table]:
                found[key] = places
    return found


def code_lines(text: str, comment: str) -> list[str]:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if line and not line.startswith(comment)]


def doctests(text: str) -> tuple[str, ...]:
    try:
        examples = doctest.DocTestParser().get_examples(text.replace("\r\n", "\n"))
    except ValueError:  # doctest cannot run it either, so all of it counts
        return (text,)
    return tuple(example.source + example.want for example in examples)


def fenced_examples(markdown: str) -> tuple[str, ...]:
    """The blocks of code that a runner would take for tests, each after the flags of its fence."""
    blocks = (block for block in _FENCE.finditer(markdown) if not _NOT_RUN.search(block["info"]))
    return tuple(f"{_fence_flags(block['info'])}\n{_without_layout(block['code'])}" for block in blocks)


def _fence_flags(info: str) -> str:
    return " ".join(word for word in re.findall(r"\w+", info) if word != "rust")


def _without_layout(code: str) -> str:
    lines = (line for line in code.splitlines() if not line.lstrip().startswith("//"))
    return " ".join(re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', "\n".join(lines)))


def compact(node: Node) -> str:
    return " ".join(text_of(node).split())


def ancestors(node: Node) -> list[Node]:
    """The nodes that this one lies in, outermost first."""
    found = []
    while node.parent:
        node = node.parent
        found.append(node)
    return found[::-1]


def title_of(call: Node, functions: Collection[str] | None) -> str | None:
    """The title in a call such as `it("adds", …)`. Given the kinds of `functions`, the call must also pass one."""
    arguments = call.child_by_field_name("arguments")
    if arguments is None or not arguments.named_children:
        return None
    title, *rest = arguments.named_children
    has_body = functions is None or any(child.type in functions for child in rest)
    return text_of(title).strip("\"'`") if has_body else None
