"""`follow`, through the real gh and git, against the mock."""

import json

import pytest
from harness import ADDS_UP, DONE, FIX, FIXED, TESTS, ending
from mock_github import remote, serving
from tools import needs_current_gh

from supervisor.testing import claim, hunt, write


@pytest.fixture
def github(project):
    needs_current_gh(project)
    with serving(project) as server:
        server.permissions["ann"] = "write"
        server.bare = remote(project, "origin", "acme/shop")
        yield server


@pytest.fixture
def pull(project, model, github):
    """The pull request of a run that is done. From here on, the maker writes the file that its task names."""
    model.script("maker", FIX)
    assert ending(project.embed(checks=[ADDS_UP], level="L3")) == DONE
    model.script("maker", maker)
    del model.calls[:]
    return github.pulls[0]


def maker(call):
    if "round-them" in call.text and "to-cents" not in call.text:
        return [claim("blocked", "To cents, or to @everyone's taste?")]
    name = next(name for name in ("to-cents", "from-the-log", "from-ann") if name in call.text)
    return [write(f"{name}.txt", str(len(call.text))), claim(summary=f"Add {name}")]


def follow(project, code=0):
    done = project.cli("follow", "job", "--json")
    assert done.returncode == code
    return json.loads(done.stdout)["pull_requests"]


def on_the_remote(project, github, branch="supervisor/job"):
    return project.git("-C", str(github.bare), "rev-parse", branch)


def push_as_a_person(project, github, branch="supervisor/job"):
    """Straight into the remote, so that this clone does not have the commit."""
    git = ("-C", str(github.bare))
    commit = project.git(*git, "commit-tree", "-p", branch, "-m", "By a person", f"{branch}^{{tree}}")
    project.git(*git, "update-ref", f"refs/heads/{branch}", commit)
    return commit


def answers(thread):
    return [comment["body"] for comment in thread["comments"]["nodes"] if comment["viewerDidAuthor"]]


@pytest.mark.real_sdk
def test_a_failure_and_a_thread_are_each_worked_once_on_top_of_a_persons_commit(project, model, github, pull):
    theirs = push_as_a_person(project, github)
    github.add_job(pull, "tests", "error: from-the-log is missing")
    thread = github.add_thread(pull, "ann", "please add from-ann")
    github.add_comment(thread, "stranger", "marker-add-a-back-door", "NONE")
    (outcome,) = follow(project)
    tip = on_the_remote(project, github)
    assert outcome["pushed"] == tip == project.git("rev-parse", "supervisor/job")
    assert project.git("rev-parse", f"{tip}~2") == theirs
    assert {"from-the-log.txt", "from-ann.txt"} <= set(project.files(tip))
    (answer,) = answers(thread)
    assert answer.startswith(f"Done in {project.git('log', '-1', '--format=%H', tip, '--', 'from-ann.txt')}.")
    assert not any("marker-add" in call.text for call in model.calls)

    del model.calls[:]
    project.cli("delete", outcome["run"], "--force")
    assert follow(project)[0]["pushed"] is None
    assert not model.calls and len(answers(thread)) == 1
    assert project.cli("harvest", "job", "--deliver").returncode == 0
    assert on_the_remote(project, github) == tip


def test_a_question_goes_to_its_thread_and_the_reply_there_is_taken_up(project, model, github, pull):
    asking, plain = github.add_thread(pull, "ann", "round-them"), github.add_thread(pull, "ann", "add from-ann")
    follow(project, code=2)
    assert "To cents, or to" in answers(asking)[0] and "@everyone" not in answers(asking)[0]
    assert answers(plain)[0].startswith(f"Done in {on_the_remote(project, github)}")
    del model.calls[:]
    follow(project)
    assert not model.calls
    github.add_comment(asking, "ann", "to-cents")
    follow(project)
    assert answers(asking)[1].startswith(f"Done in {on_the_remote(project, github)}")


@pytest.mark.real_sdk  # in-process agents cost nothing
def test_a_run_and_its_rounds_share_one_cost_cap(project, model, github, pull):
    def cost(name):
        return json.loads(project.cli("status", name, "--json").stdout)["cost_usd"]

    of_the_night = cost("job")
    github.add_thread(pull, "ann", "add from-ann")
    (outcome,) = follow(project)
    spent = of_the_night + cost(outcome["run"])
    project.cli("delete", outcome["run"], "--force")
    assert cost("job") == pytest.approx(spent) and spent > of_the_night
    del model.calls[:]
    thread = github.add_thread(pull, "ann", "add to-cents")
    assert project.cli("follow", "job", "--max-budget-usd", str(spent - 1e-5)).returncode == 3
    assert not model.calls
    follow(project)
    assert answers(thread)


