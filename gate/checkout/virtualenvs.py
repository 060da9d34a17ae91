"""Finds the Python virtualenvs that the user's own shell would use for the checks."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gate.checkout.carrying import VIRTUALENVS, Carried, active_virtualenv
from gate.plan import Plan

# Tools that keep a project's virtualenv elsewhere: the files that show their use, and how to ask them where it is.
_MANAGERS = {
    "poetry": (("poetry.lock", "poetry.toml"), ("env", "info", "--path")),
    "pipenv": (("Pipfile",), ("--venv",)),
    "pdm": (("pdm.lock",), ("info", "--python")),
}


@dataclass(frozen=True)
class Virtualenvs:
    project: Path | None = None  # goes first on PATH; it may lie inside the repository
    named: tuple[Path, ...] = ()  # outside the repository, and a check names one of their programs
    on_path: tuple[Path, ...] = ()  # outside the repository

    def outside(self, root: Path) -> list[Path]:
        own = [self.project] if self.project and not self.project.is_relative_to(root) else []
        return list(dict.fromkeys([*own, *self.named, *self.on_path]))


def find_virtualenvs(plan: Plan, carried: Carried) -> Virtualenvs:
    if plan.setup or plan.image:
        return Virtualenvs()
    root = Path(plan.repo)
    programs = re.findall(r"(?<![\w/.}])/[^\s'\";&|()<>]+/bin(?=/)", " ".join(plan.commands))
    return Virtualenvs(
        project=next(filter(None, _candidates(plan, carried)), None),
        named=_owners(programs, root),
        on_path=_owners(os.get_exec_path(), root),
    )


def _candidates(plan: Plan, carried: Carried) -> Iterator[Path | None]:
    """The virtualenvs that may be the project's, best first. Asking a tool takes a second, so they come one by one."""
    root = Path(plan.repo)
    folders = [root / plan.dir, *(root / above for above in Path(plan.dir).parents)]
    words = set(re.findall(r"[\w-]+", " ".join(plan.commands)))
    # They run outside the sandbox and load the project's plugins, and in a review those may be a stranger's.
    managers = {} if plan.review else _MANAGERS
    for manager in sorted(words.intersection(managers)):
        yield _ask(manager, folders[0], carried, root)
    if "uv" in words and (moved := os.environ.get("UV_PROJECT_ENVIRONMENT")):
        yield _usable(folders[0] / moved, carried, root)
    yield active_virtualenv()
    for folder in folders:
        yield from (folder / name for name in VIRTUALENVS if _is_carried(folder / name, carried, root))
    for manager, (signs, _) in managers.items():
        if manager not in words and any((folders[0] / sign).exists() for sign in signs):
            yield _ask(manager, folders[0], carried, root)


def _ask(manager: str, folder: Path, carried: Carried, root: Path) -> Path | None:
    if program := shutil.which(manager):
        with suppress(OSError, subprocess.SubprocessError):
            argv = [program, *_MANAGERS[manager][1]]
            done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
            answer = os.fsdecode(done.stdout).strip().rpartition("\n")[2]
            if done.returncode == 0 and answer:
                return _usable(Path(answer.removesuffix("/bin/python")), carried, root)
    return None


def _usable(folder: Path, carried: Carried, root: Path) -> Path | None:
    folder = folder.parent.resolve() / folder.name
    reachable = not folder.is_relative_to(root) or _is_carried(folder, carried, root)
    return folder if reachable and is_virtualenv(folder) else None


def _is_carried(folder: Path, carried: Carried, root: Path) -> bool:
    return any(folder.is_relative_to(root / path) for path in carried.folders)


def _owners(program_folders: Iterable[str], root: Path) -> tuple[Path, ...]:
    owners = (Path(folder).parent.resolve() for folder in program_folders if os.path.isabs(folder))
    outside = (owner for owner in owners if not owner.is_relative_to(root) and not root.is_relative_to(owner))
    return tuple(dict.fromkeys(filter(is_virtualenv, outside)))


def is_virtualenv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")
