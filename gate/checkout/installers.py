"""Works out what to install when a commit changes a project's dependencies and the user gave no `setup`.

To add a package manager, give it a row in `_LOCK_FILES` and a case in `Install._installation`.
"""

import configparser
import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from gate.checkout import unneeded
from gate.text import decode

Ecosystem = Literal["node", "python"]
Read = Callable[[str], bytes | None]  # a file by its path from the root, or None if there is none

_LOCK_FILES: dict[Ecosystem, dict[str, str]] = {
    "node": {
        "pnpm-lock.yaml": "pnpm",
        "yarn.lock": "yarn",
        "package-lock.json": "npm",
        "npm-shrinkwrap.json": "npm",
        "bun.lock": "bun",
        "bun.lockb": "bun",
    },
    "python": {"uv.lock": "uv", "poetry.lock": "poetry"},
}
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_REQUIREMENTS = re.compile(r"(?:^|/)(?:[^/]*requirements[^/]*|requirements/[^/]+)\.txt$")
_NOT_THE_PROJECT = {"doc", "docs", "example", "examples", "fixtures", "__fixtures__", "testdata", "node_modules"}
_NODE_KEYS = re.compile(r"(?i)dependencies$|^(?:overrides|resolutions|workspaces|pnpm)$")
_UNREADABLE = (ValueError, AttributeError, TypeError, configparser.Error)
_ENSURE_PIP = "{ python -m pip --version || python -m ensurepip; } >/dev/null 2>&1"  # uv makes none


@dataclass
class Install:
    tool: str
    ecosystem: Ecosystem
    folder: str  # where the tool runs, from the root
    lock_file: str | None
    changed: list[str] = field(default_factory=list)  # the manifests and lock files that call for it
    options: list[str] = field(default_factory=list)  # for the tool: the extras, groups or requirements that changed
    dropped: set[str] = field(default_factory=set)  # Python packages that the base declared, and the commit does not

    @property
    def command(self) -> str:
        """The command that brings the dependencies up to the commit.

        Python's tools are not asked to prune, since the user's environment may hold test tools that no manifest lists.
        """
        return f"{self._removal} || exit; {self._installation}" if self.dropped else self._installation

    @property
    def _removal(self) -> str:
        python = '"$VIRTUAL_ENV/bin/python"'
        choose = shlex.join(["-I", "-c", Path(unneeded.__file__).read_text(), *sorted(self.dropped)])
        uninstall = "uv pip uninstall" if self.tool == "uv" else f"{_ENSURE_PIP}; python -m pip uninstall --yes"
        remove = f'names=$({python} {choose}) && if [ -n "$names" ]; then {uninstall} $names; fi'
        return f"if [ -x {python} ]; then {remove}; fi"

    @property
    def _installation(self) -> str:
        options = " ".join(dict.fromkeys(self.options))
        match self.tool:
            case "npm":
                return "npm install --no-audit --no-fund" + ("" if self.lock_file else " --no-package-lock")
            case "pnpm":
                return "pnpm install --no-frozen-lockfile --config.confirmModulesPurge=false"
            case "yarn":
                return "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"
            case "bun":
                return "bun install"
            case "uv":
                return f"uv sync --inexact {options}".strip()
            case "poetry":
                install = f"poetry install {options}".strip()
                return f"{install} || {{ poetry lock && {install}; }}"
            case _:
                return f"{_ENSURE_PIP}; python -m pip install {options}" if options else "true"


def needed_installs(
    paths: Iterable[str],
    before: Read,
    now: Read,
    home_folder: str,
    has_tool: Callable[[str], bool],
    manifests: Iterable[str] = (),
) -> list[Install]:
    """The installs that the changed `paths` call for.

    `before` and `now` read a file on the base and in the checkout. `manifests` are the base's dependency files, and
    `home_folder` is where the checks run.
    """
    paths = sorted(path for path in paths if _is_the_projects(path, home_folder))
    everywhere = [path for path in {*paths, *manifests} if _is_the_projects(path, home_folder)]
    installs: dict[tuple[str, str], Install] = {}
    for path in paths:
        ecosystem = ecosystem_of(path)
        if ecosystem is None or (install := _installer_for(path, ecosystem, now, has_tool)) is None:
            continue
        content = now(path)
        changes = {} if content is None else _changed_parts(path, before(path), content)
        options = _options(install, path, changes) if changes else []
        dropped = _dropped(path, before, now, (other for other in everywhere if other.startswith(install.folder)))
        if dropped or options or (changes and install.tool != "pip"):
            install = installs.setdefault((install.tool, install.folder), install)
            install.changed.append(path)
            install.options += options
            install.dropped |= dropped
    return list(installs.values())


def _dropped(path: str, before: Read, now: Read, manifests: Iterable[str]) -> set[str]:
    """The Python packages that this file declared, and that none of the manifests does now."""
    try:
        dropped = _declared(path, before(path)) - _declared(path, now(path))
        return dropped and dropped.difference(*(_declared(other, now(other)) for other in manifests))
    except _UNREADABLE:
        return set()


def _declared(path: str, content: bytes | None) -> set[str]:
    if content is None or ecosystem_of(path) != "python":
        return set()
    entries = [entry for part in _dependency_parts(path, content).values() for entry in part]
    if path.endswith(".lock"):
        entries = [package.get("name") for package in tomllib.loads(decode(content)).get("package", [])]
    elif posixpath.basename(path) == "setup.py":
        entries = re.findall(r"""["']([^"']+)["']""", " ".join(entries))
    named = (entry[0] if isinstance(entry, tuple) else entry for entry in entries)  # Poetry's are a name and a version
    return {unneeded.name_in(entry) for entry in named if _is_requirement(entry)}


