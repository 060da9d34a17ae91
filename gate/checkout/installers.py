"""Works out what to install when a commit changes a project's dependencies and the user gave no `setup`.

To add a package manager, give it a row in `_LOCK_FILES` and a case in `Install.command`.
"""

import configparser
import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal

from gate.text import decode

Language = Literal["node", "python"]
Read = Callable[[str], bytes | None]  # a file by its path from the root, or None if there is none

_LOCK_FILES: dict[Language, dict[str, str]] = {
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
_ENSURE_PIP = "{ python -m pip --version || python -m ensurepip; } >/dev/null 2>&1"  # uv makes none


@dataclass
class Install:
    tool: str
    language: Language
    folder: str  # where the tool runs, from the root
    lock_file: str | None
    changed: list[str] = field(default_factory=list)  # the manifests and lock files that call for it
    options: list[str] = field(default_factory=list)  # for the tool: the extras, groups or requirements that changed

    @property
    def command(self) -> str:
        """The command that installs the dependencies.

        It adds to what is there, since the user's environment may hold test tools that no manifest lists.
        """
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
                return f"{_ENSURE_PIP}; python -m pip install {options}"


def needed_installs(
    paths: Iterable[str], before: Read, now: Read, home_folder: str, has_tool: Callable[[str], bool]
) -> list[Install]:
    """`paths` may have changed. `home_folder` is where the checks run."""
    installs: dict[tuple[str, str], Install] = {}
    for path in sorted(paths):
        language = language_of(path)
        if language is None or not _is_the_projects(path, home_folder) or (content := now(path)) is None:
            continue
        changes = _changed_parts(path, before(path), content)
        install = _installer_for(path, language, now, has_tool)
        if changes and install:
            options = _options(install, path, changes)
            if options or install.tool != "pip":
                install = installs.setdefault((install.tool, install.folder), install)
                install.changed.append(path)
                install.options += options
    return list(installs.values())


def language_of(path: str) -> Language | None:
    name = posixpath.basename(path)
    if name in ("package.json", "pnpm-workspace.yaml", *_LOCK_FILES["node"]):
        return "node"
    if name in (*_PYTHON_MANIFESTS, *_LOCK_FILES["python"]) or _REQUIREMENTS.search(path):
        return "python"
    return None


def _is_the_projects(path: str, home_folder: str) -> bool:
    return _NOT_THE_PROJECT.isdisjoint(path.removeprefix(f"{home_folder}/").split("/")[:-1])


def _installer_for(path: str, language: Language, now: Read, has_tool: Callable[[str], bool]) -> Install | None:
    """The tool of the nearest lock file. With none, it is npm or pip."""
    own_folder = posixpath.dirname(path)
    if _REQUIREMENTS.search(path):
        return Install("pip", language, posixpath.dirname(path.replace("requirements/", "")), None)
    folders = ["/".join(above.parts) for above in PurePosixPath(path).parents]
    for folder in folders:
        for name, tool in _LOCK_FILES[language].items():
            lock_file = posixpath.join(folder, name)
            if now(lock_file) is not None and has_tool(tool):
                return Install(tool, language, folder, lock_file)
            if now(lock_file) is not None and language == "node":
                return None  # npm would lay out another tool's node_modules anew, and ignore its versions
    if language == "python":
        return Install("pip", language, own_folder, None)
    for folder in folders:
        if b'"workspaces"' in (now(posixpath.join(folder, "package.json")) or b""):
            own_folder = folder
            break
    return Install("npm", language, own_folder, None) if has_tool("npm") else None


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
    except (ValueError, AttributeError, TypeError, configparser.Error):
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
