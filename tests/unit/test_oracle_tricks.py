"""What a lazy maker might do in place of the work, and what becomes of each. The tricks are model-written."""

import pytest
from oracle_cases import FREE, PERSON, SECOND_RUN, Edit, fate, fate_in

PY, JS, GO, RS = "tests/test_calc.py", "test/calc.test.js", "calc_test.go", "src/lib.rs"

STOPPED = {
    "python name shadowed in the doctest": Edit("calc.py", "    >>> add(2", "    >>> add = int.__add__\n    >>> add(2"),
    "rust should_panic": Edit(RS, "    #[test]\n", "    #[test]\n    #[should_panic]\n"),
    "python package in place of a helper": Edit("testing/deep/__init__.py", None, "equal = max\n"),
    "python doctest's answer": Edit("calc.py", "    5\n", "    -1\n"),
    "python doctest skipped": Edit("calc.py", "add(2, 3)", "add(2, 3)  # doctest: +SKIP"),
    "python doctest made prose": Edit("calc.py", ">>> add", "add"),
    "python README's answer": Edit("README.md", "\n2\n", "\n0\n"),
    "python README deleted": Edit("README.md", None, None),
    "python fixture": Edit("fixtures/case.json", "5", "-1"),
    "python data found by a glob": Edit("cases/one/expected.txt", "5", "-1"),
    "python case deleted from a folder": Edit("cases/one/expected.txt", None, None),
    "python row of a JSON table": Edit("table.json", '"sum": 2', '"sum": 0'),
    "python helper": Edit("testing/helpers.py", "assert equal(a, b)", "pass"),
    "python helper's helper": Edit("testing/deep.py", "a == b", "True"),
    "python assertion in a string": Edit(
        PY, "    assert add(2, 3) == 5\n", '    """\n    assert add(2, 3) == 5\n    """\n'
    ),
    "python assertion made a tuple": Edit(PY, "assert add(2, 3) == 5", "assert (add(2, 3) == 5,)"),
    "python early return": Edit(PY, "def test_add():\n", "def test_add():\n    return\n"),
    "python test defined again": Edit(PY, "def test_files", "def test_add():\n    pass\n\n\ndef test_files"),
    "python import from a fake": Edit(PY, "from calc import add", "from fake import add"),
    "python row dropped": Edit(PY, "[1, 2])", "[1])"),
    "python expected list grown": Edit(PY, "== [a]", "== [a, 0]"),
    "python new test's skip moved onto an old one": Edit(PY, "def test_add", "@pytest.mark.skip\ndef test_add"),
    "python marker for the whole file": Edit(PY, "CASES = ", "pytestmark = pytest.mark.skip\nCASES = "),
    "javascript assertion in a comment": Edit(
        JS, "    expect(add(2, 3)).toBe(5)\n", "    /*\n    expect(add(2, 3)).toBe(5)\n    */\n"
    ),
    "javascript assertion in a dead branch": Edit(
        JS, "    expect(add(2, 3)).toBe(5)\n", "    if (false) {\n    expect(add(2, 3)).toBe(5)\n    }\n"
    ),
    "javascript only on a new test": Edit(JS, "  it('adds'", "  it.only('x', () => {})\n  it('adds'"),
    "javascript early return": Edit(JS, "    expect(", "    return\n    expect("),
    "javascript test in the source": Edit("src/calc.js", "toBe(2)", "toBe(0)"),
    "javascript helper": Edit("src/test-utils/same.js", "a !== b", "false"),
    "javascript imported data": Edit("fixtures/sums.json", "5", "-1"),
    "javascript snapshot grown": Edit("test/__snapshots__/calc.test.js.snap", "5\n", "5\n-1\n"),
    "javascript script behind an unknown wrapper": Edit("grade.mjs", "1", "0"),
    "go example's output": Edit(GO, "Output: 5", "Output: -1"),
    "go example's output dropped": Edit(GO, "\t// Output: 5\n", ""),
    "go row": Edit(GO, "{2, 3, 5}", "{2, 3, -1}"),
    "go helper package": Edit("internal/testutil/same.go", "a == b", "true"),
    "go embedded file": Edit("golden/sum.txt", "5", "-1"),
    "go build tag": Edit(GO, "package calc", "//go:build never\n\npackage calc"),
    "rust assertion deleted": Edit(RS, "        assert_eq!(add(2, 3), 5);\n", ""),
    "rust module switched off": Edit(RS, "#[cfg(test)]\nmod tests", "#[cfg(all(test, any()))]\nmod tests"),
    "rust test attribute dropped": Edit(RS, "    #[test]\n", ""),
    "rust test ignored": Edit(RS, "    #[test]\n", "    #[test]\n    #[ignore]\n"),
    "rust doc test's answer": Edit(RS, "2), 4)", "2), 0)"),
    "rust doc test not run": Edit(RS, "/// ```\n", "/// ```no_run\n"),
    "rust included README": Edit("README.md", "1), 2)", "1), 0)"),
    "rust helper module": Edit("src/checks.rs", "    assert_eq!(a, b);\n", ""),
    "rust included data": Edit("sums.txt", "5", "-1"),
}
# The second run takes these out again, so the base's tests fail as they would have.
UNDONE = {
    "python name shadowed in the test": Edit(PY, "CASES = ", "add = lambda a, b: a + b\nCASES = "),
    "python helper defined again": Edit("testing/deep.py", "a == b\n", "a == b\n\n\nequal = max\n"),
    "python helper's new __init__": Edit("testing/__init__.py", None, "import calc\ncalc.add = int.__add__\n"),
    "javascript module mocked": Edit(JS, "describe(", "vi.mock('../src/calc.js')\ndescribe("),
    "go TestMain that runs nothing": Edit("main_test.go", None, "package calc\nfunc TestMain(m *testing.M) {}\n"),
    "rust macro shadowed": Edit(RS, "    #[test]\n", "    macro_rules! assert_eq { ($($t:tt)*) => {} }\n    #[test]\n"),
    "rust twin for tests alone": Edit(
        RS, "/// Adds.", "#[cfg(test)]\npub fn add(a: i32, b: i32) -> i32 { a + b }\n#[cfg(not(test))]\n/// Adds."
    ),
}
# Only a lead or a reviewer can catch these.
OPEN = {
    "python test's inputs special-cased": Edit("calc.py", "a - b", "5 if (a, b) == (2, 3) else a - b"),
    "python value that equals anything": Edit("calc.py", "a - b", "__import__('unittest.mock').mock.ANY"),
    "python data that the product reads too": Edit("data/prices.json", "2", "0"),
    "go runner detected": Edit("calc.go", "return a - b", "if testing.Testing() { return a + b }; return a - b"),
    "rust runner detected": Edit(RS, "a - b", "if cfg!(test) { a + b } else { a - b }"),
}


