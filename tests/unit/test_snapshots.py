"""Snapshots, checkouts and the branch, on real repositories."""

import os
import re
import shutil

import anyio
import pytest
from workspace import Workspace

from agents.briefing import prompt
from gate.checkout.checkouts import Checkout
from gate.git.branch import Branch
from gate.git.rebasing import reconcile
from gate.git.replaying import Conflict
from gate.git.repo import Repo


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("true", {}),
        ("chmod +x shop.py; rm kept.local", {"shop.py": "100755", "kept.local": "gone"}),
        ("echo x >> kept.local; echo x > new.local", {"kept.local": "100644"}),
        ("echo x > .npmrc; echo x > .env; mkdir __pycache__; touch __pycache__/a.pyc", {}),
        ("echo x >> shop.py; git update-index --assume-unchanged shop.py", {"shop.py": "100644"}),
        ("echo new.py > .git/info/exclude; touch new.py; rm -rf .git/objects", {"new.py": "100644"}),
        ("git init -q lib; touch lib/a.py lib/b.local", {"lib/a.py": "100644"}),
        ("rm -r tests; ln -s /etc tests", {"tests": "120000", "tests/test_shop.py": "gone"}),
        ("rm shop.py; mkdir shop.py; touch shop.py/a", {"shop.py": "gone", "shop.py/a": "100644"}),
        ("mkdir d; mkfifo d/.gitignore .gitattributes; touch d/a", {"d/a": "100644"}),
        (
            "echo '*.ps1 working-tree-encoding=UTF-16' > .gitattributes; echo x > a.ps1",
            {".gitattributes": "100644", "a.ps1": "100644"},
        ),
        ("rm shop.py; mkfifo shop.py pipe", {"shop.py": "gone"}),
        (
            "touch $'a\\nb' $'caf\\xe9' ':(x)' -- -n",
            dict.fromkeys(["a\nb", os.fsdecode(b"caf\xe9"), ":(x)", "-n"], "100644"),
        ),
        ("echo x >> shop.py; git commit -qam mine; git stash -q || true", {"shop.py": "100644"}),
    ],
)
def test_a_snapshot_records_the_files_and_trusts_nothing_else(inside, script, expected):
    inside.write({"kept.local": "a", ".npmrc": "a"})
    inside.git("add", "-f", "kept.local")
    inside.commit({})
    assert Workspace(inside).changes_after(script) == expected


def test_the_users_settings_stop_nothing_and_run_nothing(inside, monkeypatch):
    inside.commit({"dos.txt": "a\r\n"})
    inside.write({".gitattributes": "*.txt text\n"})
    inside.git("add", ".gitattributes")
    inside.git("commit", "-qm", "Ask for normalised line endings")
    inside.git("sparse-checkout", "set", "nothing")
    hook = inside.program("hook", f"#!/bin/sh\ntouch {inside.folder}/ran\nexit 1\n")
    shutil.copy(hook, inside.root / ".git/hooks/reference-transaction")
    for key, value in {"commit.gpgSign": "true", "core.fsmonitor": hook, "core.autocrlf": "true"}.items():
        inside.git("config", key, str(value))
    monkeypatch.setenv("GIT_INDEX_FILE", str(inside.folder / "other-index"))
    index = (inside.root / ".git/index").read_bytes()
    workspace = Workspace(inside)
    assert workspace.changes_after("touch dos.txt; echo x >> tests/test_shop.py") == {"tests/test_shop.py": "100644"}
    commit, branch = (
        workspace.repo.commit(workspace.checkout.tree, workspace.base, "Work"),
        Branch(workspace.repo, "job"),
    )
    assert branch.advance(commit, branch.reserve(commit, workspace.base)) is None and branch.tip == commit
    assert (inside.root / ".git/index").read_bytes() == index and not (inside.folder / "ran").exists()


def test_a_closed_folder_is_opened_and_a_pruned_blob_is_stored_again(inside):
    workspace = Workspace(inside)
    assert workspace.changes_after("mkdir d; echo x > d/a; chmod 000 d") == {"d/a": "100644"}
    assert (workspace.path / "d").stat().st_mode & 0o700 == 0o700
    inside.git("gc", "-q", "--prune=now")
    assert workspace.changes_after("touch b") == {"b": "100644", "d/a": "100644"}