def ecosystem_of(path: str) -> Ecosystem | None:
    """The kind of package manager that reads this file, or None if no installer here does."""
    name = posixpath.basename(path)
    if name in ("package.json", "pnpm-workspace.yaml", *_LOCK_FILES["node"]):
        return "node"
    if name in (*_PYTHON_MANIFESTS, *_LOCK_FILES["python"]) or _REQUIREMENTS.search(path):
        return "python"
    return None


def _is_the_projects(path: str, home_folder: str) -> bool:
    return _NOT_THE_PROJECT.isdisjoint(path.removeprefix(f"{home_folder}/").split("/")[:-1])


def _installer_for(path: str, ecosystem: Ecosystem, now: Read, has_tool: Callable[[str], bool]) -> Install | None:
    """The install for this file, by the tool of the nearest lock file, or else npm or pip. None if that is missing."""
    own_folder = posixpath.dirname(path)
    if _REQUIREMENTS.search(path):
        return Install("pip", ecosystem, posixpath.dirname(path.replace("requirements/", "")), None)
    folders = ["/".join(above.parts) for above in PurePosixPath(path).parents]
    for folder in folders:
        for name, tool in _LOCK_FILES[ecosystem].items():
            lock_file = posixpath.join(folder, name)
            if now(lock_file) is not None and has_tool(tool):
                return Install(tool, ecosystem, folder, lock_file)
            if now(lock_file) is not None and ecosystem == "node":
                return None  # npm would lay out another tool's node_modules anew, and ignore its versions
    if ecosystem == "python":
        return Install("pip", ecosystem, own_folder, None)
    for folder in folders:
        if b'"workspaces"' in (now(posixpath.join(folder, "package.json")) or b""):
            own_folder = folder
            break
    return Install("npm", ecosystem, own_folder, None) if has_tool("npm") else None


def _options(install: Install, path: str, changes: Mapping[str, list[Any]]) -> list[str]:
    name = posixpath.basename(path)
    if install.tool == "pip":
        if _REQUIREMENTS.search(path):
            return [f"-r {shlex.quote(posixpath.relpath(path, install.folder or '.'))}"]
        if name in ("setup.cfg", "setup.py"):
            return ["-e ."]
        added = (each for part, lines in changes.items() if part != "settings" for each in lines)
        return [shlex.quote(each) for each in added if name == "pyproject.toml" and _is_requirement(each)]
    flags = {"uv": {"extra": "--extra", "group": "--group"}, "poetry": {"extra": "--extras", "group": "--with"}}
    options = []
    for kind, _, part in (key.partition(":") for key, added in changes.items() if added):
        if flag := flags.get(install.tool, {}).get(kind):
            options.append(f"{flag}={shlex.quote(part)}")
    if install.tool == "uv" and posixpath.dirname(path) != install.folder:
        options.append("--all-packages")
    return options


def _is_requirement(entry: object) -> bool:
    return isinstance(entry, str) and entry[:1].isalnum()


def _changed_parts(path: str, before: bytes | None, now: bytes) -> dict[str, list[Any]]:
    """Each list of dependencies that differs, with what it gained. A new version number or script changes none."""
    try:
        old, new = (_dependency_parts(path, content) if content is not None else {} for content in (before, now))
    except _UNREADABLE:
        return {}  # no tool could install from it either, and the checks will say what is wrong
    changed = (part for part in sorted({*old, *new}) if old.get(part, []) != new.get(part, []))
    return {part: [each for each in new.get(part, []) if each not in old.get(part, [])] for part in changed}


def _dependency_parts(path: str, content: bytes) -> dict[str, list[Any]]:
    text = decode(content)
    match posixpath.basename(path):
        case "package.json":
            return {key: [value] for key, value in json.loads(text).items() if value and _NODE_KEYS.search(key)}
        case "pyproject.toml":
            return _pyproject_parts(tomllib.loads(text))
        case "setup.cfg":
            parser = configparser.ConfigParser(interpolation=None)
            parser.read_string(text)
            return {"main": parser.get("options", "install_requires", fallback="").split()}
        case "setup.py":
            return {"main": re.findall(r"(?s)install_requires\s*=\s*(\[.*?\]\s*[,)]|\w+)", text)}
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return {"main": [line for line in lines if line]}


def _pyproject_parts(table: dict[str, Any]) -> dict[str, list[Any]]:
    project, tools = table.get("project", {}), table.get("tool", {})
    poetry, uv = tools.get("poetry", {}), tools.get("uv", {})
    parts = {
        "main": [*project.get("dependencies", []), *poetry.get("dependencies", {}).items()],
        "dev": [*uv.get("dev-dependencies", []), *poetry.get("dev-dependencies", {}).items()],
        "settings": [*uv.get("sources", {}).items(), *uv.get("override-dependencies", [])],
    }
    parts |= {f"extra:{name}": list(each) for name, each in project.get("optional-dependencies", {}).items()}
    parts |= {f"group:{name}": list(each) for name, each in table.get("dependency-groups", {}).items()}
    for name, group in poetry.get("group", {}).items():
        parts.setdefault(f"group:{name}", []).extend(group.get("dependencies", {}).items())
    return parts
