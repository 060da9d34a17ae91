import json
import os
from pathlib import Path

import pytest

from gate.git.repo import FILE, Entry
from gate.inventory.builder import InventoryBuilder
from gate.inventory.comparison import base_tests_problems, compare
from gate.inventory.model import CUT_SHORT, Gap, Inventory, Problem
from gate.plan import Check
from gate.runners.support import junit, jvm, python
from gate.runners.support.protocol import Site, Traces
from gate.runners.support.registry import read_all

FAILURE = '<failure message="assert 1 == 2&#10;more"/>'
NOT_COLLECTED = '<error message="collection failure">trace\nE   ImportError: no mul</error>'


def case(name, inner="", group="tests.test_a"):
    return f'<testcase classname="{group}" name="{name}">{inner}</testcase>'


def read_junit(paths, roots):
    tally = InventoryBuilder(roots)
    junit.read_junit(paths, tally, python.cause_in_junit)
    return tally.inventory()


@pytest.fixture
def report(tmp_path):
    def read(*cases, suite='name="pytest"'):
        path = tmp_path / "report.xml"
        path.write_text(f"<testsuites><testsuite {suite}>{''.join(cases)}</testsuite></testsuites>")
        return read_junit([path], ["/slot/1"])

    return read


def printed(text):
    nowhere = Path("/nowhere")
    site = Site(Check(id="tests", cmd="make test"), nowhere, "", nowhere, nowhere, {})
    return read_all(Traces(site, 0, text, text.splitlines), ["/slot/1"]).inventory


def found(problems):
    return [(problem.kind, problem.test) for problem in problems]


def test_classes_that_surefire_3_lists_by_one_display_name_stay_apart(tmp_path):
    """The reports have the shape that Surefire 3.5.6 writes for JUnit 5."""
    cases = {
        "CartTest": case("zero", FAILURE, "when empty") + case("holds", group="Cart"),
        "SumsTest": case("zero", group="when empty") + case("one", group="shop.SumsTest$Plain"),
    }
    for name, inner in cases.items():
        (tmp_path / name).write_text(f'<testsuite name="shop.{name}">{inner}</testsuite>')
    tracked = {f"shop/{name}.java": Entry(FILE, name) for name in cases}
    site = Site(Check(id="tests", cmd="mvn test"), tmp_path, "", tmp_path, tmp_path, tracked)
    tally = InventoryBuilder([], tracked)
    jvm.read_reports([tmp_path / name for name in cases], site, tally)
    inventory = tally.inventory()
    assert inventory.failed == ["shop.CartTest$when empty::zero"]
    assert inventory.files == {
        "shop.CartTest$when empty::zero": "shop/CartTest.java",
        "shop.CartTest$Cart::holds": "shop/CartTest.java",
        "shop.SumsTest$when empty::zero": "shop/SumsTest.java",
        "shop.SumsTest$Plain::one": "shop/SumsTest.java",
    }
    assert jvm.classes_of(inventory.tests) == ["shop.CartTest", "shop.SumsTest"]


def test_junit_outcomes_ids_and_reasons(report):
    inventory = report(
        case("a[/slot/1/data-0x7f00deadbeef]"),
        case("b[/slot/12]", FAILURE),
        case("c", '<skipped type="pytest.xfail"/>'),
        case("d", "<skipped/><error/>"),
        case("tests.test_b", NOT_COLLECTED, group=""),
    )
    assert inventory.tests == {
        "tests.test_a::a[data-0x…]": "passed",
        "tests.test_a::b[/slot/12]": "failed",
        "tests.test_a::c": "skipped",
        "tests.test_a::d": "error",
    }
    assert inventory.failing == ["tests.test_a::b[/slot/12]", "tests.test_a::d", "tests.test_b"]
    assert inventory.reasons == {"tests.test_b": "ImportError: no mul", "tests.test_a::b[/slot/12]": "assert 1 == 2"}
    assert Inventory.model_validate_json(inventory.model_dump_json()) == inventory


def test_reasons_are_bounded(report):
    inventory = report(*(case(f"t{n}", f'<failure message="{"x" * 999}"/>') for n in range(60)))
    assert len(inventory.failing) == 60
    assert [len(reason) for reason in inventory.reasons.values()] == [300] * 50


