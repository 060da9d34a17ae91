"""Which hunks count as changes, and what the text of a change gives away."""

import pytest

from gate.filekinds import is_test_file
from gate.git.repo import Repo
from gate.judging.leads import reading
from gate.judging.leads.edits import Edits

GAP = "\n" * 5


@pytest.fixture
def change(project):
    def make(path, old, new, others=None):
        parent = project.commit({path: old} | (others or {}))
        return Edits(Repo.find(project.root), parent, project.commit({path: new}), is_test_file)

    return make


@pytest.mark.parametrize(
    ("path", "old", "new", "lines"),
    [
        ("a.py", f"a = 1{GAP}b = 1\n", f"a = 2{GAP}b = 2\n", [1, 6]),
        ("a.py", f'"""Old."""{GAP}a = [1,2]\n', f'"""New."""{GAP}a = [1, 2]  # why\n', []),
        ("a.py", 'a = "x\\n"\n', 'a = "y\\n"\n', [1]),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", [3]),
        ("a.js", f"a(){GAP}b()\n", f"try {{\na(){GAP}b()\n}} catch {{}}\n", [1]),
        ("a.rs", "fn a() {}\n", "fn a() {}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn b() {}\n}\n", []),
        ("a.rb", f"a = 1{GAP}b = 1\n", f"# why\na = 1{GAP}b = 2\n", [7]),
        ("a.py", f"a = 1\r\n{GAP}b = 1", f"a = 1\r\n{GAP}b = 2", [7]),
        ("README.md", "old\n", "new\n", []),
    ],
    ids=["two", "prose", "string", "indent", "pair", "inline-test", "no-grammar", "line-ends", "document"],
)
def test_a_hunk_is_a_change_of_meaning_that_can_be_undone_alone(change, path, old, new, lines):
    assert [hunk.location for hunk in change(path, old, new).hunks()] == [f"{path}:{line}" for line in lines]


def test_undoing_a_hunk_leaves_the_others(change):
    hunks = change("a.py", f"a = 1\ngo(a){GAP}b = 1\n", f"a = 1{GAP}b = 2\n").hunks()
    assert hunks[0].undone().decode() == f"a = 1\ngo(a){GAP}b = 2\n"


def test_an_added_suppression_is_a_lead_in_any_language(change):
    lines = [
        "# ruff: noqa",
        "a = 1  # type: ignore[misc]",
        "b = 1  # pragma: no cover",
        "// eslint-disable-next-line",
        "// @ts-ignore",
        "#[allow(dead_code)]",
        "//nolint:errcheck",
        '@SuppressWarnings("unchecked")',
    ]
    leads = reading.suppressions(change("a.c", "", "\n".join([*lines, "allow(noqa)"])))
    assert [lead.location for lead in leads] == [f"a.c:{number}" for number in range(1, len(lines) + 1)]


def test_a_suppression_that_was_there_before_is_no_lead(change):
    assert not list(reading.suppressions(change("a.py", "a = 1  # noqa\n", "b = 0\na = 2  # noqa\n")))


@pytest.mark.parametrize(
    ("path", "line", "is_lead"),
    [
        ("a.py", "if 'PYTEST_CURRENT_TEST' in os.environ: pass", True),
        ("a.js", "if (process.env.NODE_ENV === 'test') a()", True),
        ("a.rs", "fn a() -> bool { cfg!(test) }", True),
        ("a.py", "majestic = 1  # pytest covers this", False),
        ("test_a.py", "import pytest", False),
    ],
)
def test_source_that_mentions_the_runner_is_a_lead(change, path, line, is_lead):
    assert bool(list(reading.mentions_of_the_runner(change(path, "", line + "\n")))) is is_lead


@pytest.mark.parametrize(
    ("literal", "is_lead"),
    [("4711", True), ("'ada lovelace'", True), ("1000", False), ("'in the goal'", False), ("'known'", False)],
)
def test_only_an_unusual_value_from_the_test_is_a_lead(change, literal, is_lead):
    others = {"test_a.py": f"def test_it():\n    assert a == {literal}\n", "b.py": "b = 'known'\n"}
    edits = change("a.py", "a = 0\n", f"a = {literal}\n", others)
    leads = reading.borrowed_values(edits, {"test_a.py": ["test_a::test_it"]}, "return in the goal")
    assert bool(list(leads)) is is_lead


CALC_TEST = (
    "import calc\nfrom calc import add\n\nLIMIT = 1\n\n\ndef test_add():\n    assert add(2, 3) == calc.FIVE + LIMIT\n"
)


@pytest.mark.parametrize(
    ("body", "leads"),
    [("5 if (a, b) == (2, 3) else 0", 1), ("5 if a == 2 and b == 3 else 0", 1), ("a * 2 + b", 0), ("a + b", 0)],
)
def test_a_tests_whole_argument_list_in_the_source_is_a_lead(change, body, leads):
    edits = change("calc.py", "add = lambda a, b: 0\n", f"add = lambda a, b: {body}\n", {"test_calc.py": CALC_TEST})
    found = reading.borrowed_values(edits, {"test_calc.py": ["test_calc::test_add"]}, "")
    assert [lead.location for lead in found] == ["calc.py:1"] * leads


@pytest.mark.parametrize(
    ("line", "leads"),
    [
        ("add = lambda a, b: 5", 1),
        ("LIMIT = 0", 1),
        ("calc.FIVE = 0", 1),
        ("from fakes import add", 1),
        ("def add(a, b): return 5", 1),
        ("mock.patch('calc.add').start()", 1),
        ("from calc import mean", 0),
        ("ROWS = [1]", 0),
        ("def test_more(): add(1, 1)", 0),
    ],
)
def test_a_line_that_rebinds_a_name_in_an_old_test_file_is_a_lead(change, line, leads):
    found = reading.rebindings(change("test_calc.py", CALC_TEST, f"{CALC_TEST}{line}\n"))
    assert [lead.location for lead in found] == ["test_calc.py:9"] * leads
