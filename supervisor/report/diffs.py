"""The diffs that a report shows. They are cut to size and redacted, and never show a denylisted file's content."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from gate.git.command import GitError, split
from gate.git.repo import Repo
from gate.guard.denylist import Denylist
from supervisor.report.cleaning import Cleaner

FILES = 200
FILE_LINES = 400
REPORT_LINES = 20_000
LINE_LENGTH = 400
_LARGEST = 5_000  # changed lines. A file with more is probably generated, and its diff is not read

_DIFF = ("--literal-pathspecs", "diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv")
_HEADER = re.compile(r"^diff --git (.*)\n", re.MULTILINE)
_NOISE = ("index ", "--- ", "+++ ")


@dataclass(frozen=True)
class FileDiff:
    path: str
    added: int
    removed: int
    text: str = ""  # hunks, after any line about the file's mode
    note: str = ""  # what is not shown, and why


@dataclass(frozen=True)
class Diff:
    command: str  # the git command that shows the whole diff
    files: list[FileDiff] = field(default_factory=list)
    count: int = 0  # of all changed files, listed or not; so are the next two
    added: int = 0
    removed: int = 0
    note: str = ""


class Differ:
    """Makes the diffs of one report, which share `REPORT_LINES` lines. Once those are used, files are only named."""

    def __init__(self, repo: Repo, denylist: Denylist, clean: Cleaner) -> None:
        self._repo, self._denylist, self._clean = repo, denylist, clean
        self._room = REPORT_LINES

    def of_commit(self, commit: str) -> Diff:
        return replace(self.between(f"{commit}^", commit), command=f"git show {commit[:12]}")

    def between(self, old: str, new: str, only: Collection[str] | None = None) -> Diff:
        command = f"git diff {old[:12]} {new[:12]}"
        try:
            old, new = self._repo.diffable(old, new)
            rows = split(self._repo.raw(*_DIFF, "-z", "--numstat", old, new, "--"))
            files = [file for file in map(self._counted, rows) if only is None or file.path in only]
            patches = self._patches(old, new, [file.path for file in files[:FILES] if not file.note])
        except GitError:
            return Diff(command, note="The diff cannot be shown: its commits are no longer in this repository.")
        return Diff(
            command,
            [file if file.note else self._filled(file, patches.get(file.path, "")) for file in files[:FILES]],
            len(files),
            sum(file.added for file in files),
            sum(file.removed for file in files),
            f"Only the first {FILES} files are listed." if len(files) > FILES else "",
        )

    def _counted(self, row: str) -> FileDiff:
        added, removed, path = row.split("\t", 2)
        if added == "-":
            return FileDiff(path, 0, 0, note="binary")
        file = FileDiff(path, int(added), int(removed))
        if self._denylist.covers(path):
            return replace(file, note="denylisted, so its content is not shown")
        return replace(file, note="too large to show") if file.added + file.removed > _LARGEST else file

    def _patches(self, old: str, new: str, paths: list[str]) -> dict[str, str]:
        if not paths or self._room <= 0:
            return {}
        parts = _HEADER.split(os.fsdecode(self._repo.raw(*_DIFF, "-p", old, new, "--", *paths)))
        # Patches are matched by header, because a file that became a folder also brings the files inside it.
        wanted, found = {f"a/{path} b/{path}": path for path in paths}, dict.fromkeys(paths, "")
        for header, patch in zip(parts[1::2], parts[2::2], strict=True):
            if header in wanted:
                found[wanted[header]] += _hunks(patch)
        return found

    def _filled(self, file: FileDiff, patch: str) -> FileDiff:
        if not patch or self._room <= 0:
            return replace(file, note="not shown here")
        lines = self._clean(patch).removesuffix("\n").split("\n")
        shown = [line if len(line) <= LINE_LENGTH else f"{line[:LINE_LENGTH]} […]" for line in lines[:FILE_LINES]]
        self._room -= len(shown)
        more = len(lines) - len(shown)
        return replace(file, text="\n".join(shown), note=f"the last {more:,} lines are not shown" if more else "")


def _hunks(patch: str) -> str:
    head, mark, rest = f"\n{patch}".partition("\n@@")
    kept = "".join(f"{line}\n" for line in head.split("\n") if line and not line.startswith(_NOISE))
    return kept + mark[1:] + rest