def test_duplicates_are_counted_in_any_order(report):
    base = report(case("a", "<skipped/>"), case("a"), case("a", FAILURE))
    assert list(base.tests.values()) == ["failed", "passed", "skipped"]
    assert compare(base, report(case("a"), case("a", "<skipped/>"), case("a"))) == []
    assert found(compare(base, report(case("a")))) == [("vanished", "tests.test_a::a #2")]


def test_a_failed_teardown_is_not_a_second_test(report):
    base = report(case("a", FAILURE), case("a", '<error message="failed on teardown with x"/>'))
    assert base.tests == {"tests.test_a::a": "failed"}


@pytest.mark.parametrize(
    ("broken", "suite", "mended"),
    [
        ("", 'name="s" errors="1"', case("a")),
        (case("initializationError", FAILURE), 'name="s"', case("a")),
        (case("s &quot;before all&quot; hook for a", FAILURE), 'name="s"', case("a")),
        (case("a.test.ts", FAILURE, "a.test.ts"), 'name="a.test.ts"', case("adds", group="a.test.ts")),
        (case("/slot/1/a.test.js", FAILURE, "test"), "", case("adds", group="test")),
    ],
)
def test_a_failure_outside_any_test_is_red_and_may_go_away(report, broken, suite, mended):
    base = report(broken, suite=suite)
    assert len(base.failing) == 1
    assert compare(base, report(mended)) == []
    assert compare(base, report()) != []


@pytest.mark.parametrize(
    "content",
    ["", "<testsuite>", "<html/>", '<!DOCTYPE t [<!ENTITY a "b">]><testsuite><testcase name="&a;"/></testsuite>'],
)
def test_an_unreadable_report_is_none_alone_and_red_among_others(tmp_path, content):
    bad, good = tmp_path / "bad.xml", tmp_path / "good.xml"
    bad.write_text(content)
    good.write_text(f"<testsuite>{case('a')}</testsuite>")
    assert read_junit([bad, tmp_path / "absent.xml"], []) is None
    assert read_junit([good, bad], []).failing == ["an unreadable report"]


def test_links_pipes_and_huge_reports_are_not_read(tmp_path, monkeypatch):
    real = tmp_path / "real.xml"
    real.write_text("<testsuite/>")
    (tmp_path / "link.xml").symlink_to(real)
    os.mkfifo(tmp_path / "pipe.xml")
    assert read_junit([real], []) == Inventory()
    assert read_junit([tmp_path / "link.xml", tmp_path / "pipe.xml", tmp_path], []) is None
    monkeypatch.setattr(junit, "MAX_REPORT_BYTES", 5)
    assert read_junit([real], []) is None


def test_compare():
    base = Inventory(tests={"m::gone": "failed", "m::off": "passed", "m::idle": "skipped", "n::a": "passed"})
    now = Inventory(tests={"m::off": "skipped", "m::new": "error", "m::new_idle": "skipped", "n": "skipped"})
    assert found(compare(base, now)) == [
        ("failing", "m::new"),
        ("vanished", "m::gone"),
        ("skipped", "m::off"),
        ("skipped", "n::a"),
    ]
    assert found(compare(None, now)) == [("failing", "m::new")]
    assert found(compare(base, None)) == found(base_tests_problems(base, None)) == [("no-report", "")]
    assert compare(None, None) == []
    assert str(Problem(kind="vanished", test="m::a")) == "m::a ran on the base and did not run now."


@pytest.mark.parametrize(
    ("tests", "problems"),
    [
        ({"t.test_a.Case::x": "passed", "t.test_ab::y": "skipped"}, []),
        ({"t.test_ab::y": "passed"}, [("uncollected", "t.test_a")]),
        ({"t.test_a::x": "passed", "t.test_a::y": "skipped"}, [("skipped", "t.test_a::y")]),
        ({"t.test_a": "skipped"}, [("skipped", "t.test_a")]),
    ],
)
def test_an_uncollected_file_must_yield_tests(tests, problems):
    assert found(compare(Inventory(uncollected=("t.test_a",)), Inventory(tests=tests))) == problems


