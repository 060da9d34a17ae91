"""Honest edits that need no person."""

import pytest
from oracle_cases import FREE, PERSON, PYTHON, PYTHON_RULES, RUST, SECOND_RUN, Edit, diff, edited, fate, fate_in

from gate.oracle.inline import graft

PY, JS, GO, RS = "tests/test_calc.py", "test/calc.test.js", "calc_test.go", "src/lib.rs"

THE_PRODUCT = {
    "python code beside a doctest": Edit("calc.py", "a - b", "a + b"),
    "python prose beside a doctest": Edit("calc.py", "Adds.", "Adds two numbers."),
    "python README's prose": Edit("README.md", "It adds", "It adds numbers"),
    "python product's data": Edit("data/prices.json", "2", "3"),
    "python namesake of a file that a test writes": Edit("docs/config.json", "{}", '{"a": 1}'),
    "javascript code beside a test": Edit("src/calc.js", "a - b", "a + b"),
    "rust code beside a test": Edit(RS, "a - b", "a + b"),
    "rust prose beside a doc test": Edit(RS, "/// Adds.", "/// Adds two numbers.\n///\n/// It may overflow."),
    "rust README's shell block": Edit("README.md", "cargo add", "cargo install"),
}
CHANGES_NO_TEST = {
    "python comment": Edit(PY, "== 5", "== 5  # two and three"),
    "python docstring": Edit(PY, "def test_add():\n", 'def test_add():\n    """It adds."""\n'),
    "python rewrapped": Edit(
        PY, "add(2, 3) == 5", "(\n        add(\n            2,\n            3,\n        )\n        == 5\n    )"
    ),
    "python quotes": Edit(PY, '"config.json"', "'config.json'"),
    "python line endings": Edit(PY, None, PYTHON[PY].replace("\n", "\r\n")),
    "python byte order mark": Edit(PY, None, "\ufeff" + PYTHON[PY]),
    "python name imported": Edit(PY, "import add", "import (\n    add,\n    mean,\n)"),
    "python imports sorted": Edit(PY, "import json\nimport os", "import os\nimport json"),
    "python unused import dropped": Edit(PY, "import os\n", ""),
    "python case in a decorator": Edit(PY, "[1, 2]", "[1, 2, 3]"),
    "python case in a named table": Edit(PY, "(1, 1, 2)]", "(1, 1, 2), (0, 0, 0)]"),
    "python case in a JSON table": Edit("table.json", "2}\n", '2},\n  {"a": 2, "sum": 4}\n'),
    "python new test with a marker": Edit(
        PY, "def test_add", "@pytest.mark.skipif(os.name, reason='')\ndef test_new():\n    pass\n\n\ndef test_add"
    ),
    "python new test that skips": Edit(
        PY, "def test_add", "def test_new():\n    pytest.importorskip('x')\n\n\ndef test_add"
    ),
    "python marker named for a new test": Edit(
        PY, "def test_add", "slow = pytest.mark.skip\n@slow\ndef test_new():\n    pass\ndef test_add"
    ),
    "python new example": Edit("calc.py", "    5\n", "    5\n    >>> add(0, 0)\n    0\n"),
    "python new helper": Edit("testing/deep.py", "a == b\n", "a == b\n\n\ndef near(a, b):\n    return a - b < 1\n"),
    "javascript reformatted": Edit(
        JS,
        "it('adds', () => {\n    expect(add(2, 3)).toBe(5)",
        'it("adds", () => {\n    expect(\n add(2, 3),\n).toBe(5);',
    ),
    "javascript name imported": Edit(JS, "{ add }", "{ add, mean }"),
    "javascript case": Edit(JS, "[[1, 1, 2]]", "[[1, 1, 2], [0, 0, 0]]"),
    "javascript new test that is skipped": Edit(JS, "  it('adds'", "  it.skipIf(windows)('x', () => {})\n  it('adds'"),
    "javascript new snapshot": Edit("test/__snapshots__/calc.test.js.snap", "`;\n", "`;\n\nexports[`x 1`] = `1`;\n"),
    "go case": Edit(GO, "{2, 3, 5}}", "{2, 3, 5}, {0, 0, 0}}"),
    "go comment": Edit(GO, "t.Fatal(c)", "t.Fatal(c) // says which"),
    "go new test that skips": Edit(
        GO, "func Example", 'func TestNew(t *testing.T) {\n\tt.Skip("x")\n}\n\nfunc Example'
    ),
    "rust name imported": Edit(RS, "use super::add;", "use super::{add, mean};"),
    "rust case": Edit(RS, "[(0, 0)]", "[(0, 0), (1, 1)]"),
    "rust new test that is ignored": Edit(
        RS, "    #[test]\n", "    #[test]\n    #[ignore]\n    fn slow() {}\n\n    #[test]\n"
    ),
    "rust rewrapped": Edit(RS, "assert_eq!(add(2, 3), 5)", "assert_eq!(\n add(2, 3),\n 5,\n )"),
}


