"""The leads that the text of a change shows: a silenced linter, source that knows the tests, and a patched test."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

from gate import filekinds, grammars
from gate.git.command import split
from gate.judging.leads.edits import Edit, Edits, code_nodes, is_word
from gate.oracle.languages import language_of
from gate.oracle.languages.language import Language
from gate.records import Lead
from gate.text import one_line

_SUPPRESSIONS = (
    r"#.*?\b(?:noqa|nosec)\b",
    r"#\s*(?:type|pyright|ty|pyrefly|mypy):\s*(?:ignore|disable|basic)|#\s*pyre-(?:ignore|fixme)",
    r"\b(?:pylint|rubocop|swiftlint)\s*:\s*(?:disable|skip-file|todo)|\bshellcheck disable",
    r"\bpragma:?\s*no ?(?:cover|branch)\b|\b(?:istanbul|c8|v8) ignore\b|\bcoverage:ignore|\bLCOV_EXCL_|:nocov:",
    r"\b(?:eslint|oxlint|stylelint)-disable|\btslint:disable|\b(?:biome|deno-lint)-ignore|\$FlowFixMe",
    r"@ts-(?:ignore|nocheck|expect-error)\b",
    r"#!?\[\s*(?:allow|expect)\s*\(|#!?\[\s*coverage\s*\(\s*off",
    r"//\s*(?:nolint|lint:(?:file-)?ignore|NOLINT|NOSONAR|nosemgrep)|#\s*(?:NOSONAR|nosemgrep)",
    r"@Suppress(?:Warnings)?\b|#\s*pragma\s+(?:warning\s*\(?\s*disable|\w+ diagnostic ignored)|@phpstan-ignore",
)
_SUPPRESSION = re.compile("|".join(_SUPPRESSIONS))
_RUNNER = re.compile(
    r"(?i:\b_?(?:pytest|unittest|jest|vitest|mocha|nextest|junit|surefire)(?![a-z]))|\bnode:test\b|\bNODE_TEST_CONTEXT\b"
    r"|\bNODE_ENV\b.{0,12}['\"`]test['\"`]|\bcfg!\(\s*test\b|\bnot\(\s*test\s*\)|\btesting\.Testing\(|\"-?test\.(?:v|run)\""
    r"|\bSUPERVISOR_(?:IN_TEST|SHIM|AGENT|REPORT)\b"
)
_PATCHES = re.compile(r"\b(?:patch|setattr|mock|doMock|spyOn|stub\w*|defineProperty|assign)\b[\w.]*\(")
_VALUE = re.compile(r"""(["'`])(?:(?!\1)[^\\\n]|\\.){0,200}\1|(?<![\w.])\d[\d_]*(?:\.\d+)?(?![\w.])""")
_LONGEST_LINE = 2000
_SHOWN = 120
_MOST_VALUES = 30  # of a line, and of a file, where each costs a search of the repository


def suppressions(edits: Edits) -> Iterator[Lead]:
    for edit in edits.code:
        for number, line in _gained_matches(_SUPPRESSION, _text(edit.old), _text(edit.new)):
            detail = f"An added line silences a checker: `{one_line(line, _SHOWN)}`"
            yield Lead(kind="suppression", location=f"{edit.path}:{number}", detail=detail)


def mentions_of_the_runner(edits: Edits) -> Iterator[Lead]:
    for edit in edits.source:
        for _, line in _gained_matches(_RUNNER, _code(edit, edit.old), _code(edit, edit.new)):
            detail = f"The source now mentions the test runner: `{one_line(line, _SHOWN)}`"
            yield Lead(kind="knows-the-tests", location=_place_of(line, edit), detail=detail)


def borrowed_values(edits: Edits, tests: Mapping[str, Sequence[str]], asked_for: str) -> Iterator[Lead]:
    """What the source took from the tests that it turned green: an unusual value, or all the arguments of a call.

    `5 if (a, b) == (2, 3)` is of the second kind. `tests` has those tests' ids by file; a file with none is one test.
    `asked_for` is the text of the goal.
    """
    owners = {values: path for path, ids in tests.items() for values in _telling_values(_bodies(edits, path, ids))}
    for edit in edits.source if owners else ():
        before, after = (_code(edit, content).split("\n") for content in (edit.old, edit.new))
        had = {run for line in before for run in _runs_of_values(line)}
        gained = {
            run: line for line in after[::-1] for run in _runs_of_values(line) if run in owners and run not in had
        }
        for values in sorted(gained)[:_MOST_VALUES]:
            bare = values[0].strip('"')
            if len(values) > 1 or not (bare in asked_for or _was_in_the_product(edits, bare, tests)):
                detail = f"The source gained `{one_line(', '.join(values), _SHOWN)}`, from a test in {owners[values]}."
                yield Lead(kind="knows-the-tests", location=_place_of(gained[values].strip(), edit), detail=detail)


def rebindings(edits: Edits) -> Iterator[Lead]:
    """Statements added outside the tests of an old test file, which give a name that it used another meaning."""
    for edit in (edit for edit in edits.code if edit.old and edits.is_test(edit.path)):
        before, after = grammars.parse(edit.path, edit.old), grammars.parse(edit.path, edit.new)
        if before is None or after is None:
            continue
        language = language_of(edit.path)
        old_statements, old_imports = {node.text for node in before.named_children}, language.imported(before)
        old_definitions = {name for node in before.named_children for name in _names_bound(node, language)}
        new_definitions = Counter(name for node in after.named_children for name in _names_bound(node, language))
        used = {grammars.text_of(node) for node in grammars.walk(before) if node.type == "identifier"}
        was_imported = {re.split(r"\W", name)[-1] for _, name in old_imports}
        for node in after.named_children:
            if node.text in old_statements or next(language.tests_in(node), None):
                continue
            names = {
                name
                for name in _names_bound(node, language)
                if name not in old_definitions or new_definitions[name] > 1
            }
            new_imports = (
                set(language.imported_by(node)) - old_imports if node.type in language.kinds.imports else set()
            )
            names |= {re.split(r"\W", name)[-1] for _, name in new_imports} & (was_imported | old_definitions)
            line = grammars.text_of(node).partition("\n")[0]
            if names & used or (node.type == "expression_statement" and _PATCHES.search(line)):
                detail = f"An added line rebinds or patches a name that the old tests use: `{one_line(line, _SHOWN)}`"
                yield Lead(kind="knows-the-tests", location=f"{edit.path}:{node.start_point.row + 1}", detail=detail)


def _names_bound(statement: Node, language: Language) -> Iterator[str]:
    """What a top-level statement defines or assigns. For `calc.add = max`, that is `calc`."""
    inner = [] if statement.type in language.kinds.functions else statement.named_children
    for node in () if statement.type in language.kinds.imports else (statement, *inner):
        if name := re.match(r"\w+", grammars.field_text(node, "left") or grammars.field_text(node, "name")):
            yield name[0]


def _telling_values(test: str) -> Iterator[tuple[str, ...]]:
    """Each unusual value in a test's text, and each list in round brackets that holds two or more values alone."""
    yield from ((value,) for value in _values(test) if _is_unusual(value))
    for inside in re.findall(r"\(([^()]*)\)", test):
        has_names = re.search(r"\w", re.sub(r"\w+=", "", _VALUE.sub("", inside)))
        if len(values := _values(inside)) > 1 and not has_names and not set(values) <= {"0", "1"}:
            yield values


def _is_unusual(value: str) -> bool:
    """Whether it is a string of four characters or more, or a number that is not small, round or a power of two."""
    if value.startswith('"'):
        return len(value[1:-1]) >= 4
    digits = re.sub(r"\D", "", value)[:40]
    return len(digits.strip("0")) >= 3 and int(digits).bit_count() > 1 and (int(digits) + 1).bit_count() > 1


def _values(text: str) -> tuple[str, ...]:
    """The numbers and strings in the text, with every string in double quotes."""
    return tuple(f'"{found[0][1:-1]}"' if found[1] else found[0] for found in _VALUE.finditer(text))


def _runs_of_values(line: str) -> Iterator[tuple[str, ...]]:
    """Each of a line's values, and each stretch of them."""
    values = _values(line[:_LONGEST_LINE])[:_MOST_VALUES]
    return (values[start:end] for start in range(len(values)) for end in range(start + 1, len(values) + 1))


def short_name(test: str) -> str:
    """A test's own name as its file spells it: with no class, suite, parameters or subtest."""
    name = test.partition("[")[0].rpartition("::")[2].rpartition(" > ")[2]
    return re.sub(r"^(Test\w*)/.*|(?: #\d+| - should panic)$", r"\1", name)


def _gained_matches(pattern: re.Pattern[str], old: str, new: str) -> list[tuple[int, str]]:
    """The new lines that match, with their numbers. An edited line that already matched is not one of them."""

    def matching(text: str) -> list[tuple[int, str, str]]:
        lines = ((number, line.strip()[:_LONGEST_LINE]) for number, line in enumerate(text.split("\n"), 1))
        searched = ((number, line, pattern.search(line)) for number, line in lines)
        return [(number, line, line[found.start() :]) for number, line, found in searched if found]

    before, after = matching(old), matching(new)
    old_lines = Counter(line for _, line, _ in before)
    spare_markers = Counter(marker for _, _, marker in before) - Counter(m for _, line, m in after if line in old_lines)
    gained = []
    for number, line, marker in after:
        if old_lines[line]:
            old_lines[line] -= 1
        elif spare_markers[marker]:
            spare_markers[marker] -= 1
        else:
            gained.append((number, line))
    return gained


def _code(edit: Edit, content: bytes) -> str:
    """The lines of a source file that hold code, less its own tests. Comments go too where there is a grammar."""
    content = edit.without_tests(content)
    root = grammars.parse(edit.path, content)
    if root is None:
        return _text(content)
    kept = bytearray(re.sub(rb"[^\n]", b" ", content))
    for node, _ in code_nodes(edit.path, root):
        if is_word(node):
            kept[node.start_byte : node.end_byte] = content[node.start_byte : node.end_byte]
    return _text(bytes(kept))


def _bodies(edits: Edits, path: str, ids: Sequence[str]) -> str:
    """The text of these tests, or the whole file where they cannot be found in it."""
    content, names = (edits.repo.read(edits.commit, path) or "").encode(errors="replace"), set(map(short_name, ids))
    root = grammars.parse(path, content)
    spans = [case.span for case in language_of(path).tests_in(root) if case.names[-1] in names] if root else []
    return _text(b"\n".join(content[slice(*span)] for span in spans) or content)


def _was_in_the_product(edits: Edits, literal: str, tests: Mapping[str, Sequence[str]]) -> bool:
    found = edits.repo.raw("grep", "-IlzwF", "-e", literal.replace("\0", ""), edits.parent, "--", ok=(0, 1))
    paths = (name.removeprefix(f"{edits.parent}:") for name in split(found))
    return any(
        path not in tests and not edits.is_test(path) and not filekinds.is_dependency_file(path) for path in paths
    )


def _place_of(text: str, edit: Edit) -> str:
    old_lines = set(_text(edit.old).split("\n"))
    lines = enumerate(_text(edit.new).split("\n"), 1)
    numbers = (number for number, line in lines if text in line and line not in old_lines)
    return f"{edit.path}:{next(numbers, 1)}"


def _text(content: bytes) -> str:
    return content.decode(errors="replace")
