"""The cumulative change as reviewers get it."""

from dataclasses import dataclass

from gate.filekinds import is_source, is_test_file
from gate.files import inside
from gate.git.repo import Repo
from gate.oracle.markers import has_inline_tests


@dataclass(frozen=True)
class Change:
    diff: str
    stat: str
    outside: tuple[str, ...] = ()  # the changed files that lie outside the run's `dir`


def describe(repo: Repo, base: str, commit: str, package: str = "") -> Change:
    diff = repo.diff(base, commit, "--find-renames")
    counts = (row.split("\t", 2) for row in repo.diff(base, commit, "--numstat", "-z", "--no-renames").split("\0")[:-1])
    # One NUL byte in a comment makes git call a source file binary, and show none of it.
    if hidden := [path for added, _, path in counts if added == "-" and is_source(path)]:
        diff += "\n" + repo.diff(base, commit, "--text", paths=hidden)
    stat = repo.diff(base, commit, "--stat=120", "--stat-count=200")
    return Change(diff, stat, outside(repo, base, commit, package))


def outside(repo: Repo, base: str, commit: str, package: str) -> tuple[str, ...]:
    """The changed files that lie outside this folder. There are none outside the root, which is ""."""
    changes = repo.changes(base, commit) if package else []
    return tuple(change.path for change in changes if not inside(change.path, [package]))


def inline_tests(repo: Repo, base: str, commit: str) -> list[str]:
    """Changed source files that held tests on the base, where the oracle's diff does not look."""
    changes = (c for c in repo.changes(base, commit) if c.old and c.old_mode.startswith("100"))
    return [c.path for c in changes if not is_test_file(c.path) and has_inline_tests(c.path, repo.blob(c.old or ""))]
