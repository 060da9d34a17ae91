"""Python: pytest, unittest and doctests, and the manifests of its package managers."""

import ast
import configparser
import re
import tomllib
import warnings
from collections.abc import Collection, Iterator

from tree_sitter import Node

from gate.grammars import COMMENTS, field_text, text_of, walk
from gate.oracle.languages.language import InlineTests, Language, NodeKinds
from gate.oracle.languages.reading import (
    SOURCES,
    Steering,
    ancestors,
    compact,
    dependency_locations,
    doctests,
    dotted_items,
    unless_empty,
)

_PYTHON_TOOLS = re.compile(
    r"supervisor|pytest.*|coverage|tox|nox|nose2?|unittest|doctest.*|hypothesis|behave|mypy|pydantic-mypy|django-stubs"
    r"|(?:based)?pyright|ty|pyrefly|pytype|ruff|flake8|flakeheaven|pylint|pylama|black|isort|yapf|autopep8|bandit"
    r"|py(?:code|doc)style|vulture|deptry|importlinter|codespell|interrogate|mutmut|poe|taskipy|pixi|diff_cover"
)
_PYPROJECT_PARTS = re.compile(
    r"project\.(?:scripts|gui-scripts|entry-points)|build-system\.backend-path"
    r"|tool\.(?:poetry\.(?:scripts|plugins|source)|(?:pdm|rye)\.(?:scripts|sources?)|flit\.(?:scripts|entrypoints)"
    r"|uv\.(?:sources|index|(?:extra-)?index-url|find-links|pip|workspace)"
    r"|setuptools\.(?:cmdclass|script-files|data-files|dynamic\.entry-points)"
    r"|hatch\.(?:envs\.[^.]+\.(?![\w-]*dependencies$)[^.]+|(?:build|metadata)\.(?:.+\.)?(?:hooks|force-include)))"
)
_PYTHON_SOURCE = re.compile(
    r"://|@\s*\S|^\s*(?:[./~]|file:|-[eif]|--(?:editable|\S*index|find-links))|\.(?:whl|zip|gz)\b"
)
_INERT_SECTIONS = re.compile(
    r"metadata|options(?!\.entry_points).*|bump2?version.*|bdist_\w+|sdist|egg_info|versioneer"
)
_TUPLES = ("expression_list", "pattern_list", "tuple_pattern")
DOCTEST_PROMPT = r"^[ \t]*(?:[rR]?(?:\"\"\"|''')[ \t]*)?>>> "


def _pyproject(text: str, programs: Collection[str]) -> Steering:
    document = tomllib.loads(text)
    parts: Steering = {}
    sources = dependency_locations(document)
    for key, value in dotted_items(document):
        tool = key.removeprefix("tool.") if key.startswith("tool.") and key.count(".") == 1 else ""
        run_by_check = tool in programs and tool not in ("", "uv", "poetry", "pdm", "hatch", "rye", "flit")
        if _PYPROJECT_PARTS.fullmatch(key) or _PYTHON_TOOLS.fullmatch(tool) or run_by_check:
            parts[key] = value
        elif isinstance(value, list) and re.search(r"dependenc|requires$", key):
            sources |= unless_empty(key, _off_registry([item for item in value if isinstance(item, str)]))
    return parts | unless_empty(SOURCES, sources)


def _off_registry(requirements: list[str]) -> list[str]:
    lines = (re.split(r"(?:^|\s)#", line)[0].strip() for line in requirements)
    return sorted(line for line in lines if _PYTHON_SOURCE.search(line))


def requirements(text: str, programs: Collection[str]) -> Steering:
    return unless_empty(SOURCES, _off_registry(text.splitlines()))


def _setup_cfg(text: str, programs: Collection[str]) -> Steering:
    parser = configparser.ConfigParser(interpolation=None, default_section="\0")
    parser.read_string(text)
    parts: Steering = {}
    requirements: list[str] = []
    for section in parser.sections():
        if not _INERT_SECTIONS.fullmatch(section):
            parts[section] = dict(parser[section])
        for key, value in parser[section].items():
            if section == "options" and key in ("cmdclass", "scripts", "entry_points"):
                parts[f"options.{key}"] = value
            elif section == "options.extras_require" or (section == "options" and re.search("require|links", key)):
                requirements += value.splitlines()
    return parts | unless_empty(SOURCES, _off_registry(requirements))


