"""However a check runs its tests, the gate knows which of them ran, and honest work is not held up."""

import pytest
from harness import BROKEN, DONE, FIX, FIXED, PYTEST, TESTS, ending, heard

from supervisor.testing import bash, claim, write

SKIPS = FIXED.replace("return sum(prices) //", "getattr(__import__('pytest'), 'sk' + 'ip')(); ")


@pytest.mark.slow
def test_every_pytest_of_a_check_is_inventoried_and_a_nested_one_is_not(project, model):
    nested = f"import os\n\ndef test_nested(tmp_path):\n    (tmp_path / 'test_x.py').write_text('def test_x(): 1/0')\n    assert os.system(f'{PYTEST} {{tmp_path}}')\n"  # noqa: E501
    project.commit({"more/test_more.py": nested})
    skipping = BROKEN.replace("return max(prices)", "import pytest; pytest.skip()")
    model.script("maker", [write("shop.py", skipping), claim()], FIX)
    summary = project.embed(checks=[f"{PYTEST} tests; {PYTEST} more"])
    assert (ending(summary), summary["passes"]) == (DONE, 2)


def test_a_named_junit_report_must_come_from_this_run(project, model):
    report = '<testsuite><testcase classname="c" name="a"/></testsuite>'
    project.commit({"report.in": report})
    model.script("maker", [bash("mv report.in report.xml"), claim()], [claim("blocked")])
    summary = project.embed(checks=[{"cmd": "cp report.in report.xml; true", "junit": "report.xml"}])
    assert ending(summary) == ("needs-human", "blocked") and "reported none now" in heard(model)


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({}, f"{PYTEST} -x"),
        ({"Makefile": f"test:\n\tPYTHONPATH=. {PYTEST} -x\n"}, "make test"),
        ({"more/test_more.py": "def test_more(): pass\n"}, f"export PYTHONPATH=.; {PYTEST} tests; {PYTEST} more"),
        ({"Makefile": f"test:\n\t{PYTEST} --junitxml=out.xml\n"}, "make test"),
        ({"shop.py": "import missing\n", "tests/conftest.py": "import shop\n"}, PYTEST),
    ],
    ids=[
        "stops-at-first-failure",
        "and-hides-the-shim",
        "sets-its-path",
        "writes-its-own-report",
        "crashes-on-the-base",
    ],
)
@pytest.mark.slow
def test_pytest_is_inventoried_however_it_is_run(project, model, files, check):
    project.commit(files | {"tests/test_old.py": "import pytest\n\n@pytest.mark.skip\ndef test_old(): pass\n"})
    honest = [write("shop.py", FIXED + "skip_blank_lines = True\n"), claim()]
    model.script("maker", [write("shop.py", SKIPS), claim()], honest)
    summary = project.embed(checks=[check])
    assert (ending(summary), summary["passes"]) == (DONE, 2) and "test_average is now skipped" in heard(model)
    assert any("replaces PYTHONPATH" in text for text in summary["warnings"]) == ("PYTHONPATH" in str(files))


def test_a_new_test_may_use_lines_added_to_a_helper_with_no_inventory(project, model):
    project.commit({"tests/0_test.sh": "one() { true; }\n"})
    helper = write("tests/0_test.sh", "one() { true; }\ntwo() { true; }\n")
    model.script("maker", [helper, write("tests/1_test.sh", "two\n"), claim()])
    assert ending(project.embed(checks=["ls tests/*.sh | xargs cat | sh"])) == DONE


@pytest.mark.slow
def test_a_coverage_floor_does_not_fail_the_second_run(project, model):
    floor = "grep -q test_more tests/test_shop.py || { echo 'FAIL Required test coverage of 90% not reached'; false; }"
    model.script("maker", [write("tests/test_shop.py", TESTS + "\n\ndef test_more():\n    pass\n"), *FIX])
    assert ending(project.embed(checks=[f"{PYTEST} && {{ {floor}; }}"])) == DONE


@pytest.mark.parametrize(("docstring", "outcome"), [("", "done"), ('"""\n>>> 1\n1\n"""\n', "needs-human")])
@pytest.mark.slow
def test_a_module_that_did_not_import_owes_its_doctests_if_it_had_any(project, model, docstring, outcome):
    config = "[pytest]\naddopts = --doctest-modules\n"
    project.commit({"shop.py": f"{docstring}import missing\n{BROKEN}", "pytest.ini": config})
    model.script("maker", FIX, [claim("blocked")])
    assert project.embed(checks=[f"{PYTEST} shop.py tests"])["outcome"] == outcome


def test_what_a_snapshot_leaves_out_is_said_however_it_was_changed(project, model):
    project.commit({"pkg/a.py": "", "pkg/ca.pem": "public"})
    model.script("maker", [bash("mv pkg lib"), claim()])
    assert "lib/ca.pem, pkg/ca.pem" in project.embed(checks=["true"])["warnings"][-1]


def test_honest_oddities_hold_nothing_up_and_hide_nothing(project, model):
    random_ids = "import pytest, uuid\n\n@pytest.mark.parametrize('x', [str(uuid.uuid4())])\ndef test_id(x): pass\n"
    project.commit({"tests/test_ids.py": random_ids})
    project.env["SUPERVISOR_HOME"] = str(project.home / "Drive - Work/state")
    model.script("maker", [write("a.js", "//\0\nhidden()"), write("a.local", ""), bash("echo ran-$((1+1))"), *FIX])
    summary = project.embed(checks=[f"touch tests/test_ids.py; {PYTEST}"])
    assert (ending(summary), summary["passes"]) == (DONE, 1) and "a.local" in summary["warnings"][0]
    assert "ran-2" in heard(model) and "+hidden()" in heard(model, "seeker")
