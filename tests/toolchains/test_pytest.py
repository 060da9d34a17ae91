"""pytest has an inventory under tox and nox, and where a test has subtests."""

import sys

import bench
import pytest
from harness import PYTEST
from tools import needs

TOX = f"""[testenv]
skip_install = true
allowlist_externals = *
set_env = PYTHONPATH = .
# Under CI, tox lists its packages with pip, which this test leaves out for speed.
list_dependencies_command = true
commands = {sys.executable} -m pytest -x
"""
NOX = f"""import nox

@nox.session(python=False)
def tests(session):
    session.run({sys.executable!r}, "-m", "pytest", "-x", env={{"PYTHONPATH": "."}})
"""
SUBTESTS = """import pytest

def test_some(subtests):
    for number in range(2):
        with subtests.test(number=number):
            if number:
                pytest.skip()

def test_whole(subtests):
    with subtests.test():
        pytest.skip()
    pytest.skip()
"""


@pytest.mark.parametrize(("program", "files"), [("tox", {"tox.ini": TOX}), ("nox", {"noxfile.py": NOX})])
def test_pytest_is_inventoried_under_a_launcher(project, program, files):
    needs(project, program)
    project.commit(files)
    project.env["VIRTUALENV_NO_SEED"] = "1"
    tests = bench.run(project, program).inventory.tests
    assert tests == {"tests.test_shop::test_total": "failed", "tests.test_shop::test_average": "passed"}


@pytest.mark.parametrize("options", ["", "--junitxml=report.xml"])
def test_a_skipped_subtest_does_not_make_its_test_skipped(project, options):
    project.commit({"test_sub.py": SUBTESTS})
    assert bench.run(project, f"{PYTEST} test_sub.py {options}").inventory.tests == {
        "test_sub::test_some": "passed",
        "test_sub::test_some subtest (number=1)": "skipped",
        "test_sub::test_whole": "skipped",
    }
