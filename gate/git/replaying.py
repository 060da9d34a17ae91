"""Copies commits onto another parent, as `git cherry-pick` would, without touching any checkout or ref."""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from gate.errors import SupervisorError
from gate.git import neighbours
from gate.git.command import GitError, git, split
from gate.git.log import read_commit
from gate.git.private import write_private_git
from gate.git.repo import LINK, SUBMODULE, Entry, Repo
from gate.text import listed


class Conflict(SupervisorError):
    def __init__(self, pick: str, onto: str, paths: Sequence[str]) -> None:
        super().__init__(
            f"Commit {pick[:12]} conflicts with {onto[:12]} in {listed(paths)}. Nothing was changed; on the run's "
            "branch, merge whichever of the two it lacks, and resolve that."
        )
        self.paths = paths


def commits(repo: Repo, after: str, upto: str, *not_in: str) -> list[str]:
    """The commits up to `upto` that are in neither `after` nor `not_in`, oldest first and without merges."""
    return repo.text("rev-list", "--reverse", "--topo-order", "--no-merges", upto, "--not", after, *not_in).split()


def replay(repo: Repo, picks: list[str], onto: str) -> tuple[str, dict[str, str]]:
    """Copies commits onto another. Returns the new tip, and each pick's new id. Raises `Conflict`.

    Each copy keeps its author and its message, and is signed like any commit of the run.
    """
    tip, renamed = onto, {}
    for pick, tree in zip(picks, picked_trees(repo, picks, onto), strict=True):
        original = read_commit(repo, pick)
        tip = repo.committer.commit(tree, [tip], original.message, original.author)
        renamed[pick] = tip
    return tip, renamed


def picked_trees(repo: Repo, picks: list[str], onto: str) -> list[str]:
    """Cherry-picks the commits onto `onto`, and returns the tree after each. Raises `Conflict`.

    git merges in a scratch repository that no agent has seen, and that has no filter, hook or merge driver. Only its
    index is filled, so a pick costs no more in a large project than in a small one. Tests and lines of prose that both
    sides added at one place are all kept.
    """
    env = {
        "GIT_OBJECT_DIRECTORY": str(repo.common_dir / "objects"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    with tempfile.TemporaryDirectory(prefix="supervisor-") as folder:

        def run(*args: str, stdin: bytes = b"") -> bytes:
            return git(Path(folder), *args, stdin=stdin, env=env)

        write_private_git(repo, Path(folder), onto)
        run("read-tree", onto)
        attributes = run("ls-files", "-z", "--", ":(glob)**/.gitattributes")  # they may say `merge=union`
        run("checkout-index", "--index", "-z", "--stdin", stdin=attributes)
        trees = []
        for pick in picks:
            try:
                run("cherry-pick", "--no-commit", pick)
            except GitError as error:
                unmerged = _unmerged(run)
                if not unmerged:
                    raise Conflict(pick, onto, [str(error)]) from None
                if left := [path for path, stages in unmerged.items() if not _settle(repo, run, path, stages)]:
                    raise Conflict(pick, onto, left) from None
            trees.append(run("write-tree").decode().strip())
        return trees


def _unmerged(run: Callable[..., bytes]) -> dict[str, dict[str, Entry]]:
    """For each path in conflict, git's stages: "1" is before both changes, "2" is under the pick, "3" is the pick."""
    unmerged: dict[str, dict[str, Entry]] = {}
    for row in split(run("ls-files", "-z", "--unmerged")):
        info, path = row.split("\t", 1)
        mode, blob, stage = info.split()
        unmerged.setdefault(path, {})[stage] = Entry(mode, blob)
    return unmerged


def _settle(repo: Repo, run: Callable[..., bytes], path: str, stages: dict[str, Entry]) -> bool:
    """Resolves a conflict that needs no judgment, as `gate.git.neighbours` describes. Returns whether it could."""
    if not {"2", "3"} <= stages.keys() or any(entry.mode in (LINK, SUBMODULE) for entry in stages.values()):
        return False
    texts = {stage: repo.blob(entry.blob) for stage, entry in stages.items()}
    merged = neighbours.merge(path, texts.get("1"), texts["3"], texts["2"])
    if merged is None:
        return False
    blob = repo.text("hash-object", "-w", "--stdin", stdin=merged)
    run("update-index", "--cacheinfo", stages["3"].mode, blob, path)
    run("checkout-index", "--force", "--index", "--", path)  # over the markers, which would stop the next pick
    return True
