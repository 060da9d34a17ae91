"""A folder of files kept in step with a commit, through an index that commands cannot reach."""

import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gate.errors import SupervisorError
from gate.files import is_direct, private_folder, remove
from gate.git.command import GitError, as_lines, join, split
from gate.git.private import move_private_head, write_private_git
from gate.git.repo import FILE, SUBMODULE, Repo, raw_change
from gate.oracle.model import FileChange
from gate.records import digest

LARGEST_FILE = 50_000_000  # bytes; a larger file is nearly always a dump or a log, and history keeps it for ever
_PROGRAM = "100755"
_ADD = ("update-index", "--add", "--replace", "-z", "--stdin")

# Sees the changed files before git does. It may edit them, and returns those to leave out, each with the reason.
Screen = Callable[[list[str]], dict[str, str]]


class Worktree:
    def __init__(self, repo: Repo, path: Path, index: Path) -> None:
        self.repo, self.path, self._index = repo, path, index
        self.refused: dict[str, str] = {}  # the files that the last `record` could not take, and why

    @property
    def exists(self) -> bool:
        return self._index.exists() and self.path.is_dir()

    def _git(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        return self.repo.in_tree(self.path, self._index, *args, stdin=stdin, ok=ok)

    def _leniently(self, *args: str, stdin: bytes = b"") -> bytes:
        """Runs a git command that stores no filtered file, and lets a failing filter pass.

        git also runs filters merely to compare files that were written a moment ago, and a required one that fails
        there would stop the whole snapshot.
        """
        return self._git(*self._no_filter_required, *args, stdin=stdin)

    @cached_property
    def _no_filter_required(self) -> list[str]:
        keys = self.repo.raw("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.required$", ok=(0, 1))
        return [word for key in split(keys) for word in ("-c", f"{key}=false")]

    def reset(self, tree: str, keep: Sequence[str] = ()) -> None:
        """Leaves exactly that tree's files, and the paths in `keep`."""
        private_folder(self.path)
        self._remove_traps()
        self._git("read-tree", "--reset", "-u", tree)
        self._git("clean", "-ffdxq", *(f"--exclude=/{_literal(path)}" for path in keep))
        for path, commit, inner in self._submodules():
            if inner:
                inner.reset(commit)
            else:  # git cleans nothing inside a submodule
                remove(self.path / path)
                (self.path / path).mkdir()

    def _submodules(self) -> Iterator[tuple[str, str, "Worktree | None"]]:
        """Yields each submodule's path, commit and worktree. One that the user has not fetched has no worktree."""
        rows = split(self._git("ls-files", "-z", "--stage")) if (self.path / ".gitmodules").exists() else []
        for info, path in (row.split("\t", 1) for row in rows if row.startswith(SUBMODULE)):
            if not is_direct(self.path, path):
                raise GitError(f"The submodule {path} has become a link.")
            commit, index = info.split()[1], self._index.with_name(f"index-{digest(self._index.name, path)}")
            fetched = submodule(self.repo, path, commit)
            yield path, commit, Worktree(fetched, self.path / path, index) if fetched else None

    def edited_submodules(self) -> list[str]:
        def is_edited(path: str, inner: Worktree | None) -> bool:
            return (not inner.exists or bool(inner._changes())) if inner else any((self.path / path).glob("*"))

        return [path for path, _, inner in self._submodules() if is_edited(path, inner)]

    def give_git(self, head: str, objects: Path, refs: dict[str, str]) -> None:
        """Writes a new private repository for commands to use, with the user's objects borrowed read-only."""
        folder = write_private_git(self.repo, self.path, head, refs)
        (folder / "objects/info").mkdir(parents=True)
        (folder / "objects/info/alternates").write_text(f"{objects}\n")
        shutil.copy2(self._index, folder / "index")

    def follow(self, commit: str) -> bool:
        """Makes `commit` the private repository's HEAD, and the recorded files its index. Its stash stays.

        So recorded work looks committed, and `git clean` or `git reset --hard` spares it. Returns False if a
        command has broken that repository.
        """
        if not move_private_head(self.path, commit):
            return False
        for name in ("index", "index.lock"):
            remove(self.path / ".git" / name)
        shutil.copy2(self._index, self.path / ".git/index")
        return True

    def differences(self) -> tuple[set[str], set[str]]:
        """The untracked paths, and the tracked ones that differ."""
        untracked = {path.rstrip("/") for path in split(self._git("ls-files", "-z", "--others", "--directory"))}
        return untracked, {change.path for change in self._changes()}

    def _changes(self) -> list[FileChange]:
        fields = split(self._leniently("diff-files", "-z", "--ignore-submodules=all"))
        changes = [raw_change(info, path) for info, path in zip(fields[::2], fields[1::2], strict=True)]
        return [change for change in changes if change.old_mode != SUBMODULE and not self._untouched(change)]

    def written_since(self, nanoseconds: int) -> list[str]:
        """The tracked files written or removed since then. It goes by ctime, which a command cannot set back."""
        found = []
        for path in split(self._git("ls-files", "-z")):
            with suppress(OSError):
                if os.lstat(f"{self.path}/{path}").st_ctime_ns <= nanoseconds:
                    continue
            found.append(path)
        return found

    def ignored(self) -> set[str]:
        """The files and folders that git ignores. A folder stands for all that is in it."""
        paths = split(self._git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
        # git also lists a folder merely because all that it holds is ignored.
        parents = {f"{os.path.dirname(path.rstrip('/'))}/" for path in paths}
        return {path.rstrip("/") for path in paths if path not in parents}

    def record(self, frozen: Callable[[str], bool], unwanted: Callable[[str], bool], screen: Screen) -> str:
        """Stores the files as they are, and returns their tree.

        `frozen` paths keep their old entries, and `unwanted` new ones stay out. Afterwards `refused` holds the files
        that could not be taken.
        """
        self._index.with_name(f"{self._index.name}.lock").unlink(missing_ok=True)  # left by a kill
        self._remove_traps()
        changes = [change for change in self._changes() if not frozen(change.path)]
        changed = [change.path for change in changes]
        if gone := [path for path in changed if not self._is_file(path)]:
            self._leniently("update-index", "--force-remove", "-z", "--stdin", stdin=join(gone))
        new = [path for path in self._new_files() if not frozen(path) and not unwanted(path)]
        paths = [path for path in (*changed, *new) if self._is_file(path)]
        for path in paths:
            _make_readable(self.path / path)
        self.refused = self._oversized(paths, changes)
        self.refused |= screen([path for path in paths if path not in self.refused])
        if paths := [path for path in paths if path not in self.refused]:
            self._add(paths)
        try:
            return self.recorded()
        except GitError:
            return self.stored_again()

    def recorded(self) -> str:
        """The tree of the last `reset` or `record`."""
        return self._leniently("write-tree").decode().strip()

    def stored_again(self) -> str:
        """Returns the recorded tree, after storing again the files that `git gc` pruned because no commit held them."""
        rows = [row.split("\t", 1) for row in split(self._git("ls-files", "-z", "--stage"))]
        ids = as_lines(info.split()[1] for info, _ in rows)
        found = self._git("cat-file", "--batch-check", stdin=ids).splitlines()
        lost = [path for (_, path), line in zip(rows, found, strict=True) if line.endswith(b" missing")]
        if lost := [path for path in lost if self._is_file(path)]:
            self._leniently("update-index", "--force-remove", "-z", "--stdin", stdin=join(lost))
            self._add(lost)
        return self.recorded()

    def _oversized(self, paths: list[str], changes: list[FileChange]) -> dict[str, str]:
        """The files past the limit, each with the reason. One that was already that large may change or move."""
        sizes = {path: (self.path / path).lstat().st_size for path in paths}
        large = [path for path, size in sizes.items() if size > LARGEST_FILE]
        if not large:
            return {}
        blob_sizes = self.repo.sizes(change.old for change in changes if change.old)
        before = {change.path: blob_sizes.get(change.old or "", 0) for change in changes}
        moved = {size for path, size in before.items() if path not in sizes}
        return {
            path: f"it has {sizes[path] / 1e6:,.0f} MB, and the limit for a new file is {LARGEST_FILE / 1e6:g} MB"
            for path in large
            if before.get(path, 0) <= LARGEST_FILE and sizes[path] not in moved and not self._goes_to_lfs(path)
        }

    def _goes_to_lfs(self, path: str) -> bool:
        return self._filters([path]).get(path) == "lfs" and bool(self.repo.setting("filter.lfs.clean"))

    def _filters(self, paths: list[str]) -> dict[str, str]:
        """The files to which git's attributes give a filter, each with its name."""
        fields = split(self._git("check-attr", "-z", "--stdin", "filter", stdin=join(paths)))
        named = zip(fields[::3], fields[2::3], strict=True)
        return {path: name for path, name in named if name not in ("unspecified", "unset", "set")}

    def _add(self, paths: list[str]) -> None:
        """Puts files in the index. One that git rejects does not cost the others."""
        try:
            self._git(*_ADD, stdin=join(paths))
        except GitError:
            filters = self._filters(paths)
            self._add_unfiltered([path for path in paths if path not in filters])
            for path, name in filters.items():
                self._add_filtered(path, name)

    def _add_unfiltered(self, paths: list[str]) -> None:
        """Adds files that have no filter. One that breaks an encoding rule is found by halving, and stored as it is."""
        try:
            self._leniently(*_ADD, stdin=join(paths))
        except GitError:
            if len(paths) > 1:
                self._add_unfiltered(paths[: len(paths) // 2])
                self._add_unfiltered(paths[len(paths) // 2 :])
            elif paths:
                self._enter(paths[0], self._git("hash-object", "-w", "--no-filters", "--", paths[0]))

    def _add_filtered(self, path: str, name: str) -> None:
        """Adds a file through its filter, or else refuses it, since the filter may be what encrypts it."""
        if (self.path / path).is_symlink():  # git filters no link
            self._add_unfiltered([path])
            return
        try:
            blob = self._git("hash-object", "-w", "--", path)
        except GitError:
            self.refused[path] = f"git's filter `{name}` failed on it, and it is never stored unfiltered"
        else:
            self._enter(path, blob)

    def _enter(self, path: str, blob: bytes) -> None:
        mode = _PROGRAM if (self.path / path).stat().st_mode & stat.S_IXUSR else FILE
        self._leniently("update-index", "--add", "--replace", "--cacheinfo", mode, blob.decode().strip(), path)

    def _remove_traps(self) -> None:
        """Clears away what would keep git from reading the tree.

        git would wait for ever to read a pipe under one of these names, and would pass over a closed folder.
        """
        for folder, folders, files in os.walk(self.path):
            folders[:] = [name for name in folders if name != ".git"]
            for name in folders:
                mode = os.lstat(inner := os.path.join(folder, name)).st_mode
                if stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU:
                    os.chmod(inner, mode | stat.S_IRWXU)
            for path in (Path(folder, name) for name in (".gitignore", ".gitattributes") if name in files):
                if not path.is_file() and not path.is_symlink():
                    path.unlink()

    def _is_file(self, relative: str) -> bool:
        path = self.path / relative
        return is_direct(self.path, os.path.dirname(relative)) and (path.is_symlink() or path.is_file())

    def _untouched(self, change: FileChange) -> bool:
        """Whether a file that git calls changed is byte for byte what is committed. Line-ending rules cause that."""
        path = self.path / change.path
        if change.old is None or change.old_mode != change.new_mode or path.is_symlink() or not path.is_file():
            return False
        _make_readable(path)
        hasher = hashlib.new("sha1" if len(change.old) == 40 else "sha256", b"blob %d\0" % path.stat().st_size)
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hasher).hexdigest() == change.old

    def _new_files(self) -> list[str]:
        found = split(self._git("ls-files", "-z", "--others", "--exclude-standard"))
        # git names a nested repository as one folder; we want its files.
        nested = [path for folder in found if folder.endswith("/") for path in self._walk(folder)]
        if nested:
            names = join(f"./{path}" for path in nested)
            ignored = set(split(self._git("check-ignore", "--no-index", "-z", "--stdin", stdin=names, ok=(0, 1))))
            nested = [path for path in nested if f"./{path}" not in ignored]
        return [path for path in found if not path.endswith("/")] + nested

    def _walk(self, folder: str) -> Iterator[str]:
        for entry in os.scandir(self.path / folder):
            if entry.name == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from self._walk(f"{folder}{entry.name}/")
            else:
                yield f"{folder}{entry.name}"


def submodule(repo: Repo, path: str, commit: str) -> Repo | None:
    """The user's own copy of a submodule, or None if they have none. A copy that lacks the commit is an error."""
    if not (repo.root / path / ".git").exists():
        return None
    if (found := Repo.find(repo.root / path)).resolve(commit):
        return found
    raise SupervisorError(
        f"The submodule {path} is not checked out at {commit[:12]}. Run `git submodule update --init --recursive`."
    )


def _literal(path: str) -> str:
    """Escapes a path for use as a gitignore pattern."""
    return "".join(f"\\{character}" if character in "\\*?[ " else character for character in path)


def _make_readable(path: Path) -> None:
    if not path.is_symlink() and not os.access(path, os.R_OK):
        path.chmod(path.stat().st_mode | 0o400)
