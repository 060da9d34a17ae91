"""Reads many blobs in one git process, and compares two blobs."""

import re
from collections.abc import Collection, Iterator

from gate.git.command import GitError, as_lines
from gate.git.repo import Repo

_BATCH = 2000  # blobs held in memory at a time
_HUNK = re.compile(r"^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def contents(repo: Repo, blobs: Collection[str]) -> Iterator[bytes]:
    """Yields each blob's bytes, in the order given."""
    wanted = list(blobs)
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        output, position = repo.raw("cat-file", "--batch=%(objectsize)", stdin=as_lines(batch)), 0
        for blob in batch:
            end_of_header = output.index(b"\n", position)
            size = output[position:end_of_header]
            if not size.isdigit():
                raise GitError(f"The repository lacks the blob {blob}. In a partial clone, fetch it first.")
            position = end_of_header + 1 + int(size) + 1
            yield output[end_of_header + 1 : position - 1]


def hunks(repo: Repo, old: str, new: str, context: int = 3) -> str:
    """A unified diff without its header. No attribute applies to a bare blob, so none can hide the change."""
    options = ("--no-ext-diff", "--no-textconv", "--text", "--ignore-cr-at-eol", "--inter-hunk-context=0")
    diff = repo.text("diff", *options, f"--unified={context}", old, new)
    first = _HUNK.search(diff)
    return diff[first.start() :] if first else ""


def changed_lines(repo: Repo, old: str, new: str, span: tuple[int, int] | None = None) -> int:
    """Counts the lines that differ between two blobs. A replaced line counts once.

    With `span`, only the hunks that touch those lines of the new blob count.
    """
    total = 0
    for hunk in _HUNK.finditer(hunks(repo, old, new, context=0)):
        removed, start, added = int(hunk[1] or 1), int(hunk[2]), int(hunk[3] or 1)
        if span is None or (start <= span[1] and start + added >= span[0] - 1):
            total += max(removed, added)
    return total
