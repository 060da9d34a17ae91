"""What commands see of the machine's files: its toolchains and what the user lends. They can change none of it."""

import itertools
import os
import pwd
import re
import shutil
import stat
import subprocess
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gate.checkout.standins import StandIn, make_stand_in
from gate.checkout.toolchains import Toolchains, tool_folders
from gate.errors import SupervisorError
from gate.files import remove
from gate.plan import Plan
from gate.sandbox import Mount, Sandbox
from gate.store.home import claude_config, home, user_config

_TMP = Path("/tmp")
_MOST_ENTRIES = 300  # a folder with more gets no stand-in, and stays read-only
_SOCKET_SEARCH = 200  # folders
_MOST_LINKS = 40  # on the way to one file, as in the kernel
_PATH_IN_A_COMMAND = re.compile(r"""(?<![\w/.}])(?:~|\$HOME)?/[^\s'";&|()<>]+|(?<=')/[^']+(?=')|(?<=")/[^"]+(?=")""")


class Visible:
    """What is shown of the machine: as `paths` for the file tools, and as `mounts` and `stand_ins` for a command.

    `dependencies` are the project's own folders of packages. `private` paths stay hidden unless they are lent.
    """

    def __init__(
        self, plan: Plan, sandbox: Sandbox, dependencies: Sequence[Path], private: Sequence[Path], seeds: Path
    ) -> None:
        self._root, self._private, self._seeds = Path(plan.repo), private, seeds
        self._stand_ins: list[StandIn] = []
        self._lock = threading.Lock()
        self._lacks_overlays = sandbox.confines and not sandbox.overlays
        self._overlaid: list[Path] = []
        self._not_overlaid: list[Path] = []
        lent = [lent_path(plan, name) for name in plan.lend]
        named = self._toolchains(plan, dependencies)
        tools = self._outermost(filter(self._may_show, {path.resolve() for path in named}))
        self.paths = [*tools, *lent]
        if not (sandbox.confines and sandbox.host_tools):
            self.mounts = [Mount(path, path, "read") for path in lent]
            return
        packages = [folder.resolve() for folder in dependencies] if sandbox.overlays else []
        writable = [folder.resolve() for folder in (*tool_folders(), *packages)]
        writable = [folder for folder in writable if self._may_show(folder) and _is_in_any(folder, tools)]
        self._sort_out([*writable, *filter(_is_plain_folder, lent)], sandbox)
        self.mounts = [Mount(path, path, "read") for path in self.paths if not self._takes_writes(path)]
        self.mounts += [Mount(folder, folder, "overlay") for folder in self._overlaid]
        self.mounts += self._links([*named, Path.home(), *(_as_named(plan, name) for name in plan.lend)])

    @property
    def hidden(self) -> list[Path]:
        """The home folder, which commands find empty but for what is shown, and the private paths in what is shown."""
        homes = {Path.home().resolve()}
        with suppress(KeyError):  # Java takes the account's home folder, whatever HOME says
            homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir).resolve())
        emptied = [path for path in sorted(homes - {Path("/"), _TMP}) if not _is_in_any(path, self.paths)]
        return [*emptied, *(path for path in self._private if _is_in_any(path, self.paths))]

    def for_server(self, words: Sequence[str]) -> list[Mount]:
        """What else an MCP server needs: its program's toolchain, and the files that its trusted command line names."""
        toolchains = Toolchains(self._root)
        toolchains.add_program(Path(words[0]))
        toolchains.add(Path(word) for word in words if os.path.isfile(word))
        real = {path.resolve() for path in toolchains.paths}
        new = self._outermost(path for path in real if self._may_show(path) and not _is_in_any(path, self.paths))
        links = [link for link in self._links(toolchains.paths, new) if link not in self.mounts]
        return [*(Mount(path, path, "read") for path in new), *links]

    def stand_ins(self) -> list[StandIn]:
        """The stand-ins for the folders that cannot be overlaid. They are made when a command first needs them."""
        with self._lock:
            if self._not_overlaid and not (self._stand_ins and self._seeds.exists()):
                remove(self._seeds)
                covered = {self._root, *self._not_overlaid, *(mount.target for mount in self.mounts)}
                self._stand_ins = [
                    make_stand_in(folder, self._seeds / str(number), self._private, covered)
                    for number, folder in enumerate(self._not_overlaid)
                ]
            return self._stand_ins

    def go_variables(self, cache: Path) -> dict[str, str]:
        """The variables that give Go a module cache of its own, filled from the user's, where that has no overlay.

        A stand-in would not do, since Go writes too deep in that folder.
        """
        users = Path(self._go.get("GOMODCACHE", ""))
        has_private_modules = bool(self._go.get("GONOPROXY"))  # it would ask their hosts, and never the user's cache
        if not users.is_absolute() or (has_private_modules and users.exists()) or self._is_overlaid(users):
            return {}
        proxies = f"{(users / 'cache/download').as_uri()},{self._go['GOPROXY']}"
        return {"GOMODCACHE": str(cache / "gomodcache"), "GOPROXY": proxies}

    @cached_property
    def _go(self) -> dict[str, str]:
        return _go_settings() if self._lacks_overlays else {}

    def _toolchains(self, plan: Plan, dependencies: Sequence[Path]) -> list[Path]:
        toolchains = Toolchains(self._root)
        toolchains.add_the_users()
        toolchains.add(dependencies)
        for folder in dependencies:
            toolchains.add_programs_in(folder / "bin")  # a virtualenv's links lead to the Python that it was made from
        for word in _PATH_IN_A_COMMAND.findall("\n".join([*plan.commands, plan.setup or ""])):
            path = Path(os.path.expanduser(word.replace("$HOME", "~")))
            toolchains.add_program(path)
            if _TMP in path.parents and os.path.isfile(path):  # such as a script that the user wrote for this run
                toolchains.add([path])
        return toolchains.paths

    def _may_show(self, path: Path) -> bool:
        return not _is_in_any(path, [self._root, *self._private])

    def _outermost(self, paths: Iterable[Path]) -> list[Path]:
        every = set(paths)
        return sorted(path for path in every if every.isdisjoint(path.parents))

    def _sort_out(self, folders: list[Path], sandbox: Sandbox) -> None:
        """Decides for each folder whether an overlay or a stand-in takes the writes that are thrown away."""
        for folder in sorted(set(folders), key=lambda folder: (len(folder.parts), folder)):
            if self._is_overlaid(folder):
                continue
            if sandbox.can_overlay(folder):
                self._overlaid.append(folder)
            elif os.access(folder, os.R_OK) and len(os.listdir(folder)) <= _MOST_ENTRIES:
                self._not_overlaid.append(folder)

    def _is_overlaid(self, path: Path) -> bool:
        return path in self._overlaid if _is_in_any(path, self._private) else _is_in_any(path, self._overlaid)

    def _takes_writes(self, path: Path) -> bool:
        return path in self._not_overlaid or (self._is_overlaid(path) and _is_plain_folder(path))

    def _links(self, named: Iterable[Path], also_shown: Sequence[Path] = ()) -> list[Mount]:
        """The links on the way to these paths, unless they lie in a folder that is shown anyway."""
        shown, known = {self._root, *self.paths, *also_shown}, set[Path]()
        links = {link for path in set(named) for link in _links_on_the_way(path, known)}
        missing = (link for link in links if shown.isdisjoint(link.parents) or _is_in_any(link.parent, self._private))
        return [Mount(link.readlink(), link, "link") for link in sorted(missing)]


def _links_on_the_way(path: Path, known: set[Path], depth: int = 0) -> Iterator[Path]:
    """Each link that opening the path would follow, by its real place. `known` paths were already looked at."""
    for step in (*reversed(path.parents), path):
        if step not in known and depth < _MOST_LINKS:
            known.add(step)
            if os.path.islink(step):
                link = step.parent.resolve() / step.name
                yield link
                yield from _links_on_the_way(link.parent / link.readlink(), known, depth + 1)


def _is_in_any(path: Path, folders: Iterable[Path]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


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


def _go_settings() -> dict[str, str]:
    names = ("GOMODCACHE", "GOPROXY", "GONOPROXY")
    if shutil.which("go"):
        with suppress(OSError, subprocess.SubprocessError, ValueError):
            done = subprocess.run(["go", "env", *names], cwd="/", capture_output=True, text=True, timeout=30)
            return dict(zip(names, done.stdout.splitlines(), strict=True))
    return {}