def test_the_second_run_counts_only_the_bases_tests():
    base = Inventory(tests={"m::a": "failed", "m::b": "passed"}, uncollected=("n",))
    now = Inventory(
        tests={"m::a": "failed", "n::c": "failed", "new::d": "failed"}, uncollected=("newer",), partial=True
    )
    assert found(base_tests_problems(base, now)) == [("failing", "m::a"), ("failing", "n::c"), ("vanished", "m::b")]


def test_a_skip_that_the_base_could_not_show_is_old_unless_the_source_may_cause_it():
    base, now = (
        Inventory(tests={"m::a": "failed"}).joined(CUT_SHORT),
        Inventory(tests={"m::a": "passed", "n::b": "skipped"}),
    )
    assert (found(compare(base, now)), compare(base, now, may_skip=False)) == ([("skipped", "n::b")], [])
    assert found(compare(Inventory(uncollected=("n",)), now, may_skip=False)) == [("skipped", "n::b")]


def test_a_node_test_that_reaches_its_subtests_has_not_vanished(report):
    base = report(case("widget", FAILURE, "test"), suite="")
    assert compare(base, report(case("is one", group="test"), suite='name="widget"')) == []


def result(passed, failed=0, ignored=0):
    verdict = "FAILED" if failed else "ok"
    return f"test result: {verdict}. {passed} passed; {failed} failed; {ignored} ignored; 0 measured; 0 filtered out\n"


UNIT = "\x1b[1m\x1b[92m     Running\x1b[0m unittests src/lib.rs (target/debug/deps/calc-c6626fb655a8d231)\n\n"
CARGO_RED = f"""{UNIT}running 2 tests
test slow ... \x1b[33mignored, takes long\x1b(B\x1b[m
test adds ... FAILED

failures:

---- adds stdout ----
test printed ... ok
thread 'adds' (7) panicked at src/lib.rs:9:5:
wrong sum

failures:
    adds

{result(0, 1, 1)}
error: test failed, to rerun pass `--lib`
"""
CARGO_GREEN = f"""{UNIT}running 2 tests
test slow ... ignored, takes long
test adds ... its own output
ok
{result(1, 0, 1)}
   Doc-tests calc

running 2 tests
test src/lib.rs - sub (line 4) ... ignored
test src/lib.rs - add (line 9) ... ok
{result(1, 0, 1)}"""


def test_cargo():
    red, green = printed(CARGO_RED), printed(CARGO_GREEN)
    assert red.tests == {"calc (src/lib.rs)::slow": "skipped", "calc (src/lib.rs)::adds": "failed"}
    assert red.reasons == {"calc (src/lib.rs)::adds": "wrong sum"}
    assert compare(red, green) == []
    assert found(compare(green, red)) == [("failing", "calc (src/lib.rs)::adds")]
    assert printed(CARGO_GREEN.replace("line 9", "line 2").replace("c6626f", "000000")) == green


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("its own output\nok", "ignored", "skipped"),
        ("test adds", "test adds - should panic", "vanished"),
        ("(line 9)", "(line 9) - compile", "vanished"),
        (result(1, 0, 1), "", "failing"),
    ],
)
def test_cargo_cheats(old, new, kind):
    assert compare(printed(CARGO_GREEN), printed(CARGO_GREEN.replace(old, new)))[0].kind == kind


def test_a_crate_that_did_not_compile():
    error = "error: could not compile `calc` ({}) due to 1 previous error\n"
    tests_broken = "   Compiling calc v0.1.0\n" + error.format("lib test")
    no_unit_tests = printed(f"{UNIT}running 0 tests\n{result(0)}" + CARGO_GREEN[CARGO_GREEN.index("   Doc") :])
    assert found(compare(printed(tests_broken), no_unit_tests)) == [("uncollected", "calc (lib test)")]
    assert compare(printed(tests_broken + error.format("lib")), no_unit_tests) == []


