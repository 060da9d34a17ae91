"""Moves commits between clones, as a git pack."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from gate.git.command import as_lines, git
from gate.git.repo import Repo

_TIMEOUT = 600


def commits_among(repo: Repo, ids: Iterable[str]) -> list[str]:
    """Those of the ids that are commits of this repository."""
    rows = repo.text("cat-file", "--batch-check", stdin=as_lines(sorted(set(ids)))).splitlines()
    return [row.split()[0] for row in rows if row.split()[1] == "commit"]


def pack(repo: Repo, commits: Iterable[str], base: str) -> bytes:
    """Packs all that a clone which has `base` needs, in order to have these commits too."""
    return repo.raw("pack-objects", "--quiet", "--revs", "--stdout", stdin=as_lines([*commits, f"^{base}"]))


def unpack(repo: Repo, path: Path, needed: Iterable[str]) -> None:
    """Adds a pack's objects to the repository. Raises `GitError`, and adds nothing, if it is unsound or incomplete.

    The pack is first read into a temporary folder, where git checks it as it would a stranger's push.
    """
    data, index = path.read_bytes(), ("index-pack", "--stdin", "--strict")
    with tempfile.TemporaryDirectory(prefix="supervisor-") as folder:
        Path(folder, "info").mkdir()
        Path(folder, "info/alternates").write_text(f"{repo.common_dir / 'objects'}\n")
        apart = {"GIT_OBJECT_DIRECTORY": folder}
        git(repo.root, *index, stdin=data, env=apart, timeout=_TIMEOUT)
        commits = as_lines(f"{commit}^{{commit}}" for commit in needed)
        git(repo.root, "rev-list", "--quiet", "--max-count=1", "--stdin", stdin=commits, env=apart)
    git(repo.root, *index, stdin=data, timeout=_TIMEOUT)
