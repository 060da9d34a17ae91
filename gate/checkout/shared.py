"""What all the checkouts of one run have in common."""

import os
import secrets
import subprocess
import sys
import tempfile
import weakref
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from gate import sandbox
from gate.checkout import environment, variables
from gate.checkout.carrying import find_carried
from gate.checkout.networking import Network
from gate.checkout.relocating import points_into
from gate.checkout.virtualenvs import find_virtualenvs
from gate.checkout.visible import Visible, holds_a_socket, lent_path
from gate.files import LimitedFolder, private_file, remove
from gate.git.repo import Repo
from gate.guard.denylist import Denylist
from gate.plan import Plan
from gate.sandbox import MARKER, reaper
from gate.sandbox.bounds import Bounds
from gate.store.home import RunFolder

LOG_BYTES = 100 << 20


def most_check_jobs(plan: Plan) -> int:
    """How many of the gate's commands run at once where they cannot collide."""
    return plan.limits.check_jobs or min(plan.limits.jobs, os.cpu_count() or 1)


def _tracked_files(repo: Repo, commit: str) -> list[str]:
    return list(repo.entries(commit)) if repo.resolve(commit) else []


def _alternates(repo: Repo) -> list[Path]:
    """The folders of other repositories that hold some of this one's objects, as after `git clone --reference`."""
    if not (repo.common_dir / "objects/info/alternates").exists():
        return []
    lines = repo.text("-c", "core.quotePath=false", "count-objects", "-v").splitlines()
    return [Path(line.removeprefix("alternate: ")) for line in lines if line.startswith("alternate: /")]


class Shared:
    """The run's sandbox, and what it lends and hides. Building one probes the machine, so do it in a thread."""

    def __init__(self, plan: Plan, repo: Repo, folder: RunFolder) -> None:
        self.plan, self.repo, self.folder = plan, repo, folder
        self.carried = find_carried(repo, plan)
        self.passed = environment.passed(plan)
        self.toolchain_variables = variables.of_toolchains(plan)
        self.project_variables = variables.named_by_the_project(plan, repo)
        self.redact = environment.redactor(plan)
        self.server_secrets: set[str] = set()  # no command inherits one, whatever the variable that holds it is called
        self.unmasked = {command: environment.unmask(command) for command in (*plan.commands, plan.setup or "")}
        self.private = environment.private_paths(plan)
        self.denylist = Denylist(plan.denylist)
        self.virtualenvs = find_virtualenvs(plan, self.carried)
        outside = self.virtualenvs.outside(repo.root)
        borrowed = [folder for folder in outside if folder == self.virtualenvs.project]
        overlaid = [*((repo.root / path).resolve() for path in self.carried.folders), *borrowed]
        self.bounds = Bounds.measure(plan.limits.max_processes, plan.limits.max_memory)
        self.sandbox, self.warning = sandbox.choose(
            plan.sandbox,
            plan.image,
            plan.network,
            overlaid,
            for_review=plan.review is not None,
            memory=self.bounds.memory,
        )
        self.visible = Visible(plan, self.sandbox, overlaid, self.private, folder.work / "seeds")
        # An editable install would import the user's own files, so each checkout gets a copy that points at its own.
        self.editable_virtualenvs = [] if self.sandbox.mounts else [v for v in outside if points_into(v, repo.root)]
        # A socket's path has room for about 100 bytes, and the run's own folder can take them all.
        self._temporary = self._make_short_tmp()
        self.short_tmp = None if self.sandbox.mounts else self._temporary
        self.network = Network(plan, self.sandbox, self._temporary, partial(_tracked_files, repo, plan.base))
        lends_a_socket = any(holds_a_socket(lent_path(plan, name)) for name in plan.lend)
        self.commands_can_collide = lends_a_socket or not self.network.is_private  # over a port or a database
        self.check_jobs = plan.limits.check_jobs or (1 if self.commands_can_collide else most_check_jobs(plan))
        self.base_tree = repo.tree_of(plan.base) if repo.resolve(plan.base) else None
        self.dependency_notes: dict[str, str] = {}  # by tree, what the report says of its dependencies
        self.alternates = _alternates(repo)
        self.token = secrets.token_hex(8)
        self._logs = LimitedFolder(folder.logs, LOG_BYTES)

    @property
    def variable_names(self) -> list[str]:
        """The user's variables that commands get, beyond those of the locale and the toolchains."""
        return sorted(self.project_variables | self.passed)

    def _make_short_tmp(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="sv", dir="/tmp")).resolve()
        weakref.finalize(self, remove, folder)  # after a kill, the reaper removes it
        return folder

    @property
    def objects(self) -> Path:
        """The user's objects under a path that the sandbox does not cover with the tree under test."""
        return self.folder.work / "objects"

    @property
    def stores(self) -> dict[Path, Path]:
        """Links to what a checkout's own git may read. git-lfs looks for its store beside the borrowed objects."""
        names = (name for name in ("objects", "lfs") if (self.repo.common_dir / name).is_dir())
        return {self.folder.work / name: self.repo.common_dir / name for name in names}

    @asynccontextmanager
    async def reaping(self) -> AsyncIterator[None]:
        """Within this scope, no process of ours can outlive the supervisor."""
        argv = [sys.executable, "-P", reaper.__file__, MARKER, self.token, str(self._temporary), *self.sandbox.sweeper]
        quiet = subprocess.DEVNULL
        process = await anyio.open_process(argv, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True)
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await process.aclose()  # closes its input, and waits for its last sweep
                await run_sync(self.network.close)

    def keep_log(self, name: str, text: str) -> str:
        path = private_file(self.folder.logs / f"{name}-{secrets.token_hex(4)}.log")
        self._logs.make_room(len(text.encode(errors="replace")))
        path.write_text(text, encoding="utf-8")
        return path.name
