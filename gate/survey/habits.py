"""How a project records its changes, so that the maker can do the same."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass

from gate.git.log import recent_subjects
from gate.git.repo import FILE, Repo

_CHANGELOG = re.compile(
    r"(?:docs?/)?(?:(?:change_?log|changes|history|news|release[-_]notes)(?:\.(?:md|rst|txt|adoc))?"
    r"|(?P<folder>changelog\.d|changelog|changes|news|newsfragments|\.changeset)/[^/]+)",
    re.IGNORECASE,
)
_OPENING = 1500  # characters, which is room for the latest entries
_FRAGMENTS = 8


@dataclass(frozen=True)
class Habits:
    subjects: tuple[str, ...] = ()  # of recent commits
    changelog: str = ""  # where it is and how it begins; empty if the project keeps none


def habits(repo: Repo, commit: str, package: str, is_denied: Callable[[str], bool]) -> Habits:
    """Reads recent subjects and the changelog: that of the folder `package`, or else the repository's."""
    paths = [path for path, entry in repo.entries(commit).items() if entry.mode == FILE and not is_denied(path)]
    changelog = _changelog(repo, commit, paths, f"{package}/") if package else ""
    return Habits(tuple(recent_subjects(repo, commit)), changelog or _changelog(repo, commit, paths, ""))


def _changelog(repo: Repo, commit: str, paths: list[str], prefix: str) -> str:
    matches = {path: _CHANGELOG.fullmatch(path, len(prefix)) for path in paths if path.startswith(prefix)}
    # Where there is a file for each change, a tool builds the changelog itself from those.
    if fragments := [path for path, match in matches.items() if match and match["folder"]]:
        names = ", ".join(map(posixpath.basename, fragments[-_FRAGMENTS:]))
        return f"The folder {posixpath.dirname(fragments[-1])} holds a file for each change, such as: {names}"
    if files := [path for path, match in matches.items() if match]:
        path = min(files, key=lambda path: path.count("/"))
        return f"{path} begins:\n{(repo.read(commit, path) or '')[:_OPENING]}"
    return ""
