"""Whose commits a run makes, what they say, and the repository's hooks."""

import pytest
from harness import ADDS_UP, DONE, FIX, FIXED, ending

from gate.git.replaying import replay
from gate.git.repo import Repo
from supervisor import SupervisorError
from supervisor.testing import claim, reply, write

WHO = "--format=%an <%ae>, %cn <%ce>"


@pytest.fixture
def user(inside):
    inside.git("config", "user.name", "Own Name")
    inside.git("config", "user.email", "own@example.invalid")
    return inside


def commit(repo, parent, path, content="x"):
    return repo.commit(repo.edit_tree(parent, {path: repo.store(content)}), parent, f"Add {path}\n")


def hook(project, name, script, folder=".git/hooks"):
    project.write({f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})
    (project.root / folder / name).chmod(0o755)


def messages(project):
    return project.git("log", "--format=%B", "main..supervisor/job")


def test_the_commit_message_is_the_makers_own_and_holds_nothing_of_its_reply(user, model):
    user.commit({}, "fix(cart): an earlier subject")
    written = "fix(shop): add the prices up\n\nIt took the largest. Closes #7"
    model.script("maker", [FIX[0], reply(status="done", summary="The row is right", commit_message=written)])
    assert ending(user.embed(checks=[ADDS_UP], signoff=True)) == DONE
    assert "fix(cart): an earlier subject" in model.turns("maker")[0].text
    assert messages(user).split("\n") == [
        "fix(shop): add the prices up",
        "",
        "It took the largest. Closes no. 7",
        "",
        "Supervisor-Run: job",
        "Signed-off-by: Own Name <own@example.invalid>",
    ]


def test_a_sign_off_needs_a_name(project):
    with pytest.raises(SupervisorError, match="--signoff needs your name"):
        project.embed(checks=[ADDS_UP], signoff=True)
    assert project.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_gits_variables_come_before_its_configuration(user, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", "work@example.invalid")
    made = commit(Repo.find(user.root), "HEAD", "a")
    assert user.git("show", "-s", WHO, made) == "Own Name <work@example.invalid>, Own Name <own@example.invalid>"


def test_with_no_identity_the_commit_is_ours(inside):
    made = commit(Repo.find(inside.root), "HEAD", "a")
    assert inside.git("show", "-s", "--format=%ae", made) == "supervisor@localhost"


def test_a_replayed_commit_keeps_its_author_and_its_message(user):
    repo, base = Repo.find(user.root), user.git("rev-parse", "HEAD")
    theirs = user.commit({"theirs": "x"}, "Subject\n\nBody, naïve")
    copy, _ = replay(repo, [theirs], commit(repo, base, "other"))
    assert user.git("show", "-s", WHO, copy) == "Tester <tester@example.invalid>, Own Name <own@example.invalid>"
    assert len({user.git("show", "-s", "--format=%ad %B", each) for each in (theirs, copy)}) == 1


def test_a_replay_merges_as_the_attributes_say(inside):
    repo, base = Repo.find(inside.root), inside.commit({".gitattributes": "NEWS merge=union\n", "NEWS": "old\n"})
    merged, _ = replay(repo, [commit(repo, base, "NEWS", "old\ntwo\n")], commit(repo, base, "NEWS", "old\none\n"))
    assert repo.read(merged, "NEWS") == "old\none\ntwo\n"


def test_the_person_is_told_at_the_start_that_hooks_are_not_run(project, model):
    hook(project, "commit-msg", "exit 1", ".husky/_")
    project.git("config", "core.hooksPath", ".husky/_")
    before_any_request = []
    project.embed(lambda event: model.calls or before_any_request.append(getattr(event, "text", "")), checks=["true"])
    assert any("commit-msg hook is not run" in text for text in before_any_request)


def test_a_commit_that_the_hooks_refuse_never_reaches_the_branch(project, model):
    escaped = project.folder / "escaped"
    hook(project, "pre-commit", f"touch {escaped} 2>/dev/null; ! git diff --cached | grep INTERNAL-ONLY")
    hook(project, "commit-msg", 'grep -q "^fix:" "$1" && echo "Change-Id: I1" >> "$1"')
    leak = [write("shop.py", FIXED + "# INTERNAL-ONLY\n"), claim(summary="fix: add up")]
    model.script("maker", leak, FIX, [claim(summary="fix: add up")])
    assert ending(project.embed(checks=[ADDS_UP], git_hooks=True)) == DONE
    assert "pre-commit hook refused the commit.\n+# INTERNAL-ONLY" in model.turns("maker")[-1].text
    assert "commit-msg hook refused this message" in model.turns("maker")[-1].text
    assert messages(project) == "fix: add up\n\nSupervisor-Run: job\nChange-Id: I1"
    assert not escaped.exists()


def test_a_hook_that_keeps_rewriting_files_ends_the_run_and_the_work_is_kept(project, model):
    hook(project, "pre-commit", "echo '# formatted' >> shop.py; git add shop.py", ".githooks")
    project.commit({})
    project.git("config", "core.hooksPath", ".githooks")
    model.script("maker", FIX)
    summary = project.embed(checks=[ADDS_UP], git_hooks=True)
    assert (ending(summary), summary["passes"]) == (("needs-human", "blocked"), 3)
    assert "+# formatted" in summary["detail"]
    assert "refs/supervisor/job/attempts/goal" in summary["detail"]
