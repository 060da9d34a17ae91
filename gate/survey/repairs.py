"""Works out which of a run's earlier fixes a later change repairs, from the lines that it touches."""

import re
from collections.abc import Mapping

from gate.git.repo import DIFF_FILE_BYTES, Repo

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)
_FILES = 50


def repaired_fixes(repo: Repo, base: str, parent: str, tree: str, fixes: Mapping[str, str]) -> list[str]:
    """The findings whose fixes wrote the lines that the tree changes, or the lines beside what it adds.

    `fixes` maps each fix's commit to its finding.
    """
    authors: set[str] = set()
    changes = [change for change in repo.changes(parent, tree) if change.old and change.regular]
    sizes = repo.sizes(change.old for change in changes if change.old)  # blame compares every version of a file
    edited = [change.path for change in changes if sizes.get(change.old or "", 0) <= DIFF_FILE_BYTES]
    for path in edited[:_FILES] if fixes else ():
        blamed = _last_commit_of_each_line(repo, base, parent, path)
        for hunk in _HUNK.finditer(repo.diff(parent, tree, "-U0", paths=[path])):
            first, count = int(hunk[1]), int(hunk[2] or 1)
            lines = range(first, first + (count or 2))  # an insertion lies between line `first` and the next
            authors.update(blamed[line] for line in lines if line in blamed)
    return [finding for commit, finding in fixes.items() if commit in authors]


def _last_commit_of_each_line(repo: Repo, base: str, commit: str, path: str) -> dict[int, str]:
    """By line number. Empty if `git blame` fails, and then only the fixes that the maker names count as repaired."""
    found = repo.text("blame", "--incremental", "--no-textconv", f"{base}..{commit}", "--", path, ok=(0, 128))
    lines = {}
    for author, first, count in re.findall(r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", found, re.MULTILINE):
        lines.update(dict.fromkeys(range(int(first), int(first) + int(count)), author))
    return lines
