"""pytest and unittest, through their shims."""

import sys

import bench
import pytest
from harness import PYTEST

UNITTEST = f"{sys.executable} -m unittest"
CASES = """import subprocess, sys, unittest

class Sums(unittest.TestCase):
    def test_adds(self):
        subprocess.run([sys.executable, "-m", "unittest", "test_sums.Sums.test_halves"])

    def test_halves(self):
        for number in (1, 2):
            with self.subTest(number):
                self.fail("wrong")

    @unittest.skip("no printer")
    def test_prints(self):
        pass
"""
EXPECTED = {
    "test_sums.Sums::test_adds": "passed",
    "test_sums.Sums::test_halves": "failed",
    "test_sums.Sums::test_prints": "skipped",
}


def test_quiet_unittest_names_every_test_with_its_file_and_why_it_was_skipped(project):
    project.commit({"test_sums.py": CASES})
    inventory = bench.run(project, f"{UNITTEST} --failfast").inventory
    assert inventory.tests == EXPECTED
    assert inventory.files == dict.fromkeys(EXPECTED, "test_sums.py")
    assert inventory.skip_reasons == {"test_sums.Sums::test_prints": "no printer"}


def test_unittest_is_inventoried_where_a_makefile_replaces_pythonpath(project):
    project.commit({"test_sums.py": CASES, "Makefile": "test:\n\tPYTHONPATH=. python3 -m unittest\n"})
    assert bench.run(project, "make test").inventory.tests == EXPECTED


def test_unittest_without_its_shim_has_the_same_ids(project):
    project.commit({"test_sums.py": CASES.replace("subprocess.run", "list")})
    assert bench.run(project, f"{sys.executable} -E -m unittest -v").inventory.tests == EXPECTED


@pytest.mark.parametrize(
    ("command", "chosen", "file"),
    [
        (UNITTEST, "test_sums.Sums::test_halves", "test_sums.py"),
        (PYTEST, "tests.test_shop::test_total", "tests/test_shop.py"),
    ],
)
def test_only_the_chosen_tests_run(project, command, chosen, file):
    project.commit({"test_sums.py": CASES})
    inventory = bench.run(project, command, only=[chosen]).inventory
    assert inventory.tests == {chosen: "failed"}
    assert inventory.files == {chosen: file}


def test_a_check_runs_whole_when_choosing_loses_a_chosen_test(project):
    project.commit({"test_sums.py": CASES})
    chosen = ["test_sums.Sums::test_prints", "an id that no shim knows"]
    assert bench.run(project, UNITTEST, only=chosen).inventory.tests == EXPECTED


@pytest.mark.parametrize("command", [f"{PYTEST} --tb=short bug.py", f"{UNITTEST} bug.py", f"{sys.executable} bug.py"])
@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("shop.broken()", "failed"),
        ("undefined_in_the_test", "it has a mistake of its own"),
        ("import nothing", "it failed before it reached the code"),
    ],
)
def test_a_reproduction_counts_only_if_it_fails_in_the_code(project, command, body, verdict):
    project.commit({"shop.py": "def broken():\n    undefined_in_the_source\n"})
    content = (
        f"import shop, unittest\nclass Bug(unittest.TestCase):\n    def test_it(self):\n        {body}\n"
        "if __name__ == '__main__':\n    Bug().test_it()\n"
    )
    assert bench.trial(project, command, "bug.py", content) == verdict
