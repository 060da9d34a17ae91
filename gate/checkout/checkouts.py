"""Checkouts: a commit's files, with their dependencies, and a confined way to run commands there."""

import itertools
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Literal

import anyio
from anyio.to_thread import run_sync

from gate.checkout.carrying import Carried
from gate.checkout.confining import Confiner
from gate.checkout.dependencies import Dependencies
from gate.checkout.place import Place, Use
from gate.checkout.process import Output, execute
from gate.checkout.quiet import Quiet
from gate.checkout.refs import refs_at_start
from gate.checkout.scan import blank_secrets
from gate.checkout.setup import SETUP_TIMEOUT
from gate.checkout.shared import Shared
from gate.filekinds import is_litter
from gate.files import inside, is_direct, private_folder, remove
from gate.git.command import GitError
from gate.git.repo import Repo
from gate.plan import Plan
from gate.store.home import RunFolder

Purpose = Literal["checks", "proofs", "hooks", "retries", "base"]
# These wait for none of the `check_jobs` turns. A retry replaces a maker's own first command, and the base is run only
# for a check that already has a turn.
_TAKE_NO_TURN = ("retries", "base")
# The folders in a checkout's cache that hold only what was downloaded.
_DOWNLOADS = {"uv_cache_dir", "pip_cache_dir", "npm_config_cache", "yarn_cache_folder", "gomodcache"}


class Checkouts(Shared):
    """A run's checkouts, by name."""

    def __init__(self, plan: Plan, repo: Repo, folder: RunFolder) -> None:
        super().__init__(plan, repo, folder)
        self.refs = refs_at_start(repo, folder)
        self._turns = anyio.Semaphore(self.check_jobs)
        must_share = self.commands_can_collide or plan.limits.check_jobs
        self._turns_of_proofs = self._turns if must_share else anyio.Semaphore(self.check_jobs)
        self.quiet = Quiet(self.commands_can_collide)
        self.functions: Mapping[str, Callable[..., object]] = {}  # a script's own checks, by their `cmd`
        self.made_by_checks: set[str] = set()  # ignored by git, and seen after a run of the checks
        self._made: dict[str, Checkout] = {}
        self._in_use: set[str] = set()

    def get(self, name: str, use: Use = "agent") -> "Checkout":
        if name not in self._made:
            self._made[name] = Checkout(self, name, use)
        return self._made[name]

    def borrow(self, name: str) -> AbstractContextManager["Checkout"]:
        """A checkout for an agent: the first of `name-1`, `name-2`, … that nobody is using."""
        return self._first_free((f"{name}-{number}" for number in itertools.count(1)), "agent")

    @asynccontextmanager
    async def reserve(self, purpose: Purpose, cold: bool = False) -> AsyncIterator["Checkout"]:
        """A checkout that the gate has to itself, once one of the `check_jobs` turns is free.

        Proofs have turns of their own, so that none waits for a slow suite, unless commands can collide or the user
        has set `check_jobs`.

        Work of one purpose gets the same checkouts again, so that builds stay quick. A `cold` one has no cache or
        build output of any earlier run.
        """
        names = itertools.chain([purpose], (f"{purpose}-{number}" for number in itertools.count(2)))
        turns = self._turns_of_proofs if purpose == "proofs" else self._turns
        async with nullcontext() if purpose in _TAKE_NO_TURN else turns:
            with self._first_free(names, "gate") as checkout:
                if cold:
                    await run_sync(checkout.renew)
                yield checkout
                if purpose == "checks" and checkout.tree:
                    self.made_by_checks |= await run_sync(checkout.files.ignored)

    @contextmanager
    def _first_free(self, names: Iterator[str], use: Use) -> Iterator["Checkout"]:
        free = next(name for name in names if name not in self._in_use)
        self._in_use.add(free)
        try:
            yield self.get(free, use)
        finally:
            self._in_use.remove(free)

    def clear(self) -> None:
        remove(self.folder.work)
        self._made.clear()


