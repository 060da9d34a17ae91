import pytest

from gate.git.repo import Repo
from gate.survey.consumers import changed_symbols, consumers
from gate.survey.symbols import Symbol, references


def symbols(path, old, new):
    return [symbol.name for symbol in changed_symbols(path, old.encode(), new.encode())]


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "def add(a):\n    total = HERE\n\ndef other():\n    pass", "add"),
        ("a.py", "class Cart:\n    def __init__(self):\n        self.rate = HERE", "Cart"),
        ("a.py", "class Cart:\n    @cache(HERE)\n    async def total(self):\n        pass", "total"),
        ("a.py", 'def outer():\n    def inner():\n        return """\nHERE\n"""', "outer"),
        ("a.py", "if X:\n    LOW, HIGH = (\n        HERE,\n    )", "LOW HIGH"),
        ("a.py", "def add(\n    a,\n) -> int:\n    print HERE", "add"),
        ("a.py", "class Cart:\n    rate: HERE = 1", "Cart rate"),
        ("a.py", "def add():\n    pass\nrun(HERE)", ""),
        ("a.ts", "export default async function load<T>(a) {\n  const local = HERE\n}", "load"),
        ("a.ts", "export const add = (\n  a: number,\n): number => {\n  return HERE\n}", "add"),
        ("a.ts", "export class Cart {\n  private async total(): X {\n    if (HERE) {\n    }\n  }\n}", "total"),
        ("a.ts", "export interface Options {\n  rate: HERE\n}", "Options"),
        ("a.js", "module.exports = {\n  parse(text) {\n    return HERE\n  },\n}", "parse"),
        ("a.js", "exports.parse = function (text) {\n  call(HERE)\n}", "parse"),
        ("a.js", "export const LIMITS = {\n  most: HERE,\n}", "LIMITS"),
        ("a.js", "describe('x', () => {\n  const local = HERE\n  check(HERE)\n})", ""),
        ("a.go", "func (c *Cart[T]) Total() int {\nloop:\n\treturn HERE\n}", "Total"),
        ("a.go", "const (\n\tLow = 1\n\tHigh = HERE\n)", "High"),
        ("a.go", "var Limit int = HERE\ntype Cart struct {\n\tRate HERE\n}", "Limit Cart"),
        ("a.rs", "impl<T> Show for Cart<T> {\n    pub(crate) const fn total() {\n        HERE\n    }\n}", "total"),
        ("a.rs", "#[derive(HERE)]\npub enum Kind {}\npub static mut LIMIT: u8 = HERE;", "Kind LIMIT"),
        ("A.java", "public class Cart {\n  public Map<A, B> total(int a)\n  {\n    call(HERE);\n  }\n}", "total"),
        ("A.java", "class Cart {\n  private static final int LIMIT = HERE;\n}", "LIMIT"),
        ("a.c", "#define LIMIT HERE\nstruct node *find(int a)\n{\n#if X\n\treturn HERE;\n#endif\n}", "LIMIT find"),
        ("a.cc", "int Cart::total() const {\n  return HERE;\n}", "total"),
        ("a.rb", "module Shop\n  class Cart\n    def self.empty?\n      HERE\n    end\n  end\nend", "empty"),
    ],
)
def test_the_definition_around_a_changed_line(path, source, expected):
    assert symbols(path, source, source.replace("HERE", "THERE")) == expected.split()


def test_a_removed_or_renamed_definition_is_named_and_its_neighbour_is_not():
    kept = "def kept():\n    pass\n"
    assert symbols("a.py", kept + "\n\ndef gone():\n    pass\n", kept) == ["gone"]
    assert symbols("a.py", kept, kept.replace("kept", "renamed")) == ["kept", "renamed"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "# style\nx = 'style'\ndraw(style=1)\ndef f(style):\n    return style\nstyle(x)  # USE"),
        ("a.py", "def f():\n    style = 1\n    return style\ndef g(a=style):  # USE\n    m.style(a)  # USE"),
        ("a.js", "// style\nconst o = {style: 1}\nconst f = style => style\nstyle(o) // USE"),
        ("a.tsx", "import {style} from './a' // USE\nconst a = <b style='x' />"),
        ("a.go", "package a\nfunc f(style int) int { return style }\nvar x = p.style() // USE"),
        ("a.rs", "fn f() { let style = 1; g(style); }\nfn h() { m::style(); } // USE"),
        ("A.java", "class A {\n  int a = style(); // USE\n  int styled;\n}"),
    ],
)
def test_only_code_that_can_mean_the_symbol_refers_to_it(path, source):
    marked = [number for number, line in enumerate(source.split("\n"), 1) if "USE" in line]
    assert [number for number, _ in references(path, source.encode(), [Symbol("style")])] == marked


def test_a_method_is_referred_to_only_through_an_object():
    found = references("a.py", b"total(1)\ncart.total()\n", [Symbol("total", is_member=True)])
    assert list(found) == [(2, "total")]


def test_pictures_config_and_other_languages_are_no_consumers(inside):
    others = {"a.svg": "<g style='x'/>", "a.toml": "style = 1", "a.js": "style()", "café.py": "style()"}
    base = inside.commit({"paint.py": "def style():\n    return 1\n"} | others)
    changed = inside.commit({"paint.py": "def style():\n    return 2\n"})
    assert consumers(Repo.find(inside.root), base, changed) == (["style"], "café.py:1: style()")


def test_a_methods_caller_is_listed_without_its_classs_uses_whatever_the_colour_settings(inside):
    cart = "class Cart:\n    def total(self):\n        return {}\n"
    base = inside.commit({"cart.py": cart.format(1), "use.py": "a: Cart\n" * 9 + "a.total() + 41\n"})
    for setting in ("color.diff", "color.grep"):
        inside.git("config", setting, "always")
    _, uses = consumers(Repo.find(inside.root), base, inside.commit({"cart.py": cart.format(None)}))
    assert uses == "use.py:10: a.total() + 41\nTests that use total: tests/test_shop.py"


def test_tests_and_the_users_of_a_common_name_are_only_named(inside):
    base = inside.commit({"path.py": "Path = 1\n", "use.py": "print(Path)\n" * 50, "test_path.py": "print(Path)\n"})
    changed = inside.commit({"path.py": "Path = 2\n", "test_new.py": "def test_two(): pass\n"})
    names, uses = consumers(Repo.find(inside.root), base, changed)
    assert (names, uses) == (["Path"], "Path has 51 uses, in path.py, use.py\nTests that use Path: test_path.py")
