"""The lines of source that findings cite, and where those lines are on the commit that the run started from."""

import posixpath
import re
from dataclasses import dataclass

from gate.git.command import GitError
from gate.git.repo import Repo
from gate.guard.denylist import Denylist
from gate.rules.findings import Finding, moved_line
from gate.text import decode
from supervisor.report.line_hashes import line_hash


@dataclass(frozen=True)
class Anchor:
    """Where code scanning should show a finding."""

    path: str  # "." if the finding cites no path inside the repository
    line: int = 1
    line_hash: str | None = None  # None if there is no such file or line


class Sources:
    """Reads each version of a file once. A denylisted file reads as missing."""

    def __init__(self, repo: Repo, denylist: Denylist) -> None:
        self._repo, self._denylist = repo, denylist
        self._contents: dict[tuple[str, str], bytes | None] = {}

    def cited_by(self, finding: Finding) -> str:
        """The text of the finding's file, as its hunter saw it."""
        return decode(self._read(finding.seen_on, _path(finding)) or b"")

    def anchor(self, finding: Finding, commit: str) -> Anchor:
        """The finding's place on that commit. Its hunter may have seen a later one, where fixes had moved the line."""
        path, cited = _path(finding), re.search(r":\s*L?(\d{1,9})", finding.report.location)
        line, content = max(1, int(cited[1])) if cited and path != "." else 1, self._read(commit, path)
        if content is None:
            return Anchor(path, line)
        if content != self._read(finding.seen_on, path):
            line = moved_line(line, self.cited_by(finding), decode(content)) or line
        return Anchor(path, line, line_hash(content, line))

    def _read(self, commit: str, path: str) -> bytes | None:
        if (commit, path) not in self._contents:
            try:
                is_hidden = path == "." or self._denylist.covers(path)
                self._contents[commit, path] = None if is_hidden else self._repo.blob(f"{commit}:{path}")
            except (GitError, ValueError):  # no such file, or a name with a null byte
                self._contents[commit, path] = None
        return self._contents[commit, path]


def _path(finding: Finding) -> str:
    path = posixpath.normpath(finding.report.file)
    return "." if path.startswith("/") or path.partition("/")[0] == ".." else path
