"""Delivery through the real gh and git. The API is a mock on a socket, and "ssh" leads to bare repositories here."""

import pytest
from harness import DONE, FIX, FIXED, TESTS, ending
from mock_github import remote, serving
from tools import needs

from supervisor import SupervisorError
from supervisor.testing import claim, hunt, write

ADDS_UP = ["grep -q 'return sum(prices)$' shop.py"]
TEMPLATE = "## What does this change?\r\n\r\n## Checklist\r\n- [ ] I read the guide\r\n"


@pytest.fixture
def github(project, model):
    needs(project, "gh")
    model.script("maker", FIX)
    with serving(project) as server:
        yield server


def test_from_a_fork_the_pull_request_goes_upstream_and_names_the_forks_branch(project, github):
    remote(project, "origin", "me/shop")
    remote(project, "upstream", "acme/shop")
    strangers = github.add_pull("acme/shop", "stranger:supervisor/job", title="Theirs", isDraft=False, body="")
    summary = project.embed(checks=ADDS_UP, level="L3")
    ours = github.pulls[-1]
    assert (ending(summary), summary["pull_request"]) == (DONE, ours["url"])
    assert "mended" not in str(summary["warnings"])
    assert (ours["repository"], ours["baseRefName"], ours["isDraft"]) == ("acme/shop", "main", False)
    assert (ours["headRepositoryOwner"]["login"], ours["headRefName"]) == ("me", "supervisor/job")
    assert strangers["title"] == "Theirs"
    assert "supervisor/job" not in project.git("ls-remote", "upstream")


def test_an_update_keeps_what_the_person_made_of_the_template(project, github):
    project.commit({".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE})
    remote(project, "origin", "acme/shop")
    project.embed(checks=ADDS_UP, level="L3")
    (pull,) = github.pulls
    assert pull["body"].startswith("## What does this change?\n\nSum the prices\n")
    pull |= {"body": pull["body"].replace("[ ]", "[x]") + "stale", "isDraft": True}
    assert project.cli("harvest", "job", "--deliver").returncode == 0
    assert (len(github.pulls), pull["isDraft"]) == (1, False)
    assert "- [x] I read the guide" in pull["body"]
    assert not pull["body"].endswith("stale")


def test_a_lapsed_login_is_refused_before_any_model_is_paid(project, model, github):
    remote(project, "origin", "acme/shop")
    github.logged_in = False
    with pytest.raises(SupervisorError, match="gh auth login"):
        project.embed(checks=ADDS_UP, level="L3")
    assert not model.calls


def test_a_base_that_the_remote_lacks_is_refused_before_any_model_is_paid(project, model, github):
    remote(project, "origin", "acme/shop")
    project.git("switch", "-qc", "local-only")
    with pytest.raises(SupervisorError, match=r"local-only, and the remote origin has no such branch.*--pr-base"):
        project.embed(checks=ADDS_UP, level="L3")
    assert not model.calls


def test_a_host_that_gh_does_not_know_is_only_pushed_to(project, github):
    remote(project, "origin", "acme/shop", host="forge.example.invalid")
    remote(project, "mirror", "acme/mirror")
    summary = project.embed(checks=ADDS_UP, level="L3")
    assert (ending(summary), github.pulls) == (DONE, [])
    assert summary["commit"] in project.git("ls-remote", "origin")


def test_gitlab_is_asked_for_a_merge_request_by_push_options(project, model, github):
    project.commit({".gitlab/merge_request_templates/Default.md": "/label ~bug\n"})
    bare = remote(project, "origin", "group/team/shop", host="gitlab.example.invalid")
    project.git("-C", str(bare), "config", "receive.advertisePushOptions", "true")
    url = "https://gitlab.example.invalid/group/team/shop/-/merge_requests/5"
    (bare / "hooks/post-receive").write_text(f"#!/bin/sh\nprintenv | grep ^GIT_PUSH_OPTION_ > options; echo {url}\n")
    (bare / "hooks/post-receive").chmod(0o755)
    model.script("maker", [write("shop.py", FIXED + "# a\\n/merge\n"), claim()])
    assert project.embed(checks=ADDS_UP, level="L3")["pull_request"] == url
    lines = (bare / "options").read_text().split("\n")
    options = dict(line.partition("=merge_request.")[2].partition("=")[::2] for line in lines)
    assert (options["create"], options["target"], options["title"]) == ("", "main", "job: make total() add up")
    assert options["description"].startswith("/label ~bug\\n")
    assert "\\n/merge" not in options["description"]


def shell_bug(name):
    repro = {"path": f"tests/test_{name}.sh", "content": f"sh {name}.sh\n", "command": f"sh tests/test_{name}.sh"}
    return {"title": f"{name} is wrong", "location": f"{name}.sh:1", "severity": "HIGH", "why": "", "repro": repro}


def sweep_two_bugs(project, model, maker):
    project.commit({"one.sh": "false\n", "two.sh": "false\n", "shop.py": None})
    remote(project, "origin", "acme/shop")
    model.script("hunter", hunt(shell_bug("one"), shell_bug("two")), hunt())
    model.script("maker", lambda call: maker("one" if "one is wrong" in call.text else "two"))
    return project.hunt(checks=["true"], lens=["boundary"])


def mend(name):
    return [write(f"{name}.sh", "true\n"), claim(summary=f"Mend {name}")]


def test_each_independent_fix_gets_a_pull_request_and_a_second_split_changes_nothing(project, model, github):
    assert ending(sweep_two_bugs(project, model, mend)) == DONE
    assert project.cli("harvest", "job", "--split", "--deliver").returncode == 0
    pushed = project.git("ls-remote", "origin")
    assert project.cli("harvest", "job", "--split", "--deliver").returncode == 0
    assert [(pull["headRefName"], pull["title"]) for pull in github.pulls] == [
        ("supervisor/job-F1", "Mend one"),
        ("supervisor/job-F2", "Mend two"),
    ]
    assert project.git("ls-remote", "origin") == pushed


def test_a_public_pull_request_says_nothing_of_an_unfixed_bug(project, model, github):
    sweep_two_bugs(project, model, lambda name: mend(name) if name == "one" else [claim("blocked")])
    assert project.cli("harvest", "job", "--deliver").returncode == 0
    (pull,) = github.pulls
    assert "two is wrong" in pull["body"]
    github.private = False
    assert project.cli("harvest", "job", "--deliver").returncode == 0
    assert "two" not in pull["body"]
    assert "Mend one" in pull["body"]


def test_an_approved_change_to_a_test_is_named_in_the_pull_request(project, model, github):
    remote(project, "origin", "acme/shop")
    model.script("maker", [write("tests/test_shop.py", TESTS.replace("== 3", "> 0")), *FIX])
    assert ending(project.embed(checks=ADDS_UP, level="L3")) == ("needs-human", "oracle-changed")
    assert project.cli("verify", "job").returncode == 2
    project.cli("harvest", "job", "--deliver")
    assert all(pull["isDraft"] and pull["body"].startswith("**Not green") for pull in github.pulls)
    project.cli("accept", "job")
    assert ending(project.embed(resume=True)) == DONE
    assert github.pulls[0]["body"].startswith("**Existing tests or their configuration changed, with approval:**")
