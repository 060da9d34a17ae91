"""The languages of which the oracle knows only a pattern or two. One that grows gets a file of its own."""

import re

from gate.oracle.languages.language import HASH_COMMENT, Language
from gate.oracle.languages.python import DOCTEST_PROMPT


class C(Language):
    suffixes = ("c", "cc", "cpp")
    test_start = r"TEST\w*\("
    skip_marker = r"\bGTEST_SKIP\b|\bDISABLED_\w"


class CSharp(Language):
    suffixes = ("cs",)
    test_start = r"\[(?:Test|Fact|Theory)"
    skip_marker = r"\[\s*(?:Ignore|Explicit)\b|\bSkip\s*=\s*\"|\bAssert\.(?:Ignore|Inconclusive)\b"


class Elixir(Language):
    suffixes = ("ex", "exs")
    test_start = r"test \""
    inline_test = r"^[ \t]*iex> "

    def examples_in(self, text: str) -> tuple[str, ...]:
        examples = re.findall(r"(?m)^[ \t]*iex(?:\(\d+\))?> .*(?:\n[ \t]*(?!\"\"\")\S.*)*", text)
        return tuple(" ".join(example.split()) for example in examples)


class Shell(Language):
    suffixes = ("sh", "bats")
    comment = HASH_COMMENT
    test_start = r"@test\b"
    skip_marker = r"^\s*skip\b(?!=)"


class Document(Language):
    """Documents, whose examples Python's doctest can run."""

    suffixes = ("md", "rst", "txt")
    inline_test = DOCTEST_PROMPT


class Zig(Language):
    suffixes = ("zig",)
    inline_test = r"^test [\"{]"
