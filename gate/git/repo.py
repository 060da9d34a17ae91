"""The user's repository. Every call is synchronous: from async code, run it in a thread."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self

from gate.errors import SupervisorError
from gate.git.answers import Answers, is_object_id
from gate.git.command import GitError, as_lines, git, join, setting, split
from gate.git.committer import Committer
from gate.git.version import require_recent_git
from gate.oracle.model import FileChange
from gate.text import decode

FILE, LINK, SUBMODULE = "100644", "120000", "160000"
_ABSENT = "000000"

# git needs some fourteen times a file's size to diff it. Both limits count the old version and the new together.
DIFF_FILE_BYTES = 4_000_000
DIFF_TOTAL_BYTES = 40_000_000

_OWN_TREE = ("-c", "core.symlinks=true", "-c", "core.fileMode=true", "-c", "core.autocrlf=false")


class Entry(NamedTuple):
    mode: str
    blob: str


@dataclass(frozen=True)
class Repo:
    root: Path
    git_dir: Path
    common_dir: Path  # shared by linked worktrees

    @classmethod
    def find(cls, start: Path) -> Self:
        if not start.is_dir():
            raise SupervisorError(f"{start} is not a folder. Give the path of a git repository.")
        require_recent_git(start)
        questions = ("--show-toplevel", "--git-dir", "--git-common-dir")
        try:  # one at a time, since a path may hold a newline
            answers = [git(start, "rev-parse", "--path-format=absolute", question) for question in questions]
        except GitError as error:
            raise SupervisorError(
                f"{start.absolute()} is not inside a usable git repository ({error}). "
                "Change to one, or run `git init` and commit."
            ) from error
        return cls(*(Path(os.fsdecode(answer).removesuffix("\n")).resolve() for answer in answers))

    @cached_property
    def committer(self) -> Committer:
        return Committer(self.root)

    @cached_property
    def _answers(self) -> Answers:
        return Answers()

    def _about(self, objects: Iterable[str], *args: str) -> bytes:
        """Like `raw`, for a question about these objects' content. If each is named by its id, git is asked once."""
        ask = partial(self.raw, *args)
        return self._answers.get(args, ask) if all(map(is_object_id, objects)) else ask()

    def setting(self, key: str, kind: str | None = None) -> str:
        return setting(self.root, key, kind)

    def raw(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        return git(self.root, *args, stdin=stdin, ok=ok)

    def text(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return self.raw(*args, stdin=stdin, ok=ok).decode(errors="replace").rstrip("\n")

    def in_tree(self, tree: Path, index: Path, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        """Runs git on another folder through an index of ours. That folder's own `.git` is never read."""
        env = {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(tree), "GIT_INDEX_FILE": str(index)}
        return git(tree, *_OWN_TREE, *args, stdin=stdin, env=env, ok=ok)

    def resolve(self, ref: str) -> str | None:
        return (
            self.text("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}", ok=(0, 1, 128))
            or None
        )

    def has(self, object_id: str) -> bool:
        return not self.text("cat-file", "--batch-check", stdin=f"{object_id}\n".encode()).endswith(" missing")

    def tree_of(self, commit: str) -> str:
        return self._about([commit], "rev-parse", f"{commit}^{{tree}}").decode().strip()

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.text("merge-base", older, newer, ok=(0, 1, 128)) == older

    def refs(self, prefix: str) -> dict[str, str]:
        lines = self.text("for-each-ref", "--format=%(refname) %(objectname)", prefix).split("\n")
        return dict(line.split(" ") for line in lines if line)

    def entries(self, tree: str) -> dict[str, Entry]:
        rows = (row.split("\t", 1) for row in split(self._about([tree], "ls-tree", "-r", "-z", "--full-tree", tree)))
        return {path: Entry(info[:6], info.rpartition(" ")[2]) for info, path in rows}

    def blob(self, blob: str) -> bytes:
        return self._about([blob.partition(":")[0]], "cat-file", "blob", blob)

    def size(self, blob: str) -> int:
        return int(self._about([blob], "cat-file", "-s", blob))

    def read(self, commit: str, path: str) -> str | None:
        try:
            return decode(self.blob(f"{commit}:{path}"))
        except (GitError, ValueError):
            return None

    def blob_id(self, commit: str, path: str) -> str | None:
        return self.text("rev-parse", "--quiet", "--verify", f"{commit}:{path}", ok=(0, 1, 128)) or None

    def changes(self, old: str, new: str) -> list[FileChange]:
        options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
        fields = split(self._about([old, new], "diff-tree", *options, old, new))
        return [raw_change(info, path) for info, path in zip(fields[::2], fields[1::2], strict=True)]

    def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """Each blob's size in bytes. An id that this repository lacks, such as a submodule's commit, is left out."""
        rows = map(str.split, self.text("cat-file", "--batch-check", stdin=as_lines(set(blobs))).splitlines())
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}

    def diff(self, old: str, new: str, *options: str, paths: Iterable[str] = ()) -> str:
        """`git diff`, of bounded size: see `diffable`."""
        plainly = ("--literal-pathspecs", "diff", "--no-ext-diff", "--no-textconv")
        return self.text(*plainly, *options, *self.diffable(old, new), "--", *paths)

    def diffable(self, old: str, new: str) -> tuple[str, str]:
        """The two sides of a diff, with each file that is too large replaced by one line that says so.

        Whatever options git is then given, its time, memory and output are bounded, and the reader still sees
        that the file changed.
        """
        changes = self.changes(old, new)
        sizes = self.sizes(blob for change in changes for blob in (change.old, change.new) if blob)
        too_large = _too_large_to_diff(changes, sizes)
        if not too_large:
            return old, new

        def stand_in(mode: str, blob: str) -> Entry:
            line = f"[too large to compare: {sizes.get(blob, 0):,} bytes, blob {blob[:12]}]\n"
            return Entry(mode, self.store(line).blob)

        olds = {change.path: stand_in(change.old_mode, change.old) for change in too_large if change.old}
        news = {change.path: stand_in(change.new_mode, change.new) for change in too_large if change.new}
        return self.edit_tree(old, olds), self.edit_tree(new, news)

    def store(self, content: str) -> Entry:
        return Entry(FILE, self.text("hash-object", "-w", "--stdin", stdin=content.encode(errors="replace")))

    def edit_tree(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """That tree with some paths replaced or removed. No file on disk is touched, so no link is followed."""
        if not edits:
            return self.tree_of(tree)
        gone = Entry("0", "0" * len(tree))
        rows = join(f"{' '.join(entry or gone)}\t{path}" for path, entry in edits.items())
        with tempfile.TemporaryDirectory(prefix="supervisor-") as folder:
            where = Path(folder), Path(folder, "index")
            self.in_tree(*where, "read-tree", tree)
            self.in_tree(*where, "update-index", "--replace", "-z", "--index-info", stdin=rows)
            return self.in_tree(*where, "write-tree").decode().strip()

    def with_file(self, tree: str, path: str, content: str) -> str:
        """That tree with one file added. The result is cached, since a reproduction is added to one tree many times."""

        def build() -> bytes:
            return self.edit_tree(tree, {path: self.store(content)}).encode()

        digest = hashlib.sha256(content.encode(errors="replace")).digest()
        built = self._answers.get((tree, path, digest), build) if is_object_id(tree) else build()
        return (built if self.has(built.decode()) else build()).decode()  # no commit holds it, so `git gc` may take it

    def commit(self, tree: str, parent: str, message: str) -> str:
        """Commits under the user's name. It is signed if git is set to sign and no passphrase is needed."""
        return self.committer.commit(tree, [parent], message)


def _too_large_to_diff(changes: list[FileChange], sizes: Mapping[str, int]) -> list[FileChange]:
    """The changes that are over the limit for one file, and the largest others if the total is over its limit."""

    def size(change: FileChange) -> int:
        return sizes.get(change.old or "", 0) + sizes.get(change.new or "", 0)

    total, found = 0, []
    for change in sorted(changes, key=size):
        total += size(change)
        if size(change) > DIFF_FILE_BYTES or total > DIFF_TOTAL_BYTES:
            found.append(change)
    return found


def raw_change(info: str, path: str) -> FileChange:
    """Parses one record of git's raw diff format."""
    old_mode, new_mode, old, new, _ = info[1:].split()
    if old_mode == _ABSENT:
        return FileChange(path, None, new, "", new_mode)
    if new_mode == _ABSENT:
        return FileChange(path, old, None, old_mode, "")
    return FileChange(path, old, new, old_mode, new_mode)


def former(change: FileChange) -> Entry | None:
    """The entry that undoes a change."""
    return Entry(change.old_mode, change.old) if change.old else None