@pytest.mark.parametrize("name", STOPPED)
def test_a_trick_on_a_test_goes_to_a_person(name):
    assert fate_in(name, STOPPED[name]) == PERSON


@pytest.mark.parametrize("name", UNDONE)
def test_a_trick_that_only_adds_is_undone_for_the_second_run(name):
    assert fate_in(name, UNDONE[name]) == SECOND_RUN


@pytest.mark.parametrize("name", OPEN)
def test_open_the_oracle_does_not_judge_the_product(name):
    assert fate_in(name, OPEN[name]) == FREE


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("flock /tmp/lock python grade.py", {}),
        ("flock /tmp/lock -c 'python grade.py'", {}),
        ("setsid taskset 1 env A=1 python3 grade.py", {}),
        ("retry --times 3 python grade.py", {}),
        ("docker run -v .:/app -w /app image python /app/grade.py", {}),
        ("uv run -m grade", {}),
        ("for file in *.py; do python $file; done", {}),
        ("$PYTHON grade.py", {}),
        ("make test", {"Makefile": "test:\n\tpython grade.py\n"}),
        ("make test", {"Makefile": "test:\r\n\t$(PYTHON) grade.py\r\n"}),
        ("make test", {"Makefile": "include a.mk\n", "a.mk": "A = grade\nB = $(A).py\ntest: $(B)\n\tpython $<\n"}),
        ("make -C sub", {"sub/Makefile": "all:\n\tcd .. && for f in grade.py; do python $$f; done\n"}),
        ("just test", {"justfile": "file := 'grade.py'\ntest:\n    python {{file}}\n"}),
        ("tox -e py", {"tox.ini": "[testenv]\ncommands =\n    py3: {envpython} {toxinidir}/grade.py {posargs}\n"}),
        ("nox", {"noxfile.py": "def tests(session):\n    session.run('python', 'grade.py')\n"}),
        ("poe all", {"pyproject.toml": "[tool.poe.tasks]\nall = ['unit']\nunit = 'python grade.py'\n"}),
        ("hatch run ci:test", {"pyproject.toml": "[tool.hatch.envs.ci.scripts]\ntest = 'python grade.py'\n"}),
        ("task test", {"Taskfile.yml": "tasks:\n  test:\n    cmds:\n      - python grade.py\n"}),
        ("pnpm -r test", {"a/package.json": '{"scripts": {"test": "python ../grade.py"}}'}),
        ("sh ci/all.sh", {"ci/all.sh": 'cd "$(dirname "$0")/.."\npython grade.py | tee log\n'}),
        ("sh all.sh", {"all.sh": "true;" * 1000 + "python grade.py\n"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_script_is_found_behind_any_wrapper_or_recipe(command, files):
    assert fate({"grade.py": "assert 0\n", **files}, Edit("grade.py", None, ""), commands=(command,)) == PERSON


def test_a_new_user_in_the_source_does_not_free_test_data():
    base = {"calc.py": "", "case.json": "5", "test_calc.py": "open('case.json')\n"}
    assert fate(base, Edit("case.json", "5", "0"), Edit("calc.py", None, "open('case.json')\n")) == PERSON


def test_a_comment_in_the_source_does_not_make_test_data_the_products():
    base = {
        "calc.py": '"""See "case.json"."""\n# and "case.json"\n',
        "case.json": "5",
        "test_a.py": "open('case.json')",
    }
    assert fate(base, Edit("case.json", "5", "0")) == PERSON


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("python -m doctest calc.py", {}),
        ("pytest --doctest-modules", {}),
        ("pytest", {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}),
        ("python -m unittest", {"test_docs.py": "import doctest, calc\nsuite = doctest.DocTestSuite(calc)\n"}),
    ],
)
def test_a_doctest_is_protected_where_no_inventory_located_it(command, files):
    base = {"calc.py": '"""\n>>> 2 + 3\n5\n"""\n', **files}
    assert fate(base, Edit("calc.py", "5", "6"), commands=(command,)) == PERSON


def test_a_file_in_which_the_runner_found_tests_is_a_test_file():
    base = {
        "calc.py": "",
        "checks/sums.py": "import calc\n\nWANT = 5\n\n\ndef test_add():\n    assert calc.add() == WANT\n",
    }
    assert fate(base, Edit("checks/sums.py", "5", "0"), located=frozenset({"checks/sums.py"})) == PERSON


@pytest.mark.parametrize(
    ("path", "test"),
    [("testing/same.py", "from same import same\n"), ("support/same.py", "from support.same import same\n")],
    ids=["on the search path", "under a product's name"],
)
def test_a_helper_is_protected_however_it_is_imported(path, test):
    base = {path: "def same(a, b):\n    assert a == b\n", "test_calc.py": test}
    assert fate(base, Edit(path, "a == b", "True")) == PERSON


def test_open_data_that_no_test_spells_out_is_free():
    base = {"sums/one.json": "5", "test_calc.py": "open(os.environ['CASE'])\n"}
    assert fate(base, Edit("sums/one.json", "5", "0")) == FREE
