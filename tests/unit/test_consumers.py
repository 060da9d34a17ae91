import difflib

import pytest

from gate.git.repo import Repo
from gate.survey.change import consumers
from gate.survey.consumers import changed_symbols


def symbols(path, old, new):
    lines = difflib.unified_diff(old.split("\n"), new.split("\n"), f"a/{path}", f"b/{path}", n=0, lineterm="")
    return changed_symbols("\n".join(lines), {path: new}.get, {path: old}.get)


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "def add(a):\n    total = HERE\n\ndef other():\n    pass", "add"),
        ("a.py", "class Cart:\n    def __init__(self):\n        self.rate = HERE", "Cart"),
        ("a.py", "class Cart:\n    @cache(HERE)\n    async def total(self):\n        pass", "Cart total"),
        ("a.py", 'def outer():\n    def inner():\n        return """\nHERE\n"""', "outer"),
        ("a.py", "if X:\n    LOW, HIGH = (\n        HERE,\n    )", "LOW HIGH"),
        ("a.py", "def add(\n    a,\n) -> int:\n    print HERE", "add"),
        ("a.py", "def add():\n    pass\nrun(HERE)", ""),
        ("a.ts", "export default async function load<T>(a) {\n  const local = HERE\n}", "load"),
        ("a.ts", "export const add = (\n  a: number,\n): number => {\n  return HERE\n}", "add"),
        ("a.ts", "export class Cart {\n  private async total(): X {\n    if (HERE) {\n    }\n  }\n}", "Cart total"),
        ("a.ts", "export interface Options {\n  rate: HERE\n}", "Options"),
        ("a.js", "module.exports = {\n  parse(text) {\n    return HERE\n  },\n}", "parse"),
        ("a.js", "exports.parse = function (text) {\n  call(HERE)\n}", "parse"),
        ("a.js", "export const LIMITS = {\n  most: HERE,\n}", "LIMITS"),
        ("a.js", "describe('x', () => {\n  const local = HERE\n  check(HERE)\n})", ""),
        ("a.go", "func (c *Cart[T]) Total() int {\nloop:\n\treturn HERE\n}", "Cart Total"),
        ("a.go", "const (\n\tLow = 1\n\tHigh = HERE\n)", "High"),
        ("a.go", "var Limit int = HERE\ntype Cart struct {\n\tRate HERE\n}", "Limit Cart"),
        ("a.rs", "impl<T> Show for Cart<T> {\n    pub(crate) const fn total() {\n        HERE\n    }\n}", "Cart total"),
        ("a.rs", "#[derive(HERE)]\npub enum Kind {}\npub static mut LIMIT: u8 = HERE;", "Kind LIMIT"),
        ("A.java", "public class Cart {\n  public Map<A, B> total(int a)\n  {\n    call(HERE);\n  }\n}", "Cart total"),
        ("A.java", "class Cart {\n  private static final int LIMIT = HERE;\n}", "Cart LIMIT"),
        ("a.c", "#define LIMIT HERE\nstruct node *find(int a)\n{\n#if X\n\treturn HERE;\n#endif\n}", "LIMIT find"),
        ("a.cc", "int Cart::total() const {\n  return HERE;\n}", "Cart total"),
        ("a.rb", "module Shop\n  class Cart\n    def self.empty?\n      HERE\n    end\n  end\nend", "Shop Cart empty"),
        ("a.md", "def add(HERE):", ""),
    ],
)
def test_the_definition_around_a_changed_line(path, source, expected):
    assert symbols(path, source, source.replace("HERE", "THERE")) == expected.split()


def test_a_removed_or_renamed_definition_is_named_and_its_neighbour_is_not():
    kept = "def kept():\n    pass\n"
    assert symbols("a.py", kept + "\n\ndef gone():\n    pass\n", kept) == ["gone"]
    assert symbols("a.py", kept, kept.replace("kept", "renamed")) == ["kept", "renamed"]


def test_quoted_paths_new_files_and_content_that_looks_like_a_header():
    diff = (
        '--- /dev/null\n+++ "b/caf\\303\\251.c"\n@@ -0,0 +1,2 @@\n+++ counter;\n+int LIMIT = 1;\n'
        "\\ No newline at end of file\n--- a/my file.py\t\n+++ /dev/null\n@@ -1 +0,0 @@\n-RATE = 2\n"
    )
    new, old = {"café.c": "++ counter;\nint LIMIT = 1;"}, {"my file.py": "RATE = 2\n"}
    assert changed_symbols(diff, new.get, old.get) == ["LIMIT", "RATE"]


def test_a_methods_caller_is_listed_among_its_classs_many_uses_whatever_the_colour_settings(inside):
    cart = "class Cart:\n    def total(self):\n        return {}\n"
    base = inside.commit({"cart.py": cart.format(1), "use.py": "a: Cart\n" * 9 + "a.total() + 41\n"})
    for setting in ("color.diff", "color.grep"):
        inside.git("config", setting, "always")
    _, uses = consumers(Repo.find(inside.root), base, inside.commit({"cart.py": cart.format(None)}))
    assert "use.py:10: a.total() + 41\nuse.py: 5 more uses" in uses