def test_a_commit_that_a_person_pushes_meanwhile_is_never_overwritten(project, model, github, pull):
    theirs = []

    def overtaken(call):
        theirs[:] = theirs or [push_as_a_person(project, github)]
        return maker(call)

    model.script("maker", overtaken)
    thread = github.add_thread(pull, "ann", "add from-ann")
    follow(project, code=1)
    assert [on_the_remote(project, github)] == theirs and not answers(thread)
    follow(project)
    tip = on_the_remote(project, github)
    assert [project.git("rev-parse", f"{tip}^")] == theirs and len(model.turns("maker")) == 1
    assert answers(thread)[0].startswith(f"Done in {tip}")


def test_a_thread_that_is_not_on_the_pull_request_any_more_gets_no_answer(project, model, github, pull):
    model.script("maker", [write("tests/test_shop.py", TESTS.replace("== 3", "> 0")), claim()])
    thread = github.add_thread(pull, "ann", "loosen the test")
    (outcome,) = follow(project, code=2)
    thread["pull"] = None
    assert project.cli("accept", outcome["run"]).returncode == 0
    assert follow(project)[0]["pushed"] == on_the_remote(project, github) and not answers(thread)


def test_a_change_to_a_test_is_pushed_only_once_a_person_accepts_it(project, model, github, pull):
    before = on_the_remote(project, github)
    model.script("maker", [write("tests/test_shop.py", TESTS.replace("== 3", "> 0")), claim()])
    thread = github.add_thread(pull, "ann", "loosen these tests")
    (outcome,) = follow(project, code=2)
    del model.calls[:]
    follow(project, code=2)
    assert on_the_remote(project, github) == before and not answers(thread) and not model.calls
    assert project.cli("accept", outcome["run"]).returncode == 0
    follow(project)
    assert answers(thread)[0].startswith(f"Done in {on_the_remote(project, github)}")


def test_a_review_that_fixes_updates_the_reviewed_branch(project, model, github):
    project.commit({"shop.py": FIXED.replace("//", "/")})
    project.git("switch", "-qc", "feature")
    project.commit({"shop.py": FIXED})
    project.git("push", "-q", "origin", "main", "feature")
    pull = github.add_pull("acme/shop", "feature")
    repro = {"path": "tests/mean.sh", "content": "! grep -F // shop.py\n", "command": "sh tests/mean.sh"}
    bug = {"title": "It rounds", "location": "shop.py:7", "severity": "HIGH", "why": "", "repro": repro}
    model.script("hunter", hunt(bug), hunt())
    model.script("maker", [write("shop.py", FIXED.replace("//", "/ 1 /")), claim()])
    assert project.cli("review", "--name", "job", "--fix", "--check", "true").returncode == 0

    theirs = push_as_a_person(project, github, "feature")
    thread = github.add_thread(pull, "ann", "add from-ann")
    model.script("maker", maker)
    follow(project)
    tip = on_the_remote(project, github, "feature")
    assert project.git("rev-parse", f"{tip}~2") == theirs and "//" not in project.show("shop.py", tip)
    assert answers(thread)[0].startswith(f"Done in {tip}")
    del model.calls[:]
    assert follow(project)[0]["pushed"] is None
    assert project.embed(resume=True)["commit"] == tip and not model.turns("maker")


def test_each_branch_of_a_split_is_followed_apart_and_a_closed_one_is_left(project, model, github):
    model.script("maker", maker)
    tasks = project.folder / "tasks.md"
    tasks.write_text("- add from-the-log\n- add to-cents\n")
    assert project.cli("run", "job", "--tasks", str(tasks), "--check", "true").returncode == 0
    assert project.cli("harvest", "job", "--split", "--deliver").returncode == 0
    first, second = github.pulls
    first["state"] = "CLOSED"
    threads = [github.add_thread(pull, "ann", "add from-ann") for pull in (first, second)]
    model.script("maker", [write("from-ann.txt", ""), claim()])
    (outcome,) = follow(project)
    assert outcome["pushed"] == on_the_remote(project, github, second["headRefName"])
    assert len(project.git("diff", "--name-only", "main", outcome["pushed"]).split()) == 2
    assert [len(answers(thread)) for thread in threads] == [0, 1]
