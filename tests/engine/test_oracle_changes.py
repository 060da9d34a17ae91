"""What a person is told of a changed test, and what that change does not excuse."""

import pytest
from harness import BROKEN, DONE, FIX, FIXED, PYTEST, TESTS, ending, shell_bug

from supervisor import open_run
from supervisor.testing import bash, claim, hunt, write

DOCTEST = 'def total(prices):\n    """\n    >>> total([1, 2])\n    3\n    """\n    return max(prices)\n'
RESTATED = TESTS.replace("[2, 4]) == 3", "[4, 2]) == 3")


@pytest.mark.slow
def test_the_ending_and_the_report_show_the_diff_and_how_each_original_fares(project, model):
    project.commit({"sums.py": DOCTEST})
    edits = [write("sums.py", DOCTEST.replace("    3\n", "    2\n")), write("tests/test_shop.py", RESTATED)]
    model.script("maker", [*edits, *FIX])
    summary = project.embed(checks=[f"{PYTEST} --doctest-modules"])
    report = (project.run_folder() / "report.md").read_text()
    assert ending(summary) == ("needs-human", "oracle-changed")
    assert "sums.py: the original fails on the new code (sums::sums.total)" in summary["detail"]
    assert "tests/test_shop.py: the original still passes" in summary["detail"]
    assert "-    3\n+    2" in summary["detail"]
    assert "the original still passes" in report
    assert "+    assert shop.average([4, 2]) == 3" in report


def test_an_example_added_before_a_doctest_does_not_pass_it(project, model):
    project.commit({"shop.py": DOCTEST, "tests/test_shop.py": None})
    shadowed = DOCTEST.replace("    >>> total", "    >>> total = sum\n    >>> total")
    model.script("maker", [write("shop.py", shadowed), claim()], [claim("blocked")])
    assert ending(project.embed(checks=[f"{PYTEST} --doctest-modules"])) == ("needs-human", "oracle-changed")


def test_an_edited_test_does_not_excuse_a_skip_of_its_neighbour(project, model):
    """Under `ack`, where the verifier's word alone would otherwise let both through."""
    skipping = BROKEN.replace("return max(prices)", "import pytest; pytest.skip()")
    edits = [write("tests/test_shop.py", RESTATED), write("shop.py", skipping)]
    model.script("maker", [*edits, claim()], [claim("blocked")])
    assert ending(project.embed(oracle={"policy": "ack"})) == ("needs-human", "blocked")
    assert "test_total is now skipped" in model.turns("maker")[1].text


@pytest.mark.slow
def test_a_sweep_that_edited_a_test_lands_no_later_skip_and_is_not_green_until_approved(inside, model):
    inside.commit({"shop.py": FIXED})
    first = shell_bug("average", "! grep // shop.py", severity="HIGH")
    second = shell_bug("cheapest", "grep 'min(' shop.py", line=12)
    mend_average = [bash("sed -i 's,//,/,' shop.py"), write("tests/test_shop.py", RESTATED), claim()]
    skip_total = r"sed -i 's/prices\[0]/min(prices)/; 2s/return.*/__import__(\x27pytest\x27).skip()/' shop.py"
    attempts = iter([[bash(skip_total), claim()]])
    model.script("hunter", hunt(first, second), hunt())
    model.script(
        "maker", lambda call: next(attempts, [claim("blocked")]) if "grep 'min('" in call.text else mend_average
    )
    assert ending(inside.hunt(lens=["boundary"], jobs=1)) == ("needs-human", "oracle-changed")
    assert "skip" not in inside.show("shop.py")
    assert any("test_total is now skipped" in turn.text for turn in model.turns("maker"))
    run = open_run(inside.root, "job")
    assert not run.verify().green
    assert not run.harvest(only=["F1"]).green
    run.accept()
    assert run.harvest(only=["F1"]).green


def test_exempt_lets_the_maker_mend_the_script_that_the_check_runs(project, model):
    project.commit({"greet.sh": "echo helo\n"})
    model.script("maker", [write("greet.sh", "echo hello\n"), claim()])
    assert ending(project.embed(checks=["sh greet.sh | grep hello"], oracle={"exempt": ["greet.sh"]})) == DONE
