"""The tests inside a source file or a document: doctests, `#[cfg(test)]` modules and the like. The rest is free."""

import doctest
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from gate import filekinds, grammars
from gate.grammars import text_of, walk
from gate.oracle import edits
from gate.oracle.cases import cases_in, field_text, with_attributes
from gate.oracle.edits import Objection
from gate.oracle.shapes import COMMENTS, is_docstring
from gate.text import decode

_FENCE = re.compile(r"^[ \t]*(?P<fence>```+|~~~+)(?P<info>[^\n`]*)\n(?P<code>.*?)^[ \t]*(?P=fence)", re.M | re.S)
_NOT_RUN = re.compile(r"\b(?:ignore|text|txt|sh|bash|shell|console|toml|json|ya?ml|ini|diff|html|none|notrust)\b")
_IEX = re.compile(r"^[ \t]*iex(?:\(\d+\))?> .*(?:\n[ \t]*(?!\"\"\")\S.*)*", re.MULTILINE)
_RUST_DOC = re.compile(r"[ \t]*//[/!] ?")
_RUST_TEST_ONLY = re.compile(r"#\[\s*cfg\s*\(\s*(?:all\s*\((?:[^()]*,\s*)?)?test\b")
_RUST_ITEM_LISTS = ("declaration_list", "field_declaration_list", "enum_variant_list")


class Part(NamedTuple):
    """A stretch of a file that is, or may hold, tests."""

    names: tuple[str, ...]  # what it is, and where: the same in both versions of the file
    start: int
    end: int
    examples: tuple[str, ...] | None = None  # those in a docstring or a document; None for code


def has_tests(path: str, content: bytes) -> bool:
    return any(part.examples is None or part.examples for part in _parts(path, content))


def has_only_examples(path: str, content: bytes) -> bool:
    return not _has_code(_parts(path, content))


def tests_in(path: str, content: bytes) -> list[str]:
    """The text of the file's tests alone. Two versions that agree in this differ only in what is free."""
    parts = _parts(path, content)
    examples = [example for part in parts for example in part.examples or ()]
    return [_test_code(content, parts).decode(errors="replace"), *examples]


def objection_to(path: str, old: bytes, new: bytes) -> Objection | None:
    """What makes the edit of this file's tests a matter for a person. None if it is free."""
    before, after = _parts(path, old), _parts(path, new)
    in_code = edits.objection_to(path, _test_code(old, before), _test_code(new, after)) if _has_code(before) else None
    changed = [part for part in before if part.examples and not any(_keeps(part, later) for later in after)]
    if not changed:
        return in_code._replace(how=f"its own tests: {in_code.how}") if in_code else None
    names = [part.names[-1] for part in changed]
    if not all(names) or (in_code and in_code.tests is None):
        return Objection("an example in it changed")
    return Objection("an example in it changed", (*names, *(in_code.tests or () if in_code else ())))


def graft(path: str, source: bytes, tests: bytes) -> bytes:
    """One version of a file, `source`, with the tests of another in place of its own."""
    wanted = {part.names: part for part in _parts(path, tests)}
    grafted, position = [], 0
    for part in _parts(path, source):
        other = wanted.pop(part.names, None)
        if other and (other.examples is None or other.examples != part.examples):
            replacement = tests[other.start : other.end]
        elif part.examples is None:
            replacement = b""
        elif part.examples and not other and grammars.language_of(path) == "python":
            replacement = b'"""Its examples are left out."""'
        else:
            continue
        grafted += [source[position : part.start], replacement]
        position = part.end
    missing = [part for part in wanted.values() if part.examples is None and len(part.names) == 1]
    return b"".join([*grafted, source[position:], *(b"\n" + tests[part.start : part.end] + b"\n" for part in missing)])


def _has_code(parts: list[Part]) -> bool:
    return any(part.examples is None for part in parts)


def _test_code(content: bytes, parts: list[Part]) -> bytes:
    return b"".join(content[part.start : part.end] + b"\n" for part in parts if part.examples is None)


def _keeps(old: Part, new: Part) -> bool:
    """Whether the new part has all of the old one's examples, in their order.

    A Python docstring is one test, whose examples share their names. So new ones may only follow the old.
    """
    if old.names[0] == "docstring":
        return (new.examples or ())[: len(old.examples or ())] == old.examples
    remaining = iter(new.examples or ())
    return all(example in remaining for example in old.examples or ())


@lru_cache(maxsize=8)
def _parts(path: str, content: bytes) -> list[Part]:
    """In the order of the source, and none inside another."""
    root, language = grammars.parse(path, content), grammars.language_of(path)
    if root is None:
        return [Part(("",), 0, len(content), _examples_in_text(path, decode(content)))]
    found = _python(root) if language == "python" else _rust(root) if language == "rust" else _javascript(root)
    parts: list[Part] = []
    seen: set[tuple[str, ...]] = set()
    for part in sorted(found, key=lambda part: (part.start, -part.end)):
        names = part.names
        while names in seen:  # an overload, or the two branches of an `if`
            names = (*names[:-1], f"{names[-1]}'")
        if not parts or part.start >= parts[-1].end:
            parts.append(part._replace(names=names))
            seen.add(names)
    return parts