class Checkout(Place):
    def __init__(self, shared: Checkouts, name: str, use: Use) -> None:
        super().__init__(shared, name, use)
        self.shared: Checkouts = shared
        self.dependencies = Dependencies(self)
        self._confiner = Confiner(self, self.dependencies)
        self.commit = ""  # its HEAD, once synced
        self.tree: str | None = None
        self.denied: set[str] = set()  # the denylisted changes that the last `record` left out

    async def load(self, commit: str, tree: str | None = None) -> None:
        """Puts the commit here, or `tree` in its place, with its dependencies and its build. Raises `SetupFailed`."""
        await self.sync(commit, tree)
        await self._provide(self.tree or "")

    async def sync(self, commit: str, tree: str | None = None) -> None:
        """Makes this a clean checkout of the commit, or of `tree` with the commit as its HEAD."""
        self.commit, self.tree = commit, None
        self.dependencies.note_sync()
        self.tree = await run_sync(self._sync, commit, tree)

    def _sync(self, commit: str, tree: str | None) -> str:
        shared = self.shared
        tree = tree or shared.repo.tree_of(commit)
        keep = self.dependencies.kept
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
        self.files.give_git(commit, shared.objects, shared.refs)
        for folder in (self.tmp, self.exchange, self.stand_ins):
            remove(folder)
        for folder in (self.tmp, self.exchange, self.cache):
            private_folder(folder)
        return tree

    def clear(self) -> None:
        remove(self.slot)
        self.tree = None
        self.dependencies.forget()

    def renew(self) -> None:
        """Removes all that earlier runs left, except the packages that they downloaded."""
        self.tree = None
        for path in (*self.slot.glob("*"), *self.cache.glob("*")):
            if path != self.cache and path.name not in _DOWNLOADS:
                remove(path)
        self.dependencies.forget()

    @property
    def carried(self) -> Carried:
        """What this checkout gets from the user's. Set it to try a command with more or less."""
        return self.dependencies.borrowed.carried

    @carried.setter
    def carried(self, carried: Carried) -> None:
        self.dependencies.borrowed.carried = carried

    def take_back(self) -> None:
        """Undoes a change to `carried`. The next sync removes whatever the run itself does not carry."""
        self.dependencies.borrowed.take_back()

    def record(self) -> str:
        """Stores this checkout's files as they now are, and returns their tree.

        It leaves out denylisted changes, dependencies and build products, and blanks known secrets.
        """
        self.denied = set()
        self.dependencies.products.finish(self.files.differences)  # a setup that was killed

        def frozen(path: str) -> bool:
            if not self.shared.denylist.covers(path):
                return self.dependencies.products.still_as_edited(path)
            if not self._is_nobodys_work(path):
                self.denied.add(path)
            return True

        def without_secrets(paths: list[str]) -> dict[str, str]:
            return blank_secrets(self.shared.repo, self.shared.plan.base, self.path, paths, self.shared.redact.forms)

        self.tree = self.files.record(frozen, self._is_nobodys_work, without_secrets)
        self.dependencies.note_edits()
        return self.tree

    def ignored_work(self) -> set[str]:
        """What git ignores here, other than dependencies, caches and build products."""
        return {path for path in self.files.ignored() if not self._is_nobodys_work(path)}

    def _is_nobodys_work(self, path: str) -> bool:
        cargo_output = inside(path, ["target"]) and (self.path / "target/CACHEDIR.TAG").exists()
        return is_litter(path) or cargo_output or self.dependencies.holds(path)

    async def provision(self) -> None:
        """Carries, installs or builds the dependencies. An agent's checkout puts this off until a command runs."""
        tree = self.tree or ""
        if tree and not await run_sync(self.shared.repo.has, tree):  # no commit held it, and the user ran `git gc`
            tree = await run_sync(self.files.stored_again)
        await self._provide(tree)

    async def _provide(self, tree: str) -> None:
        await self.dependencies.provide(tree, partial(self.run, timeout=SETUP_TIMEOUT, setup=True))

    async def run(
        self,
        command: str,
        timeout: float,
        variables: dict[str, str] | None = None,
        expected: str | None = None,
        setup: bool = False,
        at_root: bool = False,
    ) -> tuple[int | None, Output]:
        """Runs a command in the run's `dir`, or at the root. The exit code is None after a time-out."""
        folder = self.cwd if at_root else self.cwd / self.shared.plan.dir
        argv, env = await run_sync(self._confiner.command_line, command, folder, variables or {}, setup)
        output = Output(self.slot / "output", expected)
        return await execute(argv, env, output, timeout, self.release), output

    def server_line(
        self, command: str, variables: Mapping[str, str], hidden: Sequence[Path] = ()
    ) -> tuple[list[str], dict[str, str]]:
        """The words and the environment that start an MCP server in the sandbox.

        The server has a marker of its own, so that `release`, which follows each command, leaves it running.
        """
        return self._confiner.server_line(command, variables, hidden, f"{self.marker}-servers")

    def release_servers(self) -> None:
        self.shared.sandbox.release(f"{self.marker}-servers")

    def write_shell_prefix(self, hidden: Sequence[Path] = ()) -> dict[str, str]:
        return self._confiner.write_shell_prefix(hidden)

    def release(self) -> None:
        self.shared.sandbox.release(self.marker)
