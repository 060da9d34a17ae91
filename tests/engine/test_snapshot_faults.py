"""What the scan of a snapshot finds goes back to the maker, and a passing fault of git costs nothing."""

import pytest
from harness import ADDS_UP, DONE, FIX, ending

from gate.git.command import GitError
from gate.git.repo import Repo
from supervisor.testing import bash, claim

LINK_OUT = bash("ln -s /etc/passwd users")


def test_a_fault_goes_back_to_the_maker_and_never_reaches_the_branch(project, model):
    model.script("maker", [LINK_OUT, claim("continue")], FIX, [bash("rm users"), claim()])
    summary = project.embed(checks=ADDS_UP)
    assert (ending(summary), summary["passes"]) == (DONE, 3)
    assert "users is a link out" in model.turns("maker")[-1].text
    assert "users" not in project.git("log", "--format=", "--name-only", "supervisor/job")


def test_a_maker_that_keeps_a_fault_is_never_done(project, model):
    model.script("maker", [LINK_OUT, *FIX], [claim()], [claim()])
    assert ending(project.embed(checks=ADDS_UP)) == ("needs-human", "blocked")


def test_ignored_files_are_named_unless_the_checks_make_them(project, model):
    project.commit({".gitignore": "build/\n*.out\n__pycache__/\n"})
    model.script("maker", [bash("mkdir -p tools/build; touch tools/build/pack.py sums.out"), *FIX])
    warnings = " ".join(project.embed(checks="! grep max shop.py && touch sums.out")["warnings"])
    assert "git ignores tools/build, which" in warnings


def test_a_snapshot_whose_objects_were_pruned_is_taken_again(project, model, monkeypatch):
    commit, pruned = Repo.commit, []

    def after_a_gc(repo, tree, parent, message):
        if not pruned:
            pruned.append(project.git("gc", "-q", "--prune=now"))
            with pytest.raises(GitError):
                commit(repo, tree, parent, message)
        return commit(repo, tree, parent, message)

    monkeypatch.setattr(Repo, "commit", after_a_gc)
    model.script("maker", FIX, [claim()])
    assert ending(project.embed(checks=ADDS_UP)) == DONE and pruned
