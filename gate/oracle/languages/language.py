"""The questions that the oracle asks about a language, each with the answer for a language that it does not know."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from tree_sitter import Node

from gate.filekinds import in_test_folder
from gate.grammars import COMMENTS
from gate.oracle.base import Base

# Is given a manifest's text and the programs that the checks run. Returns the parts that steer the tests, by name.
ManifestReader = Callable[[str, Collection[str]], dict[str, Any]]

HASH_COMMENT = r"#.*"


class ParsedTest(NamedTuple):
    """A test, or a class, module or `describe` block that groups tests."""

    names: tuple[str, ...]  # those of the groups around it, and then its own
    nodes: tuple[Node, ...]  # with its decorators or attributes
    is_group: bool

    @property
    def span(self) -> tuple[int, int]:
        return self.nodes[0].start_byte, self.nodes[-1].end_byte


class InlineTests(NamedTuple):
    """A stretch of a source file or a document that is, or may hold, tests."""

    names: tuple[str, ...]  # what it is, and where: the same in both versions of the file
    start: int
    end: int
    examples: tuple[str, ...] | None = None  # those in a docstring or a document; None for code


class NodeKinds(NamedTuple):
    """What a language's tree-sitter grammar calls things."""

    imports: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    hoisted: tuple[str, ...] = ()  # definitions that take effect before the statements above them
    strings: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ("parenthesized_expression",)  # around one child, these mean just that child
    bodies: tuple[str, ...] = ()  # lists of statements or definitions
    collections: tuple[str, ...] = ()  # literals that can be a table of test cases
    around_a_table: tuple[str, ...] = ()  # what may stand between a table and the loop or the variable that takes it
    loops: tuple[str, ...] = ()
    assignments: tuple[str, ...] = ()


class Language:
    suffixes: tuple[str, ...] = ()
    manifests: ClassVar[Mapping[str, ManifestReader]] = {}  # by file name

    # Regular expressions for one line of code. They need no grammar.
    comment = r"//.*|^\s*\* .*"
    test_start = ""  # how a line that begins a test starts
    skip_marker = ""  # keeps a test from running. It sees each string as `""`
    focus_marker = ""  # keeps every other test from running, in other files too
    runner_name = ""  # what code must mention to raise a skip
    inline_test = ""  # shows that a source file holds tests of its own

    # Imports and modules.
    follows_imports = False  # whether `imported_paths` can read this language
    has_tests_in_source = False  # whether a product's file usually holds its own tests

    def imported_paths(self, text: str) -> list[str]:
        """What a file imports, with slashes. A relative import starts with a dot."""
        return []

    def is_among(self, path: str, user: str, imports: Collection[str]) -> bool:
        """Whether one of the `imports` of the file `user` loads the file at `path`."""
        module = module_of(path)
        for name in imports if self.follows_imports else ():
            if module == posixpath.join(posixpath.dirname(user), name) or f"{name}/".startswith(f"{module}/"):
                return True
            # `import helpers` in a source file does not reach tests/helpers.py.
            if module.endswith(f"/{name}") and not in_test_folder(module.removesuffix(name)):
                return True
        return False

    def is_built_as_source(self, path: str) -> bool:
        """Whether a compiler takes this file as part of the product because of where it lies."""
        return lies_under(path, "src/main/")

    def is_built_only_for_tests(self, path: str, base: Base) -> bool:
        return False

    def declares_a_test_module(self, text: str, name: str) -> bool:
        """Whether this source says that its module `name` is for tests alone."""
        return False

    # Syntax. The rest is asked only of a language that has a grammar.
    kinds = NodeKinds()
    may_hold_a_test = rb""  # text without this pattern need not be walked
    table_use = ""  # how a test goes through the table in the variable NAME, other than by a `for`
    redefinition_hides = False  # a second test of the same name silently replaces the first

    def name_if_test(self, node: Node) -> tuple[str | None, bool]:
        """The node's name if it is a test or a group of tests, and whether it is a group."""
        return None, False

    def with_decorators(self, definition: Node) -> tuple[Node, ...]:
        """The nodes that make up a definition together with its decorators or attributes."""
        return (definition,)

    def tests_in(self, parent: Node, around: tuple[str, ...] = ()) -> Iterator[ParsedTest]:
        """The tests and groups under a node, in the order of the source. A group comes before its tests."""
        for node in parent.named_children:
            if not re.search(self.may_hold_a_test, node.text or b""):
                continue
            name, is_group = self.name_if_test(node)
            if name is not None:
                yield ParsedTest((*around, name), self.with_decorators(node), is_group)
            yield from self.tests_in(node, around if name is None else (*around, name))

    def import_statements(self, parent: Node) -> Iterator[Node]:
        for node in parent.named_children:
            if node.type in self.kinds.imports:
                yield node
            elif re.search(rb"import|use\s", node.text or b""):
                yield from self.import_statements(node)

    def imported_by(self, statement: Node) -> Iterator[tuple[str, str]]:
        """Each thing that an import statement brings in, as its module and its name."""
        return iter(())

    def imported(self, root: Node) -> set[tuple[str, str]]:
        return {found for statement in self.import_statements(root) for found in self.imported_by(statement)}

    def kind_and_children(self, node: Node) -> tuple[str, list[Node]]:
        """The node's kind and children, for comparison. Override it to make two spellings of one thing equal."""
        return node.type, node.children

    def is_prose(self, node: Node) -> bool:
        """Whether this is a comment or a docstring, which does not run."""
        return node.type in COMMENTS

    def steers_a_test(self, node: Node) -> bool:
        """Whether a comment or a punctuation mark changes what a test does, though most of its kind do not."""
        return False

    def gives_test_cases(self, around: Node) -> bool:
        """Whether a collection that stands in this node is a table, whose rows a test goes through."""
        return around.type in self.kinds.loops

    def unused_markers(self, root: Node, old_code: bytes) -> Iterator[Node]:
        """Statements that give a skip marker a name which `old_code` never uses."""
        return iter(())

    # Tests inside source files and documents.
    no_examples: bytes | None = None  # what to write for a docstring whose examples are taken out

    def inline_tests(self, root: Node) -> Iterator[InlineTests]:
        return iter(())

    def examples_in(self, text: str) -> tuple[str, ...] | None:
        """The examples in a file of a language with no grammar. None means that they are written as doctests."""
        return None


def module_of(path: str) -> str:
    """What an import calls this file: `a/b` for `a/b.py`, `a/b/__init__.py` and `a/b/index.js` alike."""
    return posixpath.splitext(path)[0].removesuffix("/__init__").removesuffix("/index")


def lies_under(path: str, folder: str) -> bool:
    """Whether the path goes through such a folder, and that is not itself among the tests."""
    above, found, _ = f"/{path}".partition(f"/{folder}")
    return bool(found) and not in_test_folder(f"{above}/")
