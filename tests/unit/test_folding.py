"""Folding a repair into its fix, on real commits."""

import pytest

from gate.git.command import git
from gate.git.folding import copy_folded
from gate.git.log import read_commits
from gate.git.repo import Repo


@pytest.fixture
def repo(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main")
    return Repo.find(tmp_path)


def commit(repo, subject, **files):
    for name, content in files.items():
        (repo.root / name).write_text(content)
    repo.raw("add", "-A")
    repo.raw("commit", "-qm", f"{subject}\n\nWhy: {subject}\n\nSupervisor-Run: job")
    return repo.resolve("HEAD")


def fold(repo, base, repaired):
    copy = copy_folded(repo, read_commits(repo, f"{base}..HEAD"), repaired, base)
    assert repo.tree_of(copy.tip) == repo.tree_of("HEAD")
    return read_commits(repo, f"{base}..{copy.tip}"), [each.subject for each in copy.unfolded]


def test_a_repair_joins_its_fix_and_earlier_commits_keep_their_ids(repo):
    base, first = commit(repo, "base", a="0"), commit(repo, "first", z="1")
    fix, _, repair = commit(repo, "fix", a="1"), commit(repo, "other", b="1"), commit(repo, "repair", a="2")
    commits, unfolded = fold(repo, base, {repair: fix})
    assert ([each.subject for each in commits], commits[0].id, unfolded) == (["first", "fix", "other"], first, [])
    assert repo.read(commits[1].id, "a") == "2"
    assert commits[1].message == "fix\n\nWhy: fix\n\nrepair\n\nWhy: repair\n\nSupervisor-Run: job\n"


def test_a_fix_moves_forward_where_its_repair_builds_on_a_later_commit(repo):
    base, fix = commit(repo, "base", a="0", b="0"), commit(repo, "fix", a="1")
    commit(repo, "other", b="1")
    commits, unfolded = fold(repo, base, {commit(repo, "repair", a="2", b="2"): fix})
    assert ([each.subject for each in commits], unfolded) == (["other", "fix"], [])


def test_a_repair_that_cannot_move_stays_apart_and_the_others_fold(repo):
    base, fix = commit(repo, "base", a="0"), commit(repo, "fix", a="1")
    other = commit(repo, "other", a="2", b="1")
    stuck, free = commit(repo, "stuck", a="3"), commit(repo, "free", b="2")
    commits, unfolded = fold(repo, base, {stuck: fix, free: other})
    assert ([each.subject for each in commits], unfolded) == (["fix", "other", "stuck"], ["stuck"])
