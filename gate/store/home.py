"""Where state lives: outside the repository, and private to the user."""

import contextlib
import fcntl
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import platformdirs

from gate.errors import SupervisorError
from gate.files import private_file, remove
from gate.git.repo import Repo
from gate.store.moving import drop_note, find_store

APP = "gated-supervisor"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_LOCK_TRIES = 20  # outlasts a `status` that is probing the lock


def home() -> Path:
    return Path(os.environ.get("SUPERVISOR_HOME") or platformdirs.user_state_dir(APP)).expanduser().resolve()


def user_config() -> Path:
    return (home() if os.environ.get("SUPERVISOR_HOME") else platformdirs.user_config_path(APP)) / "config.toml"


def claude_config() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").resolve()


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def journal(self) -> Path:
        return self.path / "journal.db"

    @property
    def work(self) -> Path:
        return self.path / "work"

    @property
    def workspaces(self) -> list[str]:
        """The names of the makers' checkouts that are on disk."""
        return sorted(path.name for path in self.work.glob("workspace*"))

    @property
    def makers_git(self) -> Path:
        """Where each workspace's `.git` is kept between a stop and a resume, under the id of the tree that it held."""
        return self.path / "makers-git"

    @property
    def refs(self) -> Path:
        """The user's refs, as they were when the run began or was last rebased."""
        return self.path / "refs.json"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def transcripts(self) -> Path:
        return self.path / "transcripts"

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Holds the run for this process alone. An OS lock, so it ends with its process however that dies."""
        with private_file(self.path / "lock").open() as file:
            for _ in range(_LOCK_TRIES):
                if _takes(file, fcntl.LOCK_EX):
                    break
                time.sleep(0.05)
            else:
                raise SupervisorError(f"The run {self.name} is live. Wait, or end it: `supervisor stop {self.name}`.")
            yield

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Keeps two rounds of `follow` apart. It is not the run's own lock, which a round needs to resume the run."""
        with private_file(self.path / "follow-lock").open() as file:
            if not _takes(file, fcntl.LOCK_EX):
                raise SupervisorError(f"Another `supervisor follow {self.name}` is under way. Wait for it to end.")
            yield

    def is_live(self) -> bool:
        try:
            with (self.path / "lock").open() as file:
                return not _takes(file, fcntl.LOCK_SH)  # shared, so that two who ask do not see each other
        except FileNotFoundError:
            return False

    def mark_latest(self) -> None:
        """Makes this the latest run. A file of its own records that, since merely reading a journal can touch it."""
        private_file(self.path / "opened")


def _takes(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Store:
    """One repository's runs and memory."""

    def __init__(self, repo: Repo) -> None:
        if home().is_relative_to(repo.root):
            raise SupervisorError(
                f"Run state ({home()}) is inside the repository. Set SUPERVISOR_HOME to another folder."
            )
        self.path = find_store(home() / "repos", repo)
        self.memory = self.path / "memory.db"
        self.trusted = self.path / "trusted"  # which values of the committed config the user has trusted
        self._repo = repo

    def leave_note(self) -> None:
        """Once the state folder exists, tells the repository where that is, so that a move loses no run."""
        find_store(self.path.parent, self._repo)

    def folder(self, name: str) -> RunFolder:
        if not _NAME.fullmatch(name) or ".." in name or name.endswith((".", ".lock")):
            raise SupervisorError(
                f"{name!r} cannot name a run. Use up to 64 letters, digits, '.', '-' and '_', as in 'fix-login'."
            )
        return RunFolder(self.path / "runs" / name)

    def runs(self) -> list[RunFolder]:
        """The repository's runs, in the order in which they were last started or resumed."""
        found = [RunFolder(journal.parent) for journal in self.path.glob("runs/*/journal.db")]
        return sorted(found, key=_last_opened)

    def find(self, name: str | None) -> RunFolder:
        """The named run, or the latest."""
        if name is not None and (folder := self.folder(name)).journal.exists():
            return folder
        runs = self.runs()
        if name is None and runs:
            return runs[-1]
        known = f"Runs here: {', '.join(run.name for run in runs)}." if runs else "Start one with --goal and --check."
        raise SupervisorError(f"This repository has no run{f' named {name}' if name else ''}. {known}")

    def discard(self, folder: RunFolder) -> None:
        remove(folder.path)
        with contextlib.suppress(OSError):  # only what is now empty goes
            folder.path.parent.rmdir()
            self.path.rmdir()
            drop_note(self._repo)
            self.path.parent.rmdir()


def _last_opened(run: RunFolder) -> float:
    try:
        return (run.path / "opened").stat().st_mtime
    except FileNotFoundError:
        return 0
