"""Checkouts: a commit's files, with their dependencies, and a confined way to run commands there."""

import itertools
import os
import re
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Literal

import anyio
from anyio.to_thread import run_sync

from gate import sandbox
from gate.checkout import environment
from gate.checkout.confining import ENTER, confinement
from gate.checkout.lending import find_lending, is_litter, retarget_links
from gate.checkout.process import Output, excerpt, execute
from gate.checkout.products import Products
from gate.files import copy, has_room, inside, is_direct, private_file, private_folder, prune, remove
from gate.git.repo import GitError, Repo
from gate.git.worktree import Worktree
from gate.guard.denylist import Denylist
from gate.oracle.patterns import is_dependency_file, is_test_file
from gate.plan import Plan
from gate.records import digest
from gate.sandbox import MARKER, reaper
from gate.store.home import RunFolder
from gate.survey.areas import is_source

SETUP_TIMEOUT = 3600
LOG_BYTES = 100 << 20

Use = Literal["gate", "agent"]


class SetupFailed(Exception):
    """The `setup` command failed on this commit; the message has its output."""


class Checkouts:
    """What all of a run's checkouts share. Building one probes the machine, so do it in a thread."""

    def __init__(self, plan: Plan, repo: Repo, folder: RunFolder) -> None:
        self.plan, self.repo, self.folder = plan, repo, folder
        self.lending = find_lending(repo, plan)
        self.passed = environment.passed(plan)
        self.redact = environment.redactor(plan)
        self.unmasked = {command: environment.unmask(command) for command in (*plan.commands, plan.setup or "")}
        self.private = environment.private_paths(plan)
        self.denylist = Denylist(plan.denylist)
        tools = environment.tool_mounts(repo.root, plan)
        lent = [(repo.root / path).resolve() for path in self.lending.folders]
        lent += [mount.source for mount in tools if mount.mode == "overlay"]
        self.sandbox, self.warning = sandbox.choose(plan.sandbox, plan.image, plan.network, lent)
        self.tools = tools if self.sandbox.host_tools else []
        self.tags = repo.refs("refs/tags")
        self.token = secrets.token_hex(8)
        self.limiter = anyio.Semaphore(plan.limits.check_jobs)  # suites share ports and databases
        self._made: dict[str, Checkout] = {}
        self._borrowed: set[str] = set()

    @property
    def objects(self) -> Path:
        """The user's objects under a path that the sandbox does not cover with the tree under test."""
        return self.folder.work / "objects"

    @property
    def stores(self) -> dict[Path, Path]:
        """Links to what a checkout's own git may read. git-lfs looks for its store beside the borrowed objects."""
        names = (name for name in ("objects", "lfs") if (self.repo.common_dir / name).is_dir())
        return {self.folder.work / name: self.repo.common_dir / name for name in names}

    def get(self, name: str, use: Use = "agent") -> "Checkout":
        if name not in self._made:
            self._made[name] = Checkout(self, name, use)
        return self._made[name]

    @contextmanager
    def borrow(self, name: str, use: Use = "agent") -> Iterator["Checkout"]:
        """The first of `name-1`, `name-2`, … that nobody is using, for work that runs side by side."""
        names = (f"{name}-{number}" for number in itertools.count(1))
        free = next(numbered for numbered in names if numbered not in self._borrowed)
        self._borrowed.add(free)
        try:
            yield self.get(free, use)
        finally:
            self._borrowed.remove(free)

    def clear(self) -> None:
        remove(self.folder.work)
        self._made.clear()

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


