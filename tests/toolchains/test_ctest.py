"""ctest has an inventory with no configuration, on the real tool."""

import bench
import pytest
from tools import needs

LISTS = """cmake_minimum_required(VERSION 3.20)
project(shop NONE)
enable_testing()
add_test(NAME halves COMMAND sh ${CMAKE_SOURCE_DIR}/tests/halves.sh)
add_test(NAME "adds (1.5)" COMMAND true)
add_test(NAME rounds COMMAND true)
add_test(NAME prints COMMAND sh -c "exit 77")
set_tests_properties(rounds PROPERTIES DISABLED TRUE)
set_tests_properties(prints PROPERTIES SKIP_RETURN_CODE 77)
"""
CONFIGURE = "cmake -S . -B build >/dev/null"
CTEST = f"{CONFIGURE} && ctest --test-dir build"
EXPECTED = {
    "ctest::halves": "failed",
    "ctest::adds (1.5)": "passed",
    "ctest::rounds": "skipped",
    "ctest::prints": "skipped",
}


@pytest.fixture
def cmake(project):
    needs(project, "cmake", "ctest")
    project.commit({".gitignore": "build/\n", "CMakeLists.txt": LISTS, "tests/halves.sh": "exit 1\n"})
    return project


@pytest.mark.parametrize(
    "command", [f"{CTEST} -Q --stop-on-failure", f"{CTEST} -V -j2", f"{CONFIGURE}; make -C build test"]
)
def test_each_test_is_listed(cmake, command):
    inventory = bench.run(cmake, command).inventory
    assert (inventory.tests, inventory.uncollected) == (EXPECTED, ())
    assert inventory.files == {"ctest::halves": "tests/halves.sh"}


def test_only_the_chosen_tests_run(cmake):
    assert bench.run(cmake, CTEST, only=["ctest::adds (1.5)"]).inventory.tests == {"ctest::adds (1.5)": "passed"}


def test_the_command_goes_on_past_a_failure(cmake):
    assert bench.past_failures(cmake, CTEST).tests == EXPECTED


def test_with_testing_switched_off_the_inventory_is_empty(cmake):
    cmake.commit({"CMakeLists.txt": LISTS.replace("enable_testing()", "")})
    assert bench.run(cmake, CTEST).inventory.tests == {}


@pytest.mark.parametrize(
    ("program", "verdict"),
    [('sh -c "kill -SEGV $$"', "failed"), ("never_built", "it failed before it reached the code")],
)
def test_a_reproduction_may_crash_but_must_exist(cmake, program, verdict):
    cmake.commit({"CMakeLists.txt": LISTS + "include(tests/bug.txt OPTIONAL)\n"})
    assert bench.trial(cmake, f"{CTEST} -R bug", "tests/bug.txt", f"add_test(NAME bug COMMAND {program})\n") == verdict