def _examples_in_text(path: str, text: str) -> tuple[str, ...]:
    """For a document, or source with no grammar."""
    text = text.replace("\r\n", "\n")
    if path.endswith((".ex", ".exs")):
        return tuple(" ".join(example.split()) for example in _IEX.findall(text))
    if ">>>" in text or filekinds.is_source(path):
        return _doctests(re.sub(r"(?m)^[ \t]*```+[ \t]*$", "", text))
    return _fenced(text)


def _doctests(text: str) -> tuple[str, ...]:
    try:
        examples = doctest.DocTestParser().get_examples(text.replace("\r\n", "\n"))
    except ValueError:  # doctest cannot run it either, so all of it counts
        return (text,)
    return tuple(example.source + example.want for example in examples)


def _fenced(text: str) -> tuple[str, ...]:
    """The blocks of code in Markdown that a runner would take for tests."""
    blocks = (block for block in _FENCE.finditer(text) if not _NOT_RUN.search(block["info"]))
    return tuple(f"{_fence_flags(block['info'])}\n{_without_layout(block['code'])}" for block in blocks)


def _fence_flags(info: str) -> str:
    return " ".join(word for word in re.findall(r"\w+", info) if word != "rust")


def _without_layout(code: str) -> str:
    lines = (line for line in code.splitlines() if not line.lstrip().startswith("//"))
    return " ".join(re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', "\n".join(lines)))


def _python(root: Node) -> Iterator[Part]:
    for case in cases_in(root):
        if case.nodes[0].parent == root:
            yield Part((f"test {case.names[0]}",), *case.span)
    for node in filter(is_docstring, walk(root)):
        text = re.sub(r"^\w*(\"\"\"|'''|\"|')(.*)\1$", r"\2", text_of(node), flags=re.DOTALL)
        yield Part(("docstring", *_names_around(node)), *node.byte_range, _doctests(text))


def _javascript(root: Node) -> Iterator[Part]:
    for statement in root.named_children:
        if statement.type == "if_statement" and "import.meta.vitest" in field_text(statement, "condition"):
            yield Part(("vitest",), *statement.byte_range)
        elif statement.type == "expression_statement" and (case := next(cases_in(statement), None)):
            yield Part((f"test {case.names[0]}",), *statement.byte_range)


def _rust(root: Node) -> Iterator[Part]:
    tests = {case.nodes[-1] for case in cases_in(root) if not case.is_group}
    for item in _rust_declarations(root):
        if _is_rust_doc(item) and not _continues_doc(item.prev_named_sibling, item):
            yield _rust_doc_comment(item)
        elif item.type != "attribute_item" and item.type not in COMMENTS:
            yield from _rust_item(item, is_test=item in tests)


def _rust_declarations(parent: Node) -> Iterator[Node]:
    """The items of a file and of its modules, types and traits, with their comments. Not what functions hold."""
    for node in parent.named_children:
        yield node
        body = node.child_by_field_name("body")
        if body and body.type in _RUST_ITEM_LISTS:
            yield from _rust_declarations(body)


def _rust_item(item: Node, is_test: bool) -> Iterator[Part]:
    if item.type in ("field_declaration", "enum_variant"):
        return  # it cannot be taken out of its type
    nodes = with_attributes(item)
    if is_test or any(_RUST_TEST_ONLY.match(text_of(attribute)) for attribute in nodes[:-1]):
        own_name = f"{item.type} {_name_of(item) or text_of(item)}"
        yield Part((*filter(None, _names_around(item)), own_name), nodes[0].start_byte, item.end_byte)


def _rust_doc_comment(first: Node) -> Part:
    comments, following = [first], first.next_named_sibling
    while following and _continues_doc(comments[-1], following):
        comments.append(following)
        following = following.next_named_sibling
    while following and following.type in ("attribute_item", *COMMENTS):
        following = following.next_named_sibling
    names = _names_around(first)
    if following and text_of(first)[2] != "!":  # `//!` is about the module around it
        names = (*names, _name_of(following))
    text = "\n".join(_RUST_DOC.sub("", text_of(comment).rstrip(), count=1) for comment in comments)
    return Part(("doc", *names), first.start_byte, comments[-1].end_byte, _fenced(text))


def _is_rust_doc(node: Node) -> bool:
    return node.type in ("line_comment", "block_comment") and text_of(node).startswith(("///", "//!", "/**", "/*!"))


def _continues_doc(earlier: Node | None, later: Node | None) -> bool:
    if earlier is None or later is None or not (_is_rust_doc(earlier) and _is_rust_doc(later)):
        return False
    return text_of(earlier)[:3] == text_of(later)[:3]


def _name_of(definition: Node) -> str:
    if definition.type == "impl_item":
        return field_text(definition, "type").partition("<")[0]
    return field_text(definition, "name")


def _names_around(node: Node) -> tuple[str, ...]:
    """The definitions that a node lies in, outermost first, after an empty name for the file itself."""
    names: list[str] = []
    around = node.parent
    while around:
        names += filter(None, [_name_of(around)])
        around = around.parent
    return "", *reversed(names)
