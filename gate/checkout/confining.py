"""What a command in a checkout may see and write, as a `Confinement` for any sandbox."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gate.checkout import environment
from gate.checkout.dependencies import Dependencies
from gate.checkout.place import Place
from gate.checkout.relocating import moved, moved_command
from gate.checkout.toolchains import TOOL_FOLDERS
from gate.files import is_direct, private_folder, write_script
from gate.sandbox import Confinement, Mount, blanking

# The outer shell stays, so that even a command that empties its environment has a parent with the run's marker.
_ENTER = ("bash", "-c", 'cd -- "$0" && bash -c "$1"; exit')
# The binary starts each command by sourcing a snapshot of the user's shell profile, which would undo our PATH.
_WITHOUT_PROFILE = "${1#source *snapshot-*.sh* || true && }"


class Confiner:
    def __init__(self, place: Place, dependencies: Dependencies) -> None:
        self._place, self._shared, self._dependencies = place, place.shared, dependencies

    def command_line(
        self, command: str, folder: Path, variables: Mapping[str, str], for_setup: bool
    ) -> tuple[list[str], dict[str, str]]:
        """The words and the environment that run one of the gate's commands."""
        box = self._confinement(variables, for_setup)
        command = moved_command(command, self._dependencies.borrowed.moves)
        return [*self._launcher(box), str(folder), command], box.env

    def server_line(
        self, command: str, variables: Mapping[str, str], hidden: Sequence[Path], marker: str
    ) -> tuple[list[str], dict[str, str]]:
        """The words and the environment that run a server, which lasts as long as an agent and reads its input.

        It has no watcher, which would blame the server for every file that the agent writes meanwhile.
        """
        box = replace(self._confinement(variables, for_setup=False, hidden=hidden), reads_input=True, marker=marker)
        if self._shared.sandbox.host_tools:
            box = replace(box, mounts=[*box.mounts, *self._shared.visible.for_server(shlex.split(command))])
        return [*self._shared.sandbox.wrap(box), *box.first_words, *_ENTER, str(self._place.cwd), command], box.env

    def write_shell_prefix(self, hidden: Sequence[Path]) -> dict[str, str]:
        """Writes the script through which an agent's commands run. Write it anew before each: links may have changed.

        Returns the variables that the script needs; secret values go that way, and never to disk.
        """
        box, passed = self._confinement({}, for_setup=False, hidden=hidden), self._shared.passed
        assignments = [
            f'"{name}=$SUPERVISOR_PASS_{name}"' if name in passed else shlex.quote(f"{name}={value}")
            for name, value in box.env.items()
        ]
        blanked = shlex.join([sys.executable, "-I", "-S", blanking.__file__])
        start = f'exec {blanked} /usr/bin/env -i {" ".join(assignments)} {shlex.join(self._launcher(box))} "$PWD"'
        script = f'#!/bin/sh\nshift $(($# - 1))\n{start} "{_WITHOUT_PROFILE}"\n'  # the command is the last argument
        write_script(self._place.shell_prefix, script)
        secrets = {blanking.VARIABLE: blanking.encoded(self._shared.redact.forms)}
        return secrets | {f"SUPERVISOR_PASS_{name}": value for name, value in passed.items()}

    def _launcher(self, box: Confinement) -> list[str]:
        """The words to put before a folder and the command to run in it."""
        place, sandbox = self._place, self._shared.sandbox
        written = [place.path, place.tmp, place.cache, place.exchange, place.stand_ins, place.slot / "virtualenvs"]
        return [*self._shared.bounds.watch(written, sandbox.sweeper), *sandbox.wrap(box), *box.first_words, *_ENTER]

    def _confinement(self, given: Mapping[str, str], for_setup: bool, hidden: Sequence[Path] = ()) -> Confinement:
        place, shared = self._place, self._shared
        stand_in_mounts, stand_in_paths = self._stand_ins()
        mounts = [*stand_in_mounts, *shared.visible.mounts, *self._own_mounts(for_setup)]
        hidden = [*shared.visible.hidden, *hidden]
        if not shared.sandbox.mounts:  # these may lie among the machine's temporary files, which are then shown
            hidden += [*shared.private, shared.repo.root, place.tmp.parent]
        inherited = self._moved(shared.toolchain_variables)
        ours = self._own_variables() | stand_in_paths
        self._use_virtualenv(inherited, ours)
        given = {name: moved(value, self._dependencies.borrowed.moves) for name, value in given.items()}
        variables = self._moved(shared.project_variables) | ours | shared.passed | given
        self._show_new_packages(inherited, variables)
        box = Confinement(place.marker, place.tmp, mounts, hidden, inherited, variables)
        return shared.network.link(for_setup).added_to(box)

    def _moved(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The user's variables as this checkout needs them, less any that holds an MCP server's secret."""
        moves, secrets = self._dependencies.borrowed.moves, self._shared.server_secrets
        return {name: moved(value, moves) for name, value in variables.items() if value not in secrets}

    def _own_mounts(self, for_setup: bool) -> list[Mount]:
        place, shared = self._place, self._shared
        mounts = [Mount(source, link, "read") for link, source in shared.stores.items()]
        mounts += [Mount(folder, folder, "read") for folder in shared.alternates]
        mounts += [Mount(folder, folder, "write") for folder in (place.cache, place.exchange)]
        overlays = self._dependencies.overlays(for_setup)
        for root in (place.path, shared.repo.root):
            mounts.append(Mount(place.path, root, "write"))
            mounts += [Mount(source, root / path, "overlay") for path, source in overlays.items()]
        keeps_writes = for_setup or place.use == "agent"
        for users, own in self._dependencies.borrowed.virtualenvs.items():
            mounts.append(Mount(own, users, "write" if keeps_writes else "overlay"))
        return mounts

    def _stand_ins(self) -> tuple[list[Mount], dict[str, str]]:
        """The mounts and the variables that give commands the stand-ins in place of the user's folders."""
        stand_ins, place = self._shared.visible.stand_ins(), self._place
        if self._shared.sandbox.mounts:
            mounts = []
            for each in stand_ins:
                mounts += [Mount(each.seed, each.seed, "read"), Mount(each.seed, each.folder, "copy")]
                mounts += [Mount(part, part, "read") for part in each.shown]
            return mounts, {}
        own = {each.folder: place.stand_ins / each.seed.name for each in stand_ins}
        for each in stand_ins:
            if not os.path.lexists(own[each.folder]):
                each.link_into(own[each.folder], own)
        mounts = [Mount(folder, folder, "read") for folder in own]
        if not self._shared.sandbox.confines:
            return [], {}
        moved_to = {name: own.get(Path(os.environ[name]).resolve()) for name in TOOL_FOLDERS if os.environ.get(name)}
        variables = {name: str(path) for name, path in moved_to.items() if path} | {"HOME": str(self._own_home(own))}
        return [*mounts, Mount(place.stand_ins, place.stand_ins, "write")], variables

    def _own_home(self, stand_ins: Mapping[Path, Path]) -> Path:
        """A folder to use as HOME where nothing can be mounted, with links to what is shown of the user's home."""
        users, own = Path.home().resolve(), self._place.stand_ins / "home"
        if not os.path.lexists(own):
            private_folder(own)
            for path in self._shared.visible.paths:
                if users in path.parents and is_direct(own, inner := str(path.relative_to(users))):
                    private_folder((own / inner).parent)
                    with suppress(FileExistsError):
                        (own / inner).symlink_to(stand_ins.get(path, path))
        return stand_ins.get(users, own)

    def _own_variables(self) -> dict[str, str]:
        place, sandbox = self._place, self._shared.sandbox
        variables = environment.UNATTENDED | environment.caches(place.cache)
        variables["SUPERVISOR_SLOT"] = place.slot_name
        variables["TMPDIR"] = "/tmp" if sandbox.mounts else str(place.tmp)
        if sandbox.host_tools:
            variables |= environment.users_downloads(with_virtualenvs=not self._shared.plan.setup)
            variables |= self._shared.visible.go_variables(place.cache)
        if self._shared.plan.setup:
            variables |= environment.virtualenvs_in_the_checkout(place.cache)
        return variables

    def _use_virtualenv(self, inherited: dict[str, str], ours: dict[str, str]) -> None:
        """Puts the project's virtualenv first on PATH, and tells the tools that manage it."""
        place, shared, borrowed = self._place, self._shared, self._dependencies.borrowed
        if not shared.sandbox.host_tools:
            return
        first: list[Path] = []
        new = self._dependencies.installed.new_virtualenv
        if shared.plan.setup:
            inherited.pop("VIRTUAL_ENV", None)
            first = [place.cwd / shared.plan.dir / ".venv", place.cwd / ".venv"]
        elif project := (shared.repo.root / new if new else shared.virtualenvs.project):
            first = [borrowed.as_seen(project)]
            if new or not project.is_relative_to(shared.repo.root) or "VIRTUAL_ENV" in inherited:
                inherited["VIRTUAL_ENV"] = str(first[0])
            if (moved_to := os.environ.get("UV_PROJECT_ENVIRONMENT")) and project.name == Path(moved_to).name:
                ours |= {"UV_PROJECT_ENVIRONMENT": str(first[0]), "UV_NO_SYNC": "1"}
            if project.name == ".venv":
                ours["UV_NO_SYNC"] = "1"  # it would install again for every command
        if ".venv" in borrowed.carried.folders:
            ours["UV_NO_SYNC"] = "1"
        path = inherited.get("PATH", os.defpath).split(os.pathsep)
        inherited["PATH"] = os.pathsep.join(dict.fromkeys([*(str(folder / "bin") for folder in first), *path]))

    def _show_new_packages(self, inherited: dict[str, str], variables: dict[str, str]) -> None:
        """Puts the packages of a virtualenv that an install created on PYTHONPATH.

        Where the user has no virtualenv, `pytest` belongs to the system's Python, which would not see them.
        """
        if new := self._dependencies.installed.new_virtualenv:
            config = self._place.path / new / "pyvenv.cfg"
            if config.is_file() and b"include-system-site-packages = true" in config.read_bytes():
                found = (self._place.path / new).glob("lib/*/site-packages")
                packages = [str(self._place.cwd / folder.relative_to(self._place.path)) for folder in found]
                earlier = variables.get("PYTHONPATH") or inherited.get("PYTHONPATH")
                variables["PYTHONPATH"] = os.pathsep.join(filter(None, [earlier, *packages]))
