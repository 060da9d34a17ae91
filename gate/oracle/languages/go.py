"""Go: tests, benchmarks and examples in `_test.go` files, and `go.mod`."""

import posixpath
import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from gate.filekinds import in_test_folder
from gate.grammars import COMMENTS, field_text, text_of, walk
from gate.oracle.base import Base
from gate.oracle.languages.language import Language, NodeKinds
from gate.oracle.languages.reading import Steering, code_lines, compact, title_of

_TEST = re.compile(r"(?!TestMain$)(?:Test|Benchmark|Fuzz|Example)")
_IMPORT = re.compile(r'(?:\bimport[ (]*|^\t)(?:\w+ )?"([^"\n]+)"', re.MULTILINE)
_EXAMPLE_OUTPUT = re.compile(r"(?://|/\*)\s*(?:unordered )?output:", re.IGNORECASE)


def _go_mod(text: str, programs: Collection[str]) -> Steering:
    parts: Steering = {}
    block = ""
    for line in code_lines(re.sub(r"//.*", "", text), "//"):
        entry = f"{block} {line}".strip()
        if line.endswith(("(", ")")):
            block = line[:-1].strip() if line.endswith("(") else ""
        elif directive := re.match(r"replace|ignore|godebug", entry):
            parts.setdefault(directive[0], []).append(entry)
    return {name: sorted(entries) for name, entries in parts.items()}


class Go(Language):
    suffixes = ("go",)
    manifests = {"go.mod": _go_mod}

    comment = r"//(?!\s*(?:go:build|\+build)).*"
    test_start = r"func (?:Test|Fuzz|Example)"
    skip_marker = (
        r"(?:\b(?:t|b|f|tb|tt|s|suite)|\bT\(\))\.Skipf?\(|\.SkipNow\(|^//\s*(?:go:build|\+build)\b"
        r"|^\s*(?:[XPF](?:It|Describe|Context)|Skip)\("
    )

    follows_imports = True

    def imported_paths(self, text: str) -> list[str]:
        return _IMPORT.findall(text)

    def is_among(self, path: str, user: str, imports: Collection[str]) -> bool:
        """An import loads a whole folder, less its tests."""
        return not path.endswith("_test.go") and any(name.endswith(f"/{posixpath.dirname(path)}") for name in imports)

    def is_built_as_source(self, path: str) -> bool:
        return not path.endswith("_test.go") and not in_test_folder(path)

    def is_built_only_for_tests(self, path: str, base: Base) -> bool:
        return path.endswith("_test.go")

    kinds = NodeKinds(
        imports=("import_declaration",),
        functions=("function_declaration", "method_declaration", "func_literal"),
        strings=("interpreted_string_literal", "raw_string_literal"),
        bodies=(
            "source_file",
            "block",
            "statement_list",
            "field_declaration_list",
            "var_spec_list",
            "const_declaration",
        ),
        collections=("literal_value",),
        around_a_table=("argument_list", "expression_list", "composite_literal"),
        loops=("for_statement", "range_clause"),
        assignments=("short_var_declaration", "var_spec"),
    )
    may_hold_a_test = rb"Test|Benchmark|Fuzz|Example|\.Run"

    def name_if_test(self, node: Node) -> tuple[str | None, bool]:
        if node.type == "call_expression" and field_text(node, "function") == "t.Run":
            return title_of(node, self.kinds.functions), False
        name = field_text(node, "name")
        return (name if node.type in self.kinds.functions and _TEST.match(name) else None), False

    def imported_by(self, statement: Node) -> Iterator[tuple[str, str]]:
        return (("", compact(node)) for node in walk(statement) if node.type == "import_spec")

    def is_prose(self, node: Node) -> bool:
        return node.type in COMMENTS and not text_of(node).startswith("//go:embed")

    def steers_a_test(self, node: Node) -> bool:
        """The comment that ends an example is its expected output."""
        earlier: Node | None = node
        while earlier and earlier.type == "comment":
            if _EXAMPLE_OUTPUT.match(text_of(earlier)):
                return True
            earlier = earlier.prev_named_sibling
        return False
