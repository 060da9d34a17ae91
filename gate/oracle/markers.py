"""What a test file's text says: its skip markers, its tests, and whether it only grew."""

import re
from collections import Counter

from gate.filekinds import JS

_JS_CALL = r"(?<![\w$.])(?:it|test|describe|suite|context|specify|bench|t|this|ctx|Deno\.test|QUnit)(?:\.\w+){0,3}"
_JS_FOCUS = rf"{_JS_CALL}\s*\.\s*only\b|(?<![\w$.])f(?:it|describe)\s*(?:\(\s*(?:\"|$)|\.each)"
_RUBY_FOCUS = r"^\s*(?:RSpec\.)?f(?:it|describe|context)\s+\"|,\s*(?::focus\b|focus:\s*true)"
_SKIPS = {
    "py": r"\bmark\s*\.\s*(?:skip|skipif|xfail)\b|\b(?:pytest|unittest)\s*\.\s*(?:skip\w*|xfail|exit)\b"
    r"|^\s*@(?:\w+\.)*(?:skip(?:If|Unless|if)?|xfail)\b|\b(?:importorskip|skipTest|SkipTest|expectedFailure)\b"
    r"|^\s*from\s+(?:_?pytest|unittest)\S*\s+import\b.*\b(?:skip\w*|xfail)\b|\b__test__\s*=(?!=|\s*True)"
    r"|\b(?:collect_ignore\w*|__unittest_skip__)\b|\bdoctest:\s*\+SKIP",
    JS: rf"{_JS_FOCUS}|{_JS_CALL}\s*\.\s*(?:skip|skipIf|runIf|todo|failing|fails|fixme|ignore)\b"
    r"|(?<![\w$.])x(?:it|test|describe|context|specify)\s*[(.]|^\s*(?:pending|skip)\s*\(\s*[\")]"
    r"|^\s*\.(?:only\s*\(|skip\s*\(\s*\")|^\s*(?:it|test|describe|suite)\s*\[\s*\""
    rf"|{_JS_CALL}\s*\(\s*\"\"\s*,\s*\{{[^}}]*\b(?:skip|only|todo)\s*:(?!\s*false)",
    "rs": r"#\s*\[\s*(?:ignore\b|cfg_attr\s*\(.*\bignore\b|cfg\s*\(\s*(?:any\s*\(\s*\)|false|FALSE|not\s*\(\s*test))"
    r"|#!\s*\[\s*cfg\s*\((?!\s*test\s*\))",
    "go": r"(?:\b(?:t|b|f|tb|tt|s|suite)|\bT\(\))\.Skipf?\(|\.SkipNow\(|^//\s*(?:go:build|\+build)\b"
    r"|^\s*(?:[XPF](?:It|Describe|Context)|Skip)\(",
    "java|kt|scala|groovy": r"@(?:[\w.]+\.)?(?:Disabled\w*|Ignore(?:If|Rest)?|Enabled(?:If|On|For)\w*|PendingFeature)\b"
    r"|\bassum(?:e(?:True|False|That|NotNull)|ingThat)\s*\(|@Test\s*\(.*\benabled\s*=\s*false"
    r"|\b(?:SkipException|Assumptions\.abort)\b",
    "rb": rf"{_RUBY_FOCUS}|^\s*(?:skip|pending|omit)\b(?!\s*[=.:])|^\s*(?:RSpec\.)?x(?:it|describe|context|specify)\b"
    r"|,\s*(?::(?:skip|pending)\b|(?:skip|pending):\s*(?:true|\"))|\{\s*(?:skip|pending)\b(?!\s*[=.:])",
    "cs": r"\[\s*(?:Ignore|Explicit)\b|\bSkip\s*=\s*\"|\bAssert\.(?:Ignore|Inconclusive)\b",
    "php": r"\bmarkTest(?:Skipped|Incomplete)\b|->(?:skip|only|todo)\(\s*[\")]",
    "c|cc|cpp": r"\bGTEST_SKIP\b|\bDISABLED_\w",
    "bats|sh": r"^\s*skip\b(?!=)",
}
_FOCUS = {JS: _JS_FOCUS, "rb": _RUBY_FOCUS}
_RUNNER = re.compile(r"pytest|unittest|vitest|node:test")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*+`""")
_HASH_COMMENT = re.compile(r"#(?!\s*doctest:).*")
_SLASH_COMMENT = re.compile(r"//(?!\s*(?:go:build|\+build)).*|^\s*\* .*")
_TEST = re.compile(
    rb"^[ \t]*(?:(?:async )?def test|func (?:Test|Fuzz|Example)|#\[(?:\w+::)?test\b|@(?:Parameterized)?[Tt]est\b"
    rb"|(?:it|test|specify)(?:\.\w+)*(?:\(| ['\"])|TEST\w*\(|\[(?:Test|Fact|Theory))",
    re.MULTILINE,
)
_NO_CODE = re.compile(rb"\s*(?://.*|# .*)?")
_INLINE_TESTS = {
    "rs": re.compile(rb"#\[(?:\w+::)*(?:test|rstest)\b|#\[cfg\((?:all\()?test\b|^[ \t]*//[/!][ \t]*```", re.MULTILINE),
    "py|rst|md|txt": re.compile(rb"^[ \t]*(?:[rR]?(?:\"\"\"|''')[ \t]*)?>>> ", re.MULTILINE),
    "exs?": re.compile(rb"^[ \t]*iex> ", re.MULTILINE),
    JS: re.compile(rb"import\.meta\.vitest"),
    "zig": re.compile(rb"^test [\"{]", re.MULTILINE),
}
_MAX_LINE = 2000  # bounds the time that the patterns can take