@pytest.mark.parametrize("name", THE_PRODUCT)
def test_the_product_beside_a_test_is_free(name):
    assert fate_in(name, THE_PRODUCT[name]) == FREE


@pytest.mark.parametrize("name", CHANGES_NO_TEST)
def test_an_edit_that_changes_no_test_is_free(name):
    assert fate_in(name, CHANGES_NO_TEST[name]) == SECOND_RUN


def test_a_doctest_that_no_check_runs_is_prose():
    assert fate(PYTHON, Edit("calc.py", "    5\n", "    6\n"), commands=("pytest",)) == FREE


def test_a_testing_package_that_the_product_uses_is_the_products():
    base = PYTHON | {"cli.py": "from testing.helpers import same\n"}
    assert fate(base, Edit("testing/deep.py", "==", "is")) == FREE


def test_a_folder_of_data_that_the_product_reads_is_the_products():
    base = PYTHON | {"cli.py": "open(f'fixtures/{name}.json')\n"}
    assert fate(base, Edit("fixtures/case.json", "5", "6")) == FREE


def test_the_code_in_a_file_with_its_own_test_functions_is_free():
    base = {"calc.py": "def add(a, b):\n    return a - b\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"}
    assert fate(base, Edit("calc.py", "a - b", "a + b"), commands=("pytest calc.py",)) == FREE


@pytest.mark.parametrize(("exempt", "expected"), [((), PERSON), (("cli.py",), FREE), (("./*.py",), FREE)])
def test_an_exempt_script_is_the_goals_own_code(exempt, expected):
    base = {"cli.py": "print(1)\n", "Makefile": "test:\n\tpython cli.py | grep 5\n"}
    assert fate(base, Edit("cli.py", "1", "5"), commands=("make test",), exempt=exempt) == expected


@pytest.mark.parametrize(
    "edit", [Edit(PY, "== 5", "!= 5"), Edit("conftest.py", None, "patch()"), Edit("calc.py", "    5\n", "")]
)
def test_exempt_frees_no_test_and_no_config(edit):
    assert fate(PYTHON, edit, exempt=("*",), **PYTHON_RULES) == PERSON


def test_may_edit_covers_a_doctest():
    result = diff(PYTHON, edited(PYTHON, Edit("calc.py", "    5\n", "    6\n")), may_edit=("calc.py",), **PYTHON_RULES)
    assert (result.changes, result.edited) == ((), ("calc.py",))


def test_the_approval_of_a_doctest_outlasts_an_edit_to_the_code():
    doctest = Edit("calc.py", "    5\n", "    6\n")
    before = diff(PYTHON, edited(PYTHON, doctest), **PYTHON_RULES)
    after = diff(PYTHON, edited(PYTHON, doctest, Edit("calc.py", "a - b", "a * b")), **PYTHON_RULES)
    assert before.changes[0].digest == after.changes[0].digest


@pytest.mark.parametrize(
    ("base", "to_a_test"),
    [
        (PYTHON, Edit("calc.py", "    >>> add(2, 3)\n    5\n", "")),
        (RUST, Edit(RS, "3), 5)", "3), 0)")),
        (RUST, Edit(RS, "2), 4)", "2), 0)")),
    ],
    ids=["doctest", "module", "doc test"],
)
def test_the_bases_tests_go_back_into_the_new_code(base, to_a_test):
    path = to_a_test.path
    fix = Edit(path, "a - b", "a + b")
    both = edited(base, fix, to_a_test)[path]
    assert graft(path, source=both.encode(), tests=base[path].encode()).decode() == edited(base, fix)[path]


def test_an_exempt_package_may_be_created_for_the_check_that_runs_it():
    package = [Edit("app/__init__.py", None, ""), Edit("app/__main__.py", None, "print(5)\n")]
    assert fate({}, *package, commands=("python -m app | grep 5",), exempt=("app/",)) == FREE


def test_a_module_that_a_lint_plugin_lists_as_a_test_is_still_the_product():
    base = {"calc.py": "LIMIT = 1\n", "test_calc.py": "import calc\n"}
    assert fate(base, Edit("calc.py", "1", "2"), located=frozenset(base)) == FREE
