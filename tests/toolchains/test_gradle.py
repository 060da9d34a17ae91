"""Gradle has an inventory with no configuration, on the real tool. It builds offline, with Debian's JUnit."""

import bench
import pytest
from tools import needs

BUILD = """subprojects {
    apply plugin: 'java'
    dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
}
"""
TEST = "package shop;\nimport org.junit.*;\npublic class {} {{ {} }}\n"
SUMS = "@Test public void halves() { Assert.fail(); } @Ignore @Test public void rounds() {}"


@pytest.fixture
def build(project):
    needs(project, "gradle")
    project.env["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # halves the time
    project.commit(
        {
            ".gitignore": "build/\n.gradle/\n",
            "settings.gradle": "include 'a', 'b'\n",
            "build.gradle": BUILD,
            "gradlew": '#!/bin/sh\nexec "$(which -a gradle | grep -v /wrappers/ | head -1)" "$@"\n',
            "a/src/test/java/shop/SumsTest.java": TEST.format("SumsTest", SUMS),
            "b/src/test/java/shop/TaxTest.java": TEST.format("TaxTest", "@Test public void works() {}"),
        }
    )
    return project


def test_every_project_is_listed_past_a_failure(build):
    inventory = bench.past_failures(build, "chmod +x gradlew && ./gradlew --offline test")
    expected = {"shop.SumsTest::halves": "failed", "shop.SumsTest::rounds": "skipped", "shop.TaxTest::works": "passed"}
    assert inventory.tests == expected
    assert inventory.files["shop.TaxTest::works"] == "b/src/test/java/shop/TaxTest.java"


def test_only_the_chosen_classes_run(build):
    chosen = "shop.TaxTest::works"
    assert bench.run(build, "gradle --offline test", only=[chosen]).inventory.tests == {chosen: "passed"}