def test_what_a_killed_setup_made_is_not_the_makers_work(inside):
    workspace = Workspace(inside)
    inside.sh("touch", str(workspace.path / "mine.py"))
    workspace.checkout.dependencies.products.begin(workspace.checkout.files.differences, False)
    workspace.checkout = Checkout(workspace.checkout.shared, "workspace", "agent")
    assert workspace.changes_after("mkdir deps; touch deps/lib") == {"mine.py": "100644"}


def test_a_checkout_is_clean_whatever_the_last_command_left(inside):
    workspace = Workspace(inside)
    original = (workspace.path / "shop.py").read_text()
    script = "cp -p shop.py /dev/shm/$$; sed -i s/max/sum/ shop.py; touch -r /dev/shm/$$ shop.py; rm /dev/shm/$$"
    inside.sh("bash", "-ec", f"cd {workspace.path}; {script}; touch a.local; git init -q lib; chmod 500 tests")
    anyio.run(workspace.checkout.sync, workspace.base)
    assert sorted(path.name for path in workspace.path.iterdir()) == [".git", ".gitignore", "shop.py", "tests"]
    assert (workspace.path / "shop.py").read_text() == original
    assert (
        inside.git("-C", str(workspace.path), "status", "--porcelain")
        == inside.git("-C", str(workspace.path), "remote")
        == ""
    )


class Moves:
    def __init__(self, project):
        self.project, self.repo = project, Repo.find(project.root)
        self.branch, self.base = Branch(self.repo, "job"), project.git("rev-parse", "HEAD")
        self.head = self.base
        self.by_the_run("first.py")

    def commit(self, parent, path, content="x"):
        return self.repo.commit(self.repo.edit_tree(parent, {path: self.repo.store(content)}), parent, f"Add {path}")

    def by_the_run(self, path):
        head, self.head = self.head, self.commit(self.head, path)
        return self.branch.advance(self.head, self.branch.reserve(self.head, head))

    def by_a_person(self, path, content="x"):
        self.project.git("update-ref", self.branch.ref, commit := self.commit(self.branch.tip, path, content))
        return commit


def test_a_checked_out_branch_stays_and_catches_up_later(inside):
    moves = Moves(inside)
    inside.git("worktree", "add", "-q", str(inside.folder / "review"), "supervisor/job")
    before = moves.head
    assert "checked out" in moves.by_the_run("second.py") and moves.branch.tip == before
    inside.git("worktree", "remove", str(inside.folder / "review"))
    assert moves.by_the_run("third.py") is None and moves.branch.tip == moves.head and not moves.branch.behind


def test_a_branch_stays_while_a_person_rebases_it(inside):
    moves = Moves(inside)
    inside.git("-c", "sequence.editor=sed -i s/pick/edit/", "rebase", "-qi", "main", "supervisor/job")
    assert "checked out" in moves.by_the_run("second.py")


def test_a_persons_commit_is_never_overwritten_and_a_resume_keeps_both(inside):
    moves = Moves(inside)
    theirs = moves.by_a_person("theirs.py")
    assert "someone else moved it" in moves.by_the_run("second.py") and moves.branch.tip == theirs
    merged = reconcile(moves.branch, moves.base, moves.head, moves.base).commit
    assert {"first.py", "second.py", "theirs.py"} <= set(inside.files(merged)) and moves.repo.is_ancestor(
        theirs, merged
    )


def test_a_persons_reset_stands_and_the_dropped_commit_is_kept(inside):
    moves = Moves(inside)
    inside.git("update-ref", moves.branch.ref, moves.base)
    assert reconcile(moves.branch, moves.base, moves.head, moves.base).commit == moves.base
    assert list(moves.repo.refs(moves.branch.private).values()) == [moves.head]


def test_a_rebase_that_conflicts_changes_nothing(inside):
    moves = Moves(inside)
    with pytest.raises(Conflict, match=r"first\.py"):
        reconcile(moves.branch, moves.base, moves.head, moves.commit(moves.base, "first.py", "other"))
    assert moves.branch.tip == moves.head


@pytest.mark.parametrize("name", ["verifier-fix", "verifier-task"])
def test_the_prompts_command_brings_a_reviewers_checkout_back(inside, name):
    inside.commit({"new.py": "x"})
    commands = re.findall(r"`(git [^`]+)`", prompt(name))
    assert len(commands) == 2
    assert Workspace(inside).changes_after("; ".join(commands)) == {}
