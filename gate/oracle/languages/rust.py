"""Rust: `#[test]` functions, `#[cfg(test)]` modules, examples in doc comments, and `Cargo.toml`."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator

from tree_sitter import Node

from gate.filekinds import name_of
from gate.grammars import COMMENTS, field_text, text_of
from gate.oracle.base import Base, joined
from gate.oracle.languages.language import InlineTests, Language, NodeKinds, lies_under
from gate.oracle.languages.reading import (
    SOURCES,
    Steering,
    ancestors,
    compact,
    dependency_locations,
    dotted_items,
    fenced_examples,
    unless_empty,
)

_CARGO_PARTS = re.compile(
    r"test|patch|replace|(?:workspace\.)?lints|workspace\.(?:exclude|default-members)|package\.(?:autotests|build)"
    r"|lib\.(?:test|doctest|harness)|profile\.[^.]+\.(?:debug-assertions|overflow-checks|panic)|profile\.test"
)
_TEST = re.compile(r"#\[\s*(?:\w+::)*(?:test|rstest|test_case|bench|quickcheck)\b")
_TEST_ONLY = re.compile(r"#\[\s*cfg\s*\(\s*(?:all\s*\((?:[^()]*,\s*)?)?test\b")
_DOC_PREFIX = re.compile(r"[ \t]*//[/!] ?")
_ITEM_LISTS = ("declaration_list", "field_declaration_list", "enum_variant_list")


def _cargo_toml(text: str, programs: Collection[str]) -> Steering:
    document = tomllib.loads(text)
    parts = {key: value for key, value in dotted_items(document) if _CARGO_PARTS.fullmatch(key)}
    binaries = document.get("bin")
    tables = [table for table in binaries if isinstance(table, dict)] if isinstance(binaries, list) else []
    untested = [table for table in tables if "test" in table or "harness" in table]
    return parts | unless_empty("bin", untested) | unless_empty(SOURCES, dependency_locations(document))


class Rust(Language):
    suffixes = ("rs",)
    manifests = {"Cargo.toml": _cargo_toml}

    test_start = r"#\[(?:\w+::)?test\b"
    skip_marker = (
        r"#\s*\[\s*(?:ignore\b|cfg_attr\s*\(.*\bignore\b|cfg\s*\(\s*(?:any\s*\(\s*\)|false|FALSE|not\s*\(\s*test))"
        r"|#!\s*\[\s*cfg\s*\((?!\s*test\s*\))"
    )
    inline_test = r"#\[(?:\w+::)*(?:test|rstest)\b|#\[cfg\((?:all\()?test\b|^[ \t]*//[/!][ \t]*```"

    has_tests_in_source = True

    def is_built_as_source(self, path: str) -> bool:
        return lies_under(path, "src/")

    def is_built_only_for_tests(self, path: str, base: Base) -> bool:
        """Whether the file is, or lies in, a module that is declared as `#[cfg(test)] mod name;`."""
        if "\n#![cfg(test)]" in f"\n{base.text(path)}":
            return True
        module = path.removesuffix(".rs").removesuffix("/mod")
        while "/" in module:
            folder, _, name = module.rpartition("/")
            declaration = re.compile(rf"#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub\S*\s+)?mod {re.escape(name)};")
            parents = (f"{folder}.rs", f"{folder}/mod.rs", f"{folder}/lib.rs", f"{folder}/main.rs")
            if any(declaration.search(base.text(parent)) for parent in parents):
                return True
            module = folder
        return False

    def declares_a_test_module(self, text: str, name: str) -> bool:
        return bool(re.search(rf"#\[cfg.*\btest\b.*\s*(?:#\[.*\s*)*(?:pub\S* )?mod {re.escape(name)}\b", text))

    kinds = NodeKinds(
        imports=("use_declaration",),
        functions=("function_item", "closure_expression"),
        strings=("string_literal", "raw_string_literal"),
        bodies=("source_file", "block", "declaration_list", "field_declaration_list"),
        collections=("array_expression", "token_tree"),
        around_a_table=("macro_invocation", "reference_expression"),
        loops=("for_expression",),
        assignments=("let_declaration", "const_item"),
    )
    may_hold_a_test = rb"\b(?:fn|mod)\b"
    table_use = r"\bNAME\s*\.iter\b"

    def name_if_test(self, node: Node) -> tuple[str | None, bool]:
        if node.type == "mod_item":
            return field_text(node, "name"), True
        attributes = self.with_decorators(node)[:-1] if node.type == "function_item" else ()
        is_test = any(_TEST.match(text_of(attribute)) for attribute in attributes)
        return (field_text(node, "name") if is_test else None), False

    def with_decorators(self, definition: Node) -> tuple[Node, ...]:
        """The item and the attributes above it, which the grammar makes its siblings and not its children."""
        nodes = [definition]
        earlier = definition.prev_named_sibling
        while earlier and (earlier.type == "attribute_item" or earlier.type in COMMENTS):
            if earlier.type == "attribute_item":
                nodes.insert(0, earlier)
            earlier = earlier.prev_named_sibling
        return tuple(nodes)

    def imported_by(self, statement: Node) -> Iterator[tuple[str, str]]:
        return _used_paths(statement.children_by_field_name("argument"), "")

    def steers_a_test(self, node: Node) -> bool:
        """A semicolon inside a macro counts, since `vec![1; 2]` is not `vec![1, 2]`."""
        return node.type == ";" and node.parent is not None and node.parent.type == "token_tree"

    def inline_tests(self, root: Node) -> Iterator[InlineTests]:
        tests = {test.nodes[-1] for test in self.tests_in(root) if not test.is_group}
        for item in _declarations(root):
            if _is_doc(item) and not _continues_doc(item.prev_named_sibling, item):
                yield _doc_comment(item)
            # A field or a variant cannot be taken out of its type.
            elif item.type not in ("attribute_item", "field_declaration", "enum_variant", *COMMENTS):
                nodes = self.with_decorators(item)
                if item in tests or any(_TEST_ONLY.match(text_of(attribute)) for attribute in nodes[:-1]):
                    own_name = f"{item.type} {_name_of(item) or text_of(item)}"
                    yield InlineTests((*_owners(item), own_name), nodes[0].start_byte, item.end_byte)


def is_included_in_docs(document: str, base: Base) -> bool:
    """Whether a crate takes this document for a doc comment, so that cargo runs its examples."""
    for user in base.holding(name_of(document)):
        included = re.findall(r'doc\s*=\s*include_str!\("([^"]+)"', base.text(user))
        if user.endswith(".rs") and any(joined(posixpath.dirname(user), name) == document for name in included):
            return True
    return False


def _used_paths(nodes: list[Node], prefix: str) -> Iterator[tuple[str, str]]:
    for node in nodes:
        if node.type == "scoped_use_list":
            path = "".join(map(compact, node.children_by_field_name("path")))
            yield from _used_paths(node.children_by_field_name("list"), f"{prefix}{path}::")
        elif node.type == "use_list":
            yield from _used_paths(node.named_children, prefix)
        elif node.type not in COMMENTS:
            yield "", (prefix + compact(node)).removesuffix("::self")


def _declarations(parent: Node) -> Iterator[Node]:
    """The items of a file and of its modules, types and traits, with their comments. Not what functions hold."""
    for node in parent.named_children:
        yield node
        body = node.child_by_field_name("body")
        if body and body.type in _ITEM_LISTS:
            yield from _declarations(body)


def _doc_comment(first: Node) -> InlineTests:
    """The doc comment that starts with this line, named after the item that it describes."""
    comments, following = [first], first.next_named_sibling
    while following and _continues_doc(comments[-1], following):
        comments.append(following)
        following = following.next_named_sibling
    while following and following.type in ("attribute_item", *COMMENTS):
        following = following.next_named_sibling
    names = ("doc", "", *_owners(first))
    if following and text_of(first)[2] != "!":  # `//!` is about the module around it
        names = (*names, _name_of(following))
    text = "\n".join(_DOC_PREFIX.sub("", text_of(comment).rstrip(), count=1) for comment in comments)
    return InlineTests(names, first.start_byte, comments[-1].end_byte, fenced_examples(text))


def _is_doc(node: Node) -> bool:
    return node.type in COMMENTS and text_of(node).startswith(("///", "//!", "/**", "/*!"))


def _continues_doc(earlier: Node | None, later: Node | None) -> bool:
    if earlier is None or later is None or not (_is_doc(earlier) and _is_doc(later)):
        return False
    return text_of(earlier)[:3] == text_of(later)[:3]


def _name_of(item: Node) -> str:
    return field_text(item, "type").partition("<")[0] if item.type == "impl_item" else field_text(item, "name")


def _owners(node: Node) -> list[str]:
    """The names of the modules, types and traits that a node lies in, outermost first."""
    return [name for name in map(_name_of, ancestors(node)) if name]
