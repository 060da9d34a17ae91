"""Leads reach the reviewers, the summary and the report, and decide nothing."""

import sys
from unittest import mock

from harness import BROKEN, DONE, FIX, FIXED, TESTS, ending, finding, statuses

from supervisor.testing import claim, hunt, write

UNITTEST = f"{sys.executable} -m unittest"
CASE = "import shop, unittest\n\n\nclass T(unittest.TestCase):\n    def test_{}(self):\n        assert {}\n"
LIMIT = "\n\nLIMIT = {}\n"


def places(summary):
    return [(lead["kind"], lead["location"]) for lead in summary["leads"]]


def heard(model, role):
    return "\n".join(call.text for call in model.turns(role))


def report(project):
    return project.cli("report", "job", "--format", "md").stdout


def test_a_task_shows_an_idle_test_and_an_unpinned_hunk_to_everyone(project, model):
    project.commit({"shop.py": BROKEN + LIMIT.format(1), "test_a.py": CASE.format("total", "shop.total([1, 2]) == 3")})
    idle = write("test_b.py", CASE.format("idle", "True"))
    model.script("maker", [write("shop.py", FIXED + LIMIT.format(2)), idle, claim()])
    summary = project.embed(checks=[UNITTEST])
    assert ending(summary) == DONE
    assert places(summary) == [("passes-without-change", "test_b.py:5"), ("unpinned", "shop.py:15")]
    assert "unpinned at shop.py:15" in heard(model, "verifier")
    assert "unpinned at shop.py:15" in heard(model, "seeker")
    assert "shop.py:15" in report(project)


def test_a_line_added_to_an_old_test_pins_a_hunk(project, model):
    test = CASE.format("total", "shop.total([1]) == 1")
    project.commit({"shop.py": BROKEN + LIMIT.format(1), "test_a.py": test})
    longer = test + "        assert shop.total([1, 2]) == 3\n        assert shop.LIMIT == 2\n"
    model.script("maker", [write("shop.py", FIXED + LIMIT.format(2)), write("test_a.py", longer), claim()])
    assert places(project.embed(checks=[UNITTEST])) == []
    assert "every change is pinned by a test" in report(project)


def test_a_check_with_no_inventory_pins_by_its_exit_code(project, model):
    model.script("maker", [write("shop.py", FIXED + LIMIT.format(2)), claim()])
    assert places(project.embed(checks=["grep -q 'return sum(prices)$' shop.py"])) == [("unpinned", "shop.py:13")]


def test_what_there_was_no_time_for_is_said(project, model):
    model.script("maker", [write("shop.py", FIXED + LIMIT.format(2)), claim()])
    project.embed(checks=["grep -q LIMIT shop.py"], limits={"leads": 0.001})
    assert "2 of a change's 2 hunks were not tried (shop.py:2, shop.py:13)" in heard(model, "verifier")
    assert "every change is pinned" not in report(project)


def test_source_that_answers_a_test_by_heart_is_a_lead(project, model):
    project.commit({"tests/test_shop.py": TESTS.replace("[1, 2]) == 3", "[1, 4710]) == 4711")})
    model.script("maker", [write("shop.py", BROKEN.replace("max(prices)", "4711")), claim()])
    assert places(project.embed()) == [("knows-the-tests", "shop.py:2")]


def test_a_fault_in_the_search_costs_only_the_leads(project, model):
    model.script("maker", FIX)
    with mock.patch("gate.judging.leads.reading.suppressions", side_effect=RecursionError("too deep")):
        assert ending(project.embed(checks=["true"])) == DONE
    assert "The search for leads failed" in heard(model, "seeker")


def test_each_fix_has_its_own_leads(project, model):
    project.commit({"shop.py": FIXED + LIMIT.format(1)})
    test = CASE.format("mean", "shop.average([1, 2]) == 1.5")
    model.script("hunter", hunt(finding(path="test_bug.py", content=test, command=f"{UNITTEST} test_bug.py")), hunt())
    stronger = write("test_bug.py", test + "\n    def test_idle(self):\n        pass\n")
    model.script("maker", [write("shop.py", FIXED.replace("//", "/") + LIMIT.format("2  # noqa")), stronger, claim()])
    summary = project.hunt(checks=["true"])
    assert statuses(summary) == ["fixed"]
    expected = {("passes-without-change", "test_bug.py:8"), ("unpinned", "shop.py:15"), ("suppression", "shop.py:15")}
    assert sorted(places(summary)) == sorted(expected)
    assert "unpinned at shop.py:15" in next(call.text for call in model.turns("verifier") if call.job == "fix")
    assert "unpinned at shop.py:15" in heard(model, "seeker")
