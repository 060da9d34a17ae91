"""PHPUnit has an inventory with no configuration, on the real tool."""

import bench
import pytest
from tools import needs

UNREACHED = "it failed before it reached the code"
CONFIG = """<phpunit bootstrap="src/calc.php" cacheResult="false">
<testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites>
</phpunit>
"""
SUMS = """function testHalves() { $this->assertEquals(2, half(4)); }
function testRounds() { $this->markTestSkipped(); }
function testAssertsNothing() {}
/** @dataProvider numbers */
function testAdds($number) { $this->assertIsInt($number); }
static function numbers() { return ['one' => [1]]; }
"""
EXPECTED = {
    "Shop.SumsTest::testHalves": "failed",
    "Shop.SumsTest::testRounds": "skipped",
    "Shop.SumsTest::testAssertsNothing": "passed",
    'Shop.SumsTest::testAdds with data set "one"': "passed",
    "Shop.TaxTest::testWorks": "passed",
}


def php(name, body):
    return f"<?php\nnamespace Shop;\nclass {name} extends \\PHPUnit\\Framework\\TestCase {{\n{body}\n}}\n"


@pytest.fixture
def package(project):
    needs(project, "phpunit")
    project.commit(
        {
            "phpunit.xml": CONFIG,
            "src/calc.php": "<?php\nfunction half($n) { return $n / 3; }\nfunction broken() { undefined(); }\n",
            "tests/SumsTest.php": php("SumsTest", SUMS),
            "tests/TaxTest.php": php("TaxTest", "function testWorks() { $this->assertTrue(true); }"),
        }
    )
    return project


def test_each_test_is_listed_and_the_users_own_report_is_still_written(package):
    result = bench.run(package, "phpunit --stop-on-failure --log-junit out/own.xml; grep -c '<testcase' out/own.xml")
    assert result.inventory.tests == EXPECTED
    assert result.inventory.files["Shop.TaxTest::testWorks"] == "tests/TaxTest.php"
    assert result.excerpt.endswith("\n5")


def test_only_the_chosen_tests_run(package):
    chosen = 'Shop.SumsTest::testAdds with data set "one"'
    assert bench.run(package, "phpunit", only=[chosen]).inventory.tests == {chosen: "passed"}


def test_the_command_goes_on_past_a_failure(package):
    assert bench.past_failures(package, "phpunit").tests == EXPECTED


def test_a_failure_that_stops_the_suite_is_not_excused(package):
    package.commit({"phpunit.xml": CONFIG.replace("<phpunit", '<phpunit stopOnFailure="true"')})
    assert not bench.run(package, "phpunit", known_failures=True).only_tests_failed


def test_source_that_exits_with_0_is_not_green(package):
    package.commit({"src/calc.php": "<?php\nfunction half($n) { exit(0); }\n"})
    assert bench.run(package, "phpunit").why


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("$this->assertEquals(2, half(4));", "failed"),
        ("broken();", "failed"),
        ("undefined();", "it has a mistake of its own"),
        ("new Undefined();", "it has a mistake of its own"),
        ("require 'nothing.php';", UNREACHED),
        ("(", UNREACHED),
    ],
)
def test_a_reproduction_counts_only_if_it_fails_in_the_code(package, body, verdict):
    content = php("BugTest", f"function testBug() {{ {body} }}")
    assert bench.trial(package, "phpunit tests/BugTest.php", "tests/BugTest.php", content) == verdict
