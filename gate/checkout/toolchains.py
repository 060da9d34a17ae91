"""Finds the parts of the machine that are installed software: the system's folders, and the user's toolchains.

A toolchain is the install prefix of a folder on PATH, or of a program that a link or a script there leads to, or the
folder of a tool that is listed here.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from string import Template

from gate.sandbox.base import SYSTEM

# The folders in which known tools keep their versions and packages, by the variable that moves each.
TOOL_FOLDERS = {
    "CARGO_HOME": "~/.cargo",
    "RUSTUP_HOME": "~/.rustup",
    "GOMODCACHE": "$GOPATH/pkg",
    "GRADLE_USER_HOME": "~/.gradle",
    "MAVEN_USER_HOME": "~/.m2",
    "SDKMAN_DIR": "~/.sdkman",
    "NVM_DIR": "~/.nvm",
    "FNM_DIR": "$XDG_DATA_HOME/fnm",
    "VOLTA_HOME": "~/.volta",
    "PNPM_HOME": "$XDG_DATA_HOME/pnpm",
    "BUN_INSTALL": "~/.bun",
    "YARN_GLOBAL_FOLDER": "~/.yarn/berry",
    "PYENV_ROOT": "~/.pyenv",
    "UV_PYTHON_INSTALL_DIR": "$XDG_DATA_HOME/uv/python",
    "RBENV_ROOT": "~/.rbenv",
    "GEM_HOME": "~/.gem",
    "ASDF_DATA_DIR": "~/.asdf",
    "MISE_DATA_DIR": "$XDG_DATA_HOME/mise",
    "NUGET_PACKAGES": "~/.nuget/packages",
}
# What tools download into the user's cache. Commands have a cache of their own, so a variable points the tool back.
DOWNLOADS = {
    "PLAYWRIGHT_BROWSERS_PATH": "$XDG_CACHE_HOME/ms-playwright",
    "CYPRESS_CACHE_FOLDER": "$XDG_CACHE_HOME/Cypress",
    "COREPACK_HOME": "$XDG_CACHE_HOME/node/corepack",
    "PRE_COMMIT_HOME": "$XDG_CACHE_HOME/pre-commit",
    "HF_HUB_CACHE": "$XDG_CACHE_HOME/huggingface/hub",
}
_OTHER_TOOL_PATHS = (
    "~/.tool-versions",
    "~/.jenv",
    "~/.rvm",
    "$XDG_DATA_HOME/gem",
    "$XDG_DATA_HOME/yarn/berry",
    "~/Library/Python",
    "~/Library/pnpm",
    "~/Library/Java",
    "~/Library/Caches/ms-playwright",
    "~/Library/Caches/Cypress",
)
_USUAL = {
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_CACHE_HOME": "~/.cache",
    "XDG_CONFIG_HOME": "~/.config",
    "GOPATH": "~/go",
}
# These variables name files that a toolchain cannot work without.
_NAMES_TOOL_FILES = re.compile(
    r"SSL_CERT_(FILE|DIR)|\w+_(CA_BUNDLE|CA_CERTS|CAINFO|CAFILE|SSL_CERT_FILE)|PIP_(CERT|CONSTRAINT)|(PIP|UV)_FIND_LINKS"
    r"|(JAVA|ANDROID|MAVEN|GRADLE|CUDA)_HOME|(GO|DOTNET_|ANDROID_SDK_)ROOT|(LD_)?LIBRARY_PATH|PKG_CONFIG_PATH|CPATH"
)
_PARTS_OF_A_PREFIX = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "pyvenv.cfg")
# A prefix with one of these belongs to conda, Homebrew, Go, a JDK or Maven, which need more than the usual parts.
_SIGNS_OF_A_KNOWN_PREFIX = ("conda-meta", "Cellar", "pkg/tool", "lib/jvm.cfg", "bin/m2.conf")
_GENERAL = ("~/.local", "~/.local/share", "~/.config", "~/.cache", "~/Library", "/tmp", "/var", "/var/tmp", "/srv")
_HOLD_HOMES_OR_DISKS = ("/", "/home", "/Users", "/mnt", "/media", "/Volumes")
_MOST_SCRIPTS = 1000  # in a larger folder, such as Windows's under WSL, only the links are followed
_INTERPRETER = re.compile(rb"#! ?(/\S+)")


def expand(template: str) -> Path:
    variables = _USUAL | {name: value.split(os.pathsep)[0] for name in _USUAL if (value := os.environ.get(name))}
    return Path(Template(template).substitute(variables)).expanduser()


def tool_folders() -> list[Path]:
    """The folders of known tools that exist on this machine. The tools write in them, even when they only run."""
    moved = (Path(os.environ.get(name) or expand(usual)) for name, usual in (TOOL_FOLDERS | DOWNLOADS).items())
    return [folder for folder in moved if folder.is_absolute() and os.path.isdir(folder)]


class Toolchains:
    """Collects the paths of installed software. None is a home folder, a general one, or one above the repository."""

    def __init__(self, repository: Path) -> None:
        self._repository, self._home = repository, Path.home().resolve()
        self._general = {expand(name).resolve() for name in _GENERAL}
        self._searched: set[Path] = set()
        self.paths: list[Path] = []

    def add_the_users(self) -> None:
        for folder in map(Path, SYSTEM):
            self._add_system_folder(folder)
        self.add(tool_folders())
        self.add(Path.home().glob(".local/lib/python*"))  # pip install --user
        self.add(map(expand, _OTHER_TOOL_PATHS))
        for name in filter(_NAMES_TOOL_FILES.fullmatch, os.environ):
            self.add(map(Path, re.split(r"[:,\s]", os.environ[name])))
        for folder in map(Path, os.get_exec_path()):
            self.add_programs_in(folder)

    def add(self, paths: Iterable[Path]) -> None:
        present = (path for path in paths if path.is_absolute() and os.path.exists(path))
        self.paths += [path for path in present if not self._is_general(path.resolve())]

    def add_programs_in(self, folder: Path) -> None:
        """Adds a folder of programs with its prefix, and whatever its links and scripts lead to."""
        if not folder.is_absolute() or not os.path.isdir(folder):
            return
        self.add([folder])
        real = folder.resolve()
        if real in self._searched:
            return
        self._searched.add(real)
        if real.name in ("bin", "sbin"):
            self._add_prefix(real.parent)
        entries = _entries(real)
        reads_scripts = not _is_in_the_system(real) and len(entries) <= _MOST_SCRIPTS
        for entry in entries:
            if reads_scripts or (entry.is_symlink() and not _is_in_the_system(Path(os.path.realpath(entry)))):
                self.add_program(Path(entry))

    def add_program(self, program: Path) -> None:
        if program in self._searched or not os.path.isfile(program) or not os.access(program, os.X_OK):
            return
        self._searched.add(program)
        self.add([program])
        real = program.resolve()
        if packages := [folder for folder in real.parents if folder.name == "node_modules"]:
            self.add(packages[-1:])
        for folder in (program.parent, real.parent):  # a virtualenv's python needs both its own folder and its base
            if folder.name in ("bin", "sbin"):
                self.add_programs_in(folder)
        if real.parent != program.parent.resolve():
            self._add_prefix(real.parent)
        with suppress(OSError), real.open("rb") as script:
            if interpreter := _INTERPRETER.match(script.read(256)):
                self.add_program(Path(os.fsdecode(interpreter[1])))

    def _add_prefix(self, prefix: Path) -> None:
        if self._is_general(prefix) or _is_in_the_system(prefix):
            return
        is_known = any(os.path.exists(prefix / sign) for sign in _SIGNS_OF_A_KNOWN_PREFIX)
        self.add([prefix] if is_known else (prefix / part for part in _PARTS_OF_A_PREFIX))

    def _add_system_folder(self, folder: Path) -> None:
        """Adds the folder, less the home folder and the projects that people keep in such places as /opt."""
        projects = [git.parent for place in (Path("/opt"), self._repository.parent) for git in _git_folders(place)]
        others = [path for path in (self._home, *projects) if not os.path.exists(path / "Cellar")]
        waiting = [folder]
        while waiting:
            path = waiting.pop()
            if any(path in other.parents for other in others):
                waiting += map(Path, _entries(path))
            elif path not in others and os.path.exists(path):
                self.paths.append(path)

    def _is_general(self, path: Path) -> bool:
        is_around_ours = self._home.is_relative_to(path) or self._repository.is_relative_to(path)
        is_a_home_or_a_disk = str(path.parent) in _HOLD_HOMES_OR_DISKS and path.parent != Path("/")
        return is_around_ours or is_a_home_or_a_disk or path in self._general or str(path) in _HOLD_HOMES_OR_DISKS


def _is_in_the_system(path: Path) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in SYSTEM if folder != "/opt"))


def _git_folders(place: Path) -> Iterator[Path]:
    if any(map(place.is_relative_to, SYSTEM)):
        yield from filter(os.path.exists, (Path(entry, ".git") for entry in _entries(place)))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []
