"""The user's home folder, their toolchains and what they `lend`: commands can use them, and cannot change them."""

import itertools
import os
import re
import shutil
import stat
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gate.checkout.standins import StandIn, make_stand_in
from gate.errors import SupervisorError
from gate.files import remove
from gate.plan import Plan
from gate.sandbox import Mount, Sandbox
from gate.store.home import claude_config, home, user_config

# Folders in which tools write, by the variable that moves each and by its usual place under the home folder.
_TOOL_FOLDERS = {
    "CARGO_HOME": ".cargo",
    "RUSTUP_HOME": ".rustup",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GRADLE_USER_HOME": ".gradle",
    "MAVEN_USER_HOME": ".m2",
    "NVM_DIR": ".nvm",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "ASDF_DATA_DIR": ".asdf",
    "VOLTA_HOME": ".volta",
    "SDKMAN_DIR": ".sdkman",
}
_MAC_CACHES = "Library/Caches"
_TMP = Path("/tmp")
_MOST_ENTRIES = 300  # a folder with more gets no stand-in, and stays read-only
_SOCKET_SEARCH = 200  # folders


class Toolchains:
    def __init__(
        self, plan: Plan, sandbox: Sandbox, virtualenvs: Sequence[Path], hidden: Sequence[Path], seeds: Path
    ) -> None:
        self._root, self._hidden, self._seeds = Path(plan.repo), hidden, seeds
        self._stand_ins: list[StandIn] = []
        self._lock = threading.Lock()
        self._overlaid: list[Path] = []
        self._not_overlaid: list[Path] = []
        lent = {name: lent_path(plan, name) for name in plan.lend}
        read_only = list(lent.values())
        if sandbox.confines and sandbox.host_tools:
            self._sort_out(self._writable_folders(list(filter(_is_plain_folder, lent.values()))), sandbox)
            read_only += [path for path in _programs_under_tmp(plan) if not self._overlaps_the_repository(path)]
        self.mounts = [Mount(folder, folder, "overlay") for folder in self._overlaid]
        self.mounts += [Mount(path, path, "read") for path in dict.fromkeys(read_only) if self._needs_mount(path)]
        if sandbox.mounts and sandbox.host_tools:  # with no overlays, these are read-only
            self.mounts += [Mount(folder, folder, "overlay") for folder in virtualenvs if not self._is_overlaid(folder)]
        self.mounts += self._lent_links(plan, lent)
        self._go = _go_settings() if self._not_overlaid else {}

    def stand_ins(self) -> list[StandIn]:
        """For the folders that cannot be overlaid. They are made when a command first needs them."""
        with self._lock:
            if self._not_overlaid and not (self._stand_ins and self._seeds.exists()):
                remove(self._seeds)
                covered = {self._root, *self._not_overlaid, *(mount.target for mount in self.mounts)}
                self._stand_ins = [
                    make_stand_in(folder, self._seeds / str(number), self._hidden, covered)
                    for number, folder in enumerate(self._not_overlaid)
                ]
            return self._stand_ins

    def go_variables(self, cache: Path) -> dict[str, str]:
        """Go writes too deep in its module cache for a stand-in. It gets its own, which it fills from the user's."""
        users = Path(self._go.get("GOMODCACHE", ""))
        has_private_modules = bool(self._go.get("GONOPROXY"))  # it would ask their hosts, and never the user's cache
        if not users.is_absolute() or (has_private_modules and users.exists()):
            return {}
        if self._is_overlaid(users):
            return {}
        proxies = f"{(users / 'cache/download').as_uri()},{self._go['GOPROXY']}"
        return {"GOMODCACHE": str(cache / "gomodcache"), "GOPROXY": proxies}

    def _writable_folders(self, lent: list[Path]) -> list[Path]:
        """Outer ones first."""
        folders = [Path.home(), Path.home() / _MAC_CACHES, *lent]
        folders += [Path(os.environ.get(name) or Path.home() / usual) for name, usual in _TOOL_FOLDERS.items()]
        real = {folder.resolve() for folder in folders if folder.is_absolute() and os.path.isdir(folder)}
        usable = (folder for folder in real - {Path("/"), _TMP} if not folder.is_relative_to(self._root))
        return sorted(usable, key=lambda folder: (len(folder.parts), folder))

    def _sort_out(self, folders: list[Path], sandbox: Sandbox) -> None:
        for folder in folders:
            if self._is_overlaid(folder):
                continue
            if sandbox.can_overlay(folder):
                self._overlaid.append(folder)
            elif _can_stand_in(folder):
                self._not_overlaid.append(folder)

    def _is_overlaid(self, path: Path) -> bool:
        if any(path.is_relative_to(hidden) for hidden in self._hidden):
            return path in self._overlaid
        return any(path.is_relative_to(outer) for outer in self._overlaid)

    def _needs_mount(self, path: Path) -> bool:
        is_writable = path in self._not_overlaid or (self._is_overlaid(path) and _is_plain_folder(path))
        return not is_writable

    def _overlaps_the_repository(self, path: Path) -> bool:
        return path.is_relative_to(self._root) or self._root.is_relative_to(path)

    def _lent_links(self, plan: Plan, lent: dict[str, Path]) -> Iterator[Mount]:
        """A link that lies in a hidden folder is gone, so what it leads to is shown in its place."""
        for name, real in lent.items():
            named = _as_named(plan, name)
            link = named.parent.resolve() / named.name
            if link.is_symlink() and any(folder in link.parents for folder in (*self._hidden, _TMP)):
                yield Mount(real, link, "read")


def stand_in_variables(stand_ins: Mapping[Path, Path]) -> dict[str, str]:
    """Sends tools to stand-ins that lie at other paths. Those that go by HOME find their folders linked there."""
    moved = {name: Path(os.environ[name]).resolve() for name in ("HOME", *_TOOL_FOLDERS) if os.environ.get(name)}
    return {name: str(stand_ins[folder]) for name, folder in moved.items() if folder in stand_ins}


def _as_named(plan: Plan, name: str) -> Path:
    return Path(plan.repo, os.path.expanduser(name.removeprefix("unix://")))


def lent_path(plan: Plan, name: str) -> Path:
    path = Path(os.path.realpath(_as_named(plan, name)))
    if path.is_relative_to(plan.repo):
        raise SupervisorError(f"lend: {name} is inside the repository. Name it under `carry` instead.")
    if not os.path.exists(path):
        raise SupervisorError(f"lend: {name} does not exist. Start what provides it, or drop it from `lend`.")
    if any(path.is_relative_to(ours.resolve()) for ours in (home(), user_config(), claude_config())):
        raise SupervisorError(f"lend: {name} holds run state or the model's login, which no command may see.")
    if path in (Path("/"), Path("/dev"), _TMP.resolve()) or path.parts[1] in ("proc", "sys"):
        raise SupervisorError(f"lend: {name} is the sandbox's own. Name the file, folder or socket that is needed.")
    return path


def _is_plain_folder(path: Path) -> bool:
    """A folder with no socket in it. A socket answers through a read-only mount, but not through an overlay."""
    return path.is_dir() and not holds_a_socket(path)


def holds_a_socket(path: Path) -> bool:
    """Whether it is a socket, or a folder with one in it."""
    for parent, _, names in itertools.islice(os.walk(path), _SOCKET_SEARCH):
        for name in names:
            with suppress(OSError):
                if stat.S_ISSOCK(os.lstat(os.path.join(parent, name)).st_mode):
                    return True
    return path.is_socket()


def _can_stand_in(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and len(os.listdir(folder)) <= _MOST_ENTRIES


def _programs_under_tmp(plan: Plan) -> Iterator[Path]:
    """A private /tmp would hide them: the folders on PATH, and the files that the run's own commands name."""
    folders = [entry for entry in map(Path, os.get_exec_path()) if entry.is_absolute() and os.path.isdir(entry)]
    named = re.findall(r"(?<![\w/])/tmp/[^\s'\";&|()<>]+", " ".join([*plan.commands, plan.setup or ""]))
    for path in [*folders, *(Path(name) for name in named if os.path.isfile(name))]:
        virtualenv = next((folder for folder in path.parents[:2] if (folder / "pyvenv.cfg").exists()), None)
        shown = (virtualenv or path).resolve()
        if _TMP in shown.parents and not shown.is_relative_to(home()):
            yield shown


def _go_settings() -> dict[str, str]:
    names = ("GOMODCACHE", "GOPROXY", "GONOPROXY")
    if shutil.which("go"):
        with suppress(OSError, subprocess.SubprocessError, ValueError):
            done = subprocess.run(["go", "env", *names], cwd="/", capture_output=True, text=True, timeout=30)
            return dict(zip(names, done.stdout.splitlines(), strict=True))
    return {}
