"""A sweep's questions, the answers to them through `open_run`, and the stored report afterwards."""

import pytest
from harness import DONE, FIXED, ending, finding, statuses

from supervisor import SupervisorError, open_run
from supervisor.testing import bash, claim, hunt, reply

QUESTION = "The docs can be read two ways. " * 20 + "Which one is meant?"
FIX = [bash("sed -i 's,//,/,' shop.py"), claim()]
AVERAGE = finding(path="tests/average.sh", content="! grep // shop.py\n", command="sh tests/average.sh")


@pytest.fixture
def sweep(inside, model):
    inside.commit({"shop.py": FIXED})
    model.script("hunter", hunt(AVERAGE), hunt())
    model.script("maker", FIX)
    return lambda: inside.hunt(checks=["true"])


def stored_report(project):
    return (project.run_folder() / "report.md").read_text()


def test_the_makers_question_comes_whole_and_an_answer_gets_the_bug_fixed(sweep, inside, model):
    model.script("maker", [claim("blocked", QUESTION)], FIX)
    sweep()
    assert QUESTION in stored_report(inside)
    assert "**1 question for you.**" in stored_report(inside)

    open_run(".", "job").confirm("f1", "the exact mean")
    assert QUESTION not in stored_report(inside)
    assert statuses(inside.embed(resume=True)) == ["fixed"]
    assert "the exact mean" in model.turns("maker")[-1].text


def test_a_doubted_finding_is_a_question_until_it_is_dismissed(sweep, inside, model):
    model.script("verifier/finding", [reply(verdict="reject", reason="Is it intended?", unsure=True)])
    assert ending(sweep()) == DONE
    assert "supervisor confirm job F1" in stored_report(inside)
    open_run(".").dismiss("F1", "it is intended")
    assert open_run(".").status().questions == []


def test_the_report_never_advises_merging_a_dismissed_fix(sweep, inside):
    sweep()
    assert "git merge" in stored_report(inside)
    open_run(".", "job").dismiss("F1", "it is intended")
    assert "git merge" not in stored_report(inside)


def test_what_an_agent_noticed_is_shown(sweep, inside, model):
    model.script("maker", [FIX[0], reply(status="done", summary="Divide", noticed="cheapest looks wrong too")])
    sweep()
    assert "The maker, on F1: cheapest looks wrong too" in open_run(".", "job").report()


def test_a_fixed_finding_cannot_be_confirmed(sweep):
    sweep()
    with pytest.raises(SupervisorError, match="already fixed"):
        open_run(".", "job").confirm("F1")


def test_a_script_can_verify_and_harvest(sweep):
    sweep()
    run = open_run(".", "job")
    assert run.verify().green
    assert [(branch.name, branch.green) for branch in run.harvest(only="F1").branches] == [
        ("supervisor/job-picked", True)
    ]