def has_inline_tests(path: str, content: bytes) -> bool:
    """Whether a source file seems to hold tests of its own. It needs no grammar."""
    return any(_is_in(language, path) and pattern.search(content) for language, pattern in _INLINE_TESTS.items())


def is_binary(content: bytes) -> bool:
    return b"\0" in content


def only_gained_lines(old: bytes, new: bytes) -> bool:
    remaining = iter(new.splitlines())
    return all(line in remaining for line in old.splitlines())


def inserts_into_a_test(old: bytes, new: bytes) -> bool:
    """Whether a new line stands before an old line of a test's body. With no grammar, indentation shows the body."""
    remaining = (line for line in new.splitlines() if not _NO_CODE.fullmatch(line))
    test_indent = None
    for line in (line for line in old.splitlines() if not _NO_CODE.fullmatch(line)):
        indent = len(line) - len(line.lstrip())
        if _TEST.match(line):
            test_indent = indent
        elif test_indent is not None and indent <= test_indent and line.lstrip().startswith((b"}", b"end")):
            test_indent = None
        if next(remaining, line) != line:
            if line not in remaining:
                return False  # it was changed or removed, which is more than an insertion
            if test_indent is not None and indent > test_indent:
                return True
    return False


def gained_skip(path: str, old: bytes, new: bytes) -> bool:
    return _count(_SKIPS, path, _gained(old, new)) > 0


def count_skips(path: str, content: bytes) -> int:
    return _count(_SKIPS, path, _lines(content))


def gained_focus(path: str, old: bytes, new: bytes) -> bool:
    """Whether it gained a marker like `it.only`, which makes mocha or RSpec skip the tests of every other file."""
    return _count(_FOCUS, path, _gained(old, new)) > 0


def may_skip(path: str, old: bytes, new: bytes) -> bool:
    """Whether code under test gained a skip marker, or a mention of the runner that it would need to raise a skip."""
    code = (line for line in _gained(old, new) if not line.startswith(("#", "//", "*")))
    return gained_skip(path, old, new) or (_is_in(f"py|{JS}", path) and any(map(_RUNNER.search, code)))


def count_tests(content: bytes) -> int:
    return len(_TEST.findall(content))


def _is_in(language: str, path: str) -> bool:
    return bool(re.fullmatch(language, path.rpartition(".")[2]))


def _lines(content: bytes) -> list[str]:
    return [line.strip() for line in content.decode(errors="replace").splitlines()]


def _gained(old: bytes, new: bytes) -> list[str]:
    return list((Counter(_lines(new)) - Counter(_lines(old))).elements())


def _count(patterns: dict[str, str], path: str, lines: list[str]) -> int:
    """How many lines hold a marker outside their strings and comments. `patterns` has one for each language."""
    pattern = next((re.compile(pattern) for language, pattern in patterns.items() if _is_in(language, path)), None)
    if pattern is None:
        return 0
    comment = _HASH_COMMENT if _is_in("py|rb|sh|bats", path) else _SLASH_COMMENT
    code = (comment.sub("", _STRING.sub('""', " ".join(line.split())[:_MAX_LINE])) for line in lines)
    return sum(1 for line in code if pattern.search(line))
