"""tox, nox, cargo, nextest, go and Maven have an inventory with no configuration, on the real tools."""

import os
import sys
from pathlib import Path

import bench
import pytest
from harness import PYTEST
from tools import needs

UNREACHED = "it failed before it reached the code"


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


@pytest.mark.parametrize(("program", "files"), [("tox", {"tox.ini": TOX}), ("nox", {"noxfile.py": NOX})])
def test_pytest_is_inventoried_under_a_launcher(project, program, files):
    needs(project, program)
    project.commit(files)
    project.env["VIRTUALENV_NO_SEED"] = "1"
    tests = bench.run(project, program).inventory.tests
    assert tests == {"tests.test_shop::test_total": "failed", "tests.test_shop::test_average": "passed"}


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


@pytest.mark.parametrize("options", ["", "--junitxml=report.xml"])
def test_a_skipped_subtest_does_not_make_its_test_skipped(project, options):
    project.commit({"test_sub.py": SUBTESTS})
    assert bench.run(project, f"{PYTEST} test_sub.py {options}").inventory.tests == {
        "test_sub::test_some": "passed",
        "test_sub::test_some subtest (number=1)": "skipped",
        "test_sub::test_whole": "skipped",
    }


@pytest.fixture
def crate(project):
    needs(project, "cargo")
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    project.commit(
        {
            ".gitignore": "target/\nCargo.lock\n",
            "Makefile": "test:\n\tcargo test -q -- --test-threads 1\n",
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "mod sums;\npub fn die() { std::process::abort() }\n",
            "src/sums.rs": '#[test]\nfn halves() { panic!("wrong") }\n#[test]\n#[ignore = "slow"]\nfn rounds() {}\n',
            "tests/outside.rs": "#[test]\nfn works() {}\n",
        }
    )
    return project


def test_quiet_cargo_behind_make_names_every_test(crate):
    inventory = bench.run(crate, "make test").inventory
    halves, rounds = "shop (src/lib.rs)::sums::halves", "shop (src/lib.rs)::sums::rounds"
    works = "outside (tests/outside.rs)::works"
    assert inventory.tests == {halves: "failed", rounds: "skipped", works: "passed"}
    assert inventory.files == {halves: "src/sums.rs", rounds: "src/sums.rs", works: "tests/outside.rs"}
    assert inventory.skip_reasons == {rounds: "slow"}


def test_nextest_names_every_test(crate):
    needs(crate, "cargo-nextest")
    inventory = bench.run(crate, "cargo nextest run").inventory
    expected = {"shop::sums::halves": "failed", "shop::sums::rounds": "skipped", "shop::outside::works": "passed"}
    assert inventory.tests == expected
    assert inventory.files["shop::sums::halves"] == "src/sums.rs"
    assert inventory.reasons == {"shop::sums::halves": "wrong"}


@pytest.mark.parametrize(
    ("command", "chosen"),
    [("cargo test", "outside (tests/outside.rs)::works"), ("cargo nextest run", "shop::outside::works")],
)
def test_cargo_runs_only_the_chosen_tests(crate, command, chosen):
    needs(crate, "cargo-nextest")
    inventory = bench.run(crate, command, only=[chosen]).inventory
    assert (inventory.passed, inventory.failing) == ([chosen], [])


@pytest.mark.parametrize("command", ["cargo test >/dev/null", "cargo nextest run --fail-fast"])
def test_cargo_goes_on_past_a_failure(crate, command):
    needs(crate, "cargo-nextest")
    assert sorted(bench.past_failures(crate, command).tests.values()) == ["failed", "passed", "skipped"]


def test_a_cargo_target_that_names_no_test_cannot_hide_behind_a_known_failure(crate):
    manifest = (crate.root / "Cargo.toml").read_text() + '[[test]]\nname = "own"\nharness = false\n'
    crate.commit({"Cargo.toml": manifest, "tests/own.rs": "fn main() { std::process::exit(1) }\n"})
    assert bench.past_failures(crate, "cargo test").uncollected == ("own (tests/own.rs)",)


@pytest.mark.parametrize(("body", "verdict"), [("shop::die()", "failed"), ("nothing()", UNREACHED)])
def test_a_rust_reproduction_may_crash_but_must_compile(crate, body, verdict):
    assert bench.trial(crate, "cargo test --test bug", "tests/bug.rs", f"#[test]\nfn bug() {{ {body} }}\n") == verdict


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