class Checkout:
    def __init__(self, shared: Checkouts, name: str, use: Use) -> None:
        self.shared, self.use = shared, use
        self.slot = shared.folder.work / name
        self.path, self.tmp, self.cache, self.exchange = (self.slot / n for n in ("tree", "tmp", "cache", "exchange"))
        self.files = Worktree(shared.repo, self.path, self.slot / "index")
        self.products = Products(self.path, self.slot)
        self.shell_prefix = self.slot / "shell"
        self.marker = f"{shared.token}/{name}"
        self.lending = shared.lending
        self.tree: str | None = None
        self.denied: set[str] = set()  # the denylisted changes that the last `record` left out
        self.turn = anyio.Lock()  # for a checkout that several workers use
        self._copied: set[str] = set()
        self._built_for: str | None = None
        self._provisioned = self._freshly_synced = False
        self._provisioning = anyio.Lock()

    @property
    def cwd(self) -> Path:
        """Confined, the tree also shows at the user's own path, where editable installs point."""
        return self.shared.repo.root if self.shared.sandbox.confines else self.path

    @property
    def roots(self) -> list[str]:
        return [str(self.path), str(self.shared.repo.root)]

    async def sync(self, commit: str, tree: str | None = None) -> None:
        """A clean checkout of the commit, or of `tree` with the commit as its HEAD."""
        self.tree, self._provisioned, self._freshly_synced = None, False, True
        self.tree = await run_sync(self._sync, commit, tree)

    def _sync(self, commit: str, tree: str | None) -> str:
        shared = self.shared
        tree = tree or shared.repo.tree_of(commit)
        keep = [*self._copied, *self.products.in_place]
        if (self.path / "Cargo.toml").exists() and is_direct(self.path, "target"):
            keep.append("target")  # cargo checks it against the sources, and a cold build takes minutes
        try:
            self.files.reset(tree, keep)
        except GitError:  # a command left it in a state that git cannot clean
            self.clear()
            self.files.reset(tree)
        for link, source in shared.stores.items():
            with suppress(FileExistsError):
                link.symlink_to(source)
        self.files.give_git(commit, shared.objects, shared.tags)
        for folder in (self.tmp, self.exchange):
            remove(folder)
        for folder in (self.tmp, self.exchange, self.cache):
            private_folder(folder)
        return tree

    def clear(self) -> None:
        remove(self.slot)
        self._copied, self._built_for, self.tree = set(), None, None
        self.products = Products(self.path, self.slot)

    def take_back(self) -> None:
        """Ends a trial loan: the next sync removes whatever the run itself does not lend."""
        self.lending = self.shared.lending
        self._copied &= set(self.lending.folders)

    def record(self) -> str:
        """The tree of this checkout's files as they now are."""

        self.denied = set()
        self.products.finish(self.files.differences)  # a setup that was killed

        def frozen(path: str) -> bool:
            if not self.shared.denylist.covers(path):
                return self.products.still_as_edited(path)
            if not unwanted(path):
                self.denied.add(path)
            return True

        def unwanted(path: str) -> bool:
            cargo_output = path.startswith("target/") and (self.path / "target/CACHEDIR.TAG").exists()
            return is_litter(path) or cargo_output or inside(path, self.lending.paths) or self.products.made(path)

        self.tree = self.files.record(frozen, unwanted)
        self._provisioned = False  # a lock file may have changed
        return self.tree

    async def provision(self) -> None:
        """Lends or builds the dependencies. Put off until a command needs them."""
        async with self._provisioning:
            if not self._provisioned:
                await run_sync(self._lend_copies)
                self._provisioned = True
                if self.shared.plan.setup:
                    await self._set_up(self.shared.plan.setup)

    def _lend_copies(self) -> None:
        for path in self.lending.files if self.shared.sandbox.overlays else self.lending.paths:
            if not (path in self._copied and (self.path / path).exists()) and self._can_lend(path):
                copy(self.shared.repo.root / path, self.path / path)
                if path in self.lending.folders:
                    self._copied.add(path)
                    if not self.shared.sandbox.confines:
                        retarget_links(self.path / path, self.shared.repo.root, self.path)

    def _can_lend(self, path: str) -> bool:
        """Never through a link, and never over what the commit itself put there."""
        return is_direct(self.path, path) and not os.path.lexists(self.path / path) and has_room(self.path, path)

    async def _set_up(self, command: str) -> None:
        entries = await run_sync(self.shared.repo.entries, self.tree or "")

        def inputs() -> str:
            built = self.products.built_from(entries)

            def counts(path: str) -> bool:
                is_code = built and is_source(path) and not is_test_file(path)
                return is_code or is_dependency_file(path) or path in self.products.edited

            return digest(*(entry for entry in entries.items() if counts(entry[0])))

        fresh, self._freshly_synced = self._freshly_synced, False
        if await run_sync(inputs) == self._built_for:
            return await run_sync(self.products.restore) if fresh else None
        self._built_for = None
        await run_sync(self.products.begin, self.files.differences, fresh)
        try:
            code, output = await self.run(self.shared.unmasked[command], SETUP_TIMEOUT, setup=True)
        finally:
            with anyio.CancelScope(shield=True):
                await run_sync(self.products.finish, self.files.differences)
        if code != 0:
            how = "timed out" if code is None else f"exited {code}"
            raise SetupFailed(f"setup `{command}` {how}:\n{excerpt(self.shared.redact(output.text()))}")
        self._built_for = await run_sync(inputs)
        return None

    async def run(
        self,
        command: str,
        timeout: float,
        variables: dict[str, str] | None = None,
        expected: str | None = None,
        setup: bool = False,
    ) -> tuple[int | None, Output]:
        box = confinement(self, variables, setup)
        argv = [*self.shared.sandbox.wrap(box), *ENTER, str(self.cwd), self._localised(command)]
        output = Output(self.slot / "output", expected)
        return await execute(argv, box.env, output, timeout, self.release), output

    def _localised(self, command: str) -> str:
        """With no sandbox, the user's own path in a command would test their checkout."""
        return re.sub(re.escape(str(self.shared.repo.root)) + r"(?![\w.-])", lambda _: str(self.cwd), command)

    def release(self) -> None:
        self.shared.sandbox.release(self.marker)
