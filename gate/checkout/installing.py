"""Brings the checkout's own copy of the user's dependencies up to what a commit declares."""

import os
import shlex
import shutil
from functools import lru_cache
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from gate.checkout.borrowing import Borrowed
from gate.checkout.carrying import VIRTUALENVS, is_installed_by_node
from gate.checkout.installers import Install, ecosystem_of, needed_installs
from gate.checkout.place import Place
from gate.checkout.setup import RunSetup, SetupFailed, require_success
from gate.errors import SupervisorError
from gate.filekinds import is_dependency_file
from gate.files import is_direct
from gate.records import digest
from gate.text import listed

_NOTHING = digest()
_NO_NETWORK = "The run has no network, so only packages that are already on this machine can be installed."


@lru_cache(maxsize=10_000)  # it is asked of every changed file, before every command
def _declares_dependencies(path: str) -> bool:
    return is_dependency_file(path) or ecosystem_of(path) is not None


class Installed:
    def __init__(self, place: Place, borrowed: Borrowed) -> None:
        self._place, self._shared, self._borrowed = place, place.shared, borrowed
        self._done_for = {_NOTHING}  # digests of the manifests, as they were before the last install and after it
        self._failure = ""  # what the last install said, if it failed
        self._note = ""  # what the report says of the last install
        self._changed_by_commit: tuple[str, list[str]] = ("", [])  # for one tree
        self.new_virtualenv: str | None = None  # in the tree: made because the user has none

    async def update(self, tree: str, run: RunSetup, retry: bool) -> None:
        """Brings the dependencies up to the manifests as they now are.

        A failed install raises `SetupFailed`. It is tried again only with `retry`, or once the manifests change.
        """
        changed = await run_sync(self._changed_manifests, tree)
        installs = await run_sync(self._needed, changed)
        key = await run_sync(self._key, installs)
        if key not in self._done_for or (self._failure and retry):
            await run_sync(self._start_afresh)
            self._done_for = set()  # so that an install that is cancelled half-way is done again
            try:
                self._note = " ".join([await self._install(install, run) for install in installs])
            except SetupFailed as error:
                await run_sync(self._start_afresh)
                self._done_for = {key}
                self._failure = f"{error}\n{_NO_NETWORK}" if self._shared.plan.network == "none" else str(error)
                raise SetupFailed(self._failure) from None
            if installs and self._place.use == "gate":
                await run_sync(self._restore_the_commit, tree)
            changed = await run_sync(self._changed_manifests, tree)
            self._done_for = {key, await run_sync(lambda: self._key(self._needed(changed)))}
        if self._place.use == "gate":
            self._shared.dependency_notes[tree] = self._note or self._not_installed(changed)

    def _restore_the_commit(self, tree: str) -> None:
        """Undoes what the install did to the commit's files.

        An install runs the commit's own scripts, which must not edit the tests that are about to judge it.
        """
        self._place.files.reset(tree, [*self._borrowed.folders, "target"])
        self._borrowed.copy_in()

    def _not_installed(self, changed: list[str]) -> str:
        """A note on the changed manifests that nothing installed. Cargo, Go and Maven fetch what they lack."""
        unknown = [path for path in changed if ecosystem_of(path) is None or not self._can_install(path)]
        if not unknown:
            return ""
        return (
            f"{listed(unknown)} changed and there is no `setup`, so the checks used the old dependencies, "
            "unless they fetch their own."
        )

    def _start_afresh(self) -> None:
        if self._done_for != {_NOTHING}:
            self._borrowed.drop_copies()
            self._borrowed.copy_in()
        self._note, self._failure, self.new_virtualenv = "", "", None

    def _changed_manifests(self, tree: str) -> list[str]:
        if self._changed_by_commit[0] != tree:
            base = self._shared.base_tree
            changes = self._shared.repo.changes(base, tree) if base and tree and base != tree else []
            self._changed_by_commit = tree, [change.path for change in changes]
        paths = set(self._changed_by_commit[1])
        if self._place.is_makers:  # the maker's next command needs what it has just added
            paths = paths.union(*self._place.files.differences())
        return sorted(filter(_declares_dependencies, paths))

    def _needed(self, changed: list[str]) -> list[Install]:
        shared = self._shared
        manifests = filter(ecosystem_of, shared.repo.entries(shared.base_tree)) if changed and shared.base_tree else ()
        installs = needed_installs(changed, self._on_base, self._on_disk, shared.plan.dir, self._has_tool, manifests)
        return [install for install in installs if self._shared.sandbox.host_tools or install.ecosystem == "node"]

    def _can_install(self, path: str) -> bool:
        """Whether a change to this file's dependencies would have been installed."""
        as_if_new = needed_installs([path], lambda _: None, self._on_disk, self._shared.plan.dir, self._has_tool)
        if not self._shared.sandbox.host_tools and ecosystem_of(path) == "python":
            return False
        return bool(as_if_new) or os.path.basename(path) in ("package.json", "pyproject.toml", "setup.cfg", "setup.py")

    def _has_tool(self, name: str) -> bool:
        return not self._shared.sandbox.host_tools or shutil.which(name) is not None

    def _on_base(self, path: str) -> bytes | None:
        blob = self._shared.repo.blob_id(self._shared.base_tree or "", path)
        return self._shared.repo.blob(blob) if blob else None

    def _on_disk(self, path: str) -> bytes | None:
        file = self._place.path / path
        return file.read_bytes() if is_direct(self._place.path, path) and file.is_file() else None

    def _key(self, installs: list[Install]) -> str:
        return digest(*((path, self._on_disk(path)) for install in installs for path in install.changed))

    async def _install(self, install: Install, run: RunSetup) -> str:
        """Runs one install, and returns a note on it for the report."""
        prepare = self._prepare_node if install.ecosystem == "node" else self._prepare_python
        try:
            activate = await run_sync(prepare, install)
        except SupervisorError as error:  # such as a disk with no room for the copy
            raise SetupFailed(f"the changed dependencies could not be installed: {error}") from error
        start = f"cd {shlex.quote(str(self._place.cwd / install.folder))} || exit; {activate}"
        lock_before = install.lock_file and self._on_disk(install.lock_file)
        try:
            code, output = await run(start + install.command)
        finally:
            with anyio.CancelScope(shield=True):
                await run_sync(self._keep_new_folders)
        require_success(f"installing the changed dependencies with {install.tool}", code, output, self._shared.redact)
        note = f"{listed(install.changed)} changed, so the checks ran with dependencies installed by {install.tool}."
        if install.lock_file and self._on_disk(install.lock_file) != lock_before:
            note += f" That changed {install.lock_file}, so the committed one is out of date."
        return note + " Install them in your own checkout after you merge."

    def _keep_new_folders(self) -> None:
        untracked, _ = self._place.files.differences()
        made = {path for path in untracked if os.path.basename(path) in VIRTUALENVS or is_installed_by_node(path)}
        self._borrowed.folders |= made - set(self._borrowed.carried.folders)

    def _prepare_node(self, install: Install) -> str:
        for path in self._borrowed.overlaid():
            if is_installed_by_node(path) and Path(path).is_relative_to(install.folder):
                self._borrowed.copy_folder(path)
        return ""

    def _prepare_python(self, install: Install) -> str:
        """Gives the checkout a virtualenv that it may change. Returns the commands that activate it."""
        root, create = self._shared.repo.root, ""
        virtualenv = self._virtualenv_for(install)
        if virtualenv is None:
            self.new_virtualenv = self.new_virtualenv or os.path.join(install.folder, ".venv")
            virtualenv = root / self.new_virtualenv
            if install.tool != "uv":
                create = 'python3 -m venv --without-pip --system-site-packages "$VIRTUAL_ENV" || exit; '
        elif virtualenv.is_relative_to(root):
            for path in self._borrowed.overlaid():
                if virtualenv.is_relative_to(root / path):
                    self._borrowed.copy_folder(path)
        else:
            self._borrowed.copy_virtualenv(virtualenv)
        folder = shlex.quote(str(self._borrowed.as_seen(virtualenv)))
        return f'export VIRTUAL_ENV={folder} UV_PROJECT_ENVIRONMENT={folder} PATH={folder}/bin:"$PATH"; {create}'

    def _virtualenv_for(self, install: Install) -> Path | None:
        found, root = self._shared.virtualenvs, self._shared.repo.root
        beside = (os.path.join(install.folder, name) for name in (".venv", "venv"))
        carried = [root / path for path in beside if path in self._borrowed.carried.folders]
        is_elsewhere = not Path(self._shared.plan.dir).is_relative_to(install.folder)
        candidates = [*found.named, *(carried if is_elsewhere else []), found.project, *carried]
        if install.tool == "pip":
            candidates += found.on_path
        return next(filter(None, candidates), None)
