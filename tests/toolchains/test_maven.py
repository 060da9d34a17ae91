"""Maven has an inventory with no configuration, on the real tool."""

import os
from pathlib import Path

import bench
import pytest
from tools import needs

UNREACHED = "it failed before it reached the code"
DEBIAN_REPOSITORY = Path("/usr/share/maven-repo")
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
</dependency></dependencies></project>
"""
FORKING_MAVEN = f"mvn -q -o -Dmaven.repo.local={DEBIAN_REPOSITORY} test"
MAVEN = f"{FORKING_MAVEN} -DforkCount=0"  # Debian's Surefire waits ten seconds after a forked run
BUG = "src/test/java/shop/BugTest.java"
JUPITER = """package shop;
import org.junit.jupiter.api.*;
class SumsTest {
    @Test void halves() { Assertions.fail("no"); }
    @Disabled @Test void rounds() {}
    @RepeatedTest(2) void adds() {}
    @Nested @DisplayName("when empty") class Empty { @Test @DisplayName("is zero") void zero() {} }
}
"""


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
    inventory = bench.run(module, FORKING_MAVEN).inventory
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
