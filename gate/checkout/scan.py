"""The one scan of each snapshot of a maker's work, for what must never reach the user's branch.

A known secret is blanked in the workspace before git reads the file, so it is never written to the user's repository.
The blank then counts as a fault, like the others: the work is kept as a draft, and goes back to the maker.
"""

import mmap
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from gate.git.blobs import contents
from gate.git.repo import DIFF_FILE_BYTES, LINK, SUBMODULE, Repo
from gate.oracle.model import FileChange

BLANK = b"[a secret was removed here]"
_CONFLICT_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)
_MANY_LINES = 20

# Where the work is about one of these, they are no fault.
_ABOUT_LINE_ENDINGS = re.compile(r"\b(?:CRLF|EOL|dos2unix|unix2dos|line[- ]?(?:ending|terminator)s?)\b", re.IGNORECASE)
_ABOUT_MARKERS = re.compile(r"conflict[- ]markers?|<{7}", re.IGNORECASE)


def blank_secrets(repo: Repo, base: str, root: Path, paths: Sequence[str], secrets: Sequence[str]) -> dict[str, str]:
    """Blanks the secrets in these files. Returns those that cannot be recorded at all, each with the reason.

    A value that the base commit already holds, such as a test database's password, is left alone.
    """
    refused = {}
    for path in paths:
        file = root / path
        names = f"{path}\n{os.readlink(file) if file.is_symlink() else ''}"
        found = [secret for secret in secrets if secret in names or _holds(file, secret)]
        found = [secret for secret in found if not _is_committed(repo, base, secret)]
        if any(secret in names for secret in found):
            refused[path] = "its name or its target holds a secret"
        elif found:
            _blank(file, found)
    return refused


def _holds(file: Path, secret: str) -> bool:
    if file.is_symlink() or not file.stat().st_size:
        return False
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(os.fsencode(secret)) >= 0


def _is_committed(repo: Repo, commit: str, secret: str) -> bool:
    """Whether the commit holds the secret. It goes to git on standard input, since any process can read arguments."""
    search = ("grep", "--fixed-strings", "--all-match", "--name-only", "-f", "-", commit)
    return bool(repo.raw(*search, stdin=os.fsencode(secret), ok=(0, 1)))


def _blank(file: Path, secrets: Sequence[str]) -> None:
    content, mode = file.read_bytes(), file.stat().st_mode
    for secret in secrets:
        content = content.replace(os.fsencode(secret), BLANK)
    file.unlink()  # it may be read-only, or a hard link to a file that is not ours to change
    file.write_bytes(content)
    file.chmod(mode)


def faults(repo: Repo, root: Path, parent: str, tree: str, asked_for: str) -> list[str]:
    """What is wrong with the snapshot `tree` of the workspace `root`, as sentences for the maker.

    `asked_for` is the text of the maker's task.
    """
    changes = [change for change in repo.changes(parent, tree) if change.new and change.new_mode != SUBMODULE]
    news = contents(repo, [change.new or "" for change in changes])
    olds = contents(repo, [change.old or "" for change in changes if _was_a_file(change)])
    found: list[str] = []
    for change, new in zip(changes, news, strict=True):
        old = next(olds) if _was_a_file(change) else b""
        found += (f"{change.path} {fault}" for fault in _faults_in(root, change, old, new, asked_for))
    return found


def _was_a_file(change: FileChange) -> bool:
    return change.old is not None and change.old_mode != SUBMODULE


def _faults_in(root: Path, change: FileChange, old: bytes, new: bytes, asked_for: str) -> Iterator[str]:
    if change.new_mode == LINK:
        if _leaves_the_tree(change.path, os.fsdecode(new)):
            yield "is a link out of the repository's files, so it would not work in another clone. Remove it."
        return
    if new.count(BLANK) > old.count(BLANK):
        yield f"held a secret, and now has `{BLANK.decode()}` in its place. Delete the file, or remove that part."
    if b"\0" in new or len(new) > DIFF_FILE_BYTES:
        return
    markers = len(_CONFLICT_MARKER.findall(new)) - len(_CONFLICT_MARKER.findall(old))
    if markers > 0 and not _ABOUT_MARKERS.search(asked_for):
        yield "holds git's conflict markers. Resolve the conflict."
    if _swaps_line_endings(old, new) and not _ABOUT_LINE_ENDINGS.search(asked_for):
        file = root / change.path
        # Where only the stored file differs, git's own attributes converted it, and the maker cannot undo that.
        if not file.is_file() or _swaps_line_endings(old, file.read_bytes()):
            former = "CRLF" if old.count(b"\r\n") > new.count(b"\r\n") else "LF"
            yield f"had {former} line endings, and lines that you did not change now have others. Restore them."


def _leaves_the_tree(path: str, target: str) -> bool:
    """Whether a link may lead out of the repository's files. A `..` after a name may: the name can be a link."""
    parts = [part for part in target.split("/") if part not in ("", ".")]
    climbs_later = ".." in parts[parts.count("..") :]
    first = posixpath.normpath(posixpath.join(posixpath.dirname(path), target)).split("/")[0]
    return climbs_later or first in ("", "..", ".git")


def _swaps_line_endings(old: bytes, new: bytes) -> bool:
    """Whether many of the lines, or at least half, differ only in how they end."""
    before, after = Counter(_whole_lines(old)), Counter(_whole_lines(new))
    removed, added = (
        Counter(line.removesuffix(b"\r") for line in lines.elements()) for lines in (before - after, after - before)
    )
    swapped = (removed & added).total()
    return swapped > 0 and (swapped >= _MANY_LINES or 2 * swapped >= before.total())


def _whole_lines(content: bytes) -> list[bytes]:
    return content.split(b"\n")[:-1]
