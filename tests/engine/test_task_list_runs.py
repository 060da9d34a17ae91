"""A run that has a task list: each task has its own maker, review and commit, and a blocked one costs only itself."""

import json
import re

import pytest
from harness import ADDS_UP, DONE, FIX, FIXED, ending

from supervisor import SupervisorError, open_run
from supervisor.testing import bash, claim, ledger, verdict


def own_task(call):
    return re.findall(r"<task>\n(\w+)", call.text)[-1]


def maker(call):
    """It makes a file named after its task, but asks first about `price`."""
    name = own_task(call)
    if name == "price" and "in euros" not in call.text:
        return [claim("blocked", "Which currency?")]
    return [bash(f"touch {name}.txt"), claim(summary=f"Add {name}")]


def work(project, tasks, **options):
    return project.embed(**{"goal": None, "tasks": tasks, "checks": ["true"]} | options)


def task_statuses(summary):
    return [task["status"] for task in summary["tasks"]]


@pytest.fixture(autouse=True)
def scripted(project, model):
    project.commit({"shop.py": FIXED})
    model.script("maker", maker)


@pytest.mark.slow
def test_a_blocked_task_costs_only_itself_and_waits_for_its_answer(inside, model):
    issues = json.dumps([{"number": n, "title": t, "body": ""} for n, t in enumerate(["export", "price", "mail"], 11)])
    done = inside.cli("run", "job", "--tasks", "-", "--check", "true", "--jobs", "1", "--json", stdin=issues)
    summary = json.loads(done.stdout)
    assert ending(summary) == ("needs-human", "blocked") and "Which currency?" in summary["detail"]
    assert task_statuses(summary) == ["done", "blocked", "done"] and summary["sealed_commit"] == summary["commit"]
    commits = inside.git("rev-list", "--reverse", "main..supervisor/job").split()
    assert [task["commit"] for task in summary["tasks"]] == [commits[0], None, commits[1]]
    assert "\n\nCloses #13\n\n" in inside.git("log", "-1", "--format=%B", commits[1])
    assert not re.search("export|Which currency", model.turns("maker")[-1].text)
    assert [own_task(call) for call in model.turns("verifier", "fix")] == ["export", "mail"]
    sign_off = model.turns("verifier", "sign-off")[0].text
    assert "T3: mail" in sign_off and "T2: price" not in sign_off
    status = inside.cli("status", "job").stdout
    assert "2 of 3 tasks done" in status and "supervisor confirm job T2" in status
    assert "Which currency?" in open_run(".").report("html")
    assert [branch.name for branch in open_run(".").harvest(split=True).branches] == [
        "supervisor/job-T1",
        "supervisor/job-T3",
    ]
    assert inside.git("diff", "--name-only", "main", "supervisor/job-T3") == "mail.txt"

    assert task_statuses(inside.embed(resume=True))[1] == "blocked" and len(model.turns("maker")) == 3
    assert inside.cli("confirm", "job", "t2", "in euros").returncode == 0
    summary = inside.embed(resume=True, tasks=[*json.loads(issues), "search"])
    assert ending(summary) == DONE and task_statuses(summary) == ["done"] * 4
    with pytest.raises(SupervisorError, match="already done"):
        open_run(".").dismiss("T1", "too late")


@pytest.mark.slow
def test_a_task_that_is_rejected_or_breaks_the_checks_stays_off_the_branch(inside, model):
    model.script(
        "verifier/fix", lambda call: [verdict("reject", "half of it") if own_task(call) == "half" else verdict()]
    )
    summary = work(inside, ["half", "broken", "sound"], checks=["test ! -e broken.txt"])
    assert ending(summary) == ("needs-human", "blocked") and task_statuses(summary) == ["blocked", "blocked", "done"]
    assert inside.git("diff", "--name-only", "main", "supervisor/job") == "sound.txt"
    assert "half of it" in summary["detail"]
    for name in ("T1", "T2"):
        open_run(".").dismiss(name, "not now")
    summary = inside.embed(resume=True)
    assert ending(summary) == DONE and task_statuses(summary) == ["done"]


def test_on_a_red_base_the_tasks_come_first_and_may_make_it_green(project, model):
    project.commit({"shop.py": ""})
    model.script("maker", lambda call: FIX if own_task(call) == "total" else maker(call))
    summary = work(project, ["export", "total"], checks=[ADDS_UP], jobs=1)
    assert ending(summary) == DONE and len(model.turns("maker")) == 2


def test_a_list_that_is_cut_short_is_sealed_and_names_what_never_started(project):
    summary = work(project, ["export", "price", "mail"], jobs=1, max_iters=1)
    assert ending(summary) == ("halted", "max-iters") and task_statuses(summary) == ["done", "blocked", "open"]
    assert summary["sealed_commit"] == summary["commit"] and "T3" in summary["detail"]


def test_a_repair_names_its_task_and_a_task_that_needs_no_change_has_no_commit(project, model):
    def with_a_repair(call):
        if "<open_rows>" in call.text:
            return [bash("echo right > export.txt"), claim()]
        return [bash("echo wrong > export.txt"), claim(summary="Add it")] if own_task(call) == "export" else [claim()]

    model.script("maker", with_a_repair)
    row = "MEDIUM | it is wrong | export.txt:1 | {} | see there"
    model.script("seeker", [ledger(row.format("open"))], [ledger(row.format("resolved"))])
    summary = work(project, ["export", "nothing"])
    assert ending(summary) == DONE and summary["tasks"][1]["commit"] is None
    assert 'Supervisor-Repairs: T1 ("Add it")' in project.git("log", "-1", "--format=%B", "supervisor/job")


@pytest.mark.parametrize(("options", "message"), [({"goal": "more"}, "place of --goal"), ({"level": "L1"}, "a maker")])
def test_a_list_goes_with_no_goal_and_needs_a_maker(project, options, message):
    with pytest.raises(SupervisorError, match=message):
        work(project, ["export"], **options)
    assert not list(project.state.glob("repos/*/runs/*"))
