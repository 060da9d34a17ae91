"""A copy of the user's repository as it was at an old commit, in which no agent can read the later fixes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gate.checkout.carrying import find_carried
from gate.checkout.relocating import Moves, moved, moved_command, points_into, relocate
from gate.checkout.virtualenvs import find_virtualenvs
from gate.files import copy, remove
from gate.git.command import git
from gate.git.repo import SUBMODULE, Repo
from gate.git.worktree import submodule
from gate.plan import Plan
from gate.store.home import Store
from supervisor.evaluation.running import only_variables
from supervisor.planning import config, trust
from supervisor.planning.launch import Order

_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV")


@contextmanager
def in_an_old_clone(order: Order, repo: Repo, plan: Plan) -> Iterator[Order]:
    """Gives the same order for a clone that ends at the plan's base. The clone and its run's state go afterwards.

    The clone gets the user's present config and dependencies, so that its checks run as they would for the user.
    """
    with tempfile.TemporaryDirectory(prefix="supervisor-") as made:
        folder = Path(made).resolve()
        clone = _clone(repo, plan.base, folder / "clone" / repo.root.name)
        _copy_config(repo, clone, plan)
        moves, variables = _copy_dependencies(repo, clone, plan, folder / "virtualenvs")
        checks = [check.model_dump(exclude_defaults=True) for check in order.settings(repo).checks]
        checks = [check | {"cmd": moved_command(check["cmd"], moves)} if "cmd" in check else check for check in checks]
        given = order.flags(repo) | {"checks": checks, "dir": plan.dir or ".", "base": plan.base}
        try:
            with only_variables(variables):
                # Making `plan` has already asked for the user's trust in this very config.
                yield replace(order, cwd=clone.root, given=given, consent=trust.granted)
        finally:
            remove(Store(clone).path)


def fetch(into: Path, source: Repo, refspec: str, *options: str) -> None:
    """Fetches from a local repository. The refspec may name a commit by its id, which git's protocol 2 allows."""
    settings = ("-c", "protocol.version=2", "-c", "protocol.file.allow=always")
    quietly = ("--quiet", "--no-write-fetch-head", "--no-recurse-submodules")
    git(into, *settings, "fetch", *quietly, *options, str(source.common_dir), refspec)


def _clone(repo: Repo, commit: str, root: Path) -> Repo:
    """Makes a repository that ends at the commit. It fetches, since `git clone` would copy the later commits too."""
    root.mkdir(parents=True, exist_ok=True)
    git(root, "init", "-q", "-b", "main", f"--object-format={repo.text('rev-parse', '--show-object-format')}")
    fetch(root, repo, f"{commit}:refs/heads/main", "--update-shallow", "--update-head-ok")
    git(root, "reset", "-q", "--hard")
    remove(root / ".git/logs")  # they name the user's repository
    for path, entry in repo.entries(commit).items():
        if entry.mode == SUBMODULE and (inner := submodule(repo, path, entry.blob)):
            _clone(inner, entry.blob, root / path)
    return Repo.find(root)


def _copy_config(repo: Repo, clone: Repo, plan: Plan) -> None:
    """Puts the user's present config files in the place of the old commit's, which nobody has trusted."""
    for file in config.files(clone.root, plan.dir):
        remove(file.path)
    for file in config.files(repo.root, plan.dir):
        copy(file.path, clone.root / file.path.relative_to(repo.root))


def _copy_dependencies(repo: Repo, clone: Repo, plan: Plan, virtualenvs: Path) -> tuple[Moves, dict[str, str]]:
    """Copies the user's dependencies for the clone. Returns where each went, and variables that point there.

    An editable install names the user's checkout, which holds the later code. So its copy is pointed at the clone.
    """
    carried = find_carried(repo, plan)
    found = find_virtualenvs(plan, carried)
    editable = [folder for folder in found.outside(repo.root) if points_into(folder, repo.root)]
    copies = {folder: virtualenvs / str(number) for number, folder in enumerate(editable)}
    moves = {repo.root: clone.root} | copies
    named = [path for path in (plan.env_file, plan.spec) if path and not os.path.isabs(path)]
    for path in (*carried.paths, *named):
        if (repo.root / path).exists():
            copies[repo.root / path] = clone.root / path
    for users, own in copies.items():
        copy(users, own)
        relocate(own, moves | {users.resolve(): own})
    variables = dict(os.environ) | ({"VIRTUAL_ENV": str(found.project)} if found.project else {})
    return moves, variables | {name: moved(variables[name], moves) for name in _PATHS if name in variables}