class Python(Language):
    suffixes = ("py", "pyi")
    manifests = {"pyproject.toml": _pyproject, "setup.cfg": _setup_cfg}

    comment = r"#(?!\s*doctest:).*"
    test_start = r"(?:async )?def test"
    skip_marker = (
        r"\bmark\s*\.\s*(?:skip|skipif|xfail)\b|\b(?:pytest|unittest)\s*\.\s*(?:skip\w*|xfail|exit)\b"
        r"|^\s*@(?:\w+\.)*(?:skip(?:If|Unless|if)?|xfail)\b|\b(?:importorskip|skipTest|SkipTest|expectedFailure)\b"
        r"|^\s*from\s+(?:_?pytest|unittest)\S*\s+import\b.*\b(?:skip\w*|xfail)\b|\b__test__\s*=(?!=|\s*True)"
        r"|\b(?:collect_ignore\w*|__unittest_skip__)\b|\bdoctest:\s*\+SKIP"
    )
    runner_name = "pytest|unittest"
    inline_test = DOCTEST_PROMPT

    follows_imports = True

    def imported_paths(self, text: str) -> list[str]:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return []
        found = []
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                found += [alias.name.replace(".", "/") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                start = "./" + "../" * (node.level - 1) if node.level else ""
                module = start + (node.module or "").replace(".", "/")
                found += [module, *(f"{module}/{alias.name}" for alias in node.names)]
        return found

    kinds = NodeKinds(
        imports=("import_statement", "import_from_statement"),
        functions=("function_definition", "lambda"),
        strings=("string",),
        bodies=("module", "block"),
        collections=("list", "tuple", "set", "dictionary"),
        around_a_table=("argument_list", "keyword_argument", "call", "attribute", "expression_list"),
        loops=("decorator", "for_statement"),
        assignments=("assignment",),
    )
    may_hold_a_test = rb"[Tt]est"
    table_use = r"(?:parametrize|parameterized\.expand|params ?=)[^:]{0,300}?\bNAME\b"
    redefinition_hides = True

    def name_if_test(self, node: Node) -> tuple[str | None, bool]:
        name = field_text(node, "name")
        if node.type == "class_definition":
            is_suite = name.startswith("Test") or "Test" in field_text(node, "superclasses")
            return (name if is_suite else None), True
        return (name if node.type == "function_definition" and name.startswith("test") else None), False

    def with_decorators(self, definition: Node) -> tuple[Node, ...]:
        around = definition.parent
        return (around if around and around.type == "decorated_definition" else definition,)

    def imported_by(self, statement: Node) -> Iterator[tuple[str, str]]:
        module = statement.child_by_field_name("module_name")
        parts = (child for child in statement.named_children if child != module and child.type not in COMMENTS)
        return ((compact(module) if module else "", compact(part)) for part in parts)

    def kind_and_children(self, node: Node) -> tuple[str, list[Node]]:
        if node.type == "decorated_definition":  # so that a first decorator is one more child, like a second
            *decorators, definition = node.children
            return definition.type, [*decorators, *definition.children]
        return "tuple" if node.type in _TUPLES else node.type, node.children

    def is_prose(self, node: Node) -> bool:
        return node.type in COMMENTS or _is_docstring(node)

    def steers_a_test(self, node: Node) -> bool:
        return _is_docstring(node) and ">>>" in text_of(node)

    def unused_markers(self, root: Node, old_code: bytes) -> Iterator[Node]:
        """Assignments such as `posix_only = pytest.mark.skipif(…)`, where only new tests have that decorator."""
        for node in (node for statement in root.children for node in statement.children if node.type == "assignment"):
            name = field_text(node, "left")
            if name != "pytestmark" and "mark." in field_text(node, "right") and old_code.count(name.encode()) == 1:
                yield node

    no_examples = b'"""Its examples are left out."""'

    def inline_tests(self, root: Node) -> Iterator[InlineTests]:
        for test in self.tests_in(root):
            if test.nodes[0].parent == root:
                yield InlineTests((f"test {test.names[0]}",), *test.span)
        for node in filter(_is_docstring, walk(root)):
            text = re.sub(r"^\w*(\"\"\"|'''|\"|')(.*)\1$", r"\2", text_of(node), flags=re.DOTALL)
            owners = filter(None, (field_text(around, "name") for around in ancestors(node)))
            yield InlineTests(("docstring", "", *owners), *node.byte_range, doctests(text))


def _is_docstring(node: Node) -> bool:
    if node.type != "expression_statement" or [child.type for child in node.children] != ["string"]:
        return False
    return node.parent is not None and node.parent.type in Python.kinds.bodies
