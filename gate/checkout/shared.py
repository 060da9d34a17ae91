"""What all the checkouts of one run have in common."""

import secrets
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from gate import sandbox
from gate.checkout import environment
from gate.checkout.lending import find_lending
from gate.files import private_file, prune
from gate.git.repo import Repo
from gate.guard.denylist import Denylist
from gate.plan import Plan
from gate.sandbox import MARKER, reaper
from gate.store.home import RunFolder

LOG_BYTES = 100 << 20


class Shared:
    """The run's sandbox, and what it lends and hides. Building one probes the machine, so do it in a thread."""

    def __init__(self, plan: Plan, repo: Repo, folder: RunFolder) -> None:
        self.plan, self.repo, self.folder = plan, repo, folder
        self.lending = find_lending(repo, plan)
        self.passed = environment.passed(plan)
        self.redact = environment.redactor(plan)
        self.unmasked = {command: environment.unmask(command) for command in (*plan.commands, plan.setup or "")}
        self.private = environment.private_paths(plan)
        self.lent = environment.lent_paths(plan)
        self.denylist = Denylist(plan.denylist)
        tools = environment.tool_mounts(repo.root, plan)
        lent = [(repo.root / path).resolve() for path in self.lending.folders]
        lent += [mount.source for mount in tools if mount.mode == "overlay"]
        self.sandbox, self.warning = sandbox.choose(plan.sandbox, plan.image, plan.network, lent)
        self.tools = tools if self.sandbox.host_tools else []
        self.tags = repo.refs("refs/tags")
        self.token = secrets.token_hex(8)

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
        argv = [sys.executable, "-P", reaper.__file__, MARKER, self.token, *self.sandbox.sweeper]
        quiet = subprocess.DEVNULL
        process = await anyio.open_process(argv, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True)
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await process.aclose()  # closes its input, and waits for its last sweep

    def keep_log(self, name: str, text: str) -> str:
        path = private_file(self.folder.logs / f"{name}-{secrets.token_hex(4)}.log")
        path.write_text(text, encoding="utf-8")
        prune(self.folder.logs, LOG_BYTES)
        return path.name
