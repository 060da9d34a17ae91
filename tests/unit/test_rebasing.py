"""A rebase onto a base that has taken some of the run's commits."""

import pytest
from story import Night

from gate import events as e
from gate.git.branch import Branch
from gate.git.rebasing import reconcile
from gate.git.repo import Repo
from gate.rules import landed


def suite(*names):
    return "class TestShop:\n    pass\n" + "".join(
        f"\n    def test_{name}(self):\n        {name}()\n" for name in names
    )


START = {"a.py": "a = 0\n", "b.py": "b = 0\n", "tests/test_it.py": suite()}
RUN = {
    "Fix a": {"a.py": "a = 1\n", "tests/test_it.py": suite("a")},
    "Fix b": {"b.py": "b = 1\n", "tests/test_it.py": suite("a", "b")},
    "Fix a again": {"a.py": "a = 2\n", "tests/test_it.py": suite("a", "b", "c")},
}


def rebased(project, run, squashed):
    """The event, and the subjects that are left on the branch."""
    base = project.commit(START)
    project.git("switch", "-qc", "supervisor/job")
    head = [project.commit(files, subject) for subject, files in run.items()][-1]
    project.git("switch", "-q", "main")
    new_base = project.commit(squashed | {"later.py": ""})
    moved = reconcile(Branch(Repo.find(project.root), "job"), base, head, new_base)
    assert len(moved.merged) + len(moved.renamed) == len(run)
    return moved, project.git("log", "--reverse", "--format=%s", f"main..{moved.commit}").splitlines()


@pytest.mark.parametrize(
    ("squashed", "left"),
    [
        ({}, list(RUN)),
        (RUN["Fix a"], ["Fix b", "Fix a again"]),
        ({"a.py": "a = 2\n", "tests/test_it.py": suite("a", "c")}, ["Fix b"]),
        (RUN["Fix b"] | RUN["Fix a again"], []),
    ],
)
def test_what_was_squash_merged_is_dropped(inside, squashed, left):
    moved, subjects = rebased(inside, RUN, squashed)
    assert subjects == left and inside.show("a.py", moved.commit) == "a = 2\n"
    assert [inside.show("tests/test_it.py", moved.commit).count(f"def test_{name}") for name in "abc"] == [1, 1, 1]


def test_a_fix_that_someone_else_made_too_keeps_its_test(inside):
    moved, subjects = rebased(inside, {"Fix a": RUN["Fix a"]}, {"a.py": "a = 1\n"})
    assert subjects == ["Fix a"] and "test_a" in inside.show("tests/test_it.py", moved.commit)


def test_a_commit_that_takes_back_part_of_another_is_kept(inside):
    run = {"Fix a": {"a.py": "a = 1\n", "debug.py": "x\n"}, "Tidy up": {"debug.py": None}}
    moved, subjects = rebased(inside, run, {})
    assert subjects == list(run) and "debug.py" not in inside.files(moved.commit)


def test_a_merged_fix_stays_fixed_and_is_not_harvested_again():
    night = Night(2).fixes("F1").fixes("F2")
    night.tell(e.HeadMoved(commit="copy", base="squashed", renamed={"f2": "copy"}, merged=("f1",)))
    assert [(each.status, each.commit) for each in night.state.findings.values()] == [
        ("fixed", "squashed"),
        ("fixed", "copy"),
    ]
    assert [fix.id for fix in landed.fixes(night.state)] == ["F2"]
