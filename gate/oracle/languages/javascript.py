"""JavaScript and TypeScript: the test runners that share `it` and `describe`, and `package.json`."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from gate.grammars import COMMENTS, field_text, text_of
from gate.oracle.languages.language import InlineTests, Language, NodeKinds
from gate.oracle.languages.reading import SOURCES, Steering, compact, dotted_items, json_object, title_of, unless_empty

_PACKAGE_KEYS = re.compile(
    r"scripts|bin|config|workspaces|wireit|nx|jest(?:-junit)?|vitest|mocha|ava|tap|jasmine|nyc|c8|babel|tsd"
    r"|eslintConfig|eslintIgnore|prettier|stylelint|xo|standard|ts-node|typeCoverage"
)
_JS_RUNNERS = re.compile(
    r"jest(?:-.*)?|vitest|vite|mocha|ava|tap|chai|expect|eslint|typescript|tsx|@(?:jest|vitest)/.*"
)
_JS_DEPENDENCY_KEY = re.compile(r"(?:\w*[dD]ependencies|overrides|resolutions|pnpm)\.|packageManager$")
_JS_SOURCE = re.compile(r"^(?!workspace:[*^~\d]|catalog:).*[:/]|^\.|\.(?:tgz|tar(?:\.gz)?)$")

_CALL = r"(?<![\w$.])(?:it|test|describe|suite|context|specify|bench|t|this|ctx|Deno\.test|QUnit)(?:\.\w+){0,3}"
_TEST = re.compile(r"(?:[xf]?(?:it|test|specify)|Deno\.test|t\.test)\b(?!\.(?:before|after|extend|use))")
_GROUP = re.compile(r"(?:test\.)?[xf]?(?:describe|suite|context)\b")
_IMPORT = re.compile(r"""\b(?:from|import|require)[ (]*(?:\w+ )?["']([^"'\n]+)["']""")


def _package_json(text: str, programs: Collection[str]) -> Steering:
    document = json_object(text)
    parts = {key: value for key, value in document.items() if _PACKAGE_KEYS.fullmatch(key) and value != {}}
    if _JS_RUNNERS.fullmatch(str(document.get("name"))):  # a workspace of that name would stand in for the runner
        parts["name"] = document["name"]
    sources = {key: value for key, value in dotted_items(document) if _names_a_source(key, value)}
    return parts | unless_empty(SOURCES, sources)


def _names_a_source(key: str, value: object) -> bool:
    """Whether this entry of package.json takes a package or a program from somewhere other than the registry."""
    if not isinstance(value, str):
        return False
    return key == "directories.bin" or bool(_JS_DEPENDENCY_KEY.match(key) and _JS_SOURCE.search(value))


class JavaScript(Language):
    suffixes = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts")
    manifests = {"package.json": _package_json}

    test_start = r"(?:it|test|specify)(?:\.\w+)*\("
    focus_marker = rf"{_CALL}\s*\.\s*only\b|(?<![\w$.])f(?:it|describe)\s*(?:\(\s*(?:\"|$)|\.each)"
    skip_marker = (
        rf"{focus_marker}|{_CALL}\s*\.\s*(?:skip|skipIf|runIf|todo|failing|fails|fixme|ignore)\b"
        r"|(?<![\w$.])x(?:it|test|describe|context|specify)\s*[(.]|^\s*(?:pending|skip)\s*\(\s*[\")]"
        r"|^\s*\.(?:only\s*\(|skip\s*\(\s*\")|^\s*(?:it|test|describe|suite)\s*\[\s*\""
        rf"|{_CALL}\s*\(\s*\"\"\s*,\s*\{{[^}}]*\b(?:skip|only|todo|expectFailure)\s*:(?!\s*false)"
    )
    runner_name = "vitest|node:test"
    inline_test = r"import\.meta\.vitest"

    follows_imports = True

    def imported_paths(self, text: str) -> list[str]:
        return _IMPORT.findall(text)

    kinds = NodeKinds(
        imports=("import_statement",),
        functions=("function_declaration", "function_expression", "arrow_function", "method_definition"),
        hoisted=("function_declaration",),
        strings=("string",),
        wrappers=("parenthesized_expression", "formal_parameters", "required_parameter"),
        bodies=("program", "statement_block", "class_body", "object_pattern"),
        collections=("array", "object"),
        around_a_table=("as_expression",),
        loops=("decorator", "for_statement", "for_in_statement"),
        assignments=("variable_declarator",),
    )
    may_hold_a_test = rb"test|\b[xf]?it\b|describe|suite|context|specify"
    table_use = r"\bNAME\s*\.forEach\b|\.(?:each|for)[^:]{0,300}?\bNAME\b"

    def name_if_test(self, node: Node) -> tuple[str | None, bool]:
        function = field_text(node, "function") if node.type == "call_expression" else ""
        is_group = bool(_GROUP.match(function))
        if not is_group and not _TEST.match(function):
            return None, False
        return title_of(node, None if function in ("it.todo", "test.todo") else self.kinds.functions), is_group

    def imported_by(self, statement: Node) -> Iterator[tuple[str, str]]:
        source = statement.child_by_field_name("source")
        if source is None:  # TypeScript's `import x = require("x")`
            return (("", compact(part)) for part in statement.named_children if part.type not in COMMENTS)
        clauses = [child for child in statement.children if child.type == "import_clause"]
        names = [name for clause in clauses for name in _imported_names(clause)]
        return ((text_of(source)[1:-1], name) for name in names or [""])

    def gives_test_cases(self, around: Node) -> bool:
        if around.type == "member_expression":
            return text_of(around).endswith(".forEach")
        if around.type == "arguments" and around.prev_sibling:
            return text_of(around.prev_sibling).endswith((".each", ".for"))
        return super().gives_test_cases(around)

    def inline_tests(self, root: Node) -> Iterator[InlineTests]:
        for statement in root.named_children:
            if statement.type == "if_statement" and "import.meta.vitest" in field_text(statement, "condition"):
                yield InlineTests(("vitest",), *statement.byte_range)
            elif statement.type == "expression_statement" and (test := next(self.tests_in(statement), None)):
                yield InlineTests((f"test {test.names[0]}",), *statement.byte_range)


def _imported_names(clause: Node) -> Iterator[str]:
    for child in clause.named_children:
        if child.type == "named_imports":
            yield from (compact(name) for name in child.named_children if name.type not in COMMENTS)
        else:
            yield f"default {compact(child)}"
