"""What a snapshot refuses, and diffs that stay small. The limits are lowered, so that the files can be small too."""

import pytest
from harness import ADDS_UP, DONE, FIX, ending

from gate.git.repo import Repo
from gate.git.worktree import Worktree
from gate.guard.denylist import Denylist
from gate.survey.change import describe
from supervisor.report.diffs import Differ
from supervisor.testing import bash, claim

LONG = "a line of a long file\n" * 100


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr("gate.git.worktree.LARGEST_FILE", 1000)
    monkeypatch.setattr("gate.git.repo.DIFF_FILE_BYTES", 1000)
    monkeypatch.setattr("gate.git.repo.DIFF_TOTAL_BYTES", 1500)


def snapshot(project, script):
    """The paths that a snapshot takes after the script, and those that it refuses."""
    repo = Repo.find(project.root)
    files = Worktree(repo, project.folder / "tree", project.folder / "index")
    files.reset("HEAD")
    project.sh("bash", "-ec", f"cd {files.path}; {script}")
    tree = files.record(lambda _: False, lambda _: False, lambda _: {})
    return [change.path for change in repo.changes("HEAD", tree)], list(files.refused)


@pytest.mark.parametrize(
    ("script", "taken", "refused"),
    [
        ("truncate -s 1001 core; truncate -s 1000 fits", ["fits"], ["core"]),
        ("truncate -s 1001 shop.py", [], ["shop.py"]),
        ("echo more >> long.txt", ["long.txt"], []),
        ("mv long.txt moved.txt", ["long.txt", "moved.txt"], []),
    ],
    ids=["new", "grown", "large-before", "moved"],
)
def test_a_file_past_the_limit_is_refused_unless_it_was_that_large(inside, script, taken, refused):
    inside.commit({"long.txt": LONG})
    assert snapshot(inside, script) == (taken, refused)


def test_the_maker_and_the_person_are_told_of_a_file_that_was_left_out(project, model):
    model.script("maker", [bash("truncate -s 1M core.1"), claim("continue")], [bash("rm core.1"), *FIX])
    summary = project.embed(checks=[ADDS_UP])
    assert ending(summary) == DONE
    assert "core.1" not in project.git("rev-list", "--objects", "--all")
    assert "leaves out core.1 (it has 1 MB" in " ".join(summary["warnings"])
    assert "leaves out core.1" in model.turns("maker")[-1].text


@pytest.mark.parametrize("secret", ["new.conf", "old.conf"])
def test_a_failing_filter_costs_only_its_own_file(inside, secret):
    inside.commit({".gitattributes": "*.conf filter=cipher\n", "old.conf": "cipher\n", "other.conf": "cipher\n"})
    for key, value in {"clean": "false", "smudge": "cat", "required": "true"}.items():
        inside.git("config", f"filter.cipher.{key}", value)
    assert snapshot(inside, f"echo confidential > {secret}; echo x >> shop.py") == (["shop.py"], [secret])
    stored = inside.sh("sh", "-c", "git cat-file --batch-all-objects --batch | grep -ac confidential || true")
    assert stored == "0\n"


def test_reviewers_see_that_a_large_file_changed_and_not_its_lines(inside):
    base = inside.commit({".gitattributes": "* diff\n"})
    commit = inside.commit({"long.txt": LONG, "hidden.py": f"\0{LONG}", "short.txt": "a short line\n"})
    diff = describe(Repo.find(inside.root), base, commit).diff
    assert "+[too large to compare: 2,200 bytes" in diff
    assert "a long file" not in diff
    assert "+a short line" in diff


def test_the_report_does_not_read_a_large_file(inside):
    base, commit = inside.git("rev-parse", "HEAD"), inside.commit({"long.txt": LONG})
    (file,) = Differ(Repo.find(inside.root), Denylist(()), str).between(base, commit).files
    assert "too large to compare" in file.text


def test_many_files_share_one_limit(inside):
    base, commit = inside.git("rev-parse", "HEAD"), inside.commit({f"{n}.txt": f"{n}" * 600 for n in range(5)})
    assert Repo.find(inside.root).diff(base, commit).count("too large to compare") == 3
