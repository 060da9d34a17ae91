"""What is carried from the user's checkout into a run's: its installed dependencies, and what `carry` names.

git holds none of these files. What `lend` names lies outside the repository: see `visible.py`.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gate.errors import SupervisorError
from gate.filekinds import is_litter
from gate.files import inside
from gate.git.command import split
from gate.git.repo import Repo
from gate.plan import Plan

VIRTUALENVS = (".venv", "venv")
DEPENDENCIES = (*VIRTUALENVS, "node_modules")
# What Yarn's Plug'n'Play has in place of node_modules. git names `.yarn` itself where none of it is tracked.
_PLUG_N_PLAY = re.compile(r"(?:^|/)(?:\.pnp\.[\w.]+|\.yarn(?:/(?:cache|unplugged|install-state\.gz))?)$")


def is_installed_by_node(path: str) -> bool:
    """Whether an untracked file or folder is what a JavaScript package manager installs."""
    return os.path.basename(path) == "node_modules" or bool(_PLUG_N_PLAY.search(path))


def active_virtualenv() -> Path | None:
    folder = os.environ.get("VIRTUAL_ENV")
    return Path(folder).parent.resolve() / Path(folder).name if folder and Path(folder).is_dir() else None


@dataclass(frozen=True)
class Carried:
    """The carried folders and files, as paths from the repository's root."""

    folders: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    @property
    def paths(self) -> tuple[str, ...]:
        return self.folders + self.files

    def plus(self, root: Path, paths: Iterable[str]) -> "Carried":
        new = [path for path in dict.fromkeys(paths) if not inside(path, self.paths)]
        folders = tuple(path for path in new if (root / path).is_dir())
        return Carried(self.folders + folders, self.files + tuple(path for path in new if path not in folders))


def find_carried(repo: Repo, plan: Plan) -> Carried:
    paths = [] if plan.setup else _dependencies(repo, virtualenvs=plan.image is None)
    for pattern in plan.carry:
        wanted = PurePosixPath(pattern)
        if wanted.is_absolute() or not wanted.parts or {"..", ".git"} & set(wanted.parts):
            raise SupervisorError(f"carry: {pattern!r} must be a path inside the repository, relative to its root.")
        found = [repo.root / wanted] if (repo.root / wanted).exists() else sorted(repo.root.glob(str(wanted)))
        if not found:
            raise SupervisorError(
                f"carry: {pattern!r} matches nothing in {repo.root}. Create it, or drop it from carry."
            )
        for path in (match.relative_to(repo.root).as_posix() for match in found):
            # Tracked files come from the commit. Carrying the user's copy would hide the maker's changes to them.
            tracked = repo.blob_id(plan.base, path)
            paths += _untracked(repo, path) if tracked else [path]
    return Carried().plus(repo.root, paths)


def _untracked(repo: Repo, *within: str, options: tuple[str, ...] = ()) -> list[str]:
    found = repo.raw("--literal-pathspecs", "ls-files", "-z", "--others", "--directory", *options, "--", *within)
    return [path.rstrip("/") for path in split(found)]


def _dependencies(repo: Repo, virtualenvs: bool) -> list[str]:
    untracked = [path for path in _untracked(repo) if (repo.root / path).exists()]
    found = list(filter(is_installed_by_node, untracked))
    if virtualenvs:
        found += [path for path in untracked if os.path.basename(path) in VIRTUALENVS and (repo.root / path).is_dir()]
    if virtualenvs and (active := active_virtualenv()) and repo.root in active.parents:
        found.append(active.relative_to(repo.root).as_posix())
    return found


def other_ignored(repo: Repo, carried: Carried) -> list[str]:
    """The user's ignored files that are not carried, other than litter, dependencies and cargo's output."""
    ignored = _untracked(repo, options=("--ignored", "--exclude-standard"))
    unwanted = (*DEPENDENCIES, "target")
    wanted = [path for path in ignored if not is_litter(path) and path.rpartition("/")[2] not in unwanted]
    return [
        path for path in wanted if not inside(path, carried.paths) and not any(inside(p, [path]) for p in carried.paths)
    ]
