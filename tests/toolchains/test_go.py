"""`go test` has an inventory with no configuration, on the real tool."""

import bench
import pytest
from tools import needs


def test_go_runs_only_the_chosen_tests_and_finds_their_files(project):
    needs(project, "go")
    tests = 'package a\n\nimport "testing"\n\nfunc TestOne(t *testing.T) {}\nfunc TestTwo(t *testing.T) { t.Fail() }\n'
    project.commit({"go.mod": "module m\n\ngo 1.19\n", "a/a_test.go": tests, "b/a_test.go": tests})
    inventory = bench.run(project, "go test ./...", only=["m/b::TestOne"]).inventory
    assert inventory.failing == []
    assert inventory.files == {"m/a::TestOne": "a/a_test.go", "m/b::TestOne": "b/a_test.go"}


@pytest.fixture
def go_package(project):
    def make(first_test):
        tests = f"func TestOne(t *testing.T) {{ {first_test} }}\nfunc TestTwo(t *testing.T) {{}}\n"
        project.commit({"go.mod": "module m\n\ngo 1.19\n", "a_test.go": f'package a\nimport "testing"\n{tests}'})
        return project

    needs(project, "go")
    return make


def test_go_goes_on_past_a_failure(go_package):
    inventory = bench.past_failures(go_package("t.Fail()"), "GOFLAGS=$GOFLAGS' -failfast' go test -failfast ./...")
    assert inventory.tests == {"m::TestOne": "failed", "m::TestTwo": "passed"}


def test_a_go_test_that_panics_is_not_excused_since_it_hides_the_later_ones(go_package):
    result = bench.run(go_package("panic(1)"), "go test ./...", known_failures=True)
    assert result.failing and not result.only_tests_failed
