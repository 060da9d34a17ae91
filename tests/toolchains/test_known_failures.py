"""A run that may excuse failing tests sees everything that follows them. Other frameworks are in their own files."""

import bench
import pytest
from harness import PYTEST

from gate.plan import Check

UNIT = "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert {}\n"
TWO_FOLDERS = {"one/test_one.py": UNIT.format(False), "two/test_two.py": UNIT.format(True)}


@pytest.mark.parametrize("runner", [PYTEST, "python -m unittest discover -s"])
def test_make_goes_on_to_its_next_line(project, runner):
    project.commit(TWO_FOLDERS | {"Makefile": f"test:\n\t{runner} one\n\t{runner} two\n"})
    assert sorted(bench.past_failures(project, "make test").tests.values()) == ["failed", "passed"]


def test_a_run_that_excuses_nothing_stops_as_it_always_did(project):
    result = bench.run(project, f"{PYTEST} && echo went-on")
    assert "went-on" not in result.excerpt and not result.only_tests_failed


@pytest.mark.parametrize(
    "after",
    ["false", f"{PYTEST} no_such_folder", "echo FAIL Required test coverage of 90% not reached"],
)
def test_a_later_step_that_fails_is_not_excused(project, after):
    assert not bench.run(project, f"{PYTEST} && {after}", known_failures=True).only_tests_failed


def test_missing_output_is_not_excused(project):
    checks = (Check(id="tests", cmd=PYTEST, expect_output="all good"),)
    assert not bench.run(project, PYTEST, checks=checks, known_failures=True).only_tests_failed


def test_a_failure_that_a_plugin_counts_is_not_excused(project):
    plugin = "def pytest_collection_finish(session):\n    session.testsfailed += 1\n"
    project.commit({"conftest.py": plugin})
    assert not bench.run(project, PYTEST, known_failures=True).only_tests_failed


def test_a_second_pytest_in_one_process_does_not_replace_the_firsts_report(project):
    project.commit(TWO_FOLDERS | {"both.py": "import pytest\n\npytest.main(['one'])\npytest.main(['two'])\n"})
    assert sorted(bench.past_failures(project, "python both.py").tests.values()) == ["failed", "passed"]