DEBIAN_REPOSITORY = Path("/usr/share/maven-repo")
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
</dependency></dependencies></project>
"""
MAVEN = f"mvn -q -o -Dmaven.repo.local={DEBIAN_REPOSITORY} test"
BUG = "src/test/java/shop/BugTest.java"


def java(name, body):
    return f"package shop;\nimport org.junit.*;\npublic class {name} {{ {body} }}\n"


@pytest.fixture
def module(project):
    """It builds offline, from the plugins and the JUnit that Debian packages."""
    needs(project, "mvn")
    if not (DEBIAN_REPOSITORY / "org/apache/maven/surefire").exists():
        assert not os.environ.get("CI"), "CI must have libsurefire-java"
        pytest.skip("Debian's Maven plugins are not installed")
    project.env["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # halves the time
    sums = "@Test public void halves() { Assert.fail(); } @Ignore @Test public void rounds() {}"
    project.commit(
        {
            ".gitignore": "target/\n",
            "pom.xml": POM,
            "src/test/java/shop/SumsTest.java": java("SumsTest", sums),
            "src/test/java/shop/OtherTest.java": java("OtherTest", "@Test public void works() {}"),
        }
    )
    return project


def test_maven_names_every_test(module):
    inventory = bench.run(module, MAVEN).inventory
    expected = {"shop.SumsTest::halves": "failed", "shop.SumsTest::rounds": "skipped"}
    assert inventory.tests == expected | {"shop.OtherTest::works": "passed"}
    assert inventory.files["shop.OtherTest::works"] == "src/test/java/shop/OtherTest.java"


def test_mavens_reactor_goes_on_to_the_module_after_a_failure(module):
    parent = POM.replace("</version>", "</version><packaging>pom</packaging>", 1)
    files = {
        "pom.xml": parent.replace("</project>", "<modules><module>a</module><module>b</module></modules></project>")
    }
    for name, body in {"a": "Assert.fail();", "b": ""}.items():
        files[f"{name}/pom.xml"] = POM.replace("<artifactId>shop", f"<artifactId>{name}")
        files[f"{name}/src/test/java/shop/{name}Test.java"] = java(
            f"{name}Test", f"@Test public void it() {{ {body} }}"
        )
    module.commit(files)
    assert bench.past_failures(module, MAVEN).tests == {"shop.aTest::it": "failed", "shop.bTest::it": "passed"}


JUPITER = """package shop;
import org.junit.jupiter.api.*;
class SumsTest {
    @Test void halves() { Assertions.fail("no"); }
    @Disabled @Test void rounds() {}
    @RepeatedTest(2) void adds() {}
    @Nested @DisplayName("when empty") class Empty { @Test @DisplayName("is zero") void zero() {} }
}
"""


def test_maven_names_the_tests_of_junit_5(module):
    junit_4 = "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x"
    junit_5 = "<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-engine</artifactId><version>debian"
    sums = "src/test/java/shop/SumsTest.java"
    module.commit({"pom.xml": POM.replace(junit_4, junit_5), sums: JUPITER, "src/test/java/shop/OtherTest.java": None})
    inventory = bench.past_failures(module, MAVEN)
    assert (len(inventory.passed), inventory.failed) == (3, ["shop.SumsTest::halves"])
    assert inventory.skipped == ["shop.SumsTest::rounds"]
    assert inventory.files == dict.fromkeys(inventory.tests, sums)


def test_maven_runs_only_the_chosen_classes(module):
    assert bench.run(module, MAVEN, only=["shop.OtherTest::works"]).inventory.tests == {
        "shop.OtherTest::works": "passed"
    }


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ("-Dtest=BugTest", "failed"),
        ("-Dtest=OtherTest", "its command ran only other tests"),
        ("-Dtest=NoSuchTest -DfailIfNoTests=false", "it ran no test"),
        ("-Dtest=NoSuchTest", UNREACHED),
    ],
)
def test_a_maven_reproduction_counts_only_if_its_own_class_ran(module, options, verdict):
    content = java("BugTest", '@Test public void parses() { Integer.parseInt(""); }')
    assert bench.trial(module, f"{MAVEN} {options}", BUG, content) == verdict
