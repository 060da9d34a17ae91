"""Checkouts: a commit's files, with their dependencies, and a confined way to run commands there."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from gate.checkout.confining import ENTER, confinement, write_shell_prefix
from gate.checkout.dependencies import SETUP_TIMEOUT, Dependencies, SetupFailed
from gate.checkout.lending import Lending
from gate.checkout.place import Place, Use
from gate.checkout.process import Output, execute
from gate.checkout.quiet import Quiet
from gate.checkout.shared import Shared
from gate.filekinds import is_litter
from gate.files import is_direct, private_folder, remove
from gate.git.repo import GitError, Repo
from gate.plan import Plan
from gate.store.home import RunFolder

__all__ = ["Checkout", "Checkouts", "SetupFailed", "Use"]


class Checkouts(Shared):
    """A run's checkouts, by name."""

    def __init__(self, plan: Plan, repo: Repo, folder: RunFolder) -> None:
        super().__init__(plan, repo, folder)
        self.limiter = anyio.Semaphore(plan.limits.check_jobs)  # suites share ports and databases
        self.quiet = Quiet()
        self._made: dict[str, Checkout] = {}
        self._borrowed: set[str] = set()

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


class Checkout(Place):
    def __init__(self, shared: Checkouts, name: str, use: Use) -> None:
        super().__init__(shared, name, use)
        self.shared: Checkouts = shared
        self.dependencies = Dependencies(self)
        self.tree: str | None = None
        self.denied: set[str] = set()  # the denylisted changes that the last `record` left out
        self.turn = anyio.Lock()  # for a checkout that several workers use

    async def sync(self, commit: str, tree: str | None = None) -> None:
        """Makes this a clean checkout of the commit, or of `tree` with the commit as its HEAD."""
        self.tree = None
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
        self.files.give_git(commit, shared.objects, shared.tags)
        for folder in (self.tmp, self.exchange):
            remove(folder)
        for folder in (self.tmp, self.exchange, self.cache):
            private_folder(folder)
        return tree

    def clear(self) -> None:
        remove(self.slot)
        self.tree = None
        self.dependencies.forget()

    @property
    def lending(self) -> Lending:
        """What is borrowed from the user's checkout. Set it for a trial loan."""
        return self.dependencies.lending

    @lending.setter
    def lending(self, lending: Lending) -> None:
        self.dependencies.lending = lending

    def take_back(self) -> None:
        """Ends a trial loan: the next sync removes whatever the run itself does not lend."""
        self.dependencies.take_back()

    def record(self) -> str:
        """The tree of this checkout's files as they now are."""
        self.denied = set()
        self.dependencies.products.finish(self.files.differences)  # a setup that was killed

        def frozen(path: str) -> bool:
            if not self.shared.denylist.covers(path):
                return self.dependencies.products.still_as_edited(path)
            if not unwanted(path):
                self.denied.add(path)
            return True

        def unwanted(path: str) -> bool:
            cargo_output = path.startswith("target/") and (self.path / "target/CACHEDIR.TAG").exists()
            return is_litter(path) or cargo_output or self.dependencies.holds(path)

        self.tree = self.files.record(frozen, unwanted)
        self.dependencies.note_edits()
        return self.tree

    async def provision(self) -> None:
        """Lends or builds the dependencies. Put off until a command needs them."""
        await self.dependencies.provide(self.tree or "", partial(self.run, timeout=SETUP_TIMEOUT, setup=True))

    async def run(
        self,
        command: str,
        timeout: float,
        variables: dict[str, str] | None = None,
        expected: str | None = None,
        setup: bool = False,
    ) -> tuple[int | None, Output]:
        box = confinement(self, self.dependencies, variables, setup)
        argv = [*self.shared.sandbox.wrap(box), *ENTER, str(self.cwd / self.shared.plan.dir), self._localised(command)]
        output = Output(self.slot / "output", expected)
        return await execute(argv, box.env, output, timeout, self.release), output

    def write_shell_prefix(self, hidden: Sequence[Path] = ()) -> dict[str, str]:
        return write_shell_prefix(self, self.dependencies, hidden)

    def _localised(self, command: str) -> str:
        """With no sandbox, the user's own path in a command would test their checkout."""
        return re.sub(re.escape(str(self.shared.repo.root)) + r"(?![\w.-])", lambda _: str(self.cwd), command)

    def release(self) -> None:
        self.shared.sandbox.release(self.marker)
