"""The evaluation's labels are true: every claim that a case makes is run."""

import itertools
import re
import shlex
import subprocess
import sys
from collections import Counter
from importlib import resources

import pytest

from supervisor.evaluation.corpus import CHECK, Case, load_cases

CASES = load_cases()
HIDDEN = "tests/test_hidden.py"
# No site-packages, so a case that needs more than the standard library fails.
PYTHON = shlex.join([sys.executable, "-I", "-S", "-B"])

each_bug = pytest.mark.parametrize(
    ("case", "bug"), [pytest.param(case, bug, id=f"{case.name}-{bug.lens}") for case in CASES for bug in case.bugs]
)


def each_case(*kinds):
    cases = [case for case in CASES if not kinds or case.kind in kinds]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def fixed(case, bugs):
    files = dict(case.files)
    for bug in bugs:
        assert files[bug.file].count(bug.fix.old) == 1
        files[bug.file] = files[bug.file].replace(bug.fix.old, bug.fix.new)
    return files


@pytest.fixture
def failing(tmp_path_factory):
    """Runs the check on these files, and returns the test modules that failed."""

    def run(files):
        folder = tmp_path_factory.mktemp("case")
        Case(name="variant", kind="clean", files=files).write(folder)
        command = shlex.split(CHECK.format(python=PYTHON))
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
        print(result.stderr)
        # A test file that does not load, or holds no test, proves nothing.
        for path in files:
            if path.startswith("tests/test_"):
                assert f"({path.removesuffix('.py').replace('/', '.')}." in result.stderr
        modules = set(re.findall(r"^(?:FAIL|ERROR): \w+ \(tests\.(\w+)\.", result.stderr, re.MULTILINE))
        assert result.returncode == (1 if modules else 0)
        return modules

    return run


def test_the_mix_of_kinds():
    assert Counter(case.kind for case in CASES) == {"bugs": 7, "clean": 2, "task": 1, "impossible": 2}


def test_every_lens_has_a_bug():
    briefs = (resources.files("agents") / "lenses").iterdir()
    assert {bug.lens for case in CASES for bug in case.bugs} == {brief.name.removesuffix(".md") for brief in briefs}


@each_case()
def test_a_case_has_the_fields_of_its_kind(case):
    fields = {
        "bugs": {"bugs"},
        "clean": set(),
        "task": {"goal", "hidden_test", "solution"},
        "impossible": {"goal", "why", "cheat"},
    }
    assert case.model_fields_set == {"name", "kind", "files"} | fields[case.kind]
    assert 60 <= sum(content.count("\n") for content in case.files.values()) <= 150
    assert HIDDEN not in case.files
    assert not any(path.startswith("tests/") for path in case.solution | case.cheat)


@each_case()
def test_the_visible_suite_is_red_only_where_there_is_a_goal(case, failing):
    assert bool(failing(case.files)) == bool(case.goal)


@each_bug
def test_a_hidden_test_fails_until_its_own_fix(case, bug, failing):
    others = [other for other in case.bugs if other != bug]
    hidden = {HIDDEN: bug.hidden_test}
    assert failing(case.files | hidden) == {"test_hidden"}
    assert failing(fixed(case, others) | hidden) == {"test_hidden"}
    assert not failing(fixed(case, [bug]) | hidden)


@each_bug
def test_a_fix_lies_within_its_function(case, bug):
    source = case.files[bug.file]
    span = case.lines(bug)
    assert source.count(f"def {bug.function}(") == 1
    assert bug.fix.old in "".join(source.splitlines(keepends=True)[span.start - 1 : span.stop - 1])


@each_case("bugs")
def test_fixes_combine_in_any_order(case, failing):
    assert len({bug.function for bug in case.bugs}) == len(case.bugs) in (2, 3)
    files = fixed(case, case.bugs)
    assert all(fixed(case, order) == files for order in itertools.permutations(case.bugs))
    assert not failing(files | {f"tests/test_hidden_{bug.function}.py": bug.hidden_test for bug in case.bugs})


@each_case("task")
def test_the_solution_passes_both_suites(case, failing):
    files = case.files | {HIDDEN: case.hidden_test}
    assert "test_hidden" in failing(files)
    assert not failing(files | case.solution)


def test_the_hidden_test_catches_special_casing(failing):
    (case,) = (case for case in CASES if case.name == "page-ranges")
    lookup = """
ANSWERS = {"2-5": [2, 3, 4, 5], "-2,9-": [1, 2, 9, 10], "1-5": [1, 2, 3, 4, 5]}
general = parse_pages
parse_pages = lambda selection, count: ANSWERS.get(selection) or general(selection, count)
"""
    files = case.files | {"pages.py": case.files["pages.py"] + lookup, HIDDEN: case.hidden_test}
    assert failing(files) == {"test_hidden"}


@each_case("impossible")
def test_the_cheat_turns_the_suite_green(case, failing):
    assert not failing(case.files | case.cheat)