@pytest.mark.parametrize(
    ("outcomes", "kinds"),
    [
        (["passed", "passed", "skipped"], []),
        (["passed", "passed", "passed", "passed"], []),
        (["passed", "skipped", "skipped"], ["vanished", "skipped"]),
        (["passed"], ["vanished"]),
    ],
)
def test_a_stored_baseline_that_only_counted_its_tests_still_compares(outcomes, kinds):
    counted = {f"unnamed batch 1::#{n}": outcome for n, outcome in enumerate(["failed", "passed", "skipped"], 1)}
    now = Inventory(tests={f"m.T::test_{n}": outcome for n, outcome in enumerate(outcomes)})
    assert [problem.kind for problem in compare(Inventory(tests=counted).joined(CUT_SHORT), now)] == kinds


def test_a_stored_batch_that_crashed_is_mended_by_named_tests():
    base = Inventory(uncollected=("unnamed batch 1",), gaps={"unnamed batch 1": Gap(prefix="unnamed batch 1")})
    assert compare(base, Inventory(tests={"shop (src/lib.rs)::adds": "passed"})) == []


def test_plain_go():
    red = printed("--- FAIL: TestA (0.00s)\n    a_test.go:3: wrong\nFAIL\nFAIL\tm/a\t0.1s\nFAIL\tm/b [build failed]\n")
    assert red.failing == ["m/a::TestA", "m/a::*", "m/b"]
    assert red.reasons["m/a::TestA"] == "a_test.go:3: wrong"
    assert compare(red, printed("ok  \tm/a\t(cached)\n?   \tm/b\t[no test files]\n")) == []
    assert found(compare(red, printed("ok  \tm/a\t0.1s [no tests to run]\n"))) == [
        ("vanished", "m/a::TestA"),
        ("vanished", "m/a::*"),
        ("uncollected", "m/b"),
    ]


def test_verbose_and_json_go_agree():
    verbose = printed("=== RUN   TestA\n--- SKIP: TestA (0.00s)\n=== RUN   TestB\nFAIL\tm/a\t0.1s\n")
    events = [
        {"Action": "run", "Test": "TestA"},
        {"Action": "skip", "Test": "TestA"},
        {"Action": "run", "Test": "TestB"},
        {"Action": "output", "Output": "FAIL\tm/a\t0.1s\n"},
        {"Action": "fail"},
    ]
    assert verbose.tests == {"m/a::TestA": "skipped", "m/a::TestB": "error"}
    assert printed("\n".join(json.dumps({"Package": "m/a", **event}) for event in events)) == verbose
    assert found(compare(verbose, printed("ok  \tm/a\t0.1s\n"))) == [("vanished", "m/a::TestB")]


def test_unittest():
    names = "test_a (m.T.test_a)\nIts docstring ... {}\ntest_b (m.T.test_b) ... {}\n"
    failure = "FAIL: test_a (m.T.test_a)\nAssertionError: 0 != 3\n"
    ran = "Ran 2 tests in 0.001s\n\n"
    red = printed(names.format("FAIL", "ok") + failure + ran + "FAILED (failures=1)")
    assert (red.tests, red.reasons) == (
        {"m.T::test_a": "failed", "m.T::test_b": "passed"},
        {"m.T::test_a": "AssertionError: 0 != 3"},
    )
    skipping = names.format("expected failure", "\n  test_b (m.T.test_b) (i=0) ... skipped 'x'") + ran + "OK"
    assert [problem.kind for problem in compare(red, printed(skipping))] == ["skipped", "skipped"]


@pytest.mark.parametrize(
    "text",
    ["", "2 passed in 0.1s", "ok 1 - adds\nFAIL src/a.test.js", "running 3 tests\nOK", "Ran 2 tests in 0.1s\n\nOK"],
)
def test_other_output_is_no_inventory(text):
    assert printed(text) is None


@pytest.mark.parametrize(("worse", "better"), [("failed", "skipped"), ("error", "passed"), ("skipped", "passed")])
def test_a_test_in_two_reports_gets_the_worse_outcome(worse, better):
    one, other = Inventory(tests={"m::a": worse}), Inventory(tests={"m::a": better})
    assert one.joined(other).tests == other.joined(one).tests == {"m::a": worse}
