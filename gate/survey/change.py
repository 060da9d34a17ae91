"""The diff between two commits, as the reviewers are given it."""

import re
from dataclasses import dataclass

from gate.filekinds import is_source, is_test_file
from gate.files import inside
from gate.git.repo import Repo
from gate.oracle.markers import has_inline_tests

_LARGEST_TEXT = 200_000  # bytes; a larger file that git calls binary is not checked for being text
_CHANGED_LINE = re.compile(r"^(?!\+\+\+ |--- )[+-]", re.MULTILINE)


@dataclass(frozen=True)
class Change:
    diff: str
    stat: str
    outside: tuple[str, ...] = ()  # the changed files that lie outside the run's `dir`

    @property
    def lines(self) -> int:
        """How many lines are added or removed."""
        return len(_CHANGED_LINE.findall(self.diff))


def describe(repo: Repo, base: str, commit: str, package: str = "") -> Change:
    diff = repo.diff(base, commit, "--find-renames")
    counts = (row.split("\t", 2) for row in repo.diff(base, commit, "--numstat", "-z", "--no-renames").split("\0")[:-1])
    # One NUL byte in a comment, or a line in .gitattributes, makes git call a file binary and show none of it.
    binary = [path for added, _, path in counts if added == "-"]
    if hidden := [path for path in binary if is_source(path) or _is_text(repo, commit, path)]:
        diff += "\n" + repo.diff(base, commit, "--text", paths=hidden)
    stat = repo.diff(base, commit, "--stat=120", "--stat-count=200")
    return Change(diff, stat, outside(repo, base, commit, package))


def _is_text(repo: Repo, commit: str, path: str) -> bool:
    blob = repo.blob_id(commit, path)
    return blob is not None and repo.sizes([blob]).get(blob, 0) <= _LARGEST_TEXT and b"\0" not in repo.blob(blob)


def outside(repo: Repo, base: str, commit: str, package: str) -> tuple[str, ...]:
    """The changed files that lie outside this folder. There are none outside the root, which is ""."""
    changes = repo.changes(base, commit) if package else []
    return tuple(change.path for change in changes if not inside(change.path, [package]))


def inline_tests(repo: Repo, base: str, commit: str) -> list[str]:
    """The changed source files that had tests inside them on the base, such as doctests."""
    changes = (c for c in repo.changes(base, commit) if c.old and c.old_mode.startswith("100"))
    return [c.path for c in changes if not is_test_file(c.path) and has_inline_tests(c.path, repo.blob(c.old or ""))]
