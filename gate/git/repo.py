"""The user's repository. Every call is synchronous: from async code, run it in a thread."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from gate.errors import SupervisorError
from gate.oracle.model import FileChange

FILE, LINK, SUBMODULE = "100644", "120000", "160000"

# Whatever the user configured, these must neither run code, nor hide a change, nor stop a snapshot.
_SETTINGS = (
    "core.hooksPath=/dev/null core.fsmonitor=false core.untrackedCache=false core.splitIndex=false "
    "core.sparseCheckout=false index.sparse=false core.ignoreStat=false core.trustctime=true core.checkStat=default "
    "core.safecrlf=false core.quotePath=false commit.gpgSign=false submodule.recurse=false gc.auto=0 "
    "maintenance.auto=false color.ui=false color.diff=false color.grep=false "
    "log.showSignature=false i18n.commitEncoding=UTF-8 "
    "diff.noprefix=false diff.mnemonicPrefix=false grep.column=false grep.lineNumber=false"
)
_OWN_TREE = ("-c", "core.symlinks=true", "-c", "core.fileMode=true", "-c", "core.autocrlf=false")
_OPTIONS = tuple(word for setting in _SETTINGS.split() for word in ("-c", setting))
_KEPT = ("GIT_EXEC_PATH", "GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")
AUTHOR, EMAIL = "supervisor", "supervisor@localhost"


class GitError(SupervisorError):
    pass


class Entry(NamedTuple):
    mode: str
    blob: str


def environment() -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT)}
    who = {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in (("NAME", AUTHOR), ("EMAIL", EMAIL))}
    return kept | who | {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}


def git(
    cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: tuple[int, ...] = (0,)
) -> bytes:
    try:
        done = subprocess.run(
            ["git", *_OPTIONS, *args],
            cwd=cwd,
            input=stdin,
            env=environment() | dict(env or {}),
            capture_output=True,
            start_new_session=True,  # Ctrl-C must not cut a snapshot in half
        )
    except FileNotFoundError as error:
        missing = "git is not on PATH: install it" if cwd.is_dir() else f"{cwd} does not exist"
        raise GitError(f"Cannot run git: {missing}.") from error
    if done.returncode not in ok:
        verb = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
        said = done.stderr.decode(errors="replace").strip()[-2000:]
        fix = "\nFree some space, then continue with `supervisor run --resume`." * ("No space left" in said)
        raise GitError(f"git {verb} failed: {said}{fix}")
    return done.stdout


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


@dataclass(frozen=True)
class Repo:
    root: Path
    git_dir: Path
    common_dir: Path  # shared by linked worktrees

    @classmethod
    def find(cls, start: Path) -> Self:
        if not start.is_dir():
            raise SupervisorError(f"{start} is not a folder. Give the path of a git repository.")
        try:
            found = git(
                start, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"
            )
        except GitError as error:
            raise SupervisorError(
                f"{start.absolute()} is not inside a usable git repository ({error}). "
                "Change to one, or run `git init` and commit."
            ) from error
        return cls(*(Path(line).resolve() for line in os.fsdecode(found).splitlines()))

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

    def tree_of(self, commit: str) -> str:
        return self.text("rev-parse", f"{commit}^{{tree}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.text("merge-base", older, newer, ok=(0, 1, 128)) == older

    def refs(self, prefix: str) -> dict[str, str]:
        lines = self.text("for-each-ref", "--format=%(refname) %(objectname)", prefix).splitlines()
        return dict(line.split(" ") for line in lines)

    def entries(self, tree: str) -> dict[str, Entry]:
        rows = (row.split("\t", 1) for row in split(self.raw("ls-tree", "-r", "-z", "--full-tree", tree)))
        return {path: Entry(info[:6], info.rpartition(" ")[2]) for info, path in rows}

    def blob(self, blob: str) -> bytes:
        return self.raw("cat-file", "blob", blob)

    def read(self, commit: str, path: str) -> str | None:
        try:
            return self.blob(f"{commit}:{path}").decode("utf-8-sig", errors="replace")
        except (GitError, ValueError):
            return None

    def blob_id(self, commit: str, path: str) -> str | None:
        return self.text("rev-parse", "--quiet", "--verify", f"{commit}:{path}", ok=(0, 1, 128)) or None

    def changes(self, old: str, new: str) -> list[FileChange]:
        fields = split(self.raw("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new))
        return [raw_change(info, path) for info, path in zip(fields[::2], fields[1::2], strict=True)]

    def diff(self, old: str, new: str, *options: str, paths: Iterable[str] = ()) -> str:
        return self.text(
            "--literal-pathspecs", "diff", "--no-ext-diff", "--no-textconv", *options, old, new, "--", *paths
        )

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

    def commit(self, tree: str, parent: str, message: str) -> str:
        return self.text("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=message.encode(errors="replace"))


def raw_change(info: str, path: str) -> FileChange:
    """One record of git's raw diff format."""
    old_mode, new_mode, old, new, _ = info[1:].split()
    had, has = old_mode != "000000", new_mode != "000000"
    return FileChange(path, old if had else None, new if has else None, old_mode * had, new_mode * has)


def former(change: FileChange) -> Entry | None:
    """The entry that undoes a change."""
    return Entry(change.old_mode, change.old) if change.old else None
