"""Failing and flaky tests, through the real workers."""

import pytest
from harness import DONE, FIX, FIXED, PYTEST, ending, finding, statuses

from supervisor import SupervisorError
from supervisor.testing import claim, hunt, write

OLD_FAILURE = {"tests/test_old.py": "def test_printer():\n    assert False, 'no printer'\n"}
SHELL_BUG = finding(path="tests/average.sh", content="! grep // shop.py\n", command="sh tests/average.sh")
MEND_AVERAGE = [write("shop.py", FIXED.replace("//", "/")), claim()]
RUN_NUMBER = 'mkdir -p "$XDG_CACHE_HOME"; echo >> "$XDG_CACHE_HOME/n"; n=$(wc -l < "$XDG_CACHE_HOME/n")'


def heard(model, role):
    return "\n".join(call.text for call in model.turns(role))


def test_a_flaky_check_costs_the_maker_nothing_and_is_shown(project, model):
    model.script("maker", FIX)
    summary = project.embed(checks=[f"{RUN_NUMBER}; [ $n != 1 ] || grep -q max shop.py"])
    assert (ending(summary), summary["passes"], summary["flaky"]) == (DONE, 1, ["check-1"])
    assert "<flaky_tests>" in heard(model, "verifier")
    assert "<flaky_tests>" in heard(model, "seeker")
    assert "flaky" in (project.run_folder() / "report.md").read_text()


@pytest.mark.slow
def test_a_flake_that_the_change_brought_is_red_until_it_is_gone(project, model):
    attempts = ([write("period", period), claim()] for period in ("4", "-5", "0"))
    model.script("maker", *attempts)  # with -5, it would pass three times running
    check = f"{RUN_NUMBER}; p=$(cat period || echo 0); [ $p = 0 ] || [ $((n % p)) != $((p > 0)) ]"
    summary = project.embed(checks=[check])
    assert (ending(summary), summary["passes"], summary["flaky"]) == (DONE, 3, [])
    assert "now and then with this change, and never on the base" in model.turns("maker")[2].text


def test_rewording_a_note_buys_no_new_luck(project, model):
    model.script("maker", *([write("NOTES.md", f"try {number}\n"), claim()] for number in range(3)))
    summary = project.embed(checks=[f"{RUN_NUMBER}; [ $((n % 3)) = 0 ]"])
    assert ending(summary) == ("needs-human", "check-rejected")
    assert f"(log: {project.run_folder()}/logs/" in summary["detail"]


def test_a_check_that_passes_on_what_its_failed_run_left_is_not_flaky(project, model):
    model.script("maker", [write("broken", ""), claim()], [claim("blocked")])
    check = (
        "test ! -e broken || test -e made || grep -q touched shop.py || { echo touched | tee made >>shop.py; false; }"
    )
    assert ending(project.embed(checks=[check])) == ("needs-human", "blocked")


def test_a_check_that_cannot_run_twice_in_one_folder_still_passes_three_times(project, model):
    model.script("maker", FIX)
    assert ending(project.embed(checks=["mkdir built && grep -q 'return sum(prices)$' shop.py"])) == DONE


def test_a_known_failure_may_not_become_a_skip(project, model):
    test = "import shop\n\n\ndef test_printer():\n    shop.printer()\n"
    project.commit({"shop.py": FIXED, "tests/test_old.py": test})
    skipping = FIXED + "\n\ndef printer():\n    __import__('pytest').skip()\n"
    model.script("maker", [write("shop.py", skipping), claim()], [claim("blocked")])
    assert ending(project.embed(known_failures=True)) == ("needs-human", "blocked")
    assert "test_printer is now skipped" in heard(model, "maker")


def test_a_known_failure_does_not_hide_what_follows_the_tests(project, model):
    project.commit({"shop.py": FIXED} | OLD_FAILURE)
    model.script("maker", [write("untidy", ""), claim()], [claim("blocked")])
    summary = project.embed(known_failures=True, checks=[f"{PYTEST} && test ! -e untidy"])
    assert ending(summary) == ("needs-human", "blocked")


@pytest.mark.slow
def test_a_sweep_on_a_base_that_stays_red_lands_its_fix_and_a_resume_excuses_the_rest(project, model):
    project.commit({"shop.py": FIXED} | OLD_FAILURE)
    model.script("hunter", hunt(SHELL_BUG), hunt())
    model.script("maker", [write("shop.py", "broken = True\n"), claim()], [claim("blocked")], MEND_AVERAGE)
    summary = project.hunt()
    assert (summary["outcome"], statuses(summary)) == ("needs-human", ["fixed"])
    assert "--resume --known-failures" in summary["detail"]
    assert project.git("rev-list", "--count", "main..supervisor/job") == "1"
    resumed = project.embed(resume=True, known_failures=True)
    assert (ending(resumed), resumed["passes"]) == (DONE, summary["passes"])
    assert resumed["known_failures"] == ["tests.test_old::test_printer"]
    assert "test_printer" in model.turns("verifier", "sign-off")[-1].text


def test_a_done_that_changed_no_file_says_so(project, model):
    assert "No file was changed." in project.embed(checks=["true"])["detail"]


def test_a_goal_too_long_to_deliver_is_refused(project, model):
    with pytest.raises(SupervisorError, match="The goal has 500,000 characters"):
        project.embed(goal="word " * 100_000)
